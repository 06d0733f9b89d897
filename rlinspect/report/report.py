"""The result of every check, in each of its forms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from rlinspect.report.errors import InputError, MismatchError
from rlinspect.report.finding import Finding
from rlinspect.report.plain import from_plain, to_plain
from rlinspect.report.sanitizer import redact_fields
from rlinspect.report.timeline import Timeline
from rlinspect.report.tree import Comparison

SCHEMA = 1


@dataclass(frozen=True, repr=False)
class Report:
    """Findings, cause first. It shows itself in a notebook and prints in a terminal."""

    findings: tuple[Finding, ...] = ()
    summary: str = ""
    """One sentence on what was done, such as "CartPole: checked 10,000 steps in 450 episodes."."""
    notices: tuple[str, ...] = ()
    """What the reader should know that is no fault: what went unchecked, noise in a log, a next step."""
    comparison: Comparison | None = None
    """The picture of a report as a whole, where no finding has its own."""
    timeline: Timeline | None = None
    rerun: Callable[[], Report] | None = field(default=None, compare=False, metadata={"live": True})
    """What "check again" does. It stays in this process: copies and JSON go without it."""
    is_complete: bool = field(default=True, compare=False, metadata={"live": True})
    """False if a check was interrupted, or too little of it could run. JSON stores it in `status`."""

    def __post_init__(self) -> None:
        vars(self).update(redact_fields(self))

    @property
    def status(self) -> Literal["passed", "failed", "inconclusive"]:
        """An error or a warning gives "failed". Without one, only a complete check gives "passed"."""
        if any(finding.is_alarm for finding in self.findings):
            return "failed"
        return "passed" if self.is_complete else "inconclusive"

    @property
    def ok(self) -> bool:
        """True if `status` is "passed"."""
        return self.status == "passed"

    def raise_for_errors(self) -> None:
        """Raise `MismatchError`, with the diagnosis as its message, on an error or an incomplete check."""
        if not self.is_complete or any(finding.severity == "error" for finding in self.findings):
            raise MismatchError(str(self), self)

    def to_dict(self) -> dict[str, Any]:
        """The report as JSON-ready data."""
        return {"schema": SCHEMA, "ok": self.ok, "status": self.status, **to_plain(self)}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Report:
        """Open a report that `to_dict` or `--json` stored."""
        if data.get("schema") != SCHEMA:
            raise InputError(f"This rlinspect reads reports of schema {SCHEMA}, not {data.get('schema')!r}.")
        report: Report = from_plain(cls, data)
        return replace(report, is_complete=False) if data.get("status") == "inconclusive" else report

    def to_html(self) -> str:
        """A whole page that works offline."""
        from rlinspect.render.page import page

        return page(self)

    def to_markdown(self) -> str:
        """Markdown for a forum post or a bug report."""
        from rlinspect.render.markdown import markdown

        return markdown(self)

    def widget(self) -> ReportWidget:
        """The report as an ipywidgets widget, to place in a layout of your own."""
        from rlinspect.render.widget import ReportWidget

        return ReportWidget(self)

    def __repr__(self) -> str:
        from rlinspect.render.text import plain_text

        return plain_text(self)

    def _ipython_display_(self) -> None:
        from rlinspect.render.display import show

        show(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "rerun": None}


if TYPE_CHECKING:
    from rlinspect.render.widget import ReportWidget
