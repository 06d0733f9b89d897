"""Paths into nested values, as Python and as report data."""

from __future__ import annotations

from collections.abc import Hashable
from numbers import Integral

from rlinspect.structure.summary import short_repr

Path = tuple[Hashable, ...]


class Field(str):
    """A key that is written as an attribute, such as a Graph's `nodes`."""


class Unlisted(int):
    """An index that Python needs but a finding's path leaves out: a sub-env, or a OneOf's payload."""


def _plain(key: Hashable) -> str | int:
    if isinstance(key, str):
        return str.__str__(key)[:200]
    is_index = isinstance(key, Integral) and not isinstance(key, bool) and int(key).bit_length() <= 64
    return int(key) if is_index else short_repr(key)  # type: ignore[call-overload]


def listed(path: Path) -> tuple[str | int, ...]:
    return tuple(_plain(key) for key in path if not isinstance(key, Unlisted))


def expression(name: str, path: Path) -> str:
    """Such as `obs['sensors']['lidar']`."""
    return name + "".join(f".{key}" if isinstance(key, Field) else f"[{short_repr(key)}]" for key in path)
