"""Redacts the credentials in all parts of a report, once, for every view."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import is_dataclass, replace
from functools import partial
from typing import Any

from rlinspect.report.finding import Edit, Finding, Fix, Replay, Source
from rlinspect.report.plain import get_stored_fields
from rlinspect.report.redaction import (
    PLACEHOLDER,
    has_credential_suffix,
    is_credential_name,
    redact_code,
    redact_text,
)
from rlinspect.report.timeline import Reading
from rlinspect.report.tree import Bitmap, Cell, Comparison, Row, Vector

Redactor = Callable[[str], str]

_redact_known_forms = partial(redact_text, includes_random_words=False)
_REDACTORS: dict[tuple[type, str], Redactor] = {
    (Source, "file"): str,
    (Source, "text"): redact_code,
    (Source, "context"): redact_code,
    (Finding, "path"): _redact_known_forms,
    (Fix, "command"): _redact_known_forms,
    # The samples and actions of a Text space are random. `short_repr` has redacted the user's values.
    (Cell, "detail"): _redact_known_forms,
    (Replay, "actions"): _redact_known_forms,
    (Replay, "snippet"): _redact_known_forms,
}
_SKIPPED_TYPES = (Edit, Bitmap, Vector, Reading)
"""An edit must stay exact for `%rlfix`, so views omit one that has a credential. The others hold numbers."""
_IS_REDACTED = "_is_redacted"
"""Set on each processed part, because a report is copied several times with most parts unchanged."""


def redact_fields(part: Any) -> dict[str, Any]:
    """Return the stored fields of the dataclass `part` that hold a credential, with their redacted values."""
    cls: type = type(part)
    changes = {}
    for name in get_stored_fields(cls):
        value = getattr(part, name)
        if (
            value
            and (redacted := _redact_value(value, _REDACTORS.get((cls, name), redact_text))) is not value
        ):
            changes[name] = redacted
    if isinstance(part, Cell) and "text" in changes:
        changes["marks"] = ()
    return changes


def _redact_value(value: Any, redact: Redactor) -> Any:
    """Return `value` itself if it has no credential."""
    if isinstance(value, str):
        return value if (text := redact(value)) == value else text
    if isinstance(value, tuple):
        items = tuple(_redact_value(item, redact) for item in value)
        return value if all(new is old for new, old in zip(items, value)) else items
    if not is_dataclass(value) or isinstance(value, _SKIPPED_TYPES) or _IS_REDACTED in vars(value):
        return value
    part: Any = (
        _redact_named_cells(value, value.label)
        if isinstance(value, Row) and _has_named_secret(value)
        else value
    )
    if not (isinstance(part, Comparison) and _is_clean(part)) and (changes := redact_fields(part)):
        part = replace(part, **changes)
    vars(part)[_IS_REDACTED] = True
    return part


def _redact_named_cells(row: Row, name: str) -> Row:
    """Redact the strings in `row` and its descendants that are credentials if stored under `name`."""
    cells = tuple(
        replace(cell, detail=PLACEHOLDER) if cell and _is_named_secret(name, cell) else cell
        for cell in row.cells
    )
    return replace(
        row, cells=cells, children=tuple(_redact_named_cells(child, name) for child in row.children)
    )


def _has_named_secret(row: Row) -> bool:
    """In a tree, the key that shows a value to be a credential is the label of its row or of an ancestor."""
    rows = row.walk() if has_credential_suffix(row.label) else ()
    return any(cell and _is_named_secret(row.label, cell) for each in rows for cell in each.cells)


def _is_named_secret(name: str, cell: Cell) -> bool:
    is_string = cell.detail.lstrip("[b").startswith(("'", '"'))
    return is_string and is_credential_name(name, cell.detail)


def _is_clean(comparison: Comparison) -> bool:
    """Test all distinct strings of a tree in one pass, which is much faster than a pass for each."""
    texts = set(comparison.columns)
    for row in comparison.root.walk():
        if _has_named_secret(row):
            return False
        texts.update((row.label, row.note))
        for cell in filter(None, row.cells):
            texts.update((cell.text, cell.detail))
    text = "\n".join(texts)
    return redact_text(text) == text
