"""The two cells of a row: a part of the value, and its spec with a sample."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rlinspect.lineage import is_a, is_device_array
from rlinspect.report import Cell
from rlinspect.structure.arrays import ArraySpec, SimplexSpec
from rlinspect.structure.bounds import VAST, Array
from rlinspect.structure.conversion import as_numbers
from rlinspect.structure.examples import ExampleSpec
from rlinspect.structure.picture_arrays import bitmap, is_image, number_text, offenders_text, vector
from rlinspect.structure.picture_marks import marks
from rlinspect.structure.scalars import DiscreteSpec
from rlinspect.structure.spec import ABSENT, Mismatch, Spec
from rlinspect.structure.summary import counted, dtype_name, short_repr

_LONGEST_TEXT = 120
_SHARES = (0.637, 0.27, 0.841)
"""How far from the lower bound to the upper the first numbers of a sample lie."""
_PREVIEWED = len(_SHARES)
_LARGEST_SAMPLE = 1_000_000
_SAMPLE_SIDE = 32
_VECTOR_BYTES = 4_000
_ELEMENT_CODES = ("out-of-bounds", "not-finite")


class Painter:
    """Makes cells. They get pictures, of `side` pixels at most, until those have taken `room` bytes."""

    def __init__(self, room: int, side: int) -> None:
        self._room, self._side = room, side

    def cells(self, value: Any, spec: Spec | None, mismatches: Sequence[Mismatch]) -> tuple[Cell | None, ...]:
        mine = None if value is ABSENT else _value_cell(value)
        if spec is None:
            return mine, None
        other, is_value = spec, isinstance(spec, ExampleSpec)
        theirs = _value_cell(spec.space) if is_value else Cell(spec.label[:_LONGEST_TEXT], _sample_text(spec))
        if mine is None:
            return None, theirs
        if mismatches:
            left, right = marks(mine.text, theirs.text, mismatches)
            mine, theirs = replace(mine, marks=tuple(left)), replace(theirs, marks=tuple(right))
            spec = mismatches[0].spec or spec  # a stack of any length was judged as one of this length
        array = as_numbers(value) if isinstance(spec, ArraySpec) or _is_array(value) else None
        if array is not None and array.ndim and array.size:
            mine = self._drawn(mine, array, spec, mismatches)
            if mine.bitmap or (is_value and mine.vector):
                theirs = self._counterpart(theirs, other, array)
        return mine, theirs

    def _drawn(self, cell: Cell, array: Array, spec: Spec, mismatches: Sequence[Mismatch]) -> Cell:
        low = high = offending = None
        about_elements = any(mismatch.code in _ELEMENT_CODES for mismatch in mismatches)
        if isinstance(spec, ArraySpec) and spec.shape == array.shape:
            low, high = spec.bounds.low, spec.bounds.high
            if about_elements:
                offending = spec.offending(array)
                cell = replace(cell, offenders=offenders_text(array, offending))
        if self._room <= 0:
            return cell
        if array.squeeze().ndim > 1:
            return self._with_bitmap(cell, array, offending, self._side)
        if array.size == 1 or (not about_elements and (mismatches or array.size <= _PREVIEWED)):
            return cell
        self._room -= _VECTOR_BYTES
        return replace(cell, vector=vector(array, low, high, offending))

    def _counterpart(self, cell: Cell, spec: Spec, array: Array) -> Cell:
        """The other side's picture. A sample is noise, so the value put right is shown where it can be."""
        if isinstance(spec, ExampleSpec):
            other = as_numbers(spec.space) if _is_array(spec.space) else None
            if other is None or not other.size:
                return cell
            if other.squeeze().ndim < 2:
                return replace(cell, vector=vector(other, None, None, None))
            return self._with_bitmap(cell, other, None, self._side)
        shape = spec.shape if isinstance(spec, ArraySpec) else ()
        if sum(length > 1 for length in shape) < 2 or (array.shape == shape and not is_image(shape)):
            return cell
        for source, target in ((0, 2), (2, 0)) if array.ndim == 3 and array.shape != shape else ():
            if (moved := np.moveaxis(array, source, target)).shape == shape:
                return self._with_bitmap(cell, moved, None, self._side, "your value, transposed: ")
        sample = _sample(spec)
        if sample is ABSENT or not sample.size:
            return cell
        return self._with_bitmap(cell, sample, None, _SAMPLE_SIDE, "a sample: ")

    def _with_bitmap(
        self, cell: Cell, array: Array, offending: Array | None, side: int, title: str = ""
    ) -> Cell:
        drawn = bitmap(array, offending, side)
        self._room -= len(drawn.png) + _VECTOR_BYTES
        return replace(cell, bitmap=replace(drawn, caption=title + drawn.caption) if title else drawn)


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_device_array(value)


