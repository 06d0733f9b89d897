"""Shows reports, and remembers the last one."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rlinspect.report import Report

_last: Report | None = None


def last_report() -> Report | None:
    """The report that a magic or the pop-up last showed, or None."""
    return _last


def present(report: Report) -> None:
    """Display a report, and keep it for `last_report`, also when "check again" replaces it."""
    from dataclasses import replace

    from rlinspect.render.display import show

    def remembered(report: Report) -> Report:
        global _last
        _last = report
        rerun: Callable[[], Report] | None = report.rerun
        return replace(report, rerun=lambda: remembered(rerun())) if rerun else report

    show(remembered(report))
