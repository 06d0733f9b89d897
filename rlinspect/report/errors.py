"""The two exceptions that rlinspect raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rlinspect.report.redaction import redact_text

if TYPE_CHECKING:
    from rlinspect.report.report import Report


class InputError(ValueError):
    """rlinspect cannot work with what it was given. The message names the cause."""

    def __init__(self, message: object = "") -> None:
        super().__init__(redact_text(str(message)))


class MismatchError(ValueError):
    """An env broke its contract. The message is the whole diagnosis, and `report` holds it as data."""

    def __init__(self, message: object, report: Report | None = None) -> None:
        super().__init__(message)
        # AsyncVectorEnv rebuilds a worker's error as `type(error)(error)`.
        self.report: Report | None = report or getattr(message, "report", None)
