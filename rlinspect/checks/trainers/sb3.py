"""What Stable-Baselines3's own policies refuse or mishandle."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np

from rlinspect.checks.trainers import limits
from rlinspect.checks.trainers.goals import goal_limits
from rlinspect.checks.trainers.limits import Limit, Trainer, is_array, is_kind
from rlinspect.structure import Spec, is_a
from rlinspect.structure.paths import Path

_SMALLEST_IMAGE = 36
_NOT_AN_ENV = "not a Gymnasium environment"
_KERNEL_TOO_LARGE = "Kernel size can't be greater"
_UNKNOWN_SPACE = "space is not supported|Unsupported structured space|'NoneType' object is not iterable"
_ARRAY_FOR_A_SIZE = "truth value of an array|argument 'size'"
_REFUSED = "which Stable-Baselines3 does not take"

# MultiInputPolicy keeps a network for each key in a torch ModuleDict, which has these attributes already.
TAKEN_KEYS = frozenset(
    {
        *("apply", "buffers", "children", "clear", "compile", "cpu", "cuda", "double", "eval", "float"),
        *("forward", "half", "items", "keys", "modules", "parameters", "pop", "state_dict", "to", "train"),
        *("training", "type", "update", "values"),
    }
)


class StableBaselines3(Trainer):
    name, distribution, since = "Stable-Baselines3", "stable_baselines3", "2.0"

    def env_limits(self, env: Any) -> Iterator[Limit]:
        if is_a(env, "ray.MultiAgentEnv", *limits.PETTINGZOO):
            advice = (
                "Write a `gymnasium.Env` around it that shows one agent and plays the others, "
                "or train with RLlib. For PettingZoo, SuperSuit can turn like agents into one VecEnv."
            )
            raises = f"{_NOT_AN_ENV}|'NoneType' object has no attribute 'shape'"
            yield Limit("error", "has several agents, but Stable-Baselines3 trains one", advice, raises)
        elif is_a(env, *limits.VECTOR_ENVS):
            advice = "Give it one env, or build the batch with its own `make_vec_env`."
            yield Limit("error", f"is a gymnasium vector env, {_REFUSED}", advice, _NOT_AN_ENV)
        elif is_a(env, "gym.Env"):
            if not find_spec("shimmy"):
                problem = "is built on the old `gym`, which Stable-Baselines3 takes only through shimmy"
                yield Limit("error", problem, "Move it to gymnasium, or install shimmy.", "shimmy")
        elif not is_a(env, "gymnasium.Env", "stable_baselines3.VecEnv"):
            problem = "is not a `gymnasium.Env`, so Stable-Baselines3 refuses it"
            yield Limit("error", problem, limits.way_to_gymnasium(env), _NOT_AN_ENV)

    def observation_limits(self, spec: Spec) -> Iterator[Limit]:
        if not is_kind(spec, "Dict"):
            yield from _part_limits(spec, ())
            return
        for key, part in spec.children.items():
            yield from _key_limits(key)
            yield from _part_limits(part, (key,))
        images = {key: _has_channels_first(part) for key, part in spec.children.items() if _is_image(part)}
        if len(set(images.values())) > 1:
            yield Limit(
                "error",
                "with its channels first, but Stable-Baselines3 refuses that beside an image with them last",
                "Give every image the layout (height, width, channels).",
                "must follow the channel last convention",
                (next(key for key, is_first in images.items() if is_first),),
            )

    def action_limits(self, spec: Spec) -> Iterator[Limit]:
        space = spec.space
        if not is_array(spec):
            advice = (
                "Declare one `Box`, or one `MultiDiscrete` if every part is a choice, "
                "and take the action apart at the top of `step`."
            )
            yield Limit("error", _REFUSED, advice, "The algorithm only supports")
        elif limits.is_grid_of_choices(spec):
            yield Limit("error", f"with several axes, {_REFUSED}", limits.FLAT_ACTIONS, _ARRAY_FOR_A_SIZE)
        elif is_kind(spec, "MultiBinary") and not isinstance(space.n, int):
            problem = "declared with a shape, but Stable-Baselines3 takes only a number"
            advice = f"Declare `MultiBinary({np.prod(space.shape)})`, and reshape the action in `step`."
            yield Limit("error", problem, advice, "Multi-dimensional MultiBinary")
        elif is_kind(spec, "Box") and space.dtype.kind != "f":
            problem = "but Stable-Baselines3 takes every Box for continuous, and sends fractions"
            yield Limit("warning", problem, limits.WHOLE_ACTIONS)
        elif is_kind(spec, "Box") and not np.isfinite([space.low, space.high]).all():
            advice = "Declare finite bounds, best -1 and 1, and rescale the action in `step`."
            yield Limit("error", "but Stable-Baselines3 needs finite bounds", advice, "must have a finite")
        yield from self.misnumbered_actions(spec)

    def probed_limits(self, env: Any) -> Iterator[Limit]:
        return goal_limits(env)


def _key_limits(key: Hashable) -> Iterator[Limit]:
    if not isinstance(key, str) or not key or "." in key:
        reason = "it must be a string, not empty and with no dot"
    elif key in TAKEN_KEYS:
        reason = "torch's `ModuleDict` has an attribute of that name"
    else:
        return
    problem = f"under a key that `MultiInputPolicy` cannot use: {reason}"
    advice = "Rename the key, in the space and in the observation."
    yield Limit("warning", problem, advice, "module name |attribute '.+' already exists", (key,))


def _part_limits(spec: Spec, path: Path) -> Iterator[Limit]:
    """For the whole space, or for one entry of a Dict."""
    if path and is_kind(spec, "Dict", "Tuple"):
        problem = "inside a Dict, but Stable-Baselines3 takes only one level"
        advice = "Move its entries up into the outer Dict, or wrap the env in `FlattenObservation`."
        yield Limit("error", problem, advice, "Nested observation spaces", path)
    elif is_kind(spec, "Tuple"):
        advice = "Make it a `Dict` and use `MultiInputPolicy`, or wrap the env in `FlattenObservation`."
        yield Limit("error", _REFUSED, advice, f"{_UNKNOWN_SPACE}|Nested observation spaces", path)
    elif not is_array(spec):
        yield Limit("error", _REFUSED, limits.FIXED_SIZE, _UNKNOWN_SPACE, path)
    elif limits.is_grid_of_choices(spec):
        yield Limit("error", f"with several axes, {_REFUSED}", limits.ONE_AXIS, _ARRAY_FOR_A_SIZE, path)
    elif limits.has_start(spec):
        problem = "but Stable-Baselines3 ignores `start` when it one-hot encodes the observation"
        yield Limit("error", problem, limits.FROM_ZERO, "Class values must be", path)
    elif is_kind(spec, "Box"):
        yield from (limit._replace(path=path) for limit in _box_limits(spec, in_dict=bool(path)))


def _box_limits(spec: Spec, in_dict: bool) -> Iterator[Limit]:
    shape = spec.space.shape
    if not shape:
        problem = "with no axis, which Stable-Baselines3's policies cannot flatten"
        advice = "Declare `shape=(1,)`, and return an array of one number."
        yield Limit("warning", problem, advice, "Dimension out of range")
    elif _is_image(spec):
        yield from _small_image(spec, in_dict)
    elif len(shape) == 3:
        problem = "which is no image to Stable-Baselines3: only uint8 from 0 to 255 gets its CNN"
        advice = (
            "If it is an image, declare `Box(0, 255, shape, np.uint8)`. For one that is scaled already, put "
            "the channels first and give `CnnPolicy` `policy_kwargs=dict(normalize_images=False)`."
        )
        yield Limit("note", problem, advice, "use NatureCNN only with images")
    elif len(shape) > 1:
        advice = "That suits a table. If it is an image, give it three axes: (height, width, channels)."
        problem = "which Stable-Baselines3 flattens, since its CNN takes three axes"
        yield Limit("note", problem, advice, "use NatureCNN only with images")


def _small_image(spec: Spec, in_dict: bool) -> Iterator[Limit]:
    """`MultiInputPolicy` gives each image to the CNN. For a lone image, `MlpPolicy` will do."""
    shape = spec.space.shape
    height, width = shape[1:] if _has_channels_first(spec) else shape[:2]
    if min(height, width) >= _SMALLEST_IMAGE:
        return
    policy = "MultiInputPolicy" if in_dict else "CnnPolicy"
    problem = f"an image of {height} by {width}, but `{policy}` needs {_SMALLEST_IMAGE} a side or more"
    otherwise = "declare it as float32 so that it is flattened" if in_dict else "use `MlpPolicy`"
    advice = f"Enlarge it, as `image.repeat(n, axis)` does, or {otherwise}."
    if np.argmin(shape) == 1 and min(shape[0], shape[2]) >= _SMALLEST_IMAGE:
        advice = "Its shortest axis is in the middle. Put the channels last."
    yield Limit("warning" if in_dict else "note", problem, advice, _KERNEL_TOO_LARGE)


def _is_image(spec: Spec) -> bool:
    space = spec.space
    is_bytes = is_kind(spec, "Box") and len(space.shape) == 3 and space.dtype == np.uint8
    return bool(is_bytes and (space.low == 0).all() and (space.high == 255).all())


def _has_channels_first(spec: Spec) -> bool:
    return bool(np.argmin(spec.space.shape) == 0)
