"""The ranges of a few leaves over a run, against their bounds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from rlinspect.report.timeline import Reading, Trace
from rlinspect.structure import ABSENT, Mismatch, Spec
from rlinspect.structure.arrays import ArraySpec
from rlinspect.structure.bounds import VAST, Array
from rlinspect.structure.conversion import as_numbers
from rlinspect.structure.paths import Field, Path, expression
from rlinspect.structure.picture_arrays import bound
from rlinspect.structure.scalars import DiscreteSpec

Sample = tuple[int, int, int, Spec, Any, Sequence[Mismatch], bool]
"""A step's index in the run, then the arguments of `History.record`. Nothing is cheaper to make."""

_MOST_TRACES, _MOST_CANDIDATES = 3, 6
_READINGS = 96


def traces(samples: Sequence[Sample], shift: int, slots: int) -> tuple[Trace, ...]:
    """The leaves that left their bounds or changed their size or, failing those, that drifted most."""
    leaves: dict[Path, ArraySpec | DiscreteSpec] = {}
    misshapen: dict[Path, ArraySpec] = {}
    for *_, mismatches, _ in samples:
        for mismatch in mismatches[:_MOST_CANDIDATES] if len(leaves) < _MOST_TRACES else ():
            if mismatch.code in ("out-of-bounds", "not-finite") and isinstance(
                mismatch.spec, ArraySpec | DiscreteSpec
            ):
                leaves.setdefault(mismatch.path, mismatch.spec)
            elif mismatch.code == "wrong-shape" and isinstance(mismatch.spec, ArraySpec):
                misshapen.setdefault(mismatch.path, mismatch.spec)
    sizes = (_sizes(*each, samples, shift, slots) for each in islice(misshapen.items(), _MOST_TRACES))
    ranges = (_ranges(*each, samples, shift, slots) for each in leaves.items())
    if offenders := [*filter(None, ranges), *filter(_drift, filter(None, sizes))]:
        return tuple(offenders[:_MOST_TRACES])
    *_, spec, observation, _, _ = next((sample for sample in samples if sample[4] is not ABSENT), samples[0])
    first = islice(_leaves(observation, spec, ()), _MOST_CANDIDATES)
    found = filter(None, (_ranges(*each, samples, shift, slots) for each in first))
    return tuple(sorted(filter(_drift, found), key=_drift, reverse=True)[:_MOST_TRACES])


def _leaves(value: Any, spec: Spec, path: Path) -> Iterator[tuple[Path, ArraySpec | DiscreteSpec]]:
    if isinstance(spec, ArraySpec | DiscreteSpec):
        yield path, spec
    for key, item, child in islice(spec.parts(value), _MOST_CANDIDATES):
        if child:
            yield from _leaves(item, child, (*path, key))


def _drift(trace: Trace) -> float:
    """How far the leaf's least or greatest moved, as a share of its bounds or else of its whole range."""
    ranges = [(r.least, r.greatest) for r in trace.readings if r.least is not None and r.greatest is not None]
    if not ranges:
        return 0.0
    moved: float = max(max(edge) - min(edge) for edge in zip(*ranges))
    low = min(ranges)[0] if trace.low is None else trace.low
    high = max(greatest for _, greatest in ranges) if trace.high is None else trace.high
    return moved / (high - low if high > low else 1)


def _sizes(path: Path, spec: ArraySpec, samples: Sequence[Sample], shift: int, slots: int) -> Trace | None:
    sizes = {sample[0]: array.size for sample in samples if (array := _at(sample[4], path)) is not None}
    if not sizes:
        return None
    declared = math.prod(spec.shape)
    numbers = np.array(list(sizes.values()))[:, None]
    readings = _readings(list(sizes), numbers, declared, declared, set(sizes), shift, slots)
    return Trace(f"{expression('obs', path)}.size", declared, declared, readings)


def _ranges(
    path: Path, spec: ArraySpec | DiscreteSpec, samples: Sequence[Sample], shift: int, slots: int
) -> Trace | None:
    low, high = spec.bounds.low, spec.bounds.high
    indices, arrays = [], []
    for sample in samples:
        array = _at(sample[4], path)
        if array is not None and array.shape == low.shape:
            indices.append(sample[0])
            arrays.append(array)
    if len(arrays) < 2 or not low.size:
        return None
    numbers = np.array(arrays).reshape(len(arrays), -1)
    name, place = expression("obs", path), 0
    if (low != low.flat[0]).any() or (high != high.flat[0]).any():
        place = _nearest_to_bounds(numbers, low.ravel(), high.ravel())
        name += f"[{', '.join(map(str, np.unravel_index(place, low.shape)))}]"
        numbers = numbers[:, place, None]
    marked = {
        sample[0] for sample in samples if any(m.path == path for m in sample[5][: _MOST_CANDIDATES * 10])
    }
    least, greatest = low.flat[place], high.flat[place]
    readings = _readings(indices, numbers, least, greatest, marked, shift, slots)
    return Trace(name, bound(least), bound(greatest), readings)


def _readings(
    indices: list[int], numbers: Array, low: float, high: float, marked: set[int], shift: int, slots: int
) -> tuple[Reading, ...]:
    """`numbers` has a row for each of the steps at `indices`. Only `marked` steps can offend."""
    width = -(-slots // _READINGS)
    windows, starts = np.unique((np.array(indices) >> shift) // width, return_index=True)
    is_odd = np.logical_or.reduceat(~np.isfinite(numbers).all(axis=1), starts)
    if is_odd.any():
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    least = np.fmin.reduceat(np.fmin.reduce(numbers, axis=1), starts)
    greatest = np.fmax.reduceat(np.fmax.reduce(numbers, axis=1), starts)
    is_marked = np.logical_or.reduceat([index in marked for index in indices], starts)
    offends = is_marked & (is_odd | (least < low) | (greatest > high))
    columns = (windows * width).tolist(), _finite(least), _finite(greatest), offends.tolist()
    return tuple(map(Reading, *columns))


def _finite(numbers: Array) -> list[float | None]:
    return [number if math.isfinite(number) else None for number in numbers.astype(float).tolist()]


def _at(value: Any, path: Path) -> Array | None:
    try:
        for key in path:
            value = getattr(value, key) if isinstance(key, Field) else value[key]
    except Exception:
        return None
    if type(value) is int or isinstance(value, np.generic):  # spares `as_numbers` its guards
        value = np.asarray(value)
    return as_numbers(value)


def _nearest_to_bounds(numbers: Array, low: Array, high: Array) -> int:
    """Where elements have bounds of their own, one plot can show only one of them."""
    with np.errstate(all="ignore"):
        least, greatest = numbers.min(axis=0).astype(float), numbers.max(axis=0).astype(float)
        room = np.minimum(least - low, high - greatest)
        span = np.minimum(high.astype(float) - low, VAST)
        scale = np.where(span < VAST, span, greatest - least)
        nearness = np.where(scale > 0, room / scale, np.where(room < 0, room, np.inf))
    return int(np.where(np.isfinite(least + greatest), nearness, -np.inf).argmin())
