"""HTML that is safe by construction: whatever is not `Html` already is escaped."""

from __future__ import annotations

import re
from functools import cache, partial
from pathlib import Path

from rlinspect.render.wording import SIGNS, code_spans, printable
from rlinspect.report.tree import Status

_STATIC = Path(__file__).parent.with_name("static")
_VOID = ("img", "input", "meta")


class Html(str):
    """Text that is markup already."""

    __slots__ = ()


@cache
def asset(name: str) -> Html:
    """A file of the bundle that is built from js/."""
    return Html((_STATIC / name).read_text(encoding="utf-8").strip())


def fragment(*parts: str | None) -> Html:
    return Html("".join([part if type(part) is Html else _escaped(part) for part in parts if part]))


def tag(name: str, classes: str, /, *children: str | None, **attributes: object) -> Html:
    """An element. Classes get the prefix `rli-`, and attributes that are None or False are left out."""
    html = _opening(name, classes)
    for key, value in attributes.items():
        if type(value) is int:
            html += f' {key.replace("_", "-")}="{value}"'
        elif value is not None and value is not False:
            text = "" if value is True else _escaped(str(value)).replace('"', "&quot;")
            html += f' {key.replace("_", "-")}="{text}"'
    html += ">"
    for child in children:
        if child:
            html += child if type(child) is Html else _escaped(child)
    return Html(html if name in _VOID else f"{html}</{name}>")


div, span = partial(tag, "div"), partial(tag, "span")


def prose(text: str) -> Html:
    """A sentence in which backticks mark code."""
    return fragment(*(tag("code", "", piece) if is_code else piece for piece, is_code in code_spans(text)))


@cache
def sign(status: Status) -> Html:
    return span(f"sign {status}", SIGNS[status], role="img", aria_label=status)


def button(classes: str, label: str, /, **attributes: object) -> Html:
    return tag("button", f"button {classes}", label, type="button", **attributes)


def copy_button(label: str, text: str) -> Html:
    return button("copy scripted", label, value=text)


def fold(title: str, *content: str | None, name: str, is_faulty: bool = False) -> Html:
    """A section that folds, and starts open if it shows a fault. "Check again" knows it by `name`."""
    summary = tag("summary", "fold-title", title)
    classes = "fold faulty" if is_faulty else "fold"
    return tag("details", classes, summary, div("fold-body", *content), open=is_faulty, data_name=name)


def _escaped(text: str) -> str:
    return printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@cache
def _opening(name: str, classes: str) -> str:
    # Untrusted notebooks drop style sheets, so each element carries its rules of skeleton.css inline.
    names = [f"rli-{part}" for part in classes.split()]
    style = ";".join(filter(None, map(_skeleton().get, names)))
    return (
        f"<{name}" + (f' class="{" ".join(names)}"' if names else "") + (f' style="{style}"' if style else "")
    )


@cache
def _skeleton() -> dict[str, str]:
    rules = re.findall(r"([^{}]+)\{([^{}]*)\}", asset("skeleton.css"))
    return {selector.lstrip("."): style for selectors, style in rules for selector in selectors.split(",")}
