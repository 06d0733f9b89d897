"""Report dataclasses to JSON-ready data, and back."""

from __future__ import annotations

from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from rlinspect.report.finding import Edit


@cache
def get_stored_fields(kind: type) -> dict[str, Any]:
    """Return the type of each field of the dataclass `kind` that JSON stores, by name."""
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind) if not field.metadata.get("live")}


def to_plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, Edit) and value.has_credential:
        return None
    if is_dataclass(value):
        kind: type = type(value)
        return {name: to_plain(getattr(value, name)) for name in get_stored_fields(kind)}
    return value


def from_plain(kind: Any, data: Any) -> Any:
    """Keys that `kind` lacks are skipped, and absent ones take their defaults."""
    if not isinstance(data, list | dict):
        return data
    if get_origin(kind) in (Union, UnionType):
        kind = get_args(kind)[0]
    if isinstance(data, list):
        return tuple(from_plain(get_args(kind)[0], item) for item in data)
    stored = get_stored_fields(kind)
    return kind(**{name: from_plain(stored[name], item) for name, item in data.items() if name in stored})
