"""Walks the objects that an env or a factory can reach, without running any of their code."""

from __future__ import annotations

import gc
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from types import CellType, CodeType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any, Literal, NamedTuple

import numpy as np

from rlinspect.lineage import is_device_array, library
from rlinspect.source.files import is_user_class, is_user_file

_MAX_CHILD_COUNT, _MAX_ROW_COUNT, _MAX_TOTAL_COUNT = 10_000, 100, 100_000
_LEAF_TYPES = {bool, int, float, str, bytes, type(None), np.ndarray, np.float32, np.float64, np.int64}
_SKIPPED_LIBRARIES = ("IPython", "ipykernel", "logging", "pandas", "threading")


class Container(NamedTuple):
    """A group of references, such as the attributes of an object or the items of a list."""

    path: tuple[Hashable, ...]
    """The keys that lead from the roots to `owner`."""
    owner: Any
    access: Literal["namespace", "attribute", "item", "read-only"]
    """How to assign an entry. For "namespace", `owner` is the dict of an instance or a module."""
    entries: dict[Hashable, Any]
    holder: Any
    """The object that the entries are part of. It differs from `owner` for a "namespace"."""


def walk_references(roots: Iterable[Any], is_leaf: Callable[[type], bool]) -> Iterator[Container]:
    """Yield the containers that `roots` reach, breadth first, up to a bounded number of entries.

    Objects come before plain collections, and only the first rows of a table are entered.
    Instances of a class for which `is_leaf` returns True are not entered.
    """
    objects: deque[tuple[tuple[Hashable, ...], Any]] = deque([((), tuple(roots))])
    collections: deque[tuple[tuple[Hashable, ...], Any]] = deque()
    visited: dict[int, Any] = {}
    entry_count = 0
    while (objects or collections) and entry_count < _MAX_TOTAL_COUNT:
        path, value = (objects or collections).popleft()
        for owner, access, pairs in _iter_containers(value):
            entries = dict(islice(pairs, _MAX_CHILD_COUNT))
            entry_count += len(entries)
            yield Container(path, owner, access, entries, value)
            for index, (key, child) in enumerate(entries.items()):
                if type(child) in _LEAF_TYPES or id(child) in visited or is_leaf(type(child)):
                    continue
                is_collection = type(child) in (dict, list, tuple)
                if not (is_collection and index >= _MAX_ROW_COUNT and access != "namespace"):
                    visited[id(child)] = child
                    (collections if is_collection else objects).append(((*path, key), child))


def _iter_containers(value: Any) -> Iterator[tuple[Any, Any, Iterable[tuple[Hashable, Any]]]]:
    """Yield the `owner`, `access` and key-value pairs of each container that is part of `value`."""
    cls = type(value)
    if issubclass(cls, dict):
        yield value, "item", list(islice(dict.items(value), _MAX_CHILD_COUNT))
    elif cls is list or cls is tuple:
        yield value, "item" if cls is list else "read-only", enumerate(value)
    elif cls is FunctionType:
        if is_user_file(value.__code__.co_filename) or value.__name__ in ("reset", "step", "seed"):
            names = sorted(value.__globals__.keys() & _get_global_names(value.__code__))
            yield value.__globals__, "namespace", ((name, value.__globals__[name]) for name in names)
        yield value, "read-only", enumerate((value.__closure__, value.__defaults__, value.__kwdefaults__))
    elif cls is CellType:
        yield value, "attribute", (("cell_contents", contents) for contents in gc.get_referents(value))
    elif issubclass(cls, type):
        if _is_walked_class(value):
            yield value, "attribute", [*vars(value).items(), ("__bases__", value.__bases__)]
    elif issubclass(cls, ModuleType):
        module_names = object.__getattribute__(value, "__dict__")
        if is_user_file(str(module_names.get("__file__") or "<built-in>")):
            yield module_names, "namespace", list(module_names.items())
    elif library(cls) not in _SKIPPED_LIBRARIES and not is_device_array(value):
        yield from _iter_instance_containers(value)


def _iter_instance_containers(value: Any) -> Iterator[tuple[Any, Any, Iterable[tuple[Hashable, Any]]]]:
    cls: type = type(value)
    if cls.__dictoffset__:
        with suppress(AttributeError):
            attributes = object.__getattribute__(value, "__dict__")
            yield attributes, "namespace", list(attributes.items())
    slots = {}
    for slot in _get_slots(cls):
        with suppress(AttributeError):
            slots[slot.__name__] = slot.__get__(value)
    if slots:
        yield value, "attribute", slots.items()
    if _is_walked_class(cls):
        yield value, "read-only", [("__class__", cls)]
    elif not slots and library(cls) in ("builtins", "collections", "functools"):
        yield value, "read-only", enumerate(gc.get_referents(value))  # A bound method, set, deque or partial.


@lru_cache(maxsize=512)
def _get_slots(cls: type) -> list[MemberDescriptorType]:
    members = (member for base in cls.__mro__ if "__slots__" in vars(base) for member in vars(base).values())
    return [member for member in members if type(member) is MemberDescriptorType]


@lru_cache(maxsize=512)
def _is_walked_class(cls: type) -> bool:
    """Return whether `cls` is the user's, or is an env that is installed as a package."""
    return type(vars(cls).get("step")) is FunctionType or is_user_class(cls)


def _get_global_names(code: CodeType) -> set[str]:
    nested = (_get_global_names(constant) for constant in code.co_consts if type(constant) is CodeType)
    return set(code.co_names).union(*nested)
