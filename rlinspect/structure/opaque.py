"""Specs for what rlinspect cannot see into: a user's own Space, and a thing that is no space."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlinspect.structure.spec import ABSENT, Mismatch, Spec, Style
from rlinspect.structure.summary import described


class CustomSpec(Spec):
    def __init__(self, space: Any) -> None:
        super().__init__(space)
        # gymnasium's base class raises; a space that has no verdict rules nothing out.
        decides = type(space).contains.__qualname__ != "Space.contains"
        self.fits = self.accepts if decides else lambda value: True

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        yield Mismatch(
            "wrong-type" if value is None else "out-of-bounds",
            f"is {described(value)}, which `{self.kind}.contains` does not accept",
            f"Return a value that `{self.kind}.contains` accepts, or change that method.",
        )

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        private = copy.deepcopy(self.space)
        if hasattr(private, "seed"):
            private.seed(int(rng.integers(2**31)))
        return [private.sample() for _ in range(count)]

    def sample(self) -> Any:
        return ABSENT  # its `sample` may draw from a global generator


class NotASpace(Spec):
    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.fits = lambda value: True

    def flaws(self) -> Iterator[Mismatch]:
        called = isinstance(self.space, type)
        yield Mismatch(
            "bad-space",
            f"is {f'the class {self.space.__name__}' if called else described(self.space)}, not a space",
            "Set it to a space, such as `spaces.Box(low, high, shape, dtype)` or `spaces.Discrete(n)`.",
        )
