"""Looks at live modules, classes and functions without running any of their code."""

from __future__ import annotations

import dis
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rlinspect.source.files import is_user_file

_LAYOUT_ONLY = {"NOP", "PUSH_NULL", "EXTENDED_ARG"}


def attributes(thing: object) -> Mapping[str, Any]:
    """Its own attributes. Lazy modules and wrappers are never asked, since they would act on it."""
    try:
        own: Mapping[str, Any] = object.__getattribute__(thing, "__dict__")
    except Exception:  # it has none, or is a proxy for something that is gone
        return {}
    return own


def is_a(thing: object, kind: type | tuple[type, ...]) -> bool:
    """Unlike `isinstance`, this does not ask a proxy for its `__class__`."""
    return issubclass(type(thing), kind)


def shell() -> Any:
    """The running IPython, or None."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def in_kernel() -> bool:
    return hasattr(shell(), "kernel")


@cache
def started_at() -> float:
    """When this process began. What has not changed on disk since then cannot be stale."""
    import psutil

    return float(psutil.Process().create_time())


def namespace(module: str) -> Mapping[str, Any]:
    return attributes(sys.modules.get(module))


def file_of(module: str) -> str | None:
    file = namespace(module).get("__file__")
    return file if isinstance(file, str) else None


def top(module: str) -> str:
    return module.partition(".")[0]


def module_of(thing: Any) -> str:
    """The name of the module that a thing is, or that it comes from."""
    if is_a(thing, ModuleType):
        return str(attributes(thing).get("__name__"))
    return str(getattr(thing if is_a(thing, (type, FunctionType)) else type(thing), "__module__", None))


def is_own(module: str) -> bool:
    file = file_of(module)
    return file is not None and is_user_file(file)


def functions_in(members: Iterable[Any]) -> Iterator[FunctionType]:
    """The plain functions among a class's or a module's members, out of their decorators."""
    for member in members:
        if is_a(member, property):
            yield from functions_in([member.fget, member.fset])
        elif is_a(member, cached_property):
            yield from functions_in([member.func])
        elif is_a(member, (staticmethod, classmethod)):
            yield from functions_in([member.__func__])
        elif is_a(wrapped := attributes(member).get("__wrapped__"), FunctionType) and wrapped is not member:
            yield from functions_in([wrapped])
        elif is_a(member, FunctionType):
            yield member


def nested(code: CodeType) -> Iterator[CodeType]:
    return (constant for constant in code.co_consts if isinstance(constant, CodeType))


def same_code(one: CodeType, other: CodeType) -> bool:
    """Whether two compilations do the same, wherever their lines and comments are."""
    return one == other or _instructions(one) == _instructions(other)


def _instructions(code: CodeType) -> list[object]:
    steps: list[object] = [code.co_varnames]
    for step in dis.get_instructions(code):
        if step.argval == "__firstlineno__":
            steps.pop()  # a class body of Python 3.13 stores its own line number
        elif isinstance(step.argval, CodeType):
            steps.append(_instructions(step.argval))
        elif step.opcode in dis.hasjrel:
            steps.append(step.opname)
        elif step.opname not in _LAYOUT_ONLY:
            # How a method is loaded depends on whether its module was imported in the same cell.
            steps.append((step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), type(step.argval), step.argval))
    return steps
