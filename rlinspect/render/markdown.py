"""A report as Markdown, for a forum post or a bug report."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from rlinspect.render import wording
from rlinspect.render.text import PLAIN_WIDTH, joined
from rlinspect.render.text_tree import tree_lines
from rlinspect.report import Comparison, Finding, Report

# What CommonMark, or a forum's maths, mentions and tables, would read as markup.
_MARKUP = re.compile(
    r"[\\`*\[\]<>&|~$#@]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= )|:(?=//)|(?<=www)\."
)


def markdown(report: Report) -> str:
    return "\n\n".join(filter(None, _report(report))) + "\n"


def _report(report: Report) -> Iterator[str]:
    status, tally = wording.verdict(report)
    title = f"rlinspect: {tally}." if tally else "rlinspect:"
    yield f"{wording.SIGNS[status]} **{title}** {_prose(wording.headline(report))}".rstrip()
    for finding, tree in wording.with_trees(report, aside=False):
        yield from _finding(finding, tree)
    if report.comparison and not wording.is_calm(report):
        yield _tree(report.comparison)
    yield from map(_prose, report.notices)
    for index, (finding, tree) in enumerate(wording.with_trees(report, aside=True)):
        if not index:
            yield f"## {wording.ASIDE_HEADING}"
        yield from _finding(finding, tree)


def _finding(finding: Finding, tree: Comparison | None) -> Iterator[str]:
    yield f"### {wording.SIGNS[finding.severity]} {finding.title} ({finding.severity}, `{finding.code}`)"
    yield _prose(finding.message)
    if finding.confidence == "likely":
        yield wording.LIKELY
    if finding.occurrence:
        yield wording.when(finding.occurrence)
    yield _prose(finding.layer or "")
    for source, title in (finding.source, wording.place), (finding.declared, wording.declaration):
        if source:
            yield f"{_escaped(title(source))}:"
            yield _fenced(source.text.strip(), "python")
    fix = finding.fix
    if advice := wording.format_advice(fix):
        yield f"**Fix:** {_prose(advice)}"
    if fix.public_edit:
        yield _fenced("\n".join(wording.diff(fix.public_edit)), "diff")
    if fix.command:
        yield _fenced(fix.command, "sh")
    yield "\n".join(f"- {_prose(effect)}" for effect in finding.effects)
    if tree:
        yield _tree(tree)
    if finding.replay:
        yield f"{wording.replay_title(finding.replay)}:"
        yield _fenced(finding.replay.snippet, "python")


def _tree(comparison: Comparison) -> str:
    return _fenced(joined(tree_lines(comparison, PLAIN_WIDTH)), "text")


def _fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{_format_public_text(code).rstrip()}\n{fence}"


def _prose(text: str) -> str:
    spans = wording.code_spans(text.strip())
    return "".join(
        f"`{_format_public_text(piece)}`" if is_code else _escaped(piece) for piece, is_code in spans
    )


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _format_public_text(text).replace("\n", " "))


def _format_public_text(text: str) -> str:
    """Return `text` as printable characters, with the home directory, which names the user, as `~`."""
    home = os.path.expanduser("~").rstrip("\\/")
    components = home.replace("\\", "/").split("/")
    if len(components) > 1 and components[-1] in text:
        # In a `repr`, the backslashes of a Windows path are doubled.
        home_pattern = r"(?:/|\\+)".join(map(re.escape, components))
        text = re.sub(rf"(?<![\w.~]){home_pattern}(?![\w-]|\.\w)", "~", text)
    return wording.printable(text)