def _sample(spec: Spec) -> Any:
    """A leaf's sample. A container has none of its own, since its rows show its leaves'."""
    is_huge = math.prod(getattr(spec, "shape", ())) > _LARGEST_SAMPLE
    return ABSENT if spec.children or is_huge else spec.sample()


def _value_cell(value: Any) -> Cell:
    kind = type(value).__name__[:_LONGEST_TEXT]
    if isinstance(value, np.ndarray):
        return Cell(f"{dtype_name(value.dtype)} {value.shape}", _preview(value))
    if is_device_array(value) and (array := as_numbers(value)) is not None:
        return Cell(f"{kind} {array.dtype} {array.shape}", _preview(array))
    for container in dict, list, tuple:
        if isinstance(value, container):
            size = container.__len__(value)  # type: ignore[arg-type]
            is_flat = container is not dict and size and isinstance(value[0], int | float | np.number)
            text = f"{kind}, {counted(size, 'key' if container is dict else 'item')}"
            return Cell(text, short_repr(value)[:_LONGEST_TEXT] if is_flat else "")
    if is_a(value, "pandas.DataFrame"):
        return Cell(f"{kind} {value.shape}", short_repr(list(value.columns))[:_LONGEST_TEXT])
    if isinstance(value, str):
        return Cell(f"{kind}, {counted(len(value), 'character')}", short_repr(value))
    if isinstance(value, int | float | np.number | np.bool_):
        return Cell(f"{kind} {short_repr(value)}")
    return Cell("None") if value is None else Cell(kind, short_repr(value)[:_LONGEST_TEXT])


def _sample_text(spec: Spec) -> str:
    """Where any numbers within the bounds will do, only those few that are shown are made."""
    if isinstance(spec, DiscreteSpec):
        return f"e.g. {_between(spec.first, spec.last, _SHARES[0])}"
    if isinstance(spec, ArraySpec) and not isinstance(spec, SimplexSpec):
        low, high = spec.bounds.low, spec.bounds.high
        places = enumerate(_SHARES[: low.size])
        numbers = [_between(low.item(place), high.item(place), share) for place, share in places]
        return f"e.g. {_listed(map(number_text, numbers), low)}"
    if (sample := _sample(spec)) is ABSENT:
        return ""
    if isinstance(sample, str):  # `short_repr` would redact a random string.
        return f"e.g. {reprlib.repr(sample)}"
    return f"e.g. {_preview(sample) if isinstance(sample, np.ndarray) else short_repr(sample)}"


def _between(low: float, high: float, share: float) -> float:
    if isinstance(low, int):
        return type(low)(low + int((high - low + 1) * share))
    low = low if low > -VAST else min(high, 1) - 2
    return low + ((high if high < VAST else max(low, -1) + 2) - low) * share


def _preview(array: Array) -> str:
    first = np.asarray(array).flat[:_PREVIEWED]
    if array.dtype.kind in "biuf":
        return _listed(map(number_text, first.tolist()), array)
    return _listed((short_repr(item)[:20] for item in first), array)


def _listed(first: Iterable[str], array: Array) -> str:
    text = " ".join(first)
    return f"[{text}{' …' if array.size > _PREVIEWED else ''}]" if array.ndim else text
