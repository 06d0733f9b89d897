"""A comparison as nested `<details>`. The columns share their rows, so they fold together."""

from __future__ import annotations

from functools import cache

from rlinspect.render.card.arrays import array_html
from rlinspect.render.card.markup import Html, button, div, fragment, sign, span, tag
from rlinspect.render.wording import GAP, marked_spans, one_line, starts_open
from rlinspect.report import Cell, Comparison, Row
from rlinspect.report.tree import MISMATCHES, Status

_DEEPEST_INDENT = 10
_SPACE = Html(" ")
_CUT = Row("…", (), "unchecked", note="the rest is left out, and holds no mismatch")


def tree_html(comparison: Comparison, room: int) -> Html:
    """Matching parts that start folded are cut short once they have taken `room` bytes."""
    root = comparison.root
    drawing = _Drawing(room)
    rows = drawing.node(root, 0, is_hidden=False)
    header = div("row columns", span("label"), *(span("cell", name) for name in comparison.columns))
    table = div("rows", header, rows)
    tools = (
        _tools(has_mismatches=root.worst in MISMATCHES, has_paths=bool(root.path)) if root.children else None
    )
    nothing = div("nothing", "No row has that path. A large value has rows for only some of its parts.")
    return div("tree", tools, table, nothing, style=f"--rli-label:{drawing.widest_label}")


class _Drawing:
    def __init__(self, room: int) -> None:
        self._room = room
        self.widest_label = 0

    def node(self, row: Row, depth: int, *, is_hidden: bool) -> Html:
        is_open = not depth or starts_open(row)
        hides = is_hidden or not is_open
        line = self._line(row, depth)
        if is_hidden:
            self._room -= len(line)
        content = [self._pictures(row, is_hidden=hides)]
        for index, child in enumerate(row.children):
            if (
                hides
                and self._room <= 0
                and not any(later.worst in MISMATCHES for later in row.children[index:])
            ):
                content.append(self.node(_CUT, depth + 1, is_hidden=False))
                break
            content.append(self.node(child, depth + 1, is_hidden=hides))
        classes = f"row is-{row.status}" if row.status in MISMATCHES else "row"
        node = "node faulty" if row.worst in MISMATCHES else "node"
        if not any(content):
            return div(node, div(classes, line, title=row.path or None))
        summary = tag("summary", "branch", span(classes, line, title=row.path or None))
        return tag("details", node, summary, *content, open=is_open)

    def _line(self, row: Row, depth: int) -> Html:
        levels = min(depth, _DEEPEST_INDENT)
        self.widest_label = max(self.widest_label, 2 * levels + len(row.label))
        is_mismatch = row.status in MISMATCHES
        name = one_line(row.label)
        if is_mismatch and len(row.cells) == 2 and not all(row.cells):
            name = tag("mark", "mark", name)
        is_match = row.worst == "match" and (len(row.cells) != 2 or all(row.cells))
        lead = _lead(row.status if is_mismatch or is_match else None, levels)
        label = span("label", lead, span("name", name))
        if not row.cells:
            return fragment(label, span("cell remark", one_line(row.note)))
        return fragment(label, _cell(row.cells[0], row.note), *map(_cell, row.cells[1:]))

    def _pictures(self, row: Row, *, is_hidden: bool) -> Html | None:
        if is_hidden and self._room <= 0:
            return None
        drawings = [array_html(cell) if cell else None for cell in row.cells]
        if not any(drawings):
            return None
        classes = f"pictures is-{row.status}" if row.status in MISMATCHES else "pictures"
        pictures = div(classes, span("label"), *(span("cell", drawing) for drawing in drawings))
        if is_hidden:
            self._room -= len(pictures)
        return pictures


@cache
def _lead(status: Status | None, levels: int) -> Html:
    return fragment(span("margin", sign(status) if status else " "), span("indent", "  " * levels))


def _cell(cell: Cell | None, note: str = "") -> Html:
    aside = note and span("aside", note)
    if cell is None:
        return span("cell", span("gap", GAP), aside)
    text = one_line(cell.text)
    if cell.marks:
        text = fragment(
            *[tag("mark", "mark", piece) if marked else piece for piece, marked in marked_spans(cell)]
        )
    detail = cell.detail and span("detail", one_line(cell.detail))
    return span(
        "cell", text, detail and _SPACE, detail, cell.offenders and span("offenders", cell.offenders), aside
    )


@cache
def _tools(*, has_mismatches: bool, has_paths: bool) -> Html:
    search = tag("input", "search", type="search", placeholder="Find a path", aria_label="Find a path")
    finders = fragment(
        button("only", "Only mismatches", aria_pressed="false"),
        button("previous", "↑", aria_label="Previous mismatch", title="Previous mismatch"),
        button("next", "↓", aria_label="Next mismatch", title="Next mismatch"),
        span("position", aria_live="polite"),
    )
    copier = span("chosen", span("path"), button("copy copy-path", "Copy path"))
    return div("tools scripted", search, finders if has_mismatches else None, copier if has_paths else None)
