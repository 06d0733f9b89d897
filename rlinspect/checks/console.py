"""What the user sees while a check runs: its progress, and the first lines that the env prints."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from time import perf_counter
from typing import Any, TextIO

_QUIET_SECONDS, _BETWEEN_UPDATES = 1.5, 0.25
_LINES_SHOWN = 20


@contextmanager
def progress(name: str, steps: float, seconds: float) -> Iterator[Callable[[int], None]]:
    """Gives the function to call with the steps done so far. A short run shows nothing."""
    start = perf_counter()
    due, show = start + _QUIET_SECONDS, None

    def update(done: int) -> None:
        nonlocal due, show
        if (now := perf_counter()) > due:
            due, show = now + _BETWEEN_UPDATES, show or _status_line()
            share = min(1, max(done / steps, (now - start) / seconds))
            show(f"Checking {name}: {done:,} steps, {share:.0%}. Interrupt to get the report so far.")

    try:
        yield update
    finally:
        if show:
            show("")


def _status_line() -> Callable[[str], object]:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        handle = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)
        return lambda text: handle.update({"text/plain": text}, raw=True)
    return lambda text: sys.stderr.isatty() and print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


class Muffled:
    """Standard output, until an env that prints on every step would bury the report."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.lines, self.is_on = stream, 0, True

    def write(self, text: str) -> int:
        if self.lines < _LINES_SHOWN or not self.is_on:  # a logger may have kept this stream
            self.stream.write(text)
        self.lines += text.count("\n")
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    @property
    def notices(self) -> list[str]:
        many = self.lines > _LINES_SHOWN
        return [f"The env printed {self.lines:,} lines, of which the first {_LINES_SHOWN} are shown."] * many


@contextmanager
def muffled() -> Iterator[Muffled]:
    with redirect_stdout(Muffled(sys.stdout)) as stream:
        try:
            yield stream
        finally:
            stream.is_on = False
