"""Shows a report under the traceback of a cell whose failure has to do with an env."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from IPython.core.error import UsageError

from rlinspect.crashes.chain import message
from rlinspect.crashes.triage import is_worth_a_look, tells_of_a_worker
from rlinspect.ipython.arguments import Namespace, magic
from rlinspect.ipython.readying import Readying
from rlinspect.ipython.session import present
from rlinspect.ipython.stderr import StderrTail

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

    from rlinspect.crashes.scene import Scene
    from rlinspect.report import Report


class Crash(NamedTuple):
    """A cell that failed, or in which a worker did."""

    error: BaseException | None = None
    stderr: str = ""
    cell: str = ""

    def scene(self, namespace: Namespace, subject: Any = None) -> Scene:
        from rlinspect.crashes.scene import Scene

        return Scene(self.error, self.stderr, namespace, self.cell, subject)


class PopUp:
    """While it is off it still remembers the last crash, for `%rlwhy`."""

    def __init__(self, shell: InteractiveShell) -> None:
        self.is_on = True
        self._shell = shell
        self._tail: StderrTail | None = None
        self._readying = Readying()
        self._last_value = _last_value()
        self.crash = Crash(self._last_value)
        self._hooks: dict[str, Any] = {"pre_run_cell": self._before, "post_run_cell": self._after}
        for event, hook in self._hooks.items():
            shell.events.register(event, hook)

    def close(self) -> None:
        for event, hook in self._hooks.items():
            self._shell.events.unregister(event, hook)
        self._readying.pause()
        self._stop_listening()

    def _stop_listening(self) -> str:
        tail, self._tail = self._tail, None
        return tail.close() if tail else ""

    def _before(self, info: ExecutionInfo) -> None:
        self._readying.pause()
        if not self._is_captured():
            self._stop_listening()
            self._tail = StderrTail()

    def _after(self, result: ExecutionResult | None) -> None:
        try:
            if result and not self._is_captured() and (crash := self._crash_of(result)):
                self.crash = crash
                if self.is_on and (report := self._report_on(crash)):
                    present(report)
            if self.is_on:
                self._readying.resume()
        except KeyboardInterrupt:
            pass
        except Exception as failure:
            reason = f"{type(failure).__name__}: {message(failure)}".partition("\n")[0][:200]
            print(f"rlinspect could not look into this error ({reason}).", file=sys.stderr)

    def _is_captured(self) -> bool:
        """`%%capture` runs a cell within the cell, and would swallow a report on the inner one."""
        return type(self._shell.display_pub).__name__ == "CapturingDisplayPublisher"

    def _crash_of(self, result: ExecutionResult) -> Crash | None:
        # An error under `%run` or `%%capture` sets only `sys.last_value`, which outlives its cell.
        before, self._last_value = self._last_value, _last_value()
        error = result.error_in_exec or (None if self._last_value is before else self._last_value)
        stderr = self._stop_listening()
        if isinstance(error, UsageError) or result.error_before_exec:
            return None
        if error is None and not tells_of_a_worker(stderr):
            return None
        return Crash(error, stderr, getattr(result.info, "raw_cell", None) or "")

    def _report_on(self, crash: Crash) -> Report | None:
        if not (tells_of_a_worker(crash.stderr) or is_worth_a_look(crash.error)):
            return None
        from rlinspect.api import _unless_stale

        def look() -> Any:
            from rlinspect.crashes.explaining import pop_up_for

            return pop_up_for(crash.scene(self._shell.user_ns))

        return _unless_stale(look)


def _last_value() -> BaseException | None:
    return getattr(sys, "last_value", None)


current: PopUp | None = None
"""That of the shell in which the extension is loaded."""


@magic
def rlpopup(line: str, namespace: Namespace) -> None:
    """Turn the report under a failed cell off or on.

    %rlpopup [off|on]
    """
    if line not in ("", "off", "on") or current is None:
        raise UsageError(f"%rlpopup takes `off` or `on`, not `{line}`.")
    if line:
        current.is_on = line == "on"
    print(
        "The pop-up is on." if current.is_on else "The pop-up is off. `%rlwhy` still explains the last error."
    )
