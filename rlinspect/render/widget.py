"""The anywidget that connects a card to the kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from anywidget import AnyWidget
from IPython.core.error import UsageError
from traitlets import Unicode

from rlinspect.render.card import card_body, new_token
from rlinspect.render.card.markup import asset, prose
from rlinspect.report import InputError, Report
from rlinspect.report.redaction import redact_text


class ReportWidget(AnyWidget):  # type: ignore[misc]
    """Draws a report where it is displayed. `report` is the latest one, also after "check again".

    Given the `token` of a card that is on show already, it drives that card and is never displayed itself:
    a saved notebook then holds plain HTML, which outlives the kernel. `redraw` updates that HTML.
    """

    _esm = str(asset("widget.js"))
    _css = str(asset("card.css"))
    token = Unicode().tag(sync=True)
    body = Unicode().tag(sync=True)

    def __init__(
        self, report: Report, token: str = "", redraw: Callable[[Report], None] | None = None
    ) -> None:
        super().__init__(token=token or new_token(), body="" if token else str(card_body(report)))
        self.report = report
        self._redraw = redraw
        self.on_msg(self._check_again)

    def __repr__(self) -> str:
        return repr(self.report)

    def _check_again(self, *_: Any) -> None:
        failure = ""
        try:
            if rerun := self.report.rerun:
                latest = rerun()
                self._show(replace(latest, rerun=latest.rerun or rerun))
        except (InputError, UsageError) as error:
            failure = str(error)
        except (Exception, KeyboardInterrupt, SystemExit) as error:
            failure = f"The check stopped with {type(error).__name__}. {error}"
        self.send({"failure": str(prose(redact_text(failure)))})

    def _show(self, report: Report) -> None:
        self.report = report
        self.body = str(card_body(report))
        if self._redraw:
            self._redraw(report)
