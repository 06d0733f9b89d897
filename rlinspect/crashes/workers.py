"""What workers in other processes printed before they died."""

from __future__ import annotations

import os
import re
import tempfile
from contextlib import suppress
from pathlib import Path

_MOST_BYTES = 100_000


def untangled(stderr: str) -> str:
    """Workers that die together print the same traceback, with their lines shuffled. This keeps one copy."""
    first = re.search(r"^Process \S+:\n(?=(?:.*\n){0,40}Process \S+:$)", stderr, re.M)
    if first is None:
        return stderr
    lines = (line for line in stderr[first.end() :].splitlines() if not line.startswith("Process "))
    return stderr[: first.end()] + "\n".join(dict.fromkeys(lines))


def dead_actors_log(text: str) -> str:
    """The end of the log file of the first env runner that Ray calls dead in this text.

    Ray relays that file to the cell with a delay, so its traceback often arrives too late, or never.
    """
    died = re.search(r"class_name: \w*(?:EnvRunner|RolloutWorker)\n\tactor_id: \w+\n\tpid: (\d+)", text)
    if died is None:
        return ""
    home = Path(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir(), "ray")
    with suppress(OSError):
        # A session is named after its start and the process that started it.
        for session in (*sorted(home.glob(f"session_*_{os.getpid()}"))[-1:], home / "session_latest"):
            for log in filter(Path.is_file, session.glob(f"logs/worker-*-{died[1]}.err")):
                with log.open("rb") as file:
                    file.seek(max(0, log.stat().st_size - _MOST_BYTES))
                    return file.read(_MOST_BYTES).decode(errors="replace")
    return ""
