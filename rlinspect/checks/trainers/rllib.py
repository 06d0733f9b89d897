"""What RLlib's default API stack and its default models refuse or mishandle."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlinspect.checks.trainers import limits
from rlinspect.checks.trainers.constructors import constructor_finding
from rlinspect.checks.trainers.limits import Limit, Trainer, is_array, is_kind, leaves
from rlinspect.envs import Site
from rlinspect.envs.declarations import read_space
from rlinspect.report import Finding
from rlinspect.structure import Spec, is_a

IMAGE_SIDES = (10, 42, 64, 84, 96)
"""The square images for which RLlib has convolution filters."""
FLATTEN = "config.env_runners(env_to_module_connector=lambda env, spaces, device: FlattenObservations())"
SHARED_POLICY = 'config.multi_agent(policies={"all"}, policy_mapping_fn=lambda *_, **__: "all")'

_NO_MODEL = "No default encoder config|no attribute '\\w*encoder_config'"
_NOT_AN_ENV = "must inherit from the gymnasium.Env"
_NOT_FLATTENED = "shape|structure|out of bounds for axis|could not convert|not subscriptable|has no len"
_ARRAY_FOR_A_SIZE = "truth value of an array|integer scalar arrays|split_sizes"
_REFUSED = "which RLlib's default models do not take"


class RLlib(Trainer):
    name, distribution, since = "RLlib", "ray", "2.40"

    def env_limits(self, env: Any) -> Iterator[Limit]:
        if is_a(env, *limits.PETTINGZOO):
            wrapper = "ParallelPettingZooEnv" if is_a(env, "pettingzoo.ParallelEnv") else "PettingZooEnv"
            problem = "is a PettingZoo env, which RLlib takes only inside a wrapper"
            advice = (
                f"Import `{wrapper}` from `ray.rllib.env`, and give RLlib the name from "
                f'`tune.register_env("name", lambda config: {wrapper}(…))`. Check that wrapped env too.'
            )
            yield Limit("warning", problem, advice, _NOT_AN_ENV)
        elif is_a(env, *limits.VECTOR_ENVS):
            problem = "is a vector env, but RLlib builds its own"
            yield Limit("note", problem, "Give it the class of one env, and set `num_envs_per_env_runner`.")
        elif not is_a(env, "gymnasium.Env"):
            is_batch = is_a(env, "stable_baselines3.VecEnv")
            advice = "Give it the class of one env." if is_batch else limits.way_to_gymnasium(env)
            yield Limit("error", "is not a `gymnasium.Env`, so RLlib refuses it", advice, _NOT_AN_ENV)
        elif is_a(env, "ray.MultiAgentEnv"):
            yield from _shared_spaces(env)
            problem = "has several agents, but RLlib takes it for one until its config names policies"
            raises = f"{_NO_MODEL}|space does not inherit from"
            yield Limit("note", problem, f"For one shared policy, set `{SHARED_POLICY}`.", raises)

    def class_finding(self, env: Any, from_class: bool) -> Finding | None:
        is_built_by_hand = is_a(env, "gymnasium.Env") and not is_a(env, "gymnasium.Wrapper") and not env.spec
        return constructor_finding(type(env), from_class) if is_built_by_hand else None

    def observation_limits(self, spec: Spec) -> Iterator[Limit]:
        if not (is_array(spec) or is_kind(spec, "Dict", "Tuple")):
            yield Limit("warning", _REFUSED, limits.FIXED_SIZE, f"{_NO_MODEL}|{_NOT_FLATTENED}")
            return
        if is_kind(spec, "Box") and len(spec.space.shape) in (1, 3):
            yield from _box_limits(spec)
            return
        problem = "but RLlib's default models take only a Box with one axis, or an image"
        advice = (
            "Wrap the env in `gymnasium.wrappers.FlattenObservation`, or import `FlattenObservations` from "
            f"`ray.rllib.connectors.env_to_module` and set `{FLATTEN}`."
        )
        yield Limit("warning", problem, advice, _NO_MODEL)
        for path, leaf in leaves(spec):
            yield from (limit._replace(path=path) for limit in _flattening_limits(leaf))

    def action_limits(self, spec: Spec) -> Iterator[Limit]:
        for path, leaf in leaves(spec):
            yield from (limit._replace(path=path) for limit in _action_leaf_limits(leaf))
            yield from self.misnumbered_actions(leaf, path)

    def probed_limits(self, env: Any) -> Iterator[Limit]:
        if is_a(env, "ray.MultiAgentEnv") and not is_a(env, "gymnasium.Env"):
            yield from _own_sampling(env)


def _shared_spaces(env: Any) -> Iterator[Limit]:
    for member in ("observation_space", "action_space"):
        space = read_space(env, member)
        is_shared = is_a(space, "gymnasium.Space") and not is_a(space, "gymnasium.Dict")
        if is_shared and read_space(env, f"{member}s") is None:
            problem = f"has one `{member}` for all agents, but RLlib reads it as a mapping from agent ids"
            advice = f"Set `self.{member}s = {{agent: space for agent in self.possible_agents}}` instead."
            raises = "object is not iterable|dictionary update sequence"
            yield Limit("error", problem, advice, raises, site=Site(member))


def _own_sampling(env: Any) -> Iterator[Limit]:
    """In Ray 2.0 an env may sample and judge its own spaces, and RLlib holds the one against the other."""
    for space in ("observation_space", "action_space"):
        sample, contains = f"{space}_sample", f"{space}_contains"
        own = [name for name in (sample, contains) if not getattr(env, name).__module__.startswith("ray.")]
        if not own:
            continue
        try:
            agents = [env.get_agent_ids()] * (space == "action_space")
            drawn = getattr(env, sample)(*agents)
            outcome = "" if isinstance(drawn, dict) and getattr(env, contains)(drawn) else "does not pass"
        except Exception as error:
            outcome = f"raises {type(error).__name__} in"
        if outcome:
            problem = f"{outcome} RLlib's test of `{contains}({sample}())`"
            advice = f"Return a dict by agent id from `{sample}`, and accept that dict in `{contains}`."
            yield Limit("error", problem, advice, site=Site(own[0], (), "definition"), code="bad-space")


def _box_limits(spec: Spec) -> Iterator[Limit]:
    shape, dtype = spec.space.shape, spec.space.dtype
    if len(shape) == 3:
        sides = [(side, side) for side in IMAGE_SIDES]
        if shape[:2] not in sides and shape[1:] not in sides:
            problem = "but RLlib has convolution filters only for square images with a side of "
            problem += f"{', '.join(map(str, IMAGE_SIDES[:-1]))} or {IMAGE_SIDES[-1]}"
            advice = (
                "Resize it, or set your own, as in "
                '`config.rl_module(model_config={"conv_filters": [[16, 4, 2], [32, 4, 2]]})`.'
            )
            yield Limit("warning", problem, advice, f"No default CNN configuration|{_NO_MODEL}")
        elif shape[:2] not in sides:
            problem = f"which RLlib reads as an image of {shape[0]} by {shape[1]} with {shape[2]} channels"
            yield Limit("warning", problem, "Put the channels last: (height, width, channels).")
    if dtype not in (np.float32, np.float64):
        scaled = ", and divide the pixels by 255" if len(shape) == 3 and dtype == np.uint8 else ""
        problem = f"but RLlib hands the {dtype} to its float32 model without a cast"
        advice = f"Declare and return float32{scaled}."
        yield Limit("warning", problem, advice, "must have the same dtype|Input type .* and bias type")


def _flattening_limits(spec: Spec) -> Iterator[Limit]:
    """What the `FlattenObservations` connector does not mend."""
    cannot = "which RLlib's `FlattenObservations` cannot flatten"
    if not is_array(spec):
        yield Limit("warning", cannot, limits.FIXED_SIZE, _NOT_FLATTENED)
    elif limits.is_grid_of_choices(spec):
        yield Limit("warning", f"with several axes, {cannot}", limits.ONE_AXIS, _ARRAY_FOR_A_SIZE)
    elif limits.has_start(spec) and _collides(spec.space):
        problem = "but RLlib's `FlattenObservations` ignores `start` when it one-hot encodes the observation"
        yield Limit("warning", problem, limits.FROM_ZERO, "larger than depth|out of bounds for axis")


def _collides(space: Any) -> bool:
    """A negative index counts from the end, so a start from -n to 0 still gives each value a place."""
    count = space.nvec if hasattr(space, "nvec") else space.n
    return bool(np.any((space.start > 0) | (space.start < -count)))


def _action_leaf_limits(spec: Spec) -> Iterator[Limit]:
    space = spec.space
    if is_kind(spec, "MultiBinary"):
        advice = f"Declare `MultiDiscrete([2] * {np.prod(space.shape)})`."
        yield Limit("error", _REFUSED, advice, "Unsupported action space")
    elif not is_array(spec):
        advice = "Declare a `Box`, a `Discrete` or a `MultiDiscrete`, and convert the action in `step`."
        yield Limit("error", _REFUSED, advice, "Unsupported action space|Simplex action space")
    elif limits.is_grid_of_choices(spec):
        yield Limit("error", f"with several axes, {_REFUSED}", limits.FLAT_ACTIONS, _ARRAY_FOR_A_SIZE)
    elif is_kind(spec, "Box"):
        yield from _box_action_limits(space)


def _box_action_limits(space: Any) -> Iterator[Limit]:
    is_finite = np.isfinite([space.low, space.high])
    if space.dtype.kind in "iu":
        problem = f"of whole numbers, {_REFUSED}"
        yield Limit("error", problem, limits.WHOLE_ACTIONS, "action spaces are not supported")
    elif len(space.shape) > 1:
        yield Limit("error", f"with several axes, {_REFUSED}", limits.FLAT_ACTIONS, "has multiple dimensions")
    elif not space.shape:
        yield Limit("warning", "but RLlib sends an array of shape (1,) for it", "Declare `shape=(1,)`.")
    elif space.dtype not in (np.float32, np.float64):
        yield Limit("warning", "but RLlib sends float32, and ignores its bounds", "Declare float32.")
    elif is_finite.any() and not is_finite.all():
        problem = "but RLlib keeps actions within the bounds only if all of them are finite"
        yield Limit("warning", problem, "Make every bound finite, or clip the action at the top of `step`.")
