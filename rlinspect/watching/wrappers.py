"""The wrapper for each family of envs. It extends that family's own class, so that trainers accept it."""

from __future__ import annotations

import inspect
from functools import cache
from importlib import import_module
from types import new_class
from typing import Any

from rlinspect.absent import ABSENT
from rlinspect.envs import is_env
from rlinspect.envs.adapter import get_keyword_action
from rlinspect.report import InputError
from rlinspect.structure import is_a
from rlinspect.structure.summary import described
from rlinspect.watching.watcher import Watcher

_WRAPPER_ATTRIBUTES = ("env", "venv", "_watcher", "reset", "step", "step_async", "step_wait", "observe")
"""These are assigned to the wrapper. A patched `step` calls the wrapper's, and would recurse on the env."""


def watched(env: Any, on_fault: str) -> Any:
    if on_fault not in ("raise", "warn"):
        raise InputError(f'`on_fault` must be "raise" or "warn", not {described(on_fault)}.')
    if isinstance(env, type) or not is_env(env):
        hint = (
            " Build the env first, as in `watch(MyEnv())`." if callable(env) or isinstance(env, str) else ""
        )
        raise InputError(f"`watch` takes an env, not {described(env)}.{hint}")
    family = next(name for name in _WRAPPERS if is_a(env, name))
    return _wrapper_class(family)(env, Watcher(env, raises=on_fault == "raise"))


def _inner(name: str) -> Any:
    """An attribute that is the wrapped env's, where the base class would hide it from `__getattr__`."""
    return property(lambda self: getattr(self.env, name), lambda self, value: setattr(self.env, name, value))


class _Wrapper:
    """Each family's own `__init__` takes the env, and leaves it in `env`.

    Afterwards, attributes that the wrapper lacks are read from the env, and all are assigned to the env.
    """

    env: Any
    _family: str
    render, close = map(_inner, ("render", "close"))  # The base classes do not forward arguments.

    def __init__(self, env: Any, watcher: Watcher) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self._watcher = watcher

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_watcher" not in vars(self):
            raise AttributeError(f"'WatchedEnv' object has no attribute {name!r}")
        return getattr(self.env, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_watcher" not in vars(self) or name in _WRAPPER_ATTRIBUTES:
            object.__setattr__(self, name, value)
            return
        setattr(self.env, name, value)
        # The base class may hold a copy or a default, which hides the env's attribute from `__getattr__`.
        default = inspect.getattr_static(self, name, ABSENT)
        if default is not ABSENT and not hasattr(type(default), "__get__"):
            vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        vars(self).pop(name, None)
        if name not in _WRAPPER_ATTRIBUTES:
            delattr(self.env, name)

    def reset(self, *args: Any, **kwargs: Any) -> Any:
        self._watcher.before_reset()
        result = self.env.reset(*args, **kwargs)
        self._watcher.after_reset(result)
        return result

    def step(self, *args: Any, **kwargs: Any) -> Any:
        watcher = self._watcher
        watcher.steps += 1
        action = args[0] if args else get_keyword_action(kwargs)
        if not watcher.action_fits(action):
            watcher.before_step(action)
        result = self.env.step(*args, **kwargs) if kwargs else self.env.step(*args)
        if not watcher.step_fits(result):
            watcher.after("step", result, action)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (self._family,), vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


class _Gymnasium(_Wrapper):
    spec = _inner("spec")  # or else it would list a wrapper that `gymnasium.make` cannot build


class _Turns(_Wrapper):
    def step(self, *args: Any, **kwargs: Any) -> Any:
        self._watcher.steps += 1
        action = args[0] if args else get_keyword_action(kwargs)
        self._watcher.before_step(action)
        result = self.env.step(*args, **kwargs)
        self._watcher.after("step", result, action)
        return result

    def observe(self, agent: Any, *args: Any, **kwargs: Any) -> Any:
        observation = self.env.observe(agent, *args, **kwargs)
        self._watcher.after("observe", observation, agent)
        return observation


class _VecEnv(_Wrapper):
    venv: Any
    env = property(lambda self: self.venv)

    def __init__(self, env: Any, watcher: Watcher) -> None:
        super().__init__(env, watcher)
        del vars(self)["reset_infos"]

    def step(self, actions: Any, *args: Any, **kwargs: Any) -> Any:
        self._before_step(actions)
        return self._after_step(self.venv.step(actions, *args, **kwargs))

    def step_async(self, actions: Any, *args: Any, **kwargs: Any) -> None:
        self._before_step(actions)
        self.venv.step_async(actions, *args, **kwargs)

    def step_wait(self, *args: Any, **kwargs: Any) -> Any:
        return self._after_step(self.venv.step_wait(*args, **kwargs))

    def _before_step(self, actions: Any) -> None:
        self._watcher.steps += 1
        if not self._watcher.action_fits(actions):
            self._watcher.before_step(actions)

    def _after_step(self, result: Any) -> Any:
        self._watcher.after("step_wait", result)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (self._family,), vars(self) | {"class_attributes": None}  # these do not pickle

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"class_attributes": dict(inspect.getmembers(type(self)))})


