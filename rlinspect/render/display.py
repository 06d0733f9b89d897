"""Shows a report in whatever front end is running."""

from __future__ import annotations

import sys
from typing import Any

from rlinspect.render.text import plain_text, print_report
from rlinspect.report import Report


def show(report: Report) -> None:
    """A card in a kernel, and text anywhere else."""
    from IPython.core.getipython import get_ipython

    if getattr(get_ipython(), "kernel", None) is None:
        print_report(report, sys.stdout)
    else:
        _show_card(report)


def forms(report: Report, token: str) -> dict[str, str]:
    """What a notebook is sent and saves, by MIME type."""
    from rlinspect.render.card import card

    return {"text/html": str(card(report, token)), "text/plain": plain_text(report)}


def _show_card(report: Report) -> None:
    from IPython.display import DisplayHandle

    from rlinspect.render.card import new_token

    token = new_token()
    output: Any = DisplayHandle(token)  # type: ignore[no-untyped-call]
    output.display(forms(report, token), raw=True)
    try:
        from rlinspect.render.widget import ReportWidget

        ReportWidget(report, token, lambda latest: output.update(forms(latest, token), raw=True))
    except ImportError:
        pass  # A broken installation is what some reports are about, and the card stands without its widget.
