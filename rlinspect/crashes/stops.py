"""The frames of a traceback, each as it stood when the error passed through it."""

from __future__ import annotations

import ast
import dis
import inspect
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from types import TracebackType
from typing import TYPE_CHECKING, Any

from rlinspect.source.cells import get_file_name
from rlinspect.source.files import is_user_file, source_at
from rlinspect.source.syntax import parsed

if TYPE_CHECKING:
    from rlinspect.report import Source
    from rlinspect.source.scopes import Scope


class Stop:
    def __init__(self, traceback: TracebackType) -> None:
        self.frame, self.line, self._instruction = traceback.tb_frame, traceback.tb_lineno, traceback.tb_lasti
        self.code = self.frame.f_code
        self.file, self.function = get_file_name(self.code), self.code.co_name
        self.module = str(self.frame.f_globals.get("__name__"))
        self.library = self.module.partition(".")[0]
        self.is_users = is_user_file(self.file)

    @cached_property
    def names(self) -> Mapping[str, Any]:
        return self.frame.f_locals

    @cached_property
    def visible(self) -> Mapping[str, Any]:
        """The locals, over the globals."""
        return {**self.frame.f_globals, **self.names}

    @property
    def owner(self) -> Any:
        return self.names.get("self")

    def arguments(self) -> list[Any]:
        """What a method was given after `self`, up to the first parameter that it assigns to."""
        stored = {step.argval for step in dis.get_instructions(self.code) if step.opname.startswith("STORE_")}
        given = []
        for name in self.code.co_varnames[1 : self.code.co_argcount]:
            if name in stored or name not in self.names:
                break
            given.append(self.names[name])
        return given

    def source(self, made: bool = False) -> Source:
        return source_at(self.file, self.line, made)

    @cached_property
    def statement(self) -> ast.stmt | None:
        file = parsed(self.file)
        around = [
            node
            for node in (file.parents if file else ())
            if isinstance(node, ast.stmt) and node.lineno <= self.line <= (node.end_lineno or 0)
        ]
        return around[-1] if around else None  # the walk is breadth first, so the last is the innermost

    @cached_property
    def scope(self) -> Scope | None:
        from rlinspect.source.scopes import Scope  # slow to import, and this file loads with the extension
        from rlinspect.source.trace import Trace

        file = parsed(self.file)
        if file is None or self.statement is None:
            return None
        functions = (n for n in file.ancestors(self.statement) if isinstance(n, ast.FunctionDef))
        return Scope(file, next(functions, file.tree), self.frame.f_globals, Trace(), self.names)

    @cached_property
    def failing(self) -> list[ast.expr]:
        """The expression that failed. Where Python does not say which, all those of its statement."""
        if self.statement is None:
            return []
        whole = [node for node in ast.iter_child_nodes(self.statement) if isinstance(node, ast.expr)]
        positions: Iterable[Any] = getattr(self.code, "co_positions", tuple)()  # new in Python 3.11
        span = next(islice(positions, self._instruction // 2, None), None)
        exact = [
            node
            for part in whole
            for node in ast.walk(part)
            if isinstance(node, ast.expr)
            and (node.lineno, node.end_lineno, node.col_offset, node.end_col_offset) == span
            and not isinstance(getattr(node, "ctx", None), ast.Store)
        ]
        return exact[:1] or whole


def stops_of(error: BaseException) -> Iterator[Stop]:
    """The outermost first."""
    traceback = error.__traceback__
    while traceback:
        yield Stop(traceback)
        traceback = traceback.tb_next


def held(owner: Any, path: str) -> Any:
    """What an object holds under a dotted name, or None. No property and no `__getattr__` runs."""
    for name in path.split("."):
        owner = inspect.getattr_static(owner, name, None)
    return None if isinstance(owner, property) else owner


def env_of(holder: Any) -> Any:
    try:
        state = object.__getattribute__(holder, "__dict__")
    except AttributeError:
        return None
    return state.get("env", state.get("envs")) if type(state) is dict else None
