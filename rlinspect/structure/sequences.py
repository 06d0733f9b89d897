"""Spaces whose values vary in form: Sequence, RLlib's Repeated, and OneOf."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from rlinspect.structure.compiling import compile_space, compiles
from rlinspect.structure.containers import DictSpec, TupleSpec, wrong_container
from rlinspect.structure.conversion import is_bounded
from rlinspect.structure.paths import Unlisted
from rlinspect.structure.spec import Mismatch, Part, Spec, Style
from rlinspect.structure.summary import counted, short_repr

_LONGEST_DRAWN = 4


class SequenceSpec(Spec):
    """Any number of items, up to `longest`, in a tuple or in a list."""

    def __init__(self, space: Any, item: Spec, plain: type[Any], longest: int = sys.maxsize) -> None:
        super().__init__(space)
        self.item, self.plain, self.longest = item, plain, longest
        self.children = {0: item}
        test = item.fits
        self.fits = lambda value: isinstance(value, plain) and len(value) <= longest and all(map(test, value))

    @property
    def label(self) -> str:
        limit = "any length" if self.longest == sys.maxsize else f"up to {counted(self.longest, 'item')}"
        return f"{self.kind}, {limit}"

    @staticmethod
    def _holds(value: Any) -> bool:
        return isinstance(value, tuple | list | deque) or (isinstance(value, np.ndarray) and value.ndim > 0)

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        name = self.plain.__name__
        if not self._holds(value):
            yield wrong_container(
                value, f"{self.kind} takes a {name}", f"Return a {name} of items, which may be empty."
            )
            return
        empty: Any = value[:0] if isinstance(value, np.ndarray | list | tuple) else deque()
        if not isinstance(value, self.plain) and not self.accepts(empty):
            yield wrong_container(
                value, f"{self.kind} takes a {name}", f"Convert it with `{name}(…)`.", f"{name}({{x}})"
            )
        if len(value) > self.longest:
            yield Mismatch(
                "too-long",
                f"has {counted(len(value), 'item')}, but the space allows {self.longest}",
                f"Keep at most {self.longest} items, or raise `max_len`.",
            )

    def parts(self, value: Any) -> Iterator[Part]:
        return (
            Part(index, item, self.item) for index, item in enumerate(value if self._holds(value) else ())
        )

    def alike(self, key: Hashable) -> Hashable:
        return 0

    def fields(self) -> Hashable:
        return self.longest

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        lengths = np.minimum(rng.integers(1, _LONGEST_DRAWN, count), self.longest)
        return [self.plain(self.item.draw(rng, length, style)) for length in lengths]


class StackedSpec(Spec):
    """Any number of items along the leading axis of each leaf."""

    def __init__(self, space: Any, item: Spec) -> None:
        super().__init__(space)
        self.item = item
        self.children = {Unlisted(0): item}
        self._sized = lru_cache(maxsize=64)(item.batched)
        self.fits = lambda value: self._sized(rows(value, self.item)).fits(value)

    @property
    def label(self) -> str:
        return f"any number × {self.item.label}"

    def search(self, value: Any) -> list[Mismatch]:
        if not rows(value, self.item) and self.accepts(value):
            return []
        found = self._sized(rows(value, self.item)).mismatches(value)
        if found and all(is_bounded(mismatch.value) for mismatch in found) and self.accepts(value):
            for mismatch in found:
                if mismatch.severity == "error":
                    mismatch.severity = "note" if mismatch.code == "wrong-dtype" else "warning"
        return found

    def parts(self, value: Any) -> Iterator[Part]:
        return iter(self._sized(rows(value, self.item)).parts(value))

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        return [
            self._sized(int(size)).draw(rng, 1, style)[0] for size in rng.integers(1, _LONGEST_DRAWN, count)
        ]

    def accepts(self, value: Any) -> bool:
        if self.space is not self.item.space:
            return super().accepts(value)
        return isinstance(value, np.ndarray) and value.ndim > 0 and all(map(self.item.accepts, value))


def rows(value: Any, item: Spec) -> int:
    """The length of the first leaf."""
    if isinstance(item, DictSpec | TupleSpec):
        return next((rows(part.value, part.spec) for part in item.parts(value) if part.spec), 0)
    return (
        len(value) if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim) else 0
    )


@compiles("Sequence")
def _sequence(space: Any) -> Spec:
    item = compile_space(space.feature_space)
    return StackedSpec(space, item) if getattr(space, "stack", False) else SequenceSpec(space, item, tuple)


@compiles("ray.Repeated")
def _repeated(space: Any) -> Spec:
    return SequenceSpec(space, compile_space(space.child_space), list, space.max_len)


@compiles("OneOf")
class OneOfSpec(Spec):
    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.options = options = [compile_space(option) for option in space.spaces]
        self.children = {Unlisted(index): option for index, option in enumerate(options)}
        self.fits = lambda value: self._chooses(value) and options[value[0]].fits(value[1])

    @property
    def label(self) -> str:
        return f"{self.kind}, {counted(len(self.options), 'choice')}"

    @staticmethod
    def _is_pair(value: Any) -> bool:
        return isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], int | np.int64)

    def _chooses(self, value: Any) -> bool:
        return self._is_pair(value) and bool(0 <= value[0] < len(self.options))

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        if not self._is_pair(value):
            advice = (
                "Return `(index, value)`, where `index` is the Python int of the space that the value is in."
            )
            yield wrong_container(value, "OneOf takes a tuple of an int and a value", advice)
        elif not self._chooses(value):
            yield Mismatch(
                "out-of-bounds",
                f"picks space {short_repr(value[0])}, but the OneOf has 0 to {len(self.options) - 1}",
                "Count the spaces from 0.",
            )

    def parts(self, value: Any) -> Iterator[Part]:
        if self._chooses(value):
            yield Part(Unlisted(1), value[1], self.options[value[0]])

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        choices = rng.integers(len(self.options), size=count)
        return [(choice, self.options[choice].draw(rng, 1, style)[0]) for choice in choices]
