"""Where a report goes: to the terminal or to JSON, and to a web page."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from rlinspect.report import InputError, Report

_IN_A_SHELL = "In a shell, use `rlinspect check FILE.py:NAME` for `%rlwhy`."


class Output:
    """Made before the user's code runs, which may print, change folder, or take hours."""

    def __init__(self, as_json: bool, html: str | None) -> None:
        self._page = None if html is None else _writable(html)
        self._json = _take_standard_output() if as_json else None

    def deliver(self, report: Report, stream: TextIO | None) -> None:
        """Text goes to `stream`, unless JSON was asked for."""
        try:
            if self._json:
                sys.stdout.flush()
                with suppress(BrokenPipeError), self._json:
                    self._json.write(json.dumps(report.to_dict(), indent=2) + "\n")
            elif stream:
                _print(report, stream)
        finally:
            if self._page:
                _write(self._page, report.to_html())


def _take_standard_output() -> TextIO:
    """Swaps the descriptor for good, since C code, child processes and exit handlers print too."""
    own = os.dup(1)
    os.dup2(2, 1)
    return open(own, "w", encoding="utf-8")


def _print(report: Report, stream: TextIO) -> None:
    from rlinspect.render.text import print_report

    advice = [*report.notices, *(finding.fix.text for finding in report.findings)]
    if any("%rlwhy" in text and "rlinspect check" not in text for text in advice):
        report = replace(report, notices=(*report.notices, _IN_A_SHELL))
    try:
        print_report(report, stream)
        stream.flush()
    except BrokenPipeError:  # as under `| head`; Python would flush again on exit, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _writable(name: str) -> Path:
    page = Path(name).absolute()
    if page.is_dir():
        raise InputError(f"--html needs a file, and {page} is a folder.")
    if not page.parent.is_dir():
        raise InputError(f"--html cannot write {name}: there is no folder {page.parent}.")
    if page.suffix in (".py", ".ipynb", ".log"):  # `--html` was taken for a flag
        raise InputError(f"--html would write a web page to {name}. Name a file such as report.html.")
    return page


def _write(page: Path, html: str) -> None:
    try:
        page.write_text(html, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"--html cannot write {page}: {error.strerror}.") from None
