"""Finds an env's action mask, and keeps an action within it."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np

from rlinspect.envs.families import wrapped_by
from rlinspect.report import Finding, Fix
from rlinspect.structure import ABSENT, Spec, is_a
from rlinspect.structure.bounds import Array
from rlinspect.structure.conversion import as_numbers
from rlinspect.structure.scalars import DiscreteSpec
from rlinspect.structure.summary import described

_NAMES = re.compile(r"(.*action_?)?masks?|(legal|valid|avail|available)_(actions|moves)(_mask)?")
_METHODS = ("action_masks", "action_mask", "get_action_mask", "valid_action_mask")


@lru_cache(maxsize=4096)
def _names_a_mask(key: Hashable) -> bool:
    return isinstance(key, str) and bool(_NAMES.fullmatch(key))


def published_mask(observation: Any, info: Any) -> tuple[str, Any] | None:
    """The key under which an observation or an info holds a mask, and that mask."""
    for holder in (observation, info):
        if isinstance(holder, dict):
            for key in filter(_names_a_mask, holder):
                if not key.startswith("_"):  # a vector env's record of which sub-envs gave the key
                    return key, holder[key]
    return None


def mask_method(env: Any) -> Callable[[], Any] | None:
    """The `action_masks()` that maskable trainers call, for one env or for all in a vector env."""
    for name in _METHODS:
        if callable(own := getattr(env, "__dict__", {}).get(name)):
            return cast(Callable[[], Any], own)
        function = getattr(type(env), name, None)
        if inspect.isfunction(function) and function.__code__.co_argcount == 1:
            return partial(function, env)
    if is_a(env, "stable_baselines3.SubprocVecEnv") and hasattr(env, "has_attr"):
        return partial(env.env_method, _METHODS[0]) if env.has_attr(_METHODS[0]) else None
    methods = [method for method in map(mask_method, wrapped_by(env)) if method]
    return (lambda: [method() for method in methods]) if len(methods) > 1 else next(iter(methods), None)


def within_mask(action: Any, spec: Spec, name: str, mask: Any, rng: np.random.Generator) -> Any:
    """The action with each illegal choice replaced by a legal one. ABSENT if the mask cannot be followed."""
    if isinstance(mask, Mapping) and isinstance(action, dict):
        parts = {
            key: within_mask(part, spec.children[key], name, mask[key], rng) if key in mask else part
            for key, part in action.items()
        }
        return ABSENT if any(part is ABSENT for part in parts.values()) else parts
    bounds, flags = getattr(spec, "bounds", None), _flat(mask)
    if bounds is None or bounds.dtype.kind not in "iu" or flags is None:
        return ABSENT
    firsts = bounds.low.ravel().tolist()
    sizes = [last - first + 1 for first, last in zip(firsts, bounds.high.ravel().tolist())]
    if "mask" not in name and len(sizes) == 1 and _is_action_list(name, flags, sizes[0]):
        flags = np.isin(np.arange(sizes[0]) + firsts[0], flags)  # a list of the legal actions
    if flags.size != sum(sizes):
        return ABSENT
    choices, start = np.ravel(action).tolist(), 0
    for index, (first, size) in enumerate(zip(firsts, sizes)):
        own, start = flags[start : start + size] > 0, start + size
        if not own[choices[index] - first]:
            if not own.any():
                return ABSENT
            legal = np.flatnonzero(own)
            choices[index] = first + legal[rng.integers(len(legal))]
    return np.array(choices, bounds.dtype).reshape(bounds.low.shape)[()]


def _is_action_list(name: str, entries: Array, action_count: int) -> bool:
    """For two actions, `[0, 1]` may be either form. It is a list if it has a list's usual name and dtype."""
    if entries.size != action_count or entries.max() > 1:
        return True
    return entries.tolist() == [0, 1] and entries.dtype == int and not name.startswith("avail")


def is_flag_vector(mask: Any, spec: Spec) -> bool:
    """Return whether `spec` has two actions, and `mask` cannot be a sorted list of them, as `[1, 1]`."""
    entries = as_numbers(mask) if isinstance(spec, DiscreteSpec) and spec.last - spec.first == 1 else None
    return entries is not None and entries.tolist() in ([0, 0], [1, 0], [1, 1])


def mask_notes(masks: Mapping[bool, Any]) -> Iterator[Finding]:
    """PettingZoo's tools pass an `action_mask` to `Space.sample`. `masks` is as in `Explorer`."""
    for is_usable, mask in masks.items():
        if not is_usable:
            message = (
                f"An `action_mask` ({described(mask)}) allows no move, or does not suit the action space."
            )
            advice = "Give it one entry for each action, and set at least one while the agent is in play."
            yield Finding("wrong-shape", "note", "observation", message, Fix(advice))
        elif not isinstance(mask, dict | tuple) and getattr(mask, "dtype", None) != np.int8:
            message = f"The `action_mask` is {described(mask)}, but `Space.sample` takes only an int8 array."
            advice = "Make it an int8 array, if you sample actions with it."
            yield Finding("wrong-dtype", "note", "observation", message, Fix(advice))


def _flat(mask: Any) -> Any:
    if (numbers := as_numbers(mask)) is not None:
        return numbers.ravel()
    parts: list[Any] = (
        [_flat(part) for part in mask] if isinstance(mask, list | tuple | np.ndarray) else [None]
    )
    return None if any(part is None for part in parts) else np.concatenate(parts)
