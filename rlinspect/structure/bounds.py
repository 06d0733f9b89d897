"""The rule that an array's elements are finite and inside their bounds."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from rlinspect.structure.spec import Mismatch, Style, Test

Array = np.ndarray[Any, np.dtype[Any]]
_FEW = 10  # up to here a Python loop beats numpy's cost per call
_MANY = 500  # and up to here a copy of the bytes does
_FEW_BYTES = 200  # and up to here arithmetic on one long integer
VAST = 1e30  # a bound this large, such as finfo(float32).max, stands for "none"
_IN_USE: WeakValueDictionary[object, Bounds] = WeakValueDictionary()


@cache
def _limits(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    if dtype.kind == "f":
        return np.finfo(dtype).min, np.finfo(dtype).max
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.kind in "iu" else (False, True)


class Bounds:
    """Inclusive bounds for each element. Either may be None, for no bound."""

    def __init__(self, low: Any, high: Any, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.dtype = dtype
        least, most = (-np.inf, np.inf) if dtype.kind == "f" else _limits(dtype)
        low, high = (
            np.array(least if low is None else low, dtype),
            np.array(most if high is None else high, dtype),
        )
        self.low: Array = low if low.shape == shape else np.broadcast_to(low, shape)
        self.high: Array = high if high.shape == shape else np.broadcast_to(high, shape)

    def interned(self) -> Bounds:
        """Equal bounds that are in use already, or else these. A hundred agents then share their tests."""
        if self.low.size > _MANY:
            return self
        return _IN_USE.setdefault((self.low.shape, self.dtype, self.low.tobytes(), self.high.tobytes()), self)

    @cached_property
    def holds(self) -> Test | None:
        """The test for an array of this shape and any dtype, or None if this dtype's cannot fail it."""
        low, high = self._finite
        if low.size == 0:
            return None
        is_flat = low.ndim == 1
        if self._shared is None:
            if is_flat and low.size <= _FEW:
                return _each_in_turn(low, high)
            return lambda array: 0 not in (array >= low).tobytes() and 0 not in (array <= high).tobytes()
        floor, ceiling = self._shared
        if self.dtype.kind != "f" and self._shared == _limits(self.dtype):
            return None
        if is_flat and low.size <= 2 * _FEW:
            return _all_between(floor, ceiling)
        # argmin and argmax skip the set-up that min and max pay for, and both stop at a NaN.
        return lambda array: floor <= array.item(array.argmin()) and array.item(array.argmax()) <= ceiling

    @cached_property
    def holds_in_dtype(self) -> Test | None:
        """`holds` for an array of this very dtype, whose bits often give the answer sooner."""
        holds, dtype, size = self.holds, self.dtype, self.low.size
        if holds is None or dtype.str[:2] not in ("<f", "<i") or dtype.itemsize > 8:
            return holds
        low, high = self._finite
        if dtype.kind == "f" and high.nbytes <= _FEW_BYTES and ((low == -high) & (high > 0)).all():
            return _magnitudes_within(high)
        if self._shared is None:
            return holds
        if self._shared == _limits(dtype) and dtype.itemsize > 2 and size <= _MANY:
            # NaN and infinity have every bit of the exponent set, and its top seven lie beside the sign.
            tops = slice(dtype.itemsize - 1, None, dtype.itemsize)
            return lambda array: (0x7F not in (b := array.tobytes()[tops]) and 0xFF not in b) or holds(array)
        if self._shared[0] == 0 < self._shared[1] and size > 2 * _FEW:
            # Read as unsigned, numbers from 0 up keep their order, and negative ones and NaN come after.
            unsigned = np.dtype(f"<u{dtype.itemsize}")
            most = np.array(self._shared[1], dtype).view(unsigned).item()
            return lambda array: (bits := array.view(unsigned)).item(bits.argmax()) <= most or holds(array)
        return holds

    @cached_property
    def _finite(self) -> tuple[Array, Array]:
        """Infinite bounds become the largest finite ones, so the same comparisons catch NaN and infinity."""
        least, most = _limits(self.dtype)
        return np.maximum(self.low, least, order="C"), np.minimum(self.high, most, order="C")

    @cached_property
    def _shared(self) -> tuple[Any, Any] | None:
        """The finite bounds, if all elements have the same."""
        low, high = self._finite
        floor, ceiling = low.item(low.argmax()), high.item(high.argmin())
        is_shared = floor == low.item(low.argmin()) and ceiling == high.item(high.argmax())
        return (floor, ceiling) if is_shared else None

    def outside(self, array: Array) -> Array:
        with np.errstate(invalid="ignore"):
            return ~((array >= self.low) & (array <= self.high))

    def inspect(self, array: Array) -> Iterator[Mismatch]:
        """Describe what `holds` rejects. The array has the right shape, and any numeric dtype."""
        outside, odd = self.outside(array), ~np.isfinite(array)
        if (odd & outside).any():
            yield _not_finite(array, odd & outside, allowed=False)
        elif outside.any():
            yield self._out_of_bounds(array, outside)
        elif odd.any():
            yield _not_finite(array, odd, allowed=True)

    def _out_of_bounds(self, array: Array, outside: Array) -> Mismatch:
        index, where = _first(outside)
        below = array[index] < self.low[index]
        side = (
            f"below its lower bound {self.low[index]!s}"
            if below
            else f"above its upper bound {self.high[index]!s}"
        )
        return Mismatch(
            "out-of-bounds",
            f"{'holds' if index else 'is'} {array[index]!s}{where}, {side}{_others(outside)}",
            "If such values are right, widen the space's bounds to hold them, those of an episode's last "
            "step too. If not, correct or limit the value where it is computed.",
            element=index,
        )

    def draw(self, rng: np.random.Generator, count: int, style: Style) -> Array:
        size = (count, *self.low.shape)
        if self.dtype.kind == "f":
            low, high = self.low.astype(np.float64), self.high.astype(np.float64)
            has_low, has_high = low > -VAST, high < VAST
            low, high = np.where(has_low, low, 0), np.where(has_high, high, 0)
            values = low + (high - low) * rng.random(size)
            if not (has_low & has_high).all():
                bell = rng.standard_normal(size)
                one_sided = np.where(has_low, low + abs(bell), np.where(has_high, high - abs(bell), bell))
                values = np.where(has_low & has_high, values, one_sided)
            values = np.clip(values.astype(self.dtype), self.low, self.high)
        else:
            values = rng.integers(self.low, self.high, size, self.dtype, endpoint=True)
            has_low = has_high = np.ones(self.low.shape, bool)
        if style == "random":
            return np.asarray(values)
        upper = rng.random(size) < {"low": 0.0, "high": 1.0, "edges": 0.5}[style]
        return np.where(upper & has_high, self.high, np.where(~upper & has_low, self.low, values))

    def __str__(self) -> str:
        return f"{_bound_text(self.low)}, {_bound_text(self.high)}"


