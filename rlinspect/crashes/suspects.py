"""The envs that may be behind a crash, each with a way to get one that is safe to run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from rlinspect.crashes import rebuilding
from rlinspect.crashes.evidence.judging import single_spec
from rlinspect.crashes.scene import SB3_MODEL, Scene, distinct
from rlinspect.crashes.stops import env_of, held
from rlinspect.envs import is_env, layers
from rlinspect.envs.families import wrapped_by
from rlinspect.structure import is_a

ALGORITHMS = ("ray.Algorithm", "ray.Trainer")
_IN_WORKERS = ("stable_baselines3.SubprocVecEnv", "gymnasium.AsyncVectorEnv", "gym.AsyncVectorEnv")


class Suspect(NamedTuple):
    """Either `make` builds a fresh env, or `env` is the user's own object."""

    make: Callable[[], Any] | None = None
    env: Any = None
    stands_for: Any = None
    """The vector env that holds the one to build, where `make` may be from a call for another."""

    def is_meant(self, fresh: Any) -> bool:
        if self.stands_for is None:
            return True
        if inside := wrapped_by(self.stands_for):
            return core_name(fresh) in map(core_name, inside)
        return single_spec(fresh).signature() == single_spec(self.stands_for).signature()


def core_name(env: Any) -> str:
    return type(list(layers(env))[-1]).__name__


def suspects(scene: Scene, at_fault: Any = None) -> Iterator[Suspect]:
    """The likeliest first. `at_fault` is the env in which the frames showed the fault."""
    subject = scene.subject
    is_holder = is_a(subject, SB3_MODEL, *ALGORITHMS) or _config_of(subject) is not None
    if subject is not None and not is_holder:
        yield Suspect(env=subject)
        return
    holders = [subject] if is_holder else configured(scene) or configured(scene, anywhere=not scene.causes)
    if scene.trainer != "sb3":
        for config in distinct(map(_config_of, holders)):
            yield from map(Suspect, rebuilding.from_config(config, scene) if config is not None else ())
    if scene.trainer == "rllib" and not holders:
        yield from map(Suspect, rebuilding.from_lost_config(scene))
    live = [env_of(subject)] if is_holder else _live_envs(scene, at_fault)
    for env in filter(is_env, live):
        yield from _like(env, scene, is_named=is_holder)
    if not is_holder and not live:  # the vector env may have died before it was bound to a name
        yield from map(Suspect, rebuilding.from_vector_calls(scene))
        yield from map(Suspect, rebuilding.from_classes(scene))


def configured(scene: Scene, anywhere: bool = False) -> list[Any]:
    """RLlib's configs, algorithms and results that name an env."""
    return scene.find(lambda value: _config_of(value) is not None, anywhere)


def _live_envs(scene: Scene, at_fault: Any) -> list[Any]:
    nearest = [*scene.flow.observed_envs(scene.flow.feeding), *scene.envs()] or scene.envs(anywhere=True)
    envs = distinct(env for env in (at_fault, *nearest) if env is not None)
    inner = {id(layer) for env in envs for layer in list(layers(env))[1:]}
    return [env for env in envs if env is at_fault or id(env) not in inner]


def _like(env: Any, scene: Scene, is_named: bool) -> Iterator[Suspect]:
    stack = list(layers(env))
    vector = next((layer for layer in stack if held(layer, "env_fns") or held(layer, "envs")), None)
    remote = next((layer for layer in stack if is_a(layer, *_IN_WORKERS)), None)
    makers = held(vector, "env_fns")
    if isinstance(makers, list | tuple):
        yield from map(Suspect, makers)
    elif remote is not None:
        yield from (Suspect(make, stands_for=remote) for make in rebuilding.from_vector_calls(scene))
    else:
        for single in held(vector, "envs") or [env]:
            yield from map(Suspect, rebuilding.from_layers(single, scene))
        if vector is not None:
            yield from (Suspect(make, stands_for=vector) for make in rebuilding.from_vector_calls(scene))
    if remote is None and (is_named or {id(layer) for layer in stack}.isdisjoint(in_use(scene))):
        yield Suspect(env=env)


def in_use(scene: Scene) -> set[int]:
    """The ids of the layers that a live model or runner holds."""
    holders = scene.find(
        lambda value: is_a(value, SB3_MODEL, "ray.EnvRunner", "ray.RolloutWorker", *ALGORITHMS), True
    )
    runners = [
        held(holder, path)
        for holder in holders
        for path in ("env_runner_group._local_env_runner", "workers._local_worker")
    ]
    return {id(layer) for holder in (*holders, *runners) for layer in _all_inside(env_of(holder))}


def _all_inside(env: Any) -> Iterator[Any]:
    """RLlib's own vector envs are no family, so this goes by the usual attributes."""
    if env is not None:
        yield from layers(env) if is_env(env) else ()
        for inner in held(env, "envs") or [held(env, "env")]:
            yield from _all_inside(inner)


def _config_of(value: Any) -> Mapping[str, Any] | None:
    """RLlib's settings, from a config, an algorithm or a Tune result."""
    if is_a(value, "ray.ResultGrid"):
        results = list(value)
        value = next((result for result in results if result.error), next(iter(results), None))
    if is_a(value, "ray.ExperimentAnalysis", "ray.TuneError"):
        value = next((trial for trial in held(value, "trials") or () if trial.status == "ERROR"), None)
    if is_a(value, "ray.Result", "ray.Trial", *ALGORITHMS):
        value = getattr(value, "config", None)
    settings = vars(value) if is_a(value, "ray.AlgorithmConfig") else value
    env = settings.get("env") if type(settings) is dict else None
    return settings if isinstance(env, str) or callable(env) else None
