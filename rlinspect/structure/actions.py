"""Widens a spec to the forms in which trainers really send actions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlinspect.structure.arrays import ArraySpec
from rlinspect.structure.containers import DictSpec, TupleSpec
from rlinspect.structure.conversion import as_numbers, survives_cast
from rlinspect.structure.spec import Mismatch, Spec

_ROUNDING = 1e-5  # what rescaling an action in float32 may add, relative to its size


def action_spec(spec: Spec) -> Spec:
    if isinstance(spec, DictSpec):
        return DictSpec(spec.space, {key: action_spec(child) for key, child in spec.children.items()})
    if type(spec) is TupleSpec:
        return TupleSpec(spec.space, [action_spec(child) for child in spec.children.values()])
    return spec if spec.children else _Lenient(spec)


class _Lenient(Spec):
    """A leaf in any dtype or array type that keeps its numbers: float64 for float32, a 0-d array, a list."""

    def __init__(self, strict: Spec) -> None:
        super().__init__(strict.space)
        self.strict, self.fits = strict, strict.fits

    @property
    def label(self) -> str:
        return self.strict.label

    def sample(self) -> Any:
        return self.strict.sample()

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        strict, array = self.strict, as_numbers(value)
        dtype = getattr(strict, "dtype", None)
        if (
            array is not None
            and dtype is not None
            and (dtype.kind == "f" or array.dtype.kind != "f" or array.shape)
        ):
            if isinstance(strict, ArraySpec) and dtype.kind == "f" and array.shape == strict.shape:
                nearest = np.clip(array, strict.bounds.low, strict.bounds.high)
                array = np.where(np.isclose(array, nearest, _ROUNDING, _ROUNDING / 10), nearest, array)
            if survives_cast(array, dtype):
                value = array.astype(dtype)
        return (mismatch for mismatch in strict.mismatches(value) if mismatch.severity == "error")
