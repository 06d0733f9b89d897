"""Explains a crash from its text alone. Logs are parsed, never evaluated."""

from rlinspect.crashes.logs.explaining import explain_text
from rlinspect.crashes.logs.parsing import tracebacks
from rlinspect.crashes.logs.records import Frame, Traceback

__all__ = ["Frame", "Traceback", "explain_text", "tracebacks"]
