"""Reads a value as an array of numbers, and says which casts lose nothing."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np

from rlinspect.lineage import is_a
from rlinspect.structure.bounds import Array
from rlinspect.structure.spec import Mismatch
from rlinspect.structure.summary import described, short_repr

_MAX_AXES = 32
_MAX_ITEMS = 50_000_000
_MAX_SEARCHED = 1_000
_RELATIVE_NOISE = 1e-14
"""A smaller relative difference is float64 rounding error, as between `0.1 + 0.2` and `0.3`."""
MAX_MERGED_SHARE = 0.1
"""Any narrowing cast merges a few close values by chance. Above this share, it loses information."""


def is_bounded(value: Any) -> bool:
    """False for what numpy can spend hours on: a list that holds itself, or a sequence without end."""
    level, size = [value], 1
    for _ in range(_MAX_AXES):
        kinds = set(filter(_is_iterated, set(map(type, level))))
        if not kinds:
            return True
        rows = {id(item): item for item in level if type(item) in kinds}.values()
        size *= max(_MAX_ITEMS + 1 if type(row) is range and row[_MAX_ITEMS:] else len(row) for row in rows)
        if size > _MAX_ITEMS:
            return False
        level = list(chain.from_iterable(islice(row, len(row) + 1) for row in rows))
        if len(level) > sum(map(len, rows)):
            return False
    return False


@lru_cache(maxsize=64)
def _is_iterated(kind: type) -> bool:
    """Whether numpy reads such a thing item by item."""
    is_sequence = all(any(name in vars(base) for base in kind.__mro__) for name in ("__getitem__", "__len__"))
    return is_sequence and not hasattr(kind, "__array__") and not issubclass(kind, str | bytes | dict)


def as_numbers(value: Any) -> Array | None:
    """The value as an array of real numbers, or None if it is nothing like one."""
    if type(value) is not np.ndarray:
        try:
            if not (
                isinstance(value, int | float | list | tuple | deque | range)
                or hasattr(type(value), "__array__")
            ):
                return None
            if is_a(value, "torch.Tensor"):
                value = value.detach().cpu()
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                value = np.asarray(value if is_bounded(value) else None)
        except Exception:
            return None
    return value if value.dtype.kind in "biuf" else None


def not_numbers(value: Any, wanted: str) -> Mismatch:
    """The mismatch of a value for which `as_numbers` gave None."""
    problem = f"is {described(value)}, but {wanted}"
    if is_a(value, "pandas.DataFrame") and (columns := _other_columns(value)):
        advice = "Drop or encode what is no number, and return `.to_numpy()` in the space's dtype."
        return Mismatch("wrong-type", f"{problem}, and {columns}", advice)
    if isinstance(value, np.ndarray):
        problem += _first_stranger(value)
        advice = "Keep to numbers: look for None, strings, dates or ragged rows in what it is built from."
        return Mismatch("wrong-dtype", problem, advice)
    if value is None:
        return Mismatch(
            "wrong-type", problem, "Return a real value on every path, on an episode's last step too."
        )
    if isinstance(value, Mapping):
        return Mismatch("wrong-structure", problem, "Return the plain value, or declare a `spaces.Dict`.")
    if isinstance(value, list | tuple):
        if not any(
            isinstance(item, Mapping) or (np.iterable(item) and not isinstance(item, str)) for item in value
        ):
            stranger = _first_stranger(np.fromiter(islice(value, _MAX_SEARCHED), object))
            return Mismatch("wrong-type", problem + stranger, "Return numbers only, in an array.")
        advice = (
            "Its items are not numbers of one shape. Join them into one array, or declare a `spaces.Tuple`."
        )
        return Mismatch("wrong-structure", problem, advice)
    return Mismatch("wrong-type", problem, "Encode it as numbers, or declare a space that holds it.")


def _other_columns(frame: Any) -> str:
    others = [(name, dtype) for name, dtype in frame.dtypes.items() if dtype.kind not in "biuf"]
    return " and ".join(f"its column {short_repr(name)} holds {dtype}" for name, dtype in others[:3])


def _first_stranger(array: Array) -> str:
    """What made it an array of objects."""
    for index, item in islice(np.ndenumerate(array), _MAX_SEARCHED) if array.dtype == object else ():
        if not isinstance(item, int | float | np.number | np.bool_):
            return f", and it holds {described(item)} at index {index[0] if len(index) == 1 else index}"
    return ""


def survives_cast(array: Array, dtype: np.dtype[Any]) -> bool:
    """Whether the numbers stay what they are, apart from a float's precision."""
    with np.errstate(all="ignore"):
        cast = array.astype(dtype)
        return bool(
            (np.isfinite(cast) == np.isfinite(array)).all() if dtype.kind == "f" else (cast == array).all()
        )


def compare_rounding(first: Array, second: Array, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """Return which pairs of elements are distinct, and which of those a cast to `dtype` makes equal."""
    with np.errstate(all="ignore"):
        wide_first, wide_second = first.astype(np.float64), second.astype(np.float64)
        is_distinct = abs(wide_first - wide_second) > _RELATIVE_NOISE * abs(wide_first)
        return is_distinct, is_distinct & (first.astype(dtype) == second.astype(dtype))


def keeps_values_distinct(array: Array, dtype: np.dtype[Any]) -> bool:
    """Return False if the float `dtype` would merge elements of `array`, or lose a change of 1 in one."""
    if dtype.kind != "f" or (array.dtype.kind != "i" and np.can_cast(array.dtype, dtype)):
        return True
    limit = 2.0 ** (np.finfo(dtype).nmant + 1)
    magnitudes = abs(array.astype(np.float64, copy=False))
    if np.any((magnitudes >= limit) & (magnitudes < np.inf)):
        return False
    sample = array.flat[:_MAX_SEARCHED]
    if len(set(sample.astype(dtype).tolist())) == len(set(sample.tolist())):
        return True
    ordered = np.sort(sample)
    is_distinct, is_merged = compare_rounding(ordered[:-1], ordered[1:], dtype)
    return bool(is_merged.sum() <= MAX_MERGED_SHARE * is_distinct.sum())


def format_lossy_cast_advice(dtype: np.dtype[Any]) -> str:
    """Return the advice for numbers that a cast to `dtype` would change, without a final period."""
    if dtype.kind == "f":
        return f"A cast to {dtype} would make distinct values equal. Subtract an offset or rescale them first"
    return f"A cast to {dtype} would change these numbers. Scale or round them first"


def cast_repair(value: Any, dtype: np.dtype[Any], force: bool = False) -> str | None:
    """The expression that makes the value an array of this dtype, unless that would change its numbers."""
    array = as_numbers(value)
    if array is None or not (force or (survives_cast(array, dtype) and keeps_values_distinct(array, dtype))):
        return None
    name = "bool" if dtype.kind == "b" else f"{{np}}.{dtype}"
    if isinstance(value, np.ndarray):
        return f"{{x}}.astype({name})"
    if is_a(value, "torch.Tensor"):
        return "{x}.detach().cpu().numpy()" + ("" if array.dtype == dtype else f".astype({name})")
    return f"{{np}}.array({{x}}, dtype={name})"
