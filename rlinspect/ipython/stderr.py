"""Keeps the end of what a cell writes to stderr, which is all that a dead worker leaves."""

from __future__ import annotations

import sys
from collections import deque
from contextlib import suppress
from typing import Any, cast

MAX_CHARACTERS = 200_000


class StderrTail:
    """Listens from when it is made until `close`.

    It replaces the stream's `write` and not the stream: log handlers hold the stream itself, and ipykernel
    passes the output of child processes to that method.
    """

    def __init__(self) -> None:
        self._pieces: deque[str] = deque()
        self._size = 0
        self._open = True
        self._stream = cast(Any, sys.stderr)
        self._write = self._stream.write
        self._was_patched = "write" in getattr(self._stream, "__dict__", ())
        with suppress(AttributeError):  # a stream that takes no attributes goes unheard
            self._stream.write = self._keep

    def _keep(self, text: str) -> Any:
        written = self._write(text)
        if self._open and text and isinstance(text, str):
            self._pieces.append(piece := text[-MAX_CHARACTERS:])
            self._size += len(piece)
            while self._size > 2 * MAX_CHARACTERS and len(self._pieces) > 1:
                self._size -= len(self._pieces.popleft())
        return written

    def close(self) -> str:
        self._open = False
        # A cell may have put its own method on top, which still calls this one.
        if self._stream.write == self._keep:
            if self._was_patched:
                self._stream.write = self._write
            else:
                del self._stream.write
        return "".join(self._pieces.copy())[-MAX_CHARACTERS:]
