"""A report as one HTML file that works offline."""

from __future__ import annotations

from dataclasses import replace

from rlinspect.render.card import card
from rlinspect.render.card.markup import asset, tag
from rlinspect.render.wording import headline
from rlinspect.report import Report


def page(report: Report) -> str:
    head = tag(
        "head",
        "",
        tag("meta", "", charset="utf-8"),
        tag("meta", "", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "", f"rlinspect report. {headline(report)}"),
        tag("style", "", asset("page.css")),
    )
    main = tag("main", "", tag("h1", "", "rlinspect report"), card(replace(report, rerun=None), "page"))
    return f"<!doctype html>\n{tag('html', '', head, tag('body', '', main), lang='en')}\n"
