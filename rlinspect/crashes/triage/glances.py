"""Envs and their values at a glance. Only what is plainly sound passes; the specs judge all else."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from numbers import Integral, Real
from operator import length_hint
from typing import Any

from rlinspect.crashes.stops import env_of, held
from rlinspect.lineage import is_a, library

ENV_LIBRARIES = frozenset({"gymnasium", "gym", "pettingzoo", "dm_env"})
TRAINER_LIBRARIES = frozenset({"stable_baselines3", "sb3_contrib", "ray"})
_VECTOR_ENVS = ("gymnasium.VectorEnv", "gym.VectorEnv")
_BATCHES = ("stable_baselines3.VecEnv", *_VECTOR_ENVS)
_CHOICES = ("Discrete", "MultiDiscrete", "MultiBinary")
_ARRAYS = ("Box", *_CHOICES)


def may_be_an_env(value: Any) -> bool:
    kind = type(value)
    if not (hasattr(kind, "reset") and hasattr(kind, "step")):
        return False
    is_of_a_family = not (ENV_LIBRARIES | TRAINER_LIBRARIES).isdisjoint(map(library, kind.__mro__))
    return is_of_a_family or hasattr(kind, "action_space") or held(value, "action_space") is not None


def is_stock(env: Any) -> bool:
    """Whether it is a library's own all the way down, so that it gives finite numbers."""
    runs_users_code = "Transform" in type(env).__name__
    if runs_users_code or library(type(env)) not in ("gymnasium", "gym", "stable_baselines3"):
        return False
    inner = vars(env).get("venv", env_of(env))
    if inner is None:
        return not is_a(env, *_BATCHES)  # its envs are in other processes
    return all(map(is_stock, inner if isinstance(inner, list) else [inner]))


def single_space(env: Any) -> Any:
    """That of one observation, also in a vector env."""
    return declared(env, "single_observation_space" if is_a(env, *_VECTOR_ENVS) else "observation_space")


def declared(env: Any, name: str) -> Any:
    """None if it is a property of the user's, which may do anything. gymnasium's only hand it on."""
    member = inspect.getattr_static(env, name, None)
    if not isinstance(member, property):
        return member
    if str(member.fget.__module__).partition(".")[0] not in ENV_LIBRARIES:
        return None
    own = held(env, f"_{name}")
    return declared(env_of(env), name) if own is None else own


def kind_of(space: Any) -> str | None:
    """A subclass may hold other values than its base does, so only a library's own spaces have a kind."""
    return type(space).__name__ if library(type(space)) in ("gymnasium", "gym") else None


def plainly_fits(value: Any, space: Any, codes: Collection[str] = (), rows: tuple[int, ...] = ()) -> bool:
    """Whether a value, or a batch of `rows`, has none of these faults. NaN is not looked for."""
    kind = kind_of(space)
    if kind == "Dict":
        has_its_keys = isinstance(value, dict) and value.keys() == space.spaces.keys()
        return has_its_keys and all(plainly_fits(value[key], space[key], codes, rows) for key in value)
    if kind == "Tuple":
        has_its_length = type(value) is tuple and len(value) == len(space)
        return has_its_length and all(plainly_fits(*pair, codes, rows) for pair in zip(value, space))
    if kind == "Discrete" and not rows:
        is_whole = isinstance(value, Integral) and not isinstance(value, bool)
        return is_whole and ("out-of-bounds" not in codes or bool(space.contains(int(value))))
    if kind not in _ARRAYS or not is_a(value, "numpy.ndarray") or value.shape != (*rows, *space.shape):
        return False
    may_be_cast = "wrong-dtype" not in codes and value.dtype.kind == space.dtype.kind == "f"
    if value.dtype != space.dtype and not may_be_cast:
        return False
    if "out-of-bounds" not in codes:
        return True
    extremes = (value.min(axis=0), value.max(axis=0)) if rows else (value,)
    return all(space.contains(each.astype(space.dtype, copy=False)) for each in extremes)


def is_sound(value: Any, env: Any, subject: str, is_cast: bool, codes: Collection[str]) -> bool:
    """Whether something that an env gave has none of these faults."""
    if not may_be_an_env(env):
        return True
    rows = (declared(env, "num_envs"),) if is_a(env, *_BATCHES) else ()
    if subject == "observation":
        space = single_space(env)
        if is_cast and kind_of(space) == "Box" and is_a(value, "torch.Tensor", "numpy.ndarray"):
            value = _unbatched(value, (*rows, *space.shape)).astype(space.dtype)
        return (is_cast and kind_of(space) in _CHOICES) or plainly_fits(value, space, codes, rows)
    if is_cast or (subject != "reward" and not is_a(env, "gymnasium.Env")):
        return True  # the specs leave these alone
    if subject == "info":
        return isinstance(value, dict)
    if rows:
        return is_a(value, "numpy.ndarray") and value.shape == rows and value.dtype.kind in "biuf"
    return isinstance(value, Real) or is_a(value, "numpy.bool", "numpy.bool_")


def _unbatched(value: Any, shape: tuple[int, ...]) -> Any:
    numbers = value.detach().cpu().double().numpy() if is_a(value, "torch.Tensor") else value
    return numbers[0] if numbers.shape == (1, *shape) else numbers


def resembles(value: Any, space: Any) -> bool:
    """Whether the outermost level of a value is that of an observation, or may be."""
    kind = kind_of(space)
    if kind == "Dict":
        return isinstance(value, dict)
    if kind not in _ARRAYS or not space.shape:
        return kind != "Discrete" or not isinstance(value, list | tuple | dict)
    if is_a(value, "numpy.ndarray", "torch.Tensor"):
        return tuple(value.shape) == tuple(space.shape)
    return isinstance(value, list | tuple) and length_hint(value) == space.shape[0]
