"""The observations that libraries still hold in their frames.

These are private names, so each is read defensively: where one has changed, there is just less evidence.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from rlinspect.crashes.evidence.judging import blame_env, outermost_active, single_spec
from rlinspect.crashes.evidence.pairs import is_pair, pair_from_env
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.scene import SB3_MODEL, Scene
from rlinspect.crashes.stops import Stop, held
from rlinspect.envs import adapter_for, is_env, layers
from rlinspect.envs.families import wrapped_by
from rlinspect.structure import compile_space, is_a, is_space

_FALSE_LEAD = (
    "The error compares your observation with a random sample of the space, which RLlib does only after "
    "`contains` has failed. Your observation is the first structure. Lists of different lengths are no fault."
)
_MOST_ROWS = 256


class Sighting(NamedTuple):
    """An observation with the env that gave it, or with only its space."""

    value: Any
    env: Any = None
    space: Any = None


def held_by_a_library(scene: Scene) -> Verdict | None:
    if not scene.failed_on_observations:
        return None
    for stop in reversed(scene.stops):  # outer frames have the whole value, inner ones only a part
        for value, env, space in (sighting for look in _LOOKS for sighting in look(stop)):
            if is_space(space):
                spec = compile_space(space)
                alike = (each for each in scene.envs() if single_spec(each).signature() == spec.signature())
                env = next(alike, None)
            elif is_env(env):
                spec = adapter_for(outermost_active(env)).observation_spec
            else:
                continue
            verdict = (
                pair_from_env(value, spec) if is_pair(value, spec) else blame_env(scene, value, spec, env)
            )
            if verdict:
                is_cast = scene.through(":convert_element_to_space_type")
                return verdict._replace(notices=(_FALSE_LEAD,) if is_cast else ())
    return None


def _in_wrappers(stop: Stop) -> Iterator[Sighting]:
    if stop.function == "observation" and is_env(stop.owner):
        yield from map(Sighting, stop.arguments()[:1], wrapped_by(stop.owner))
    elif stop.function in ("reset", "step") and is_a(stop.owner, "gymnasium.FrameStackObservation"):
        yield from (Sighting(stop.names["obs"], env) for env in wrapped_by(stop.owner) if "obs" in stop.names)


def _in_checkers(stop: Stop) -> Iterator[Sighting]:
    if "checker" in stop.file or "pre_checks" in stop.file:
        for name in ("next_obs", "reset_obs", "obs"):
            if name in stop.names and is_env(stop.names.get("env")):
                yield Sighting(stop.names[name], stop.names["env"])
                return


def _in_vector_envs(stop: Stop) -> Iterator[Sighting]:
    owner, names = stop.owner, stop.names
    if stop.function == "_save_obs" and is_a(owner, "stable_baselines3.DummyVecEnv"):
        yield Sighting(names["obs"], owner.envs[names["env_idx"]])
    elif stop.function in ("_stack_obs", "_flatten_obs") and stop.library == "stable_baselines3":
        yield from (
            Sighting(obs, space=names.get("space")) for obs in names.get("obs_list", names.get("obs", ()))
        )
    elif is_a(owner, "gymnasium.SyncVectorEnv", "gym.SyncVectorEnv"):
        yield from _of_sub_envs(held(owner, "_env_obs") or names.get("observations"), owner)


def _of_sub_envs(observations: Any, vector_env: Any) -> Iterator[Sighting]:
    if isinstance(observations, list):
        pairs = zip(observations, held(vector_env, "envs") or ())
        yield from (Sighting(obs, env) for obs, env in pairs if obs is not None)  # None is not yet filled in


def _in_sb3_models(stop: Stop) -> Iterator[Sighting]:
    """The batch is stacked and cast. An episode's last observation goes by way of the info, untouched."""
    model, batch = stop.owner, held(stop.owner, "_last_obs")
    if stop.function == "collect_rollouts" and is_a(model, SB3_MODEL) and batch is not None:
        if not compile_space(model.observation_space).batched(model.n_envs).fits(batch):
            yield from rows_of(batch, model)
        for info, row in zip(stop.names.get("infos", ()), rows_of(batch, model)):
            if isinstance(info, dict) and "terminal_observation" in info:
                yield row._replace(value=info["terminal_observation"])


def rows_of(batch: Any, model: Any) -> Iterator[Sighting]:
    """Each sub-env's observation in a batch that a model holds."""
    spec = compile_space(model.observation_space)
    stack = next((layer for layer in layers(model.env) if held(layer, "envs")), None)
    is_unchanged = stack is not None and single_spec(stack).signature() == spec.signature()
    for index in range(min(model.n_envs, _MOST_ROWS)):
        row = row_at(batch, index)
        yield Sighting(row, stack.envs[index]) if stack and is_unchanged else Sighting(row, space=spec.space)


def row_at(batch: Any, index: int) -> Any:
    """Stable-Baselines3 keeps a batch as one array, or as a dict of arrays."""
    return {key: part[index] for key, part in batch.items()} if isinstance(batch, dict) else batch[index]


def _in_rllib(stop: Stop) -> Iterator[Sighting]:
    owner = stop.owner
    if is_a(owner, "ray.Preprocessor") and "observation" in stop.names:
        yield Sighting(stop.names["observation"], space=held(owner, "_obs_space"))
    elif is_a(owner, "ray.EnvRunner") and stop.function == "_sample":
        inner = held(owner, "env")
        while held(inner, "env") is not None:
            inner = inner.env
        yield from _of_sub_envs(held(inner, "_env_obs") or held(inner, "_observations"), inner)


_LOOKS = (_in_wrappers, _in_checkers, _in_vector_envs, _in_sb3_models, _in_rllib)
