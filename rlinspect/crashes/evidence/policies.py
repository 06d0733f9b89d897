"""A trained model that was given an observation, or an env, that it was not built for."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from rlinspect.crashes.evidence.judging import has_form, single_spec
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.stops import held
from rlinspect.envs import adapter_for, layers
from rlinspect.report import Comparison, Finding, Fix, Source
from rlinspect.structure import ABSENT, Spec, compile_space, is_a, is_space
from rlinspect.structure.paths import expression
from rlinspect.structure.picture import picture

SAME_WRAPPERS = "Build this env with the wrappers and settings that the model was trained with."
MODEL_COLUMNS = ("Your value", "The model's space, with a sample")


class PolicyInput(NamedTuple):
    method: str
    value: Any
    spec: Spec


def policy_inputs(scene: Scene) -> Iterator[PolicyInput]:
    """What the user asked a model to act on. In training it has its env's space, so that is left out."""
    is_training = scene.through(":collect_rollouts$") and not scene.through(":evaluate_policy$")
    for stop in [] if is_training else reversed(scene.stops):
        space = None
        if stop.function == "predict" and stop.library in ("stable_baselines3", "sb3_contrib"):
            space = held(stop.owner, "observation_space")
        elif stop.function == "compute_single_action" and is_a(stop.owner, "ray.Algorithm"):
            space = held(stop.names.get("policy"), "observation_space")
            space = held(space, "original_space") or space
        if is_space(space) and "observation" in stop.names:
            yield PolicyInput(stop.function, stop.names["observation"], compile_space(space))
            return


def model_for_another_observation(scene: Scene) -> Verdict | None:
    for _, value, spec in policy_inputs(scene):
        envs = [*scene.flow.observed_envs(scene.flow.feeding), *scene.envs(anywhere=True)]
        giver = next((env for env in envs if has_form(value, adapter_for(env).observation_spec)), None)
        is_batch = giver is not None and adapter_for(giver).is_batch
        wanted = spec.batched(giver.num_envs) if giver is not None and is_batch else spec
        faults = [m for m in wanted.mismatches(value) if m.severity == "error"]
        if has_form(value, wanted) or not scene.symptoms & {"shape", "key", "index", "type", "assertion"}:
            return None
        if giver is None and not scene.says("Unexpected observation shape"):
            return None  # it may be a batch that the user stacked
        first = faults[0]
        detail = f"{expression('obs', first.path)} {first.problem}".replace("the space", "the model's space")
        fits = "The observation fits its env, but the model" if giver is not None else "The model"
        comparison = picture(value, wanted, faults, name="obs", columns=MODEL_COLUMNS)
        message = f"{fits} was built for another observation: {detail}."
        return mismatch_verdict(
            message, SAME_WRAPPERS + _trained_behind(scene, giver), _line_of(scene, giver), comparison
        )
    return None


def model_for_another_env(scene: Scene) -> Verdict | None:
    """Stable-Baselines3 compares the spaces when it loads a model for an env, or is given a new one."""
    if not scene.stops or scene.stops[0].function != "check_for_correct_spaces":
        return None
    names = scene.stops[0].names
    env = names["env"]
    member = "observation_space" if scene.says("^Observation") else "action_space"
    models, own = compile_space(names[member]), compile_space(getattr(env, member))
    subject, sample = member.removesuffix("_space"), own.sample()
    message = f"The model was built for the {subject} space `{models.label}`, but this env has `{own.label}`."
    columns = ("A sample from your env", MODEL_COLUMNS[1])
    shown = (
        None
        if sample is ABSENT
        else picture(sample, models, models.mismatches(sample), name=subject, columns=columns)
    )
    return mismatch_verdict(message, SAME_WRAPPERS, _line_of(scene, env), shown, subject)


def mismatch_verdict(
    message: str,
    advice: str,
    source: Source | None,
    shown: Comparison | None = None,
    subject: str = "observation",
) -> Verdict:
    found = Finding(
        "model-mismatch",
        "error",
        subject,
        message,
        Fix(advice),
        blame="caller",
        source=source,
        comparison=shown,
    )
    return Verdict([found])


def _line_of(scene: Scene, env: Any) -> Source | None:
    lines = map(scene.flow.line_that_made, () if env is None else layers(env))
    return next(filter(None, lines), None) or next((stop.source() for stop in scene.flow.stops), None)


def _trained_behind(scene: Scene, env: Any) -> str:
    """Names the wrappers that change the training env's observations, if this env lacks them."""
    trained = next(
        filter(None, (held(stop.owner, "env") for stop in scene.stops if stop.function == "predict")), None
    )
    if trained is None or env is None:
        return ""
    stack, present = list(layers(trained)), set(map(type, layers(env)))
    missing = [
        type(outer).__name__
        for outer, inner in pairwise(stack)
        if type(outer) not in present and single_spec(outer).signature() != single_spec(inner).signature()
    ]
    return f" It was trained behind `{missing[0]}`." if missing else ""