class _Forwarding(_Wrapper):
    """For the families that have no wrapper class."""

    def __init__(self, env: Any, watcher: Watcher) -> None:
        self.env, self._watcher = env, watcher


class _Duck(_Forwarding):
    observation_space, action_space = map(_inner, ("observation_space", "action_space"))


class _DmEnv(_Forwarding):
    observation_spec, action_spec = map(_inner, ("observation_spec", "action_spec"))
    reward_spec, discount_spec = map(_inner, ("reward_spec", "discount_spec"))


class _RLlib(_Duck):
    agents, possible_agents, get_agent_ids = map(_inner, ("agents", "possible_agents", "get_agent_ids"))
    observation_spaces, action_spaces = map(_inner, ("observation_spaces", "action_spaces"))
    get_observation_space, get_action_space = map(_inner, ("get_observation_space", "get_action_space"))
    metadata, spec, unwrapped, np_random = map(_inner, ("metadata", "spec", "unwrapped", "np_random"))
    render_mode, seed = map(_inner, ("render_mode", "seed"))
    # Ray 2.0 lets an env override these.
    action_space_sample, action_space_contains = map(_inner, ("action_space_sample", "action_space_contains"))
    observation_space_sample = _inner("observation_space_sample")
    observation_space_contains = _inner("observation_space_contains")


# The first that an env is an instance of gives the methods of its wrapper, and the class to extend.
_WRAPPERS: dict[str, tuple[type[_Wrapper], str]] = {
    "ray.MultiAgentEnv": (_RLlib, "ray.rllib.env.multi_agent_env:MultiAgentEnv"),
    "stable_baselines3.VecEnv": (_VecEnv, "stable_baselines3.common.vec_env:VecEnvWrapper"),
    "pettingzoo.AECEnv": (_Turns, "pettingzoo.utils.wrappers:BaseWrapper"),
    "pettingzoo.ParallelEnv": (_Wrapper, "pettingzoo.utils.wrappers:BaseParallelWrapper"),
    "gymnasium.VectorEnv": (_Wrapper, "gymnasium.vector:VectorWrapper VectorEnvWrapper"),
    "gymnasium.Env": (_Gymnasium, "gymnasium:Wrapper"),
    "gym.VectorEnv": (_Wrapper, "gym.vector:VectorEnvWrapper"),
    "gym.Env": (_Wrapper, "gym:Wrapper"),
    "dm_env.Environment": (_DmEnv, "dm_env:Environment"),
    "builtins.object": (_Duck, "builtins:object"),
}


@cache
def _wrapper_class(family: str) -> Any:
    """Made on first use, since the library of its base class may not be installed."""
    methods, base = _WRAPPERS[family]
    module, _, names = base.partition(":")
    library = vars(import_module(module))
    extended = next(library[name] for name in names.split() if name in library)
    members = {"_family": family, "__module__": __name__}
    return new_class("WatchedEnv", (methods, extended), exec_body=lambda body: body.update(members))


def _blank(family: str) -> Any:
    return object.__new__(_wrapper_class(family))
