"""Holds a value that was found in a frame against its space."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from rlinspect.checks.blame import finding_for
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.ties import as_cause, causes_among
from rlinspect.crashes.wording import unsettled
from rlinspect.envs import Fault, Site, adapter_for, layers
from rlinspect.envs.adapter import NAMES, Adapter
from rlinspect.envs.faults import value_faults
from rlinspect.envs.habits import excused, hands_on_unchanged
from rlinspect.report import Finding
from rlinspect.source.files import is_user_class
from rlinspect.source.locating import Witness
from rlinspect.structure import Spec
from rlinspect.structure.findings import COLUMNS, finding
from rlinspect.structure.picture import picture

_OF_FORM = ("wrong-structure", "wrong-shape", "wrong-type", "missing-key", "extra-key")


def has_form(value: Any, spec: Spec) -> bool:
    """Whether the value is nested and shaped as the spec says, whatever its numbers and their type."""
    return not any(m.severity == "error" and m.code in _OF_FORM for m in spec.mismatches(value))


def single_spec(env: Any) -> Spec:
    """The spec of one observation, also in a vector env."""
    adapter = adapter_for(env)
    spec: Spec = getattr(adapter, "single_observation_spec", adapter.observation_spec)
    return spec


def blame_env(
    scene: Scene,
    value: Any,
    spec: Spec,
    env: Any,
    subject: str = "observation",
    methods: Collection[str] = (),
) -> Verdict | None:
    """The fault of an env's value that explains the crash, if it has one.

    `env` may be None. `methods` are those that may have given the value, where the frames do not show it.
    """
    name = getattr(NAMES, subject)
    faults = [f for f in value_faults(subject, name, value, spec, None) if env is None or not excused(env, f)]
    by_finding = {finding(fault.same, subject, name): fault for fault in faults}
    causes = causes_among(by_finding, scene)
    if not causes:
        return None
    if _hides_its_cause(env):
        message = f"After flattening, {causes[0].message} Some part of the env's own observation is at fault."
        return Verdict([unsettled(causes[0].code, message)], env)
    fault = by_finding[causes[0]]
    found = _with_line(scene, env, fault, methods) or replace(
        causes[0], comparison=picture(value, spec, spec.mismatches(value), name=name, columns=COLUMNS)
    )
    return Verdict([as_cause(found)], env, value=value)


def _hides_its_cause(env: Any) -> bool:
    """`flatten` lets a short Tuple through as it does a short Box, so its result cannot say which it was."""
    flatteners = (layer for layer in layers(env) if type(layer).__name__ == "FlattenObservation")
    return any(part.kind == "Tuple" for layer in flatteners for _, part in single_spec(layer.env).walk())


def is_users_env(env: Any) -> bool:
    return any(is_user_class(type(layer)) for layer in layers(env))


def outermost_active(env: Any) -> Any:
    """The outermost layer that does more than hand values on."""
    return next((layer for layer in layers(env) if not hands_on_unchanged(layer)), env)


def maker(env: Any) -> Any:
    """That layer, if it is the user's."""
    layer = outermost_active(env)
    return layer if is_user_class(type(layer)) else None


def _with_line(scene: Scene, env: Any, fault: Fault, known: Collection[str]) -> Finding | None:
    """Where the frames do not show which method gave the value, both must lead to the same line."""
    layer = None if env is None else maker(env)
    if layer is None:
        return None
    running = {stop.function.removesuffix("_wait") for stop in scene.stops if not stop.is_users}
    both = list(Adapter.methods)
    methods = [method for method in both if method in running][:1] or sorted(known or both)
    found = []
    for method in [method for method in methods if fault.subject in Adapter.subjects[method]] or ["step"]:
        is_bare = method == "reset" and not adapter_for(layer).takes_seed
        path = () if is_bare else (Adapter.subjects[method].index(fault.subject),)
        found.append(finding_for(Witness(layer, replace(fault, site=Site(method, path + fault.first.path)))))
    return found[0] if found[0].source == found[-1].source else None
