"""Tests a repair against the other leaves of the value and against the env's other configurations."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import islice

from rlinspect.source.edit_safety import affects_other_leaves, depends_on_options
from rlinspect.source.edits import find_edit_target
from rlinspect.source.locating import Witness
from rlinspect.source.scopes import Place
from rlinspect.structure import ABSENT, Mismatch, Spec
from rlinspect.structure.arrays import ArraySpec
from rlinspect.structure.paths import Path, Unlisted

MAX_LEAF_COUNT = 200
"""How many leaves of one value are traced to their source."""


def is_repair_safe(witness: Witness, mismatch: Mismatch, trail: list[Place]) -> bool:
    """Return whether `mismatch.repair`, applied on `trail`, changes only the values that need it."""
    target = find_edit_target(trail, mismatch.repair or "")
    if target is None:  # The repair is not that of an expression.
        return True
    is_format_change = witness.fault.subject == "observation" and mismatch.code != "aliased-observation"
    if is_format_change and depends_on_options(
        witness.env, target, includes_shape=mismatch.code == "wrong-shape"
    ):
        return False
    paths = islice(iter_incompatible_paths(witness, mismatch), MAX_LEAF_COUNT + 1)
    # An empty trail stands for the leaves that are too many to trace.
    trails = (
        witness.trail(replace(mismatch, path=path, value=ABSENT)) if index < MAX_LEAF_COUNT else []
        for index, path in enumerate(paths)
    )
    return not affects_other_leaves(target, trail, trails)


def iter_incompatible_paths(witness: Witness, mismatch: Mismatch) -> Iterator[Path]:
    """Yield the paths of the other declared parts of the value that `mismatch.repair` would make wrong."""
    fault = witness.fault
    root_spec = fault.spec or fault.root_spec
    mismatches = fault.spec.mismatches(fault.value) if fault.spec else []
    repairs = {other.path: other.repair for other in mismatches if other.code.startswith("wrong-")}
    # A cast does not change a valid leaf of the same dtype, but a reshape does.
    neutral_repair = None if (mismatch.rule or mismatch.code) == "wrong-shape" else mismatch.repair

    def get_format(spec: Spec | None) -> Hashable:
        if fault.spec is None:  # A copy suits every array.
            return spec is None or isinstance(spec, ArraySpec)
        return isinstance(spec, ArraySpec) or type(spec).__name__, str(getattr(spec, "dtype", None))

    for path, spec in list(root_spec.walk()) if root_spec else ():
        is_on_own_path = all(key == own or isinstance(own, Unlisted) for key, own in zip(path, mismatch.path))
        if is_on_own_path or (spec.children and len(path) != len(mismatch.path)):
            continue
        needs_other_repair = repairs.get(path, neutral_repair) != mismatch.repair
        if (
            needs_other_repair
            or path in witness.unrepairable_paths
            or get_format(spec) != get_format(mismatch.spec)
        ):
            yield path
