"""A report as text, plain or coloured."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from typing import TextIO

from rlinspect.render import wording
from rlinspect.render.text_tree import Line, tree_lines
from rlinspect.report import Comparison, Finding, Report

PLAIN_WIDTH = 120
_COLOURS = {
    "error": "31",
    "warning": "33",
    "note": "34",
    "match": "32",
    "added": "32",
    "mark": "1;4",
    "strong": "1",
    "faint": "2",
}


def plain_text(report: Report) -> str:
    return joined(_report(report, PLAIN_WIDTH))


def print_report(report: Report, file: TextIO) -> None:
    """Colour goes only to a terminal, and not even there if NO_COLOR is set."""
    on_terminal = file.isatty()
    coloured = on_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    width = shutil.get_terminal_size().columns if on_terminal else PLAIN_WIDTH
    encoding = file.encoding or "utf-8"
    print(joined(_report(report, width), coloured).encode(encoding, "replace").decode(encoding), file=file)


def joined(lines: Iterable[Line], coloured: bool = False) -> str:
    if coloured:
        return "\n".join("".join(_painted(*piece) for piece in line).rstrip() for line in lines)
    return wording.printable("\n".join(["".join([text for text, _ in line]).rstrip() for line in lines]))


def _painted(text: str, role: str) -> str:
    text = wording.printable(text)
    return f"\x1b[{_COLOURS[role]}m{text}\x1b[0m" if role in _COLOURS and text.strip() else text


def _report(report: Report, width: int) -> Iterator[Line]:
    status, tally = wording.verdict(report)
    count = f"{tally}. " if tally else ""
    yield [(f"{wording.SIGNS[status]} {count}", status), (wording.headline(report), "")]
    for finding, tree in wording.with_trees(report, aside=False):
        yield from _finding(finding, tree, width)
    if report.comparison and not wording.is_calm(report):
        yield from _indented([[], *tree_lines(report.comparison, width - 2)])
    if report.notices and (report.findings or report.comparison):
        yield []
    for notice in report.notices:
        yield from _indented(_lines(notice, "faint"))
    for index, (finding, tree) in enumerate(wording.with_trees(report, aside=True)):
        if not index:
            yield from ([], [(wording.ASIDE_HEADING, "strong")])
        yield from _finding(finding, tree, width)


def _finding(finding: Finding, tree: Comparison | None, width: int) -> Iterator[Line]:
    first, *rest = _lines(finding.message, "strong")
    yield []
    yield [
        (f"{wording.SIGNS[finding.severity]} {finding.severity} {finding.code}  ", finding.severity),
        *first,
    ]
    yield from _indented([*rest, *_particulars(finding)])
    if tree:
        yield from _indented([[], *tree_lines(tree, width - 2)])
    if replay := finding.replay:
        title: Line = [(f"{wording.replay_title(replay)}:", "faint")]
        yield from _indented([[], title, *_indented(_lines(replay.snippet))])


def _particulars(finding: Finding) -> Iterator[Line]:
    if finding.confidence == "likely":
        yield [(wording.LIKELY, "faint")]
    if finding.occurrence:
        yield [(wording.when(finding.occurrence), "")]
    if finding.layer:
        yield from _lines(finding.layer)
    if source := finding.source:
        yield [(f"{wording.one_line(wording.place(source))}:  ", "faint"), (source.text.strip(), "")]
    if declared := finding.declared:
        yield [
            (f"{wording.one_line(wording.declaration(declared))}:  ", "faint"),
            (declared.text.strip(), ""),
        ]
    fix = finding.fix
    if advice := wording.format_advice(fix):
        first, *rest = _lines(advice)
        yield from ([("Fix: ", "added"), *first], *rest)
    for line in wording.diff(fix.public_edit) if fix.public_edit else ():
        yield [(f"  {line}", {"-": "error", "+": "added"}.get(line[0], ""))]
    if fix.command:
        yield from _indented(_lines(fix.command, "strong"))
    for effect in finding.effects:
        yield from _lines(f"Also: {effect}", "faint")


def _lines(text: str, role: str = "") -> list[Line]:
    return [[(line, role)] for line in text.rstrip("\n").split("\n")]


def _indented(lines: Iterable[Line]) -> Iterator[Line]:
    return ([("  ", ""), *line] for line in lines)
