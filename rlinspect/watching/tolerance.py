"""Fast tests that also pass what `watch` would keep quiet about, since describing it on every step is slow.

They only save time: a value that fails one is judged by its own spec.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from rlinspect.envs.signals import PerAgent
from rlinspect.structure import Spec
from rlinspect.structure.arrays import ArraySpec, SimplexSpec
from rlinspect.structure.bounds import Bounds
from rlinspect.structure.containers import DictSpec, TupleSpec
from rlinspect.structure.paths import Path
from rlinspect.structure.scalars import DiscreteSpec
from rlinspect.structure.spec import Test

_DTYPES = [np.dtype(code) for code in "?bBhHiIlLqQefd"]


def tolerant(spec: Spec, of_actions: bool, unbounded: Collection[Path] = (), at: Path = ()) -> Spec:
    """`unbounded` has the patterns of the action's leaves whose excess has had its one warning."""

    def child(key: Any) -> Spec:
        return tolerant(spec.children[key], of_actions, unbounded, (*at, spec.alike(key)))

    if type(spec) is PerAgent:
        return PerAgent(child)
    if type(spec) is DictSpec:
        return DictSpec(spec.space, {key: child(key) for key in spec.children})
    if type(spec) is TupleSpec:
        return TupleSpec(spec.space, [child(key) for key in spec.children])
    leaf, strict = Spec(spec.space), spec.fits
    if isinstance(spec, DiscreteSpec) and of_actions:
        leaf.fits = lambda value: strict(value) or (_is_whole_number(value) and strict(value.item()))
    elif isinstance(spec, ArraySpec) and not isinstance(getattr(spec, "item", spec), SimplexSpec):
        leaf.fits = _in_other_dtypes(spec, of_actions, at in unbounded)
    else:
        return spec
    return leaf


def _is_whole_number(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and not value.shape and value.dtype.kind in "iu"


def _in_other_dtypes(spec: ArraySpec, of_actions: bool, is_unbounded: bool) -> Test:
    def is_harmless(dtype: np.dtype[Any]) -> bool:
        if of_actions and dtype.kind == spec.dtype.kind and spec.bounds.holds:
            return True
        return bool(np.can_cast(dtype, spec.dtype)) and spec.dtype_severity(np.empty(0, dtype)) == "note"

    shape, dtypes = spec.shape, {spec.dtype, *filter(is_harmless, _DTYPES)}
    is_finite_enough = is_unbounded and spec.dtype.kind == "f"
    holds = (Bounds(None, None, shape, spec.dtype) if is_finite_enough else spec.bounds).holds
    return lambda value: (
        type(value) is np.ndarray
        and value.shape == shape
        and value.dtype in dtypes
        and (holds is None or holds(value))
    )
