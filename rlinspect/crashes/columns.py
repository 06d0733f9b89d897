"""The different forms of value in a replay buffer, a rollout or a list of batches."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, repeat
from operator import attrgetter
from typing import Any

from rlinspect.lineage import is_a, is_device_array

_MOST_ITEMS = 512
_MOST_LEAVES = 5 * _MOST_ITEMS  # as many as in that many transitions
_MOST_PARTS = 16
_SEQUENCES = (list, tuple, deque)


def mixed_columns(value: Any, depth: int = 2) -> Iterator[list[list[Any]]]:
    """Each run of parallel values in a collection that are not all of one form, grouped by their form."""
    if isinstance(value, dict) and depth:
        for part in islice(dict.values(value), _MOST_PARTS):
            yield from mixed_columns(part, depth - 1)
    elif isinstance(value, _SEQUENCES) and value:
        count = max(2, min(_MOST_ITEMS, _MOST_LEAVES // _weight(value[0])))
        ends = [*islice(value, count), *islice(reversed(value), max(0, min(count, len(value) - count)))]
        yield from _mixed(ends, depth)


def _weight(item: Any, depth: int = 4) -> int:
    """About how many of its leaves are looked at. The items of a list are taken to be alike."""
    if not depth or not isinstance(item, dict | list | tuple):
        return 1
    parts = list(islice(dict.values(item) if isinstance(item, dict) else item, _MOST_PARTS))
    if parts and (type(item) is list or len(parts) == _MOST_PARTS):
        return len(parts) * _weight(parts[0], depth - 1)
    return sum(_weight(part, depth - 1) for part in parts) or 1


def _mixed(items: Sequence[Any], depth: int) -> Iterator[list[list[Any]]]:
    forms = _forms(items)
    if len(set(forms)) < 2:
        return
    groups: dict[object, list[Any]] = {}
    for form, item in zip(forms, items):
        groups.setdefault(form, []).append(item)
    yield sorted(groups.values(), key=len, reverse=True)
    for column in _columns(items) if depth else ():
        yield from _mixed(column, depth - 1)


def _columns(items: Sequence[Any]) -> list[Sequence[Any]]:
    """The parts that all the items have."""
    kinds = set(map(type, items))
    if all(issubclass(kind, dict) for kind in kinds):
        keys = [
            key for key in islice(items[0], _MOST_PARTS) if all(map(dict.__contains__, items, repeat(key)))
        ]
        return [list(map(dict.get, items, repeat(key))) for key in keys]
    if all(issubclass(kind, list | tuple) for kind in kinds):
        return list(islice(zip(*items), _MOST_PARTS))
    return []


def _forms(items: Sequence[Any], depth: int = 4) -> Sequence[object]:
    """It goes a column at a time, which is many times faster. Parts count where the wholes are alike."""
    if len(kinds := set(map(type, items))) > 1:
        of_kind = {
            kind: iter(_forms([item for item in items if type(item) is kind], depth)) for kind in kinds
        }
        return [next(of_kind[type(item)]) for item in items]
    forms = list(map(_outline(items[0]), items))
    columns = _columns(items) if depth and len(set(forms)) == 1 else []
    parts = [_forms(column, depth - 1) for column in columns]
    return list(zip(forms, *uneven)) if (uneven := [each for each in parts if len(set(each)) > 1]) else forms


def _outline(example: Any) -> Callable[[Any], object]:
    """What gives the form of a value of this type, short of its parts."""
    kind = type(example)
    if issubclass(kind, int | float) or is_a(example, "numpy.generic"):
        return lambda value: None
    if is_a(example, "numpy.ndarray") or is_device_array(example):
        return attrgetter("shape")
    if issubclass(kind, dict):
        return lambda value: frozenset(dict.keys(value)) if len(value) <= _MOST_PARTS else (kind, len(value))
    return (lambda value: (kind, len(value))) if issubclass(kind, list | tuple) else type


def readings(groups: list[list[Any]], has_form: Callable[[Any], bool]) -> Iterator[list[Any]]:
    """One value of each form, taken as observations, or as episodes whose rows are observations."""
    forms = [group[0] for group in groups[:20]]
    are_episodes = [is_a(form, "numpy.ndarray") and form.ndim > 1 and len(form) > 0 for form in forms]
    if not any(is_episode and has_form(form[0]) for form, is_episode in zip(forms, are_episodes)):
        yield forms
    elif all(are_episodes):
        yield [form[0] for form in forms]
