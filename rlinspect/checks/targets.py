"""From an env, a class, a factory or a registered id to the env to run."""

from __future__ import annotations

import gc
import inspect
import re
import sys
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from rlinspect.envs import is_env, layers
from rlinspect.report import InputError
from rlinspect.source.files import last_user_line
from rlinspect.structure import is_space
from rlinspect.structure.summary import described

_MOST_REACHED = 5_000
_CONFIG = re.compile(r"(env_?)?(config|cfg|conf|ctx|context)|_", re.IGNORECASE)


class Target(NamedTuple):
    env: Any
    name: str
    is_ours: bool
    """Whether the check built it, and so closes it."""
    code: tuple[str, ...]
    """Lines of Python that make such an env."""


def is_env_instance(target: Any) -> bool:
    """Return whether `target` is an env, and not a class, a factory or a registered id."""
    return not isinstance(target, type) and is_env(target)


def resolve(target: Any) -> Target:
    if isinstance(target, str):
        return _registered(target)
    if is_env_instance(target):
        return Target(target, _name(target), False, (f"# `env` is the {_name(target)} that was checked.",))
    if not callable(target):
        hint = " To hold a value against a space, use `%rldiff` or `compare`." if is_space(target) else ""
        raise InputError(
            f"That is {described(target)}, not an env, an env class, a factory or a registered id.{hint}"
        )
    arguments = _arguments(target)
    name = getattr(target, "__name__", "")
    call = f"{name if name.isidentifier() else 'factory'}({', '.join(map(repr, arguments))})"
    older = _within_reach(target)
    env = _built(call, target, *arguments)
    if not is_env(env):
        raise InputError(f"`{call}` gives {described(env)}, which is not an env.")
    return Target(env, _name(env), not any(id(layer) in older for layer in layers(env)), (f"env = {call}",))


def _registered(name: str) -> Target:
    import gymnasium

    old_gym = sys.modules.get("gym")
    in_old_gym = name in getattr(getattr(old_gym, "envs", None), "registry", ())
    library: Any = old_gym if in_old_gym and name not in gymnasium.envs.registration.registry else gymnasium
    call = f"{library.__name__}.make({name!r}, disable_env_checker=True)"
    env = _built(f"{library.__name__}.make({name!r})", library.make, name, disable_env_checker=True)
    return Target(env, name, True, (f"import {library.__name__}", f"env = {call}"))


def _built(call: str, factory: Any, *arguments: Any, **keywords: Any) -> Any:
    try:
        return factory(*arguments, **keywords)
    except Exception as error:
        source = last_user_line(error.__traceback__)
        where = f"\n{source.place}: {source.text}" if source else ""
        cause = f"{type(error).__name__}: {str(error).strip()[:500]}"
        raise InputError(f"The env could not be built. `{call}` raised {cause}{where}") from error


def names_a_config(parameter: str) -> bool:
    return bool(_CONFIG.fullmatch(parameter))


def _arguments(factory: Any) -> list[Any]:
    """None, or the empty config with which RLlib builds an env."""
    try:
        parameters = inspect.signature(factory).parameters.values()
    except (TypeError, ValueError):
        return []
    needed = [
        p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    if len(needed) == 1 and names_a_config(needed[0]):
        return [{}]
    if needed:
        name = getattr(factory, "__name__", "factory")
        raise InputError(
            f"`{name}` needs {', '.join(f'`{each}`' for each in needed)}. "
            f"Check an env that you have built, as in `{name}({', '.join(needed)})`."
        )
    return []


def _within_reach(factory: Any) -> dict[int, Any]:
    """What a factory could hand out again, as `lambda: Wrapper(envs["maze"])` does, by id."""
    found, queue = {id(factory): factory}, [factory]
    for thing in queue:
        if isinstance(thing, type | ModuleType) or len(found) > _MOST_REACHED:
            continue
        if isinstance(thing, FunctionType):
            used = thing.__globals__.keys() & thing.__code__.co_names
            parts = [*(thing.__globals__[name] for name in used), thing.__closure__, thing.__defaults__]
        else:
            parts = gc.get_referents(thing)[:_MOST_REACHED]
        queue += (found.setdefault(id(part), part) for part in parts if id(part) not in found)
    return found


def _name(env: Any) -> str:
    *_, innermost = layers(env)
    return type(innermost).__name__
