"""Saves and restores the random generators that an env can advance, reseed or replace."""

from __future__ import annotations

import dis
import random
import re
import sys
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import Any

import numpy as np

from rlinspect.absent import ABSENT
from rlinspect.isolation.references import Container, walk_references
from rlinspect.lineage import full_name, is_device_array
from rlinspect.source.syntax import plain_function

_SEED_NAME = re.compile(r"(^|_)(seeds?|p?rng|np_random)(_|$)", re.IGNORECASE)
_PRESENCE_TEST = re.compile(r"JUMP\w*_IF|TO_BOOL|UNARY_NOT|LOAD_CONST None")
_GENERATOR_TYPES = (
    random.Random,
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    np.random.SeedSequence,
)
_SEED_TYPES = (int, np.integer, np.ndarray, list, tuple, type(None))


@contextmanager
def preserve_generators(*roots: Any) -> Iterator[None]:
    """On exit, restore the global generators and those that `roots` reach.

    A seeded `reset` usually replaces a generator, so references are restored as well as states. So are
    attributes that hold seeds, such as those that a VecEnv keeps for its next `reset`.
    """
    snapshot = _Snapshot(roots)
    try:
        yield
    finally:
        snapshot.restore()


class _Snapshot:
    """Holds only containers with random state, so that the env can still free its other objects."""

    def __init__(self, roots: tuple[Any, ...]) -> None:
        self._roots = roots
        self._by_owner: dict[tuple[int, Hashable], tuple[Any, Any]] = {}
        self._by_path: dict[Hashable, Any] = {}
        self._other_keys: dict[Hashable, dict[Hashable, bool]] = {}
        """For each container, whether each of its keys held None."""
        for container in walk_references(roots, _is_generator_class):
            path, owner, _, entries, _ = container
            self._other_keys[path, id(owner)] = {key: value is None for key, value in entries.items()}
            for key, value in _iter_random_state(container):
                self._by_owner[id(owner), key] = owner, value
                self._by_path[path, key] = value
        values = [*_get_global_generators(), *self._by_path.values()]
        self._states = {id(value): (value, _get_state(value)) for value in values if _is_generator(value)}

    def restore(self) -> None:
        for generator, state in self._states.values():
            _set_state(generator, state)
        for container in list(walk_references(self._roots, _is_generator_class)):
            for key, value in _iter_random_state(container):
                if (saved := self._find_saved_value(container, key, value)) is value:
                    continue
                is_new = saved is None or saved is ABSENT
                if is_new and not _can_unset(container, key, value, saved):
                    continue
                if container.access != "read-only":
                    _assign_entry(container, key, saved)
                elif type(saved) is type(value) and id(value) not in self._states:
                    _set_state(value, _get_state(saved))

    def _find_saved_value(self, container: Container, key: Hashable, value: Any) -> Any:
        """Return what the entry held before, ABSENT if it did not exist, or `value` if that is unknown."""
        path, owner, access, _, _ = container
        if (id(owner), key) in self._by_owner:
            return self._by_owner[id(owner), key][1]
        if (path, key) in self._by_path:  # `reset` has replaced the owner too.
            return self._by_path[path, key]
        is_none_by_key = self._other_keys.get((path, id(owner)))
        if is_none_by_key is None or (key not in is_none_by_key and access == "item"):
            return value
        return ABSENT if key not in is_none_by_key else None if is_none_by_key[key] else value


def _iter_random_state(container: Container) -> Iterator[tuple[Hashable, Any]]:
    for key, value in container.entries.items():
        if _is_generator(value) or (type(key) is str and _is_seed_name(key) and _is_seed(value)):
            yield key, value


def _can_unset(container: Container, key: Hashable, value: Any, saved: Any) -> bool:
    """Return whether the env works again without a `value` that it created during the check.

    It may have created it once under a separate flag, so its code must test for the missing value.
    """
    if saved is None and isinstance(value, int | np.integer):
        return True
    holder = container.holder
    classes = (holder if isinstance(holder, type) else type(holder)).__mro__
    members = (holder, *(member for cls in classes for member in vars(cls).values()))
    return any(
        _has_presence_test(function.__code__, key) for function in filter(None, map(plain_function, members))
    )


@lru_cache(maxsize=1024)
def _has_presence_test(code: CodeType, name: Hashable) -> bool:
    """Return whether `code` has a test such as `self.name is None`, `not name` or `hasattr(self, "name")`."""
    if name not in code.co_names:
        return name in code.co_consts
    return name in code.co_consts or any(
        load.argval == name
        and load.opname.startswith("LOAD_")
        and _PRESENCE_TEST.search(f"{test.opname} {test.argrepr}")
        for load, test in pairwise(dis.get_instructions(code))
    )


def _assign_entry(container: Container, key: Any, value: Any) -> None:
    """Assign `value`, or delete the entry if `value` is ABSENT. No `__setattr__` of the user's runs."""
    owner = container.owner
    if container.access == "attribute":
        base: Any = type if isinstance(owner, type) else object
        base.__delattr__(owner, key) if value is ABSENT else base.__setattr__(owner, key, value)
    elif value is ABSENT:
        owner.pop(key, None)
    else:
        owner[key] = value


@lru_cache(maxsize=4096)
def _is_seed_name(name: Hashable) -> bool:
    return isinstance(name, str) and bool(_SEED_NAME.search(name))


def _is_seed(value: object) -> bool:
    return issubclass(type(value), _SEED_TYPES) or is_device_array(value)


@lru_cache(maxsize=512)
def _is_generator_class(cls: type) -> bool:
    is_stateful = full_name(cls) == "torch.Generator" or issubclass(cls, _GENERATOR_TYPES)
    return is_stateful and not issubclass(cls, random.SystemRandom)


def _is_generator(value: Any) -> bool:
    cls: type = type(value)
    return _is_generator_class(cls)


def _get_global_generators() -> list[Any]:
    generators = [random.seed.__self__, np.random.get_state.__self__]  # type: ignore[attr-defined]
    if (torch := sys.modules.get("torch")) and hasattr(torch, "default_generator"):
        generators += [torch.default_generator, *torch.cuda.default_generators]
    return generators


def _get_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return _get_state(generator.bit_generator)
    if isinstance(generator, np.random.BitGenerator):
        return generator.state, [(sequence, sequence.state) for sequence in _get_seed_sequences(generator)]
    if isinstance(generator, np.random.SeedSequence):
        return generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        _set_state(generator.bit_generator, state)
    elif isinstance(generator, np.random.BitGenerator):
        generator.state, sequence_states = state
        for sequence, sequence_state in sequence_states:
            _set_state(sequence, sequence_state)
    elif isinstance(generator, np.random.SeedSequence):
        if generator.n_children_spawned != state["n_children_spawned"]:
            np.random.SeedSequence.__init__(generator, **state)  # The counter is read-only.
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)


def _get_seed_sequences(bit_generator: Any) -> list[np.random.SeedSequence]:
    """Return the sequence that counts the calls of `spawn`, which exists from numpy 1.25 on."""
    sequence = getattr(bit_generator, "seed_seq", None)
    return [sequence] if isinstance(sequence, np.random.SeedSequence) else []
