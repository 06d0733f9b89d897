"""For a NaN that came out of a pandas table: its column, and the advice."""

from __future__ import annotations

import ast
from typing import Any

from rlinspect.source.peeking import peek
from rlinspect.source.scopes import Place, Scope
from rlinspect.structure import ABSENT, is_a

_MOST_COLUMNS = 5
_ADVICE = (
    "`rolling`, `shift`, `diff` and `pct_change` leave NaN in the first rows, and data may have gaps. "
    "Fill them with `fillna`, or drop those rows with `dropna().reset_index(drop=True)`."
)


def find_nan_column(entry: Place) -> Any:
    """Return the label of the column that the NaN at `entry` was read from, or ABSENT if it is unknown."""
    if entry.column is not ABSENT:
        return entry.column
    node, value = entry.node, entry.value
    if isinstance(node, ast.Subscript) and isinstance(
        label := get_column_label(node.slice, entry.scope), str
    ):
        return label
    if isinstance(node, ast.Attribute) and is_a(row := peek(node.value, entry.scope), "pandas.Series"):
        return node.attr if node.attr in row.index else ABSENT
    if is_a(value, "pandas.DataFrame"):
        labels, is_missing = value.columns, value.isna().any()
    elif is_a(value, "pandas.Series"):
        labels, is_missing = value.index, value.isna()
    else:
        return ABSENT
    candidates = [labels[entry.element[-1]]] if entry.element else list(labels[is_missing])
    return candidates[0] if len(candidates) == 1 and isinstance(candidates[0], str) else ABSENT


def get_column_label(key: ast.expr, scope: Scope) -> Any:
    """Return `label`, given the subscript `key` of `table[label]` or `table.loc[rows, label]`."""
    return peek(key.elts[-1] if isinstance(key, ast.Tuple) and key.elts else key, scope)


def gaps_in_a_table(trail: list[Place]) -> str | None:
    """None unless the way back from the NaN passes through a table, or ends at one of its cells."""
    for place in trail:
        table = peek(place.node, place.scope)
        if is_a(table, "pandas.DataFrame") and len(gaps := table.columns[table.isna().any()]):
            columns = ", ".join(map(repr, gaps[:_MOST_COLUMNS])) + ", …" * (len(gaps) > _MOST_COLUMNS)
            return f"`{ast.unparse(place.node)}` holds NaN in {columns}. {_ADVICE}"
    last = trail[-1]
    is_read = isinstance(last.node, ast.Subscript | ast.Attribute)
    if is_read and is_a(peek(last.node.value, last.scope), "pandas.Series"):
        return f"`{ast.unparse(last.node)}` is NaN in the table itself. {_ADVICE}"
    return None
