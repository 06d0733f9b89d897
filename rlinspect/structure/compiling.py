"""Turns a space into its tree of specs. A new kind of space is one function under `@compiles`."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from rlinspect.lineage import full_name, is_a
from rlinspect.report import InputError
from rlinspect.structure.opaque import CustomSpec, NotASpace
from rlinspect.structure.spec import Spec

MAX_DEPTH = 64
Compiler = TypeVar("Compiler", bound=Callable[[Any], Spec])

_COMPILERS: dict[str, Callable[[Any], Spec]] = {}
_depth = ContextVar("depth", default=0)


def compiles(*names: str) -> Callable[[Compiler], Compiler]:
    """Register a compiler for classes such as "ray.Repeated". A bare name is gymnasium's and gym's."""

    def register(compiler: Compiler) -> Compiler:
        for name in names:
            for known in [name] if "." in name else [f"gymnasium.{name}", f"gym.{name}"]:
                _COMPILERS[known] = compiler
        return compiler

    return register


def is_space(value: object) -> bool:
    """True for a space or a dm_env spec, and for a dict, list or tuple that holds nothing else."""
    for _ in range(MAX_DEPTH):
        # The base classes do the reading, since a subclass's methods may raise.
        if isinstance(value, dict):
            value = next(iter(dict.values(value)), None)
        elif isinstance(value, list | tuple):
            value = next(list.__iter__(value) if isinstance(value, list) else tuple.__iter__(value), None)
        else:
            break
    return is_a(value, "gymnasium.Space", "gym.Space", "dm_env.Array")


def compile_space(space: Any) -> Spec:
    if _depth.get() > MAX_DEPTH:
        raise InputError(f"The space is nested more than {MAX_DEPTH} levels deep, or holds itself.")
    token = _depth.set(_depth.get() + 1)
    try:
        for kind in type(space).__mro__:
            if compiler := _COMPILERS.get(full_name(kind)):
                return compiler(space)
            if "contains" in vars(kind):  # a subclass with a verdict of its own
                return CustomSpec(space)
        return NotASpace(space)
    finally:
        _depth.reset(token)
