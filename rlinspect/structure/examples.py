"""A nested value as the spec for another, with dm-tree's idea of what is a container."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from rlinspect.lineage import is_device_array
from rlinspect.structure.compiling import MAX_DEPTH
from rlinspect.structure.containers import key_mismatches
from rlinspect.structure.paths import Field
from rlinspect.structure.spec import ABSENT, Mismatch, Part, Spec
from rlinspect.structure.summary import counted, described

_SCALARS = frozenset({int, float, bool, str, type(None)})
_LONGEST_RANGE = 1_000_000


def compile_example(example: Any, name: str = "the other value") -> Spec:
    """Values fit if they are nested alike and their arrays have equal shapes. `name` is for messages."""
    return ExampleSpec(example, name)


def _is_nested(value: Any) -> bool:
    import tree  # not unasked, since a `tree.py` of the user's may stand in its way

    return bool(tree.is_nested(value))


def _children(value: Any) -> Mapping[Hashable, Any] | None:
    if type(value) in _SCALARS or not _is_nested(value):
        return None
    if isinstance(value, range) and value[_LONGEST_RANGE:]:
        return None
    if isinstance(value, Mapping):
        return value
    names = getattr(value, "_fields", None) or [field.name for field in getattr(value, "__attrs_attrs__", ())]
    if names:
        return {Field(name): getattr(value, name) for name in names}
    return dict(zip(range(len(value)), value))  # a ring buffer's iteration never ends


def _shape(value: Any) -> tuple[int, ...] | None:
    if isinstance(value, np.ndarray | np.generic) or is_device_array(value):
        return tuple(value.shape)
    return () if isinstance(value, int | float) else None


class ExampleSpec(Spec):
    """Its children are made as they are needed, since the example may be huge or hold itself."""

    def __init__(self, example: Any, name: str, depth: int = 0, seen: dict[Any, Any] | None = None) -> None:
        self.space, self.authority, self.depth = example, name, depth
        self._seen = {} if seen is None else seen

    def fits(self, value: Any) -> bool:
        return value is self.space or (type(value) in _SCALARS and type(value) is type(self.space))

    @property
    def label(self) -> str:
        if (children := _children(self.space)) is not None:
            return f"{self.kind}, {counted(len(children), 'key' if children is self.space else 'item')}"
        return f"{self.space.dtype} {_shape(self.space)}" if _shape(self.space) else self.kind

    def sample(self) -> Any:
        return self.space

    def search(self, value: Any) -> list[Mismatch]:
        if not self.depth:
            self._seen.clear()
        if _is_nested(value) and _is_nested(self.space):
            pair = id(value), id(self.space)
            if pair in self._seen:  # a cycle, or a shared part whose mismatches are already listed
                return []
            self._seen[pair] = value, self.space
        return super().search(value)

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        mine, theirs = _children(value), _children(self.space)
        problem = f"is {described(value)}, but {self.authority} has {described(self.space)} there"
        if not self.depth:
            problem = f"is {described(value)}, but {self.authority} is {described(self.space)}"
        if mine is None and theirs is None:
            yield from self._inspect_leaf(value, problem)
        elif mine is None or theirs is None or not self._same_kind(value):
            yield Mismatch("wrong-structure", problem, "Give both the same kind of container here.")
        elif self.depth >= MAX_DEPTH:
            problem = f"is nested more than {MAX_DEPTH} levels deep, and was not compared further"
            yield Mismatch("wrong-structure", problem, "Compare this part by itself.", "note")
        elif isinstance(value, Mapping):
            yield from key_mismatches(mine, theirs, self.authority)
        elif len(mine) != len(theirs):
            yield Mismatch("wrong-structure", problem, "Give both the same number of items here.")

    def _same_kind(self, value: Any) -> bool:
        if isinstance(value, Mapping) or isinstance(self.space, Mapping):
            return isinstance(value, Mapping) and isinstance(self.space, Mapping)
        mine, theirs = (type(side) for side in (value, self.space))
        if hasattr(mine, "_fields") and hasattr(theirs, "_fields"):
            return (mine.__name__, mine._fields) == (theirs.__name__, theirs._fields)
        return mine is theirs

    def _inspect_leaf(self, value: Any, problem: str) -> Iterator[Mismatch]:
        mine, theirs = _shape(value), _shape(self.space)
        if mine is not None and theirs is not None:
            if mine != theirs:
                advice = "dm-tree lets this pass, but the two cannot be stacked. Give both the same shape."
                yield Mismatch("wrong-shape", problem, advice, "warning")
            elif mine and str(value.dtype) != str(self.space.dtype):
                yield Mismatch("wrong-dtype", problem, "Give both the same dtype.", "note")
        elif type(value) is not type(self.space):
            yield Mismatch(
                "wrong-type", problem, "Give both the same type, if they are to be combined.", "note"
            )

    def parts(self, value: Any) -> Iterator[Part]:
        mine, theirs = _children(value), _children(self.space)
        if mine is None or theirs is None or self.depth >= MAX_DEPTH:
            return
        if isinstance(value, Mapping) == isinstance(self.space, Mapping):
            for key, example in theirs.items():
                yield Part(
                    key,
                    mine.get(key, ABSENT),
                    ExampleSpec(example, self.authority, self.depth + 1, self._seen),
                )
            yield from (Part(key, item, None) for key, item in mine.items() if key not in theirs)

    def alike(self, key: Hashable) -> Hashable:
        return 0 if isinstance(self.space, list) else key
