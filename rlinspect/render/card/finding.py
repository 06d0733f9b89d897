"""One finding: what is wrong, which line, what to change, and then the evidence."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from textwrap import dedent

from rlinspect.render import wording
from rlinspect.render.card.markup import Html, copy_button, div, fold, fragment, prose, sign, span, tag
from rlinspect.render.card.syntax import coloured
from rlinspect.render.card.tree import tree_html
from rlinspect.render.last_good import beside_last_good
from rlinspect.report import CATALOGUE, Comparison, Edit, Finding, Source

_CONTEXT = 2
_LEADING_PATH = re.compile(r"\w+(?:\[[^\]\n]*\])+(?= )")
_DIFF_CLASSES = {"-": "removed", "+": "added", " ": ""}


def finding_html(finding: Finding, tree: Comparison | None, room: int, *, is_open: bool, helps: bool) -> Html:
    folds = [*_folds(finding), _help(finding.code) if helps else None]
    about = [finding.title, finding.severity, wording.BLAMES[finding.blame]]
    head = fragment(
        sign(finding.severity),
        span(
            "statement",
            span("message", _message(finding.message)),
            span("about", " · ".join(about), " · ", span("code-name", finding.code)),
        ),
    )
    body = div(
        "finding-body",
        div(
            "facts",
            *(div("fact", div("term", term), div("value", *value)) for term, *value in _facts(finding)),
        ),
        tree_html(tree, room) if tree else None,
        div("folds", *folds) if any(folds) else None,
    )
    name = f"{finding.code} {finding.subject} {finding.path}"
    if is_open:
        return div("section finding", div("finding-head", head), body, data_name=name)
    return tag("details", "section finding", tag("summary", "finding-head", head), body, data_name=name)


def _message(message: str) -> Html:
    """Most messages begin with a path, which reads better as code."""
    path = _LEADING_PATH.match(message)
    return fragment(span("subject", path[0]), prose(message[path.end() :])) if path else prose(message)


def _facts(finding: Finding) -> Iterator[tuple[str, ...]]:
    if finding.confidence == "likely":
        yield "Basis", wording.LIKELY
    if finding.occurrence:
        yield "When", wording.when(finding.occurrence)
    if finding.layer:
        yield "Layer", prose(finding.layer)
    if source := finding.source:
        yield "Where", _source(wording.place(source), source)
    fix = finding.fix
    if fix.text or fix.public_edit or fix.command:
        yield (
            "Fix",
            div("advice", prose(wording.format_advice(fix))),
            _diff(fix.public_edit) if fix.public_edit else "",
            _command(fix.command) if fix.command else "",
        )
    if finding.effects:
        yield "Also", *(div("effect", prose(effect)) for effect in finding.effects)


def _folds(finding: Finding) -> Iterator[Html]:
    if finding.last_good:
        pair = beside_last_good(finding.last_good, finding.comparison)
        yield fold("Last good value", tree_html(pair, room=10_000), name="last good")
    if declared := finding.declared:
        yield fold("The space's declaration", _source(declared.place, declared), name="declared")
    if replay := finding.replay:
        copier = copy_button("Copy replay", replay.snippet)
        listing = _listing(wording.replay_title(replay), _python(replay.snippet), copier)
        yield fold("Replay" if replay.reproduced else "Replay (did not repeat)", listing, name="replay")


@cache
def _help(code: str) -> Html:
    entry = CATALOGUE[code]
    examples = (_listing(title, _python(text)) for title, text in zip(("Faulty", "Fixed"), entry.examples))
    return fold("Why it matters", div("advice", prose(entry.explanation)), *examples, name="help")


def _source(title: str, source: Source) -> Html:
    numbered = dict(enumerate(source.context, source.context_start))
    numbered.setdefault(source.line, source.text)
    near = [number for number in sorted(numbered) if abs(number - source.line) <= _CONTEXT]
    filled = [number for number in near if numbered[number].strip() or number == source.line]
    shown = [number for number in near if filled[0] <= number <= filled[-1]]
    texts = dedent("\n".join(numbered[number].rstrip("\n") for number in shown)).split("\n")
    digits = len(str(shown[-1]))
    lines = (
        _line(
            f"{'→' if number == source.line else ' '} {number:>{digits}}",
            coloured(text),
            classes="blamed" * (number == source.line),
        )
        for number, text in zip(shown, texts)
    )
    return _listing(title, lines)


def _diff(edit: Edit) -> Html:
    changes = wording.diff(edit)
    texts = dedent("\n".join(line[2:] for line in changes)).split("\n")
    lines = (
        _line(line[0], coloured(text), classes=_DIFF_CLASSES[line[0]]) for line, text in zip(changes, texts)
    )
    one = edit.first_line >= edit.last_line
    title = f"Change line {edit.first_line}" if one else f"Change lines {edit.first_line} to {edit.last_line}"
    return _listing(title, lines, copy_button("Copy new code", edit.replacement))


def _command(command: str) -> Html:
    return _listing("In a terminal", [_line("", command.rstrip())], copy_button("Copy command", command))


def _python(code: str) -> list[Html]:
    return [_line("", coloured(code.rstrip()))]


def _line(gutter: str, text: str, *, classes: str = "") -> Html:
    return div(f"line {classes}", span("gutter", f"{gutter} ") if gutter else None, span("text", text or " "))


def _listing(title: str, lines: Iterable[Html], action: Html | None = None) -> Html:
    return div("listing", div("listing-title", span("", title), action), div("lines", *lines))
