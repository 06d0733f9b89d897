"""Runs a script as Python would, in this process, so that a crash leaves its frames to look at."""

from __future__ import annotations

import builtins
import linecache
import os
import runpy
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from rlinspect.cli.loading import refuse_notebook, start_path_at
from rlinspect.cli.output import Output
from rlinspect.cli.relay import Relay
from rlinspect.crashes.chain import message
from rlinspect.crashes.triage import tells_of_a_worker
from rlinspect.report import InputError, Report


class Script:
    def __init__(self, words: list[str], is_module: bool) -> None:
        self._argv = words[1:] if words[:1] == ["--"] else words
        if not self._argv:
            raise InputError("Name a script to run, as in `rlinspect run train.py`.")
        self._name = self._argv[0]
        self._source = None if is_module else _read(self._name)
        self._module = ModuleType("__main__")

    def run(self, output: Output) -> int:
        """Gives the script's exit status, or raises what makes Python exit as the script would."""
        relay, process = Relay(), os.getpid()
        error = self._execute()
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):  # the script may have closed or replaced it
                stream.flush()
        if error is not None and not isinstance(error, SystemExit):
            sys.excepthook(type(error), error, error.__traceback__)
        if os.getpid() == process:  # a forked child that runs to the end comes here too
            self._report(error, relay, output)
        if isinstance(error, SystemExit | KeyboardInterrupt):
            sys.excepthook = lambda *_: None
            raise error
        return 0 if error is None else 1

    def _execute(self) -> BaseException | None:
        # runpy's public functions take `__main__` from the threads and exit handlers that outlive it.
        names = vars(self._module)
        names.update(__builtins__=builtins, __cached__=None)
        sys.modules["__main__"], sys.argv = self._module, list(self._argv)
        try:
            if self._source is None:
                start_path_at(os.getcwd())
                runpy._run_module_as_main(self._name)  # type: ignore[attr-defined]  # as `python -m` does
            else:
                file = os.path.abspath(self._name)
                names.update(__file__=file, __loader__=SourceFileLoader("__main__", file))
                start_path_at(os.path.dirname(os.path.realpath(file)))
                exec(compile(self._source, file, "exec", dont_inherit=True), names)
        except BaseException as error:
            return error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
        return None

    def _report(self, error: BaseException | None, relay: Relay, output: Output) -> None:
        """Whatever goes wrong here, the exit status stays the script's."""
        try:
            if report := self._explained(error if isinstance(error, Exception) else None, relay.close()):
                print(file=sys.__stderr__)
                output.deliver(report, sys.__stderr__)
            else:
                output.deliver(Report(summary=f"{self._name} {_ending(error)}."), None)
        except Exception as failure:
            print(f"rlinspect could not report on this run: {message(failure)}", file=sys.__stderr__)

    def _explained(self, error: Exception | None, stderr: str) -> Report | None:
        if error is None and not tells_of_a_worker(stderr):
            return None
        from rlinspect.crashes.explaining import explain_scene, pop_up_for
        from rlinspect.crashes.scene import Scene

        names = vars(self._module)
        scene = Scene(error, stderr, names, "".join(linecache.getlines(names.get("__file__", ""))))
        return pop_up_for(scene) if error is None else explain_scene(scene)


def _read(name: str) -> bytes:
    refuse_notebook(name, "the cell that fails")
    if name in ("python", "python3"):
        raise InputError(f"Leave out `{name}`, as in `rlinspect run train.py`.")
    try:
        return Path(name).read_bytes()
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None


def _ending(error: BaseException | None) -> str:
    if error is None or isinstance(error, SystemExit):
        failed = error is not None and error.code
        return "exited with a failure, but left no crash to explain" if failed else "ended without a crash"
    return "was interrupted"
