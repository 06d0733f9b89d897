"""Tracks, over a whole run, the leaves whose repair would be wrong on some step."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from rlinspect.envs import Fault
from rlinspect.structure import Mismatch
from rlinspect.structure.bounds import Array
from rlinspect.structure.conversion import MAX_MERGED_SHARE, as_numbers, compare_rounding
from rlinspect.structure.paths import Path

_MAX_LEAF_COUNT, _MAX_ELEMENT_COUNT, _MAX_COMPARISON_COUNT = 5_000, 4_096, 300
_MIN_RESOLVED_SHARE, _RESOLUTION_FACTOR = 0.2, 32


@dataclass
class _Leaf:
    repair: str | None
    is_consistent: bool = True
    previous: Array | None = None
    comparison_count: int = 0
    change_counts: Array | int = 0
    merge_counts: Array | int = 0
    """For each element, how many of its changes between steps the cast would erase."""
    resolved_counts: Array | int = 0
    """How many are far above the dtype's resolution. A value that converges has both kinds."""

    @property
    def loses_precision(self) -> bool:
        change_counts = np.asarray(self.change_counts)
        is_merged = self.merge_counts > MAX_MERGED_SHARE * change_counts
        return bool(np.any(is_merged & (self.resolved_counts < _MIN_RESOLVED_SHARE * change_counts)))


class RepairHistory:
    def __init__(self) -> None:
        self._leaves: dict[tuple[Hashable, Path, str], _Leaf] = {}

    def add_fault(self, scope: Hashable, fault: Fault) -> None:
        """Record one occurrence. `scope` identifies the value, such as the observation of one layer."""
        for mismatch in fault.same:
            key = scope, mismatch.path, mismatch.rule
            if key not in self._leaves and len(self._leaves) >= _MAX_LEAF_COUNT:
                continue
            leaf = self._leaves.get(key) or self._leaves.setdefault(key, _Leaf(mismatch.repair))
            leaf.is_consistent &= leaf.repair == mismatch.repair
            if leaf.repair and leaf.comparison_count < _MAX_COMPARISON_COUNT:
                _compare_with_previous(leaf, mismatch)

    def get_unrepairable_paths(self, scope: Hashable) -> frozenset[Path]:
        """Return the paths whose repair varies between steps, or would merge distinct values."""
        leaves = ((path, leaf) for (other, path, _), leaf in self._leaves.items() if other == scope)
        return frozenset(path for path, leaf in leaves if not leaf.is_consistent or leaf.loses_precision)

    def get_lossy_dtype(self, scope: Hashable, mismatch: Mismatch) -> np.dtype[np.generic] | None:
        """Return the space's dtype if a cast to it would erase changes of this leaf between steps."""
        leaf = self._leaves.get((scope, mismatch.path, mismatch.rule))
        return getattr(mismatch.spec, "dtype", None) if leaf and leaf.loses_precision else None


def _compare_with_previous(leaf: _Leaf, mismatch: Mismatch) -> None:
    dtype = getattr(mismatch.spec, "dtype", None)
    if dtype is None or dtype.kind != "f" or (array := as_numbers(mismatch.value)) is None:
        return
    current = array.flat[:_MAX_ELEMENT_COUNT]
    if leaf.previous is not None and leaf.previous.shape != current.shape:
        return
    if leaf.previous is not None:
        is_distinct, is_merged = compare_rounding(leaf.previous, current, dtype)
        leaf.change_counts = leaf.change_counts + is_distinct.astype(int)
        leaf.merge_counts = leaf.merge_counts + is_merged.astype(int)
        with np.errstate(all="ignore"):
            threshold = _RESOLUTION_FACTOR * np.finfo(dtype).eps * abs(current.astype(float))
            is_resolved = abs(current.astype(float) - leaf.previous) > threshold
        leaf.resolved_counts = leaf.resolved_counts + is_resolved.astype(int)
    leaf.previous = current
    leaf.comparison_count += 1
