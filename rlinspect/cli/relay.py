"""Keeps the end of standard error, which is all that a dead worker leaves.

A small process passes it on. A thread would lose the last words of a script that aborts.
"""

from __future__ import annotations

import os
import select
import subprocess
import sys
from contextlib import suppress

_KEPT_BYTES = 200_000


class Relay:
    """Listens to this process and its children, from when it is made. It hears nothing on Windows."""

    def __init__(self) -> None:
        self._process = None
        if sys.platform == "win32":
            return
        source, sink = _terminal_like(2) if os.isatty(2) else os.pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, str(source)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            pass_fds=[source],
            start_new_session=True,  # out of the reach of Ctrl-C
        )
        self._original = os.dup(2)
        os.dup2(sink, 2)
        os.close(source)
        os.close(sink)

    def close(self) -> str:
        """Gives the end of what was written. Children that live on are still passed on."""
        if not (self._process and self._process.stdin and self._process.stdout):
            return ""
        with self._process.stdin as question, self._process.stdout as answer:
            question.write(b"?")
            tail = answer.read()
        os.dup2(self._original, 2)
        self._process.returncode = 0  # it may outlive this process, so nobody waits for it
        return tail.decode(errors="replace")


def _terminal_like(descriptor: int) -> tuple[int, int]:
    """So that progress bars and colours stay as they are."""
    import fcntl
    import termios
    import tty

    source, sink = os.openpty()
    tty.setraw(sink)
    fcntl.ioctl(sink, termios.TIOCSWINSZ, fcntl.ioctl(descriptor, termios.TIOCGWINSZ, bytes(8)))
    return source, sink


def _pass_on(source: int) -> None:
    kept, watched = bytearray(), [source, 0]
    while True:
        if source in select.select(watched, [], [])[0]:
            if not (chunk := _read(source)):
                return
            sys.stderr.buffer.write(chunk)
            sys.stderr.buffer.flush()
            kept += chunk
            del kept[:-_KEPT_BYTES]
        else:
            watched.remove(0)
            with suppress(BrokenPipeError), open(1, "wb") as answer:
                answer.write(kept)


def _read(source: int) -> bytes:
    try:
        return os.read(source, 65_536)
    except OSError:  # how a terminal says that its last writer has gone
        return b""


if __name__ == "__main__":
    _pass_on(int(sys.argv[1]))
