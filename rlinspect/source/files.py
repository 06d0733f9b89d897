"""The user's files, as opposed to libraries', and lines within them."""

from __future__ import annotations

import linecache
import os
import re
import sys
import sysconfig
from functools import lru_cache
from traceback import walk_tb
from types import TracebackType
from typing import TYPE_CHECKING

from rlinspect.source.cells import get_cell_number, get_file_name, get_line_offset

if TYPE_CHECKING:
    from rlinspect.report import Source

_CONTEXT_LINE_COUNT, _REDACTED_LINE_COUNT = 2, 60
_LONGEST_LINE = 300
_LIBRARY_FOLDERS = re.compile(r"[\\/](site|dist)-packages[\\/]")
_NOT_THE_USERS = (sysconfig.get_path("stdlib") + os.sep, os.path.dirname(os.path.dirname(__file__)) + os.sep)


@lru_cache(maxsize=4096)
def is_user_file(file: str) -> bool:
    if file.startswith("<"):
        return file.startswith("<ipython-input")
    compiled_elsewhere = file.endswith((".pyx", ".pxi"))
    return not (compiled_elsewhere or file.startswith(_NOT_THE_USERS) or _LIBRARY_FOLDERS.search(file))


def is_user_class(kind: type) -> bool:
    if kind.__module__ == "__main__":  # in a worker, that module's file is the library's
        return True
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return is_user_file(file) if file else kind.__module__ != "builtins"


def source_at(file: str, line: int, made: bool = True) -> Source:
    from rlinspect.report import Source  # slow to import, and this file loads with the extension
    from rlinspect.report.redaction import redact_code

    lines = linecache.getlines(file)
    nearby = range(max(1, line - _CONTEXT_LINE_COUNT), min(len(lines), line + _CONTEXT_LINE_COUNT) + 1)
    shown = [number for number in nearby if lines[number - 1].strip() or number == line] or [line]
    # Redact before cutting, which could remove the name or the header by which a credential is recognized.
    first_redacted = max(1, shown[0] - _REDACTED_LINE_COUNT)
    excerpt = redact_code("".join(lines[first_redacted - 1 : shown[-1]])).split("\n")
    shown_lines = excerpt[shown[0] - first_redacted : min(shown[-1], len(lines)) - first_redacted + 1]
    context = tuple(text.rstrip()[:_LONGEST_LINE] for text in shown_lines)
    text = context[line - shown[0]].strip() if 0 < line <= len(lines) else ""
    number, offset = get_cell_number(file), get_line_offset(file, line)
    cell = None if number is None else f"Cell {number}"
    return Source(file, line + offset, text, cell, made, context, shown[0] + offset)


def last_user_line(traceback: TracebackType | None) -> Source | None:
    lines = [(get_file_name(frame.f_code), line) for frame, line in walk_tb(traceback)]
    return next((source_at(file, line) for file, line in reversed(lines) if is_user_file(file)), None)
