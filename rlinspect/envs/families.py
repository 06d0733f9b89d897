"""Finds the adapter of an env. A new family is one subclass of `Adapter` under `@family`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from rlinspect.lineage import full_name
from rlinspect.report import InputError
from rlinspect.structure import is_a
from rlinspect.structure.summary import described

if TYPE_CHECKING:
    from collections.abc import Callable

    from rlinspect.envs.adapter import Adapter

Family = TypeVar("Family", bound="type[Adapter]")
DUCK = "builtins.object"

_FAMILIES: dict[str, type[Adapter]] = {}
_HOLDERS = {
    "env": (
        "gymnasium.Wrapper",
        "gym.Wrapper",
        "gymnasium.VectorWrapper",
        "gymnasium.VectorEnvWrapper",
        "gym.VectorEnvWrapper",
        "pettingzoo.BaseWrapper",
        "pettingzoo.BaseParallelWrapper",
        "pettingzoo.parallel_to_aec_wrapper",
        "ray.PettingZooEnv",
        "rlinspect.WatchedEnv",
    ),
    "aec_env": ("pettingzoo.aec_to_parallel_wrapper", "pettingzoo.turn_based_aec_to_parallel_wrapper"),
    "par_env": ("ray.ParallelPettingZooEnv",),
    "venv": ("stable_baselines3.VecEnvWrapper",),
    "envs": ("gymnasium.SyncVectorEnv", "gym.SyncVectorEnv", "stable_baselines3.DummyVecEnv"),
}


def family(*base_classes: str) -> Callable[[Family], Family]:
    def register(adapter: Family) -> Family:
        _FAMILIES.update(dict.fromkeys(base_classes, adapter))
        return adapter

    return register


def family_of(env: object) -> type[Adapter] | None:
    base = next(name for kind in type(env).__mro__ if (name := full_name(kind)) in _FAMILIES)
    if base == DUCK and not all(callable(getattr(type(env), method, None)) for method in ("reset", "step")):
        return None
    if is_a(env, "gymnasium.Wrapper", "gym.Wrapper") and (inner := family_of(vars(env).get("env"))):
        return inner if inner.is_batch else _FAMILIES[base]  # before gymnasium 1.0 they wrap vector envs too
    return _FAMILIES[base]


def is_env(value: object) -> bool:
    """True for an instance of a known family, or one that has `reset`, `step` and an action space."""
    adapter = family_of(value)
    if adapter is not _FAMILIES[DUCK] or is_a(value, "gym.Env"):
        return adapter is not None
    return "action_space" in getattr(value, "__dict__", ()) or hasattr(type(value), "action_space")


def adapter_for(env: Any) -> Adapter:
    adapter = family_of(env)
    if adapter is None:
        raise InputError(f"That is {described(env)}, not an env: it has no `reset` and `step` methods.")
    return adapter(env)


def wrapped_by(env: Any) -> list[Any]:
    """The envs directly inside a wrapper or a vector env, where they are in this process."""
    for name, holders in _HOLDERS.items():
        if is_a(env, *holders) and (held := vars(env).get(name)) is not None:
            return [inner for inner in (held if name == "envs" else [held]) if family_of(inner)]
    return []


def layers(env: Any) -> Iterator[Any]:
    """The env and all that it wraps, outermost first."""
    yield env
    for inner in wrapped_by(env):
        yield from layers(inner)
