"""Estimates how much memory a trace keeps alive after the traced code has released it."""

from __future__ import annotations

import gc
import sys
from collections import deque
from collections.abc import Collection, Iterable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from rlinspect.lineage import is_device_array

_SCALAR_TYPES = {bool, int, float, type(None), np.bool_, np.int32, np.int64, np.float32, np.float64}
_SMALL_BYTES = 1024
_MAX_VISITED_COUNT, _MAX_CHILD_COUNT = 400, 200


class RetentionCounter:
    """Counts bytes in generations. A large object that stays in use, such as a price table, counts once."""

    def __init__(self, envs: Collection[object]) -> None:
        """`envs` stay alive without the trace, and are not counted."""
        self._envs = envs
        self.byte_count = 0.0
        self._large_objects: dict[int, Any] = {}
        self._previous_large_objects: dict[int, Any] = {}

    def add_value(self, value: Any) -> None:
        if type(value) not in _SCALAR_TYPES:
            self.byte_count += self._estimate_bytes(value)

    def is_cheap_to_retain(self, value: Any) -> bool:
        """Return whether `value` is small, or stays alive without the trace."""
        return (
            type(value) in _SCALAR_TYPES
            or RetentionCounter(self._envs)._estimate_bytes(value) <= _SMALL_BYTES
        )

    def start_generation(self) -> None:
        self.byte_count = 0.0
        self._previous_large_objects, self._large_objects = self._large_objects, {}

    def _estimate_bytes(self, root: Any) -> float:
        """Sum over `root` and what it references. A long container is extrapolated from a sample."""
        total, queue, visited = 0.0, deque([(root, 1.0)]), set(map(id, self._envs))
        while queue and len(visited) < _MAX_VISITED_COUNT + len(self._envs):
            value, multiplier = queue.popleft()
            if id(value) in visited or issubclass(type(value), type | ModuleType):
                continue
            visited.add(id(value))
            if id(value) in self._large_objects or id(value) in self._previous_large_objects:
                self._large_objects[id(value)] = value
                continue
            size = _get_own_size(value)
            total += size * multiplier
            if size > _SMALL_BYTES:
                self._large_objects[id(value)] = value
            children = [child for child in _get_children(value) if type(child) not in _SCALAR_TYPES]
            stride = len(children) // _MAX_CHILD_COUNT + 1
            queue += ((child, multiplier * stride) for child in children[::stride])
        return total


def _get_children(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ndarray):
        return [value.base]
    return [value.__closure__, value.__defaults__] if type(value) is FunctionType else gc.get_referents(value)


def _get_own_size(value: Any) -> int:
    """The `__sizeof__` of other classes is not called: it may be the user's, or slow as in pandas."""
    if is_device_array(value):
        return int(getattr(value, "nbytes", 0))
    if isinstance(value, np.ndarray):
        return np.ndarray.__sizeof__(value)
    return (
        sys.getsizeof(value) if type(value).__module__ in ("builtins", "array") else type(value).__basicsize__
    )
