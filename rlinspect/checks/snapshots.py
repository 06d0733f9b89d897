"""Copies of values that the env cannot change afterwards, and where two values differ."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from rlinspect.lineage import is_device_array
from rlinspect.structure import is_a
from rlinspect.structure.conversion import as_numbers
from rlinspect.structure.paths import Field, Path

_ATOMS = frozenset({int, float, bool, str, bytes, type(None), np.int64, np.float32, np.float64, np.bool_})
_ROWS = (list, tuple, deque)
_DEEPEST = 40


def snapshot(value: Any, _within: tuple[int, ...] = ()) -> Any:
    """Arrays and plain containers are copied. Any other object stays itself, since copying may break it."""
    kind = type(value)
    if kind in _ATOMS:
        return value
    if kind is np.ndarray or isinstance(value, np.ndarray):
        return value.copy()
    if kind is dict and not value:
        return {}
    if id(value) in _within or len(_within) > _DEEPEST:
        return value
    within = (*_within, id(value))
    if isinstance(value, dict):
        items = {key: snapshot(item, within) for key, item in value.items()}
        return OrderedDict(items) if kind is OrderedDict else items
    if kind in _ROWS:
        return kind([snapshot(item, within) for item in value])
    if isinstance(value, tuple) and hasattr(kind, "_make"):
        return kind._make(snapshot(item, within) for item in value)
    return value.detach().clone() if is_a(value, "torch.Tensor") else value


def difference(one: Any, other: Any, tolerance: float = 0, _depth: int = 0) -> Path | None:
    """The path to the first place where the two differ, or None. Opaque objects count as equal."""
    if type(one) is np.ndarray is type(other) and one.shape == other.shape:
        if one.tobytes() == other.tobytes():
            return None
        if one.dtype.hasobject:
            return None if difference(one.tolist(), other.tolist(), tolerance, _depth + 1) is None else ()
    if one is other or (type(one) in _ATOMS and type(other) in _ATOMS and one == other) or _depth > _DEEPEST:
        return None
    keys: Iterable[Hashable]
    if isinstance(one, dict) and isinstance(other, dict):
        if one.keys() != other.keys():
            # Keys that are objects may be new ones in each episode.
            return () if len(one) != len(other) or _ATOMS.issuperset(map(type, one)) else None
        keys, pairs = one, [(item, other[key]) for key, item in one.items()]
    elif isinstance(one, _ROWS) and isinstance(other, _ROWS):
        if len(one) != len(other):
            return ()
        keys = map(Field, one._fields) if hasattr(one, "_fields") else range(len(one))
        pairs = list(zip(one, other))
    else:
        return None if _leaves_agree(one, other, tolerance) else ()
    for key, (mine, theirs) in zip(keys, pairs):
        if mine is not theirs and (inner := difference(mine, theirs, tolerance, _depth + 1)) is not None:
            return key, *inner
    return None


def _leaves_agree(one: Any, other: Any, tolerance: float) -> bool:
    mine, theirs = as_numbers(one), as_numbers(other)
    if mine is not None and theirs is not None:
        return mine.shape == theirs.shape and bool(np.allclose(mine, theirs, tolerance, tolerance, True))
    is_plain = type(one) in _ATOMS or isinstance(one, np.ndarray | str) or is_device_array(one)
    return type(one) is type(other) and not (is_plain and not np.array_equal(one, other))


def weight(value: Any, depth: int = 5) -> int:
    """About how many bytes a value holds, judged from its first children."""
    if (type(value) in (dict, OrderedDict, list) or isinstance(value, tuple)) and value and depth:
        first = list(islice(value.values() if isinstance(value, dict) else value, 2**depth))
        return 200 + sum(weight(item, depth - 1) for item in first) * len(value) // len(first)
    if isinstance(value, str | bytes):
        return 50 + len(value)
    return 120 + (int(value.nbytes) if isinstance(value, np.ndarray) or is_device_array(value) else 0)
