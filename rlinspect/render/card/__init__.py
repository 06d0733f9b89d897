"""The card: a report as HTML that needs no script to be read, and gains its tools from one."""

from __future__ import annotations

import os

from rlinspect.render import wording
from rlinspect.render.card.finding import finding_html
from rlinspect.render.card.markup import (
    Html,
    asset,
    button,
    copy_button,
    div,
    fold,
    fragment,
    prose,
    sign,
    span,
    tag,
)
from rlinspect.render.card.timeline import timeline_html
from rlinspect.render.card.tree import tree_html
from rlinspect.render.markdown import markdown
from rlinspect.report import Report

_OPEN_FINDINGS = 3
_FOLDED_BYTES = 90_000
"""What a card may spend on matching parts that start folded."""


def new_token() -> str:
    return os.urandom(8).hex()


def card(report: Report, token: str) -> Html:
    """The card with its styles and its script. `token` ties it to a widget."""
    # The other two classes keep MathJax from reading "$" in a user's text.
    opening = (
        f'<div class="rli rli-card-{token} mathjax_ignore tex2jax_ignore" data-lm-suppress-shortcuts="true">'
    )
    root = fragment(Html(opening), card_body(report), Html("</div>"))
    return fragment(tag("style", "", asset("card.css")), root, tag("script", "", asset("card.js")))


def card_body(report: Report) -> Html:
    status, tally = wording.verdict(report)
    trees = [report.comparison, report.timeline, *(finding.comparison for finding in report.findings)]
    room = _FOLDED_BYTES // max(sum(tree is not None for tree in trees), 1)
    header = div(
        "header",
        div(
            "headline",
            sign(status),
            span(
                "", span(f"tally {status}", f"{tally} ") if tally else None, prose(wording.headline(report))
            ),
        ),
        div(
            "actions",
            span("status", role="status"),
            button("again", "Check again") if report.rerun else None,
            copy_button("Copy as Markdown", markdown(report)),
        ),
    )
    asides = _findings(report, room, aside=True)
    return div(
        "body",
        header,
        div("failure", role="alert"),
        *_findings(report, room, aside=False),
        _whole(report, room),
        div("heading", wording.ASIDE_HEADING, role="heading", aria_level=2) if asides else None,
        *asides,
    )


def _findings(report: Report, room: int, *, aside: bool) -> list[Html]:
    notes_wait = aside or wording.is_calm(report) or report.status == "failed"
    shown, codes = [], set()
    for index, (finding, tree) in enumerate(wording.with_trees(report, aside=aside)):
        is_open = index < _OPEN_FINDINGS and (finding.is_alarm or not notes_wait)
        shown.append(finding_html(finding, tree, room, is_open=is_open, helps=finding.code not in codes))
        codes.add(finding.code)
    return shown


def _whole(report: Report, room: int) -> Html | None:
    """What belongs to no single finding."""
    tree = tree_html(report.comparison, room) if report.comparison else None
    parts = [div("notice", prose(notice)) for notice in report.notices]
    folds = []
    if tree and wording.is_calm(report):
        folds.append(fold("An observation beside its space", tree, name="tree"))
    elif tree:
        parts.insert(0, tree)
    if (timeline := report.timeline) and timeline.slots:
        run, is_faulty = timeline_html(timeline, room), bool(timeline.faults) and report.status == "failed"
        folds.append(fold("The run over time", run, name="run", is_faulty=is_faulty))
    return div("section", *parts, div("folds", *folds) if folds else None) if parts or folds else None
