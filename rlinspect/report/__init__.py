"""What rlinspect found, as plain bounded data. Nothing here imports numpy, which may be broken."""

from rlinspect.report.catalogue import CATALOGUE, Severity
from rlinspect.report.errors import InputError, MismatchError
from rlinspect.report.finding import Blame, Edit, Finding, Fix, Occurrence, Replay, Source
from rlinspect.report.report import Report
from rlinspect.report.timeline import Timeline
from rlinspect.report.tree import Cell, Comparison, Row

__all__ = [
    "CATALOGUE",
    "Blame",
    "Cell",
    "Comparison",
    "Edit",
    "Finding",
    "Fix",
    "InputError",
    "MismatchError",
    "Occurrence",
    "Replay",
    "Report",
    "Row",
    "Severity",
    "Source",
    "Timeline",
]