def _magnitudes_within(high: Array) -> Test:
    """Treats the array as one long integer. Without their signs, floats are ordered as their bits are, with
    NaN last. So adding each bound's headroom carries into the sign bit of just those that are too large."""
    read = int.from_bytes
    signs = read(np.full_like(high, -0.0).tobytes(), "little")
    magnitudes = (1 << 8 * high.nbytes) - 1 - signs
    headroom = magnitudes - read(high.tobytes(), "little")
    return lambda array: not ((read(array.tobytes(), "little") & magnitudes) + headroom) & signs


def _all_between(floor: float, ceiling: float) -> Test:
    def holds(array: Array) -> bool:
        for number in array.tolist():  # noqa: SIM110 (all() with a generator takes twice as long)
            if not floor <= number <= ceiling:
                return False
        return True

    return holds


def _each_in_turn(low: Array, high: Array) -> Test:
    lows, highs = low.tolist(), high.tolist()
    indices = range(len(lows))

    def holds(array: Array) -> bool:
        numbers = array.tolist()
        for i in indices:  # noqa: SIM110 (all() with a generator takes twice as long)
            if not lows[i] <= numbers[i] <= highs[i]:
                return False
        return True

    return holds


def _bound_text(bound: Array) -> str:
    numbers = [
        f"{number:.4g}" if isinstance(number, float) else str(int(number))
        for number in bound.flat[:3].tolist()
    ]
    if bound.size and bound.item(bound.argmin()) == bound.item(bound.argmax()):
        return numbers[0]
    return f"[{' '.join(numbers)}{' …' if bound.size > 3 else ''}]"


def _first(offending: Array) -> tuple[tuple[int, ...], str]:
    index = tuple(int(i) for i in np.unravel_index(offending.argmax(), offending.shape))
    return index, f" at index {index[0] if len(index) == 1 else index}" if index else ""


def _others(offending: Array) -> str:
    count = np.count_nonzero(offending)
    return f" ({count:,} of its {offending.size:,} elements offend)" if count > 1 else ""


def _not_finite(array: Array, offending: Array, allowed: bool) -> Mismatch:
    index, where = _first(offending)
    number = "NaN" if np.isnan(array[index]) else str(array[index])
    verdict = ", which the bounds allow but a network cannot learn from" if allowed else ""
    return Mismatch(
        "not-finite",
        f"{'holds' if index else 'is'} {number}{where}{_others(offending)}{verdict}",
        "Guard the step that makes it. The usual causes are a division by zero, the log or root of a number "
        "that is not positive, an overflow, and missing rows in data.",
        "note" if allowed else "error",
        element=index,
    )
