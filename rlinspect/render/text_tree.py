"""A comparison as aligned lines of text."""

from __future__ import annotations

from collections.abc import Iterator
from unicodedata import east_asian_width

from rlinspect.render.wording import GAP, SIGNS, marked_spans, one_line, starts_open
from rlinspect.report import Cell, Comparison, Row
from rlinspect.report.tree import MISMATCHES

Line = list[tuple[str, str]]
"""Pieces of text, each with its role: a status, "mark", "faint", "strong", "added" or none."""

_GUTTER = 2
_NARROWEST = 24


def tree_lines(comparison: Comparison, width: int) -> Iterator[Line]:
    """The paths to mismatches are open and the rest is folded. Details give way to fit `width`."""
    rows = list(_visible(comparison.root, 0))
    label_width = max([used for _, used, _ in rows]) + _GUTTER
    room = max((width - label_width) // max(len(comparison.columns), 1) - _GUTTER, _NARROWEST)
    header = [([(name, "strong")], _width(name)) for name in map(one_line, comparison.columns)]
    table = [[_cell(cell, room) for cell in row.cells] for _, _, row in rows]
    widths = [label_width] + [
        max([cells[column][1] for cells in [header, *table] if column < len(cells)]) + _GUTTER
        for column in range(len(header))
    ]
    yield _aligned([([], 0), *header], widths)
    for (label, used, row), cells in zip(rows, table):
        line = _aligned([(label, used), *(cells or [([(one_line(row.note), "faint")], 0)])], widths)
        yield line
        if any(cell and cell.marks for cell in row.cells):
            yield [(("^" if role == "mark" else " ") * _width(text), row.status) for text, role in line]
        asides = [cell.offenders for cell in row.cells if cell] + [row.note if cells else ""]
        for text in filter(None, asides):
            yield [
                (" " * label_width, ""),
                (one_line(text), row.status if row.status in MISMATCHES else "faint"),
            ]


def _visible(row: Row, depth: int) -> Iterator[tuple[Line, int, Row]]:
    """The rows that are not folded away, each after its label and that label's width."""
    is_open = not depth or starts_open(row)
    if row.status in MISMATCHES:
        sign = SIGNS[row.status], str(row.status)
    else:
        sign = ("▾" if is_open else "▸") if row.children else " ", "faint"
    name = f" {one_line(row.label)}"
    yield [("  " * depth, ""), sign, (name, "")], 2 * depth + 1 + _width(name), row
    for child in row.children if is_open else ():
        yield from _visible(child, depth + 1)


def _cell(cell: Cell | None, room: int) -> tuple[Line, int]:
    """The cell's pieces and their width."""
    if cell is None:
        return [(f"({GAP})", "faint")], len(GAP) + 2
    text = one_line(cell.text)
    line, used = [(text, "")], _width(text)
    if cell.marks:
        line = [(piece, "mark" if marked else "") for piece, marked in marked_spans(cell)]
    detail, left = one_line(cell.detail), room - used - _GUTTER
    if detail and left >= min(len(detail), 8):
        detail = "  " + (detail if len(detail) <= left else detail[: left - 1] + "…")
        line.append((detail, "faint"))
        used += _width(detail)
    return line, used


def _aligned(cells: list[tuple[Line, int]], widths: list[int]) -> Line:
    line: Line = []
    for (cell, used), width in zip(cells, widths):
        line += [*cell, (" " * (width - used), "")]
    return line


def _width(text: str) -> int:
    if text.isascii() or text.replace("…", "").isascii():
        return len(text)
    return sum(1 + (east_asian_width(character) in "WF") for character in text)
