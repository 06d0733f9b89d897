"""Spaces whose values are one array: Box, MultiDiscrete, MultiBinary and RLlib's Simplex."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from rlinspect.lineage import is_device_array
from rlinspect.report import Severity
from rlinspect.structure.bounds import Array, Bounds
from rlinspect.structure.compiling import compiles
from rlinspect.structure.conversion import (
    as_numbers,
    cast_repair,
    format_lossy_cast_advice,
    keeps_values_distinct,
    not_numbers,
    survives_cast,
)
from rlinspect.structure.spec import Mismatch, Spec, Style, Test
from rlinspect.structure.summary import described, dtype_name


class ArraySpec(Spec):
    def __init__(self, space: Any, shape: Any, dtype: Any, low: Any = None, high: Any = None) -> None:
        super().__init__(space)
        self.shape = tuple(int(length) for length in shape)
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.bounds = Bounds(low, high, self.shape, self.dtype).interned()
        self.fits = _plain_form(self.shape, self.dtype, self.bounds.holds_in_dtype)

    @property
    def label(self) -> str:
        return f"{self.kind}({self.bounds}, {self.shape}, {dtype_name(self.dtype)})"

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        array = as_numbers(value)
        if array is None:
            mismatch = not_numbers(value, f"{self.authority} takes an array of shape {self.shape}")
            if isinstance(value, np.ndarray) and self.accepts(value):
                mismatch.severity = "warning"  # MultiBinary lets an object array through
            yield mismatch
        elif array.shape != self.shape:
            yield self._wrong_shape(value, array)
        else:
            is_array = isinstance(value, np.ndarray)
            yield from self.inspect_dtype(array) if is_array else self.inspect_stand_in(value, array)
            yield from self.inspect_elements(self._narrowed(array))

    def _narrowed(self, array: Array) -> Array:
        if array.dtype.kind == self.dtype.kind == "f" and not np.can_cast(array.dtype, self.dtype):
            with np.errstate(over="ignore"):
                return array.astype(self.dtype)  # float64 0.1 is not below a float32 bound of 0.1
        return array

    def offending(self, array: Array) -> Array:
        """Which elements of an array of the right shape are out of bounds or not finite."""
        mask: Array = self.bounds.outside(self._narrowed(array)) | ~np.isfinite(array)
        return mask

    def inspect_elements(self, array: Array) -> Iterator[Mismatch]:
        return self.bounds.inspect(array)

    def dtype_severity(self, array: Array) -> Severity:
        return "note" if np.can_cast(array.dtype, self.dtype) else "error"

    def inspect_dtype(self, array: Array) -> Iterator[Mismatch]:
        if array.dtype == self.dtype:
            return
        repair = cast_repair(array, self.dtype)
        if repair:
            advice = f"Build the array with `dtype=np.{self.dtype.type.__name__}`"
        else:
            advice = format_lossy_cast_advice(self.dtype)
        yield Mismatch(
            "wrong-dtype",
            f"has dtype {array.dtype}, but {self.authority} says {self.dtype}",
            f"{advice}, or declare {array.dtype} in {self.authority}.",
            self.dtype_severity(array),
            repair,
        )

    def inspect_stand_in(self, value: Any, array: Array) -> Iterator[Mismatch]:
        """A list, tuple, tensor or scalar of the right shape, which `contains` may cast and let through."""
        harmless = survives_cast(array, self.dtype)
        tolerated = harmless and self.tolerates(value, array)
        if tolerated and not self.shape and not is_device_array(value):
            return
        yield Mismatch(
            "wrong-type",
            f"is {described(value)}, but {self.authority} takes a numpy array"
            + ("" if harmless else f" of {self.dtype}, and a cast would change its numbers"),
            ("" if keeps_values_distinct(array, self.dtype) else f"{format_lossy_cast_advice(self.dtype)}. ")
            + f"Return `{(cast_repair(value, self.dtype, force=True) or '').format(x='…', np='np')}`."
            + (
                " `contains` lets this through, but trainers do not treat it as an array."
                if tolerated
                else ""
            ),
            "warning" if tolerated else "error",
            cast_repair(value, self.dtype),
        )

    def tolerates(self, value: Any, array: Array) -> bool:
        """Whether the space takes this form of value, leaving aside what its numbers are."""
        return self.accepts(value) or any(self.inspect_elements(array))

    def _wrong_shape(self, value: Any, array: Array) -> Mismatch:
        got, wanted = array.shape, self.shape
        repair = None
        advice = f"Return exactly shape {wanted} on every step, or declare {got} in {self.authority}."
        if [n for n in got if n != 1] == [n for n in wanted if n != 1]:
            advice = f"Reshape it to {wanted}, or declare {got} in {self.authority}."
            if isinstance(value, np.ndarray) and np.can_cast(array.dtype, self.dtype):
                repair = f"{{x}}{_format_reshape(got, wanted)}"
            elif cast := cast_repair(value, self.dtype):
                listed = not isinstance(value, np.ndarray) and (got, wanted) == ((), (1,))
                repair = cast.replace("{x}", "[{x}]") if listed else f"{cast}{_format_reshape(got, wanted)}"
        elif sorted(got) == sorted(wanted):
            advice = (
                f"The axes are in another order. Transpose the array, or declare {got} in {self.authority}."
            )
        elif array.size == math.prod(wanted):
            advice = f"The sizes agree. Reshape it to {wanted}, or declare {got} in {self.authority}."
        is_array = isinstance(value, np.ndarray)
        has = (
            f"has shape {got}"
            if is_array
            else f"is {described(value)}" + (f" with shape {got}" if got else "")
        )
        says = f"{wanted}" if is_array else f"an array of shape {wanted}"
        return Mismatch("wrong-shape", f"{has}, but {self.authority} says {says}", advice, repair=repair)

    def flaws(self) -> Iterator[Mismatch]:
        if not (self.bounds.low <= self.bounds.high).all():
            yield Mismatch(
                "bad-space",
                f"is {self.label}, which no value can meet",
                "Give every element a lower bound that is at most its upper bound.",
            )

    def fields(self) -> Hashable:
        return self.shape, self.dtype, self.bounds.low.tobytes(), self.bounds.high.tobytes()

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        values = self.bounds.draw(rng, count, style)
        return list(values) if self.shape else [np.array(value) for value in values]

    def batched(self, count: int) -> Spec:
        return Stack(self, count, self.shape, self.dtype, self.bounds.low, self.bounds.high)


def _format_reshape(actual: tuple[int, ...], expected: tuple[int, ...]) -> str:
    """Return code that adds and drops axes of length 1. It has no sizes, which may depend on options."""
    if sum(length != 1 for length in expected) <= 1:
        lengths = ["1" if length == 1 and max(expected) > 1 else "-1" for length in expected]
        return f".reshape({', '.join(lengths)})" if lengths.count("-1") == 1 else f".reshape({expected})"
    keys, remaining = [], list(expected)
    for length in actual:
        while length != 1 and remaining[0] == 1:
            keys.append("None")
            remaining.pop(0)
        is_kept = remaining[:1] == [length]
        keys.append(":" if is_kept else "0")
        remaining = remaining[is_kept:]
    return f"[{', '.join(keys + ['None'] * len(remaining))}]"


def _plain_form(shape: tuple[int, ...], dtype: np.dtype[Any], holds: Test | None) -> Test:
    ndarray = np.ndarray
    if holds is None:
        return lambda value: type(value) is ndarray and value.shape == shape and value.dtype == dtype
    return lambda value: (
        type(value) is ndarray and value.shape == shape and value.dtype == dtype and holds(value)
    )


class Stack(ArraySpec):
    """Values of one leaf space along a leading axis."""

    def __init__(
        self, item: Spec, count: int, shape: tuple[int, ...], dtype: Any, low: Any, high: Any
    ) -> None:
        super().__init__(item.space, (count, *shape), dtype, low, high)
        self.item = item

    @property
    def label(self) -> str:
        return f"{self.shape[0]} × {self.item.label}"

    def dtype_severity(self, array: Array) -> Severity:
        if isinstance(self.item, ArraySpec):
            return self.item.dtype_severity(array)
        return "note" if array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64) else "error"

    def tolerates(self, value: Any, array: Array) -> bool:
        return True


@compiles("Box")
def _box(space: Any) -> Spec:
    return ArraySpec(space, space.shape, space.dtype, space.low, space.high)


class WholeNumbers(ArraySpec):
    """MultiDiscrete and MultiBinary. Which dtypes they take depends on the library and its version."""

    def dtype_severity(self, array: Array) -> Severity:
        return "note" if self.accepts(self.bounds.low.astype(array.dtype)) else "error"

    def inspect_elements(self, array: Array) -> Iterator[Mismatch]:
        found = list(self.bounds.inspect(array))
        yield from found
        if (
            not found
            and array.dtype.kind == "f"
            and (array % 1).any()
            and self.dtype_severity(array) == "note"
        ):
            yield Mismatch(
                "out-of-bounds",
                f"holds the fraction {array[array % 1 != 0].flat[0]!s}, but {self.kind} holds whole numbers",
                "Round the numbers, or declare a Box.",
                "warning" if self.accepts(array) else "error",
            )


@compiles("MultiDiscrete")
class MultiDiscreteSpec(WholeNumbers):
    def __init__(self, space: Any) -> None:
        start = getattr(space, "start", 0)
        super().__init__(space, space.nvec.shape, space.dtype, start, start + (space.nvec - 1))

    @property
    def label(self) -> str:
        def text(numbers: Array) -> str:
            return np.array2string(numbers.ravel(), threshold=6, edgeitems=2).replace("...", "…")

        start = f", start={text(self.bounds.low)}" if self.bounds.low.any() else ""
        return f"{self.kind}({text(self.space.nvec)}{start}), {self.shape}, {self.dtype}"


@compiles("MultiBinary")
class MultiBinarySpec(WholeNumbers):
    def __init__(self, space: Any) -> None:
        super().__init__(space, space.shape, space.dtype, 0, 1)

    @property
    def label(self) -> str:
        return f"{self.kind}({self.shape}, {self.dtype})"


@compiles("ray.Simplex")
class SimplexSpec(ArraySpec):
    def __init__(self, space: Any) -> None:
        super().__init__(space, space.shape, space.dtype)
        finite = self.fits
        self.fits = lambda value: finite(value) and self._sums_to_one(value)

    @property
    def label(self) -> str:
        return f"{self.kind}({self.shape}, {self.dtype})"

    @staticmethod
    def _sums_to_one(array: Array) -> bool:
        return bool((abs(array.sum(axis=-1) - 1) <= 1.001e-5).all())  # np.allclose's tolerance

    def dtype_severity(self, array: Array) -> Severity:
        return "note"

    def inspect_elements(self, array: Array) -> Iterator[Mismatch]:
        if not np.isfinite(array).all():
            yield from Bounds(0, 1, self.shape, np.dtype(float)).inspect(array)
        elif not self._sums_to_one(array):
            sums = np.ravel(array.sum(axis=-1))
            yield Mismatch(
                "out-of-bounds",
                f"sums to {sums[abs(sums - 1).argmax()]:.6g}, but a Simplex sums to 1",
                "Divide it by its sum after every change, or declare a Box if it need not sum to 1.",
            )

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        return list(rng.dirichlet(np.ones(self.shape[-1]), (count, *self.shape[:-1])).astype(self.dtype))
