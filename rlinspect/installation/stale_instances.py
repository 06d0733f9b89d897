"""`stale-instance`: envs and registered ids that hold a class which has since been defined anew."""

from __future__ import annotations

import linecache
import operator
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

from rlinspect.installation.failure import Failure
from rlinspect.installation.findings import found, listed
from rlinspect.installation.live import attributes, functions_in, is_a, module_of, namespace, same_code, top
from rlinspect.installation.work import Work
from rlinspect.report import Finding, Fix
from rlinspect.source.cells import get_file_name

_ENV_LIBRARIES = {"gymnasium", "gym", "pettingzoo", "dm_env", "stable_baselines3", "ray"}
_ENV_BASES = {"Env", "VectorEnv", "VecEnv", "AECEnv", "ParallelEnv", "Environment", "MultiAgentEnv"}


def envs_in_notebook() -> list[Any]:
    """The envs that the user's variables hold, with the layers inside them."""
    envs = [
        value for name, value in list(namespace("__main__").items()) if name[:1] != "_" and _is_env(value)
    ]
    for env in envs:
        own = attributes(env)
        inner = [own.get("env"), own.get("venv"), own.get("aec_env")]
        inner += own["envs"] if type(own.get("envs")) is list else []
        envs += [layer for layer in inner if _is_env(layer) and not any(layer is known for known in envs)]
    return envs


def outdated_envs(work: Work) -> Iterator[Finding]:
    registered = list(_registered_classes())
    classes = [*work.classes, *(base for _, kind in registered if work.thorough for base in kind.__mro__)]
    outdated = [
        (old, new) for old in {id(kind): kind for kind in classes}.values() if (new := _successor(old))
    ]
    for old, new in outdated:
        differences = _differences(old, new)
        if not differences:
            continue
        ids = [env_id for env_id, kind in registered if old in kind.__mro__]
        is_cause = _explains(work.failure, old, new, differences)
        yield found("stale-instance", *_worded(old, differences, ids, work), is_cause=is_cause)


def _explains(failure: Failure, old: type, new: type, differences: list[str]) -> bool:
    """Whether code that has since been changed failed, or a name that only the new class has was missed."""
    before, after = (_codes(*map(attributes(kind).get, differences)) for kind in (old, new))
    brought = set(differences).union(*(code.co_names for code in after))
    return any(map(failure.ran, before)) or bool(brought & failure.missing_from(old))


def _worded(old: type, differences: list[str], ids: list[str], work: Work) -> tuple[str, Fix]:
    name = f"`{old.__name__}`"
    holders = [env for env in work.envs if old in (env if is_a(env, type) else type(env)).__mro__]
    heirs = [kind for kind in work.classes if old in kind.__mro__[1:] and not _successor(kind)]
    steps = [f"run the cell that defines `{heir.__name__}` again" for heir in heirs]
    if ids:
        steps.append(f"run the `register` call for `{ids[0]}` again")
    if holders:
        steps.append("make the env again")
    subject = f"The id `{ids[0]}` still points at" if ids else f"{_called(holders)} was made from"
    changes = listed([f"`{difference}`" for difference in differences[:3]])
    advice = ", then ".join(steps)
    message = f"{subject} an older version of {name}, from before your change to {changes}."
    return message, Fix(f"{advice[0].upper()}{advice[1:]}.")


def _called(envs: list[Any]) -> str:
    variables = list(namespace("__main__").items())
    names = [name for name, value in variables if name[:1] != "_" and any(value is env for env in envs)]
    return f"`{names[0]}`" if names else "The env"


def _is_env(thing: object) -> bool:
    bases = type(thing).__mro__
    return any(base.__name__ in _ENV_BASES and top(module_of(base)) in _ENV_LIBRARIES for base in bases)


def _registered_classes() -> Iterator[tuple[str, type]]:
    for library in ("gymnasium", "gym"):
        registry = namespace(f"{library}.envs.registration").get("registry")
        for env_id, spec in list(registry.items()) if isinstance(registry, dict) else ():
            entry_point: Any = attributes(spec).get("entry_point")
            if is_a(entry_point, type):
                yield env_id, entry_point


def _successor(old: type) -> type | None:
    """The other class that its name now stands for, in the very namespace that defined it."""
    module = module_of(old)
    methods = [f for f in functions_in(attributes(old).values()) if f.__globals__.get("__name__") == module]
    scope: Mapping[str, Any] = methods[0].__globals__ if methods else {}
    if not methods and module == "__main__":
        scope = namespace(module)
    new: Any = None
    for name in old.__qualname__.split("."):
        new = scope.get(name)
        scope = attributes(new) if is_a(new, type) else {}
    namesake = is_a(new, type) and (module_of(new), new.__qualname__) == (module, old.__qualname__)
    if not namesake or old in new.__mro__:
        return None
    return None if _same_statement(old, new) else new


def _same_statement(old: type, new: type) -> bool:
    """Whether one class statement made both: in a loop, or in a cell that was run again unchanged.

    Their attributes may differ all the same, as when a vector env has written to `metadata`.
    """
    before, after = (_codes(*attributes(kind).values()) for kind in (old, new))
    if not before or len(before) != len(after):
        return False
    if module_of(old) != "__main__":
        return all(map(operator.is_, before, after))
    cells = ([linecache.getlines(get_file_name(code)) for code in codes] for codes in (before, after))
    return before == after and operator.eq(*cells)


def _differences(old: type, new: type) -> list[str]:
    before, after = attributes(old), attributes(new)
    # Python and libraries add private attributes to a class as it is used, such as copy's `__slotnames__`.
    names = [
        name for name in {**before, **after} if name[:1] != "_" or _codes(before.get(name), after.get(name))
    ]
    changed = [
        name
        for name in names
        if name not in before or name not in after or not _same(before[name], after[name])
    ]
    same_bases = [base.__qualname__ for base in old.__bases__] == [
        base.__qualname__ for base in new.__bases__
    ]
    return changed if same_bases else [*changed, f"class {old.__name__}(…)"]


def _codes(*members: object) -> list[CodeType]:
    return [function.__code__ for function in functions_in(members)]


def _same(one: object, other: object) -> bool:
    first, second = list(functions_in([one])), list(functions_in([other]))
    if first or second:
        return len(first) == len(second) and all(map(_same_function, first, second))
    return _summary(one) == _summary(other)


def _same_function(one: FunctionType, other: FunctionType) -> bool:
    defaults = [_summary((function.__defaults__, function.__kwdefaults__)) for function in (one, other)]
    return same_code(one.__code__, other.__code__) and defaults[0] == defaults[1]


def _summary(value: Any, depth: int = 4) -> object:
    """Plain data and spaces by their content; anything else only by its type."""
    if type(value) in (tuple, list, dict) and depth:
        return [_summary(item, depth - 1) for item in (value.items() if type(value) is dict else value)]
    if type(value) in (bool, int, float, str) or ".spaces." in module_of(value):
        return repr(value)
    return type(value).__qualname__
