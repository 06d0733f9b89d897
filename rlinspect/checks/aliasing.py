"""The rule that a value stays as it was once the env has handed it out."""

from __future__ import annotations

from typing import Any

import numpy as np

from rlinspect.envs import Fault, Site
from rlinspect.envs.faults import breach
from rlinspect.source.calls import value_at
from rlinspect.structure import ABSENT, Spec, is_a
from rlinspect.structure.paths import Path

_HARM = "Otherwise a replay buffer, a frame stack or an episode's final observation holds the wrong values."


def overwritten(handed_out: Any, latest: Any, changed: Path, spec: Spec) -> tuple[Fault, Path]:
    """The fault of an observation that changed at `changed`, and the path of the object that is reused."""
    path = _down_to_leaf_space(changed, handed_out, spec)
    prefixes = (path[:length] for length in range(len(path) + 1))
    shared = next((p for p in prefixes if value_at(handed_out, p) is value_at(latest, p)), path)
    value = value_at(handed_out, shared)
    is_array = isinstance(value, np.ndarray)
    copy = "{x}.copy()" if is_array else "{x}.clone()" if is_a(value, "torch.Tensor") else None
    fault = breach(
        "aliased-observation",
        "obs",
        f"changes after it was returned: the env goes on writing into that {'array' if copy else 'object'}",
        f"Return {'a copy' if copy else 'a new one each time, or a `copy.deepcopy` of it'}. {_HARM}",
        None,
        subject="observation",
        severity="warning",
        path=path,
        repair=copy,
        value=value,
    )
    fault.key = "observation", "aliased-observation", _pattern(path, spec)
    fault.root_spec = spec
    return fault, shared


def _down_to_leaf_space(path: Path, value: Any, spec: Spec) -> Path:
    for depth, key in enumerate(path):
        part = next((part for part in spec.parts(value) if part.key == key and part.spec), None)
        if part is None or part.spec is None or part.value is ABSENT:
            return path[:depth]
        value, spec = part.value, part.spec
    return path


def _pattern(path: Path, spec: Spec) -> Path:
    return (spec.alike(path[0]), *(key for key in path[1:] if isinstance(key, str))) if path else ()


def reused_info(site: Site) -> Fault:
    return breach(
        "aliased-observation",
        "info",
        "is the same dict on every step, so a logger or a wrapper that keeps one sees it change",
        "Return a new dict each time.",
        site,
        subject="info",
        severity="note",
    )
