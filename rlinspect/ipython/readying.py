"""Loads the reader of crashes while the kernel waits for a cell, so that no cell waits for it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from rlinspect.crashes.triage import ENV_LIBRARIES

if TYPE_CHECKING:
    from asyncio import TimerHandle

_PAUSE = 0.02
# From the bottom up, so that each is a short step.
_PARTS = (
    *("report", "api", "structure", "envs", "source.locating", "checks.trainers", "installation"),
    *("crashes.logs", "crashes.scene", "crashes.explaining"),
)


class Readying:
    """It runs on the kernel's own event loop. A thread could hold an import's lock when a cell forks."""

    def __init__(self) -> None:
        self._steps = _steps()
        self._timer: TimerHandle | None = None
        self.is_done = False

    def resume(self) -> None:
        """Only once a cell has imported numpy: until then it may still be configured or replaced."""
        self.pause()
        if not self.is_done and "numpy" in sys.modules and any(map(sys.modules.get, ENV_LIBRARIES)):
            with suppress(KeyError, RuntimeError):  # in a terminal no loop is running
                self._timer = sys.modules["asyncio"].get_running_loop().call_later(_PAUSE, self._step)

    def pause(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _step(self) -> None:
        try:
            next(self._steps)
        except Exception:  # the end, or a failure that the next crash meets again and reports
            self.is_done = True
        self.resume()


def _steps() -> Iterator[object]:
    for part in _PARTS:
        yield import_module(f"rlinspect.{part}")
    from rlinspect.crashes.explaining import pop_up_for
    from rlinspect.crashes.logs import explain_text
    from rlinspect.crashes.scene import Scene

    # Patterns are compiled when they are first tried, which takes longer than reading an error.
    yield pop_up_for(Scene(ValueError()))
    for file in ("gymnasium/core.py", "train.py"):
        yield explain_text(f'File "{file}", line 1, in train\n  policy(obs)\nValueError: none')
