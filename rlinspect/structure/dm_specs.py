"""dm_env's specs, which want the exact dtype but take any value that converts to it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlinspect.report import Severity
from rlinspect.structure.arrays import ArraySpec
from rlinspect.structure.bounds import Array
from rlinspect.structure.compiling import compiles
from rlinspect.structure.conversion import survives_cast
from rlinspect.structure.spec import Mismatch, Spec, Style
from rlinspect.structure.summary import described


def _validates(spec: Spec, value: Any) -> bool:
    try:
        spec.space.validate(value)
    except Exception:
        return False
    return True


class ExactArray(ArraySpec):
    authority = "the spec"
    accepts = _validates

    def __init__(self, space: Any) -> None:
        bounds = getattr(space, "minimum", None), getattr(space, "maximum", None)
        super().__init__(space, space.shape, space.dtype, *bounds)
        if not self.shape:
            as_array, plain = self.fits, (float, int, bool, self.dtype.type)
            self.fits = lambda value: as_array(np.asarray(value) if type(value) in plain else value)

    def dtype_severity(self, array: Array) -> Severity:
        return "error"

    def inspect_stand_in(self, value: Any, array: Array) -> Iterator[Mismatch]:
        if self.shape:
            yield from super().inspect_stand_in(value, array)
        elif array.dtype != self.dtype:
            cast = {"float64": "float", "bool": "bool"}.get(self.dtype.name, f"{{np}}.{self.dtype}")
            yield Mismatch(
                "wrong-dtype",
                f"is {described(value)}, but the spec takes exactly {self.dtype}",
                f"Convert it with `{cast.format(np='np')}(…)`, or declare {array.dtype} in the spec.",
                repair=f"{cast}({{x}})" if survives_cast(array, self.dtype) else None,
            )

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        return list(self.bounds.draw(rng, count, style))


class ValidatedArray(Spec):
    """An array of strings or objects, which only the spec itself can judge."""

    accepts = _validates

    def __init__(self, space: Any) -> None:
        super().__init__(space)
        self.fits = self.accepts

    @property
    def label(self) -> str:
        return f"{self.kind}({self.space.shape})"

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        shaped = isinstance(value, str | bytes | np.ndarray) and np.shape(value) != self.space.shape
        yield Mismatch(
            "wrong-shape" if shaped else "wrong-type",
            f"is {described(value)}, which {self.label} does not accept",
            "Return elements of the spec's type in the spec's shape, or change the spec.",
        )

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        return [self.space.generate_value() for _ in range(count)]


@compiles("dm_env.Array")
def _array(space: Any) -> Spec:
    return ExactArray(space) if np.dtype(space.dtype).kind in "biuf" else ValidatedArray(space)
