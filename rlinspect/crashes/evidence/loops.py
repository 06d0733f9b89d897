"""The values of an env in the user's own loop, on their way into the expression that failed."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from rlinspect.crashes.columns import mixed_columns, readings
from rlinspect.crashes.evidence.judging import blame_env, has_form, is_users_env, single_spec
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.stops import held
from rlinspect.crashes.terms import Term
from rlinspect.envs import adapter_for
from rlinspect.structure import ABSENT, Spec, is_a
from rlinspect.structure.conversion import as_numbers


def held_in_a_variable(scene: Scene) -> Verdict | None:
    """A variable that holds what `reset` or `step` gave, untouched or only made into a tensor."""
    for variable in scene.flow.feeding if scene.symptoms else ():
        untouched = scene.flow.results(variable)
        calls = untouched or scene.flow.results(variable, casts=True)
        subject, value = subject_of(calls), variable.value
        if subject is None or value is ABSENT:
            continue
        if isinstance(value, tuple) and any(not call.within for call in calls):
            continue  # it may be the pair, which is the caller's to unpack
        env = calls[0].env
        if subject not in ("observation", "reward") and not is_a(env, "gymnasium.Env"):
            continue  # in other families the flags and the info stand elsewhere
        spec = getattr(adapter_for(env).specs, subject)
        if not untouched:
            value = _cast_back(value, spec)
        methods = {call.node.func.attr for call in calls}
        if value is not ABSENT and (verdict := blame_env(scene, value, spec, env, subject, methods)):
            return verdict
    return None


def subject_of(calls: list[Term]) -> str | None:
    """Which part of one env's results all these calls give."""
    parts = {call.subject for call in calls}
    return parts.pop() if len(parts) == 1 and len({id(call.env) for call in calls}) == 1 else None


def _cast_back(value: Any, spec: Spec) -> Any:
    """The loop chose the type, the dtype and a batch axis, so only the rest can be the env's fault."""
    numbers, dtype = as_numbers(value), held(spec, "dtype")
    if numbers is None or dtype is None or dtype.kind != "f":
        return ABSENT
    is_batch_of_one = numbers.ndim > len(held(spec, "shape")) and len(numbers) == 1
    return (numbers[0] if is_batch_of_one else numbers).astype(dtype)


def ragged_collection(scene: Scene) -> Verdict | None:
    """Observations that were kept, of which some have the form of the space and some do not."""
    flow = scene.flow
    if not flow.stops or not scene.symptoms & {"shape", "key", "nesting", "type"}:
        return None
    batches = [stop.names.get("samples") for stop in scene.stops if stop.function == "concat_samples"]
    collections = [*batches, *(term.value for stop in flow.stops[:2] for term in flow.operands(stop))]
    for groups in (groups for collection in collections for groups in mixed_columns(collection)):
        observed = flow.observed_envs(flow.feeding)
        for env in observed or filter(is_users_env, scene.envs(anywhere=True)):
            spec = single_spec(env)
            for forms in readings(groups, partial(has_form, spec=spec)):
                fits = [has_form(form, spec) for form in forms]
                # Without a trail from the env, only the look of the values says that they are its own.
                is_the_envs = any(fits) if observed else spec.fits(forms[0]) and not np.isscalar(forms[0])
                misfits = (form for form, fit in zip(forms, fits) if is_the_envs and not fit)
                if verdict := next(
                    filter(None, (blame_env(scene, form, spec, env) for form in misfits)), None
                ):
                    return verdict
    return None
