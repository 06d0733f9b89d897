"""Spaces whose values are one integer or one string: Discrete and Text."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from operator import index
from typing import Any

import numpy as np

from rlinspect.structure.arrays import Stack
from rlinspect.structure.bounds import Bounds
from rlinspect.structure.compiling import compiles
from rlinspect.structure.conversion import as_numbers, not_numbers, survives_cast
from rlinspect.structure.spec import Mismatch, Spec, Style
from rlinspect.structure.summary import counted, described, short_repr


@compiles("Discrete")
class DiscreteSpec(Spec):
    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.dtype: np.dtype[Any] = np.dtype(space.dtype)
        self.first = first = int(getattr(space, "start", 0))
        self.last = last = first + int(space.n) - 1
        plain = {int, self.dtype.type, np.int32 if np.can_cast(np.int32, self.dtype) else int}
        self.fits = lambda value: type(value) in plain and first <= index(value) <= last

    @property
    def label(self) -> str:
        return f"{self.kind}({self.last - self.first + 1}{f', start={self.first}' if self.first else ''})"

    @property
    def bounds(self) -> Bounds:
        return Bounds(self.first, self.last, (), self.dtype)

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        if self.accepts(value):
            return
        wanted = f"{self.label} takes one integer"
        array = as_numbers(value)
        if array is None and not isinstance(value, int):
            yield not_numbers(value, wanted)
        elif array is not None and array.size != 1:
            yield Mismatch(
                "wrong-shape" if isinstance(value, np.ndarray) else "wrong-structure",
                f"is {described(value)}, but {wanted}",
                "Encode it as one integer, or declare a space that holds several numbers: "
                "`MultiBinary` for flags, `MultiDiscrete` for several choices, or `Box`.",
            )
        elif array is None or (array.dtype.kind in "iu" and not array.shape and not self.fits(array.item())):
            yield self._out_of_bounds(int(value))
        else:
            whole = survives_cast(array, np.dtype(np.int64))
            yield Mismatch(
                "wrong-shape" if array.shape and isinstance(value, np.ndarray) else "wrong-type",
                f"is {described(value)}, but {wanted}",
                "Convert it with `int(…)`." if whole else "Round it to an integer, or declare a `Box`.",
                repair=None if not whole else "int({np}.squeeze({x}))" if array.shape else "int({x})",
            )

    def _out_of_bounds(self, number: int) -> Mismatch:
        off_by_one = (
            "Count from 0" if number == self.last + 1 and not self.first else "Keep the value in that range"
        )
        return Mismatch(
            "out-of-bounds",
            f"is {short_repr(number)}, but {self.label} holds {self.first} to {self.last}",
            f"{off_by_one}, or change the space's `n` or `start` if this value is right.",
        )

    def flaws(self) -> Iterator[Mismatch]:
        if self.last < self.first:
            yield Mismatch("bad-space", f"is {self.label}, which holds no value", "Make `n` at least 1.")

    def fields(self) -> Hashable:
        return self.first, self.last

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        return list(self.bounds.draw(rng, count, style))

    def batched(self, count: int) -> Spec:
        return Stack(self, count, (), self.dtype, self.first, self.last)


@compiles("Text")
class TextSpec(Spec):
    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.shortest, self.longest = shortest, longest = space.min_length, space.max_length
        self.charset = charset = frozenset(space.character_set)
        self.fits = lambda text: (
            isinstance(text, str) and shortest <= len(text) <= longest and charset.issuperset(text)
        )

    @property
    def label(self) -> str:
        return f"{self.kind}({self.shortest} to {self.longest} characters)"

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        if not isinstance(value, str):
            yield Mismatch("wrong-type", f"is {described(value)}, but Text takes a str", "Return a `str`.")
            return
        length = f"has {counted(len(value), 'character')}, but the space"
        if len(value) > self.longest:
            advice = "Keep the text within that length, or raise `max_length`."
            yield Mismatch("too-long", f"{length} allows {self.longest}", advice)
        elif len(value) < self.shortest:
            advice = "Return a longer text, or lower `min_length`, which is 1 by default."
            yield Mismatch("out-of-bounds", f"{length} needs at least {self.shortest}", advice)
        if foreign := sorted(set(value) - self.charset):
            yield Mismatch(
                "out-of-bounds",
                f"holds {', '.join(map(repr, foreign[:5]))}, which the space's charset lacks",
                "Add such characters to `charset`, which by default has only ASCII letters and digits, "
                "or keep them out of the text.",
            )

    def fields(self) -> Hashable:
        return self.shortest, self.longest, self.charset

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        characters = sorted(self.charset)
        lengths = Bounds(self.shortest, min(self.longest, self.shortest + 200), (), np.dtype(int))
        picks = (rng.integers(len(characters), size=length) for length in lengths.draw(rng, count, style))
        return ["".join(characters[i] for i in pick) for pick in picks]
