"""Sets the last value that fitted beside the first that did not."""

from __future__ import annotations

from dataclasses import replace

from rlinspect.report import Cell, Comparison, Row
from rlinspect.report.tree import MISMATCHES


def beside_last_good(good: Comparison, bad: Comparison | None) -> Comparison:
    """The mismatches of `bad`, with the first column of each comparison."""
    if bad is None or bad.root.worst not in MISMATCHES:
        return good
    earlier = {row.path: row.cells[0] for row in good.root.walk() if row.cells}

    def paired(row: Row) -> Row:
        children = tuple(paired(child) for child in row.children if child.worst in MISMATCHES)
        if not row.cells:
            return replace(row, children=children)
        # A value that fitted has no extra key; anything else that is not in its tree was left out of it.
        unlisted = None if row.cells[-1] is None else Cell("", "not kept")
        return replace(row, cells=(earlier.get(row.path, unlisted), row.cells[0]), children=children)

    return Comparison((good.columns[0], bad.columns[0]), paired(bad.root))
