"""Reads the user's code backward from the failing expression, to see whether an env's values reach it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import chain
from types import ModuleType
from typing import Any, NamedTuple

from rlinspect.crashes.stops import Stop
from rlinspect.crashes.terms import Term, ingredients, operands
from rlinspect.report import Source
from rlinspect.source.assignments import is_variable, writes_of
from rlinspect.source.cells import list_recent_cells
from rlinspect.source.files import is_user_class
from rlinspect.source.peeking import peek
from rlinspect.source.scopes import Scope
from rlinspect.source.symptoms import VIEWS
from rlinspect.source.syntax import parsed, statements, text_in
from rlinspect.source.trace import Trace

_MOST_NAMES = 60


class Store(NamedTuple):
    """A statement that gave a variable its value, or with `is_whole` false, changed or filled it."""

    variable: Term
    given: Term
    is_whole: bool


class Flow:
    def __init__(self, stops: list[Stop], namespace: Mapping[str, Any]) -> None:
        self.stops = [stop for stop in stops if stop.scope]
        self._namespace = namespace
        self._stores: dict[tuple[str, ast.AST, int], list[Store]] = {}

    @cached_property
    def _homes(self) -> dict[str, Mapping[str, Any]]:
        homes: dict[str, Mapping[str, Any]] = {stop.file: stop.frame.f_globals for stop in self.stops}
        return homes | {name: self._namespace for name in list_recent_cells() if name not in homes}

    def modules(self, word: str = "") -> Iterator[Scope]:
        """The files and cells in the traceback, then the earlier cells, latest first, that hold a word."""
        for name, names in self._homes.items():
            if word in text_in(name) and (file := parsed(name)):
                yield Scope(file, file.tree, names, Trace())

    def calls(self, test: Callable[[Term], bool]) -> Iterator[Term]:
        """The calls anywhere in that code that pass the test, the latest first."""
        running = {stop.scope.node: stop.scope for stop in self.stops if stop.scope}
        for module in self.modules():
            nodes = (node for node in module.file.parents if isinstance(node, ast.Call))
            for node in sorted(nodes, key=lambda node: -node.lineno):
                home = next(
                    n for n in module.file.ancestors(node) if isinstance(n, ast.FunctionDef | ast.Module)
                )
                if test(call := Term(node, running.get(home) or replace(module, node=home))):
                    yield call

    def operands(self, stop: Stop) -> list[Term]:
        """The values that the failing expression of a frame was working on."""
        scope = stop.scope
        return [term for node in stop.failing if scope for term in operands(Term(node, scope))]

    def stores(self, variable: Term) -> list[Store]:
        """What gave a variable its value, in its own function or else in the latest code that sets it."""
        key = variable.text, variable.scope.node, id(variable.scope.names)
        if key not in self._stores:
            self._stores[key] = list(self._find_stores(variable))
        return self._stores[key]

    def _find_stores(self, variable: Term) -> Iterator[Store]:
        name, own = variable.text, variable.scope
        if isinstance(variable.node, ast.Attribute):  # any method of the same object may have set it
            classes = (n for n in own.file.ancestors(own.node) if isinstance(n, ast.ClassDef))
            methods = [replace(own, node=method) for method in getattr(next(classes, None), "body", ())]
            yield from (store for scope in methods or [own] for store in stores_in(scope, name))
            return
        parameters = ast.walk(getattr(own.node, "args", variable.node))
        is_global = (
            name in own.globals
            and type(own.globals[name]) is not ModuleType
            and not any(isinstance(node, ast.arg) and node.arg == name for node in parameters)
        )
        others = (m for m in self.modules(name) if m.globals is own.globals and m.node is not own.node)
        for scope in chain([own], others if is_global else ()):
            yield from (found := list(stores_in(scope, name)))
            if any(store.is_whole for store in found):
                return

    def results(self, variable: Term, casts: bool = False, seen: tuple[str, ...] = ()) -> list[Term]:
        """The calls of an env whose results a variable holds untouched. Empty if it may hold anything else.

        With `casts`, they may have been turned into tensors or arrays.
        """
        calls, seen = [], (*seen, variable.text)
        for store in self.stores(variable) if is_variable(variable.node) else ():
            given = store.given.uncast() if casts else store.given
            is_alias = isinstance(given.node, ast.Name) and not given.within
            if store.is_whole and is_alias and given.text in seen:
                continue
            origins = (
                [given] if given.env is not None else self.results(given, casts, seen) if is_alias else []
            )
            if not (store.is_whole and origins):
                return []
            calls += origins
        return calls

    def upstream(self, terms: list[Term]) -> list[Term]:
        """The variables and the calls that these expressions are computed from, nearest first."""
        found: dict[tuple[Any, ...], Term] = {}
        waiting = [part for term in terms for part in ingredients(term)]
        while waiting and len(found) < _MOST_NAMES:
            term = waiting.pop(0)
            is_new = found.setdefault((term.scope.node, term.text, term.within), term) is term
            if is_new and not term.is_from_an_env:
                given = (
                    [store.given for store in self.stores(term)] if is_variable(term.node) else term.returns()
                )
                waiting += [part for each in given for part in ingredients(each)]
        return list(found.values())

    @cached_property
    def feeding(self) -> list[Term]:
        """All that is upstream of the failing expressions."""
        return self.upstream([Term(n, stop.scope) for stop in self.stops if stop.scope for n in stop.failing])

    @cached_property
    def env_results(self) -> list[Term]:
        """The results of `reset` and `step` that reach the failing expressions."""
        return [term for term in self.feeding if term.is_from_an_env]

    @cached_property
    def env_classes(self) -> list[type]:
        """The user's own kinds of env that this code builds, for when the object is gone."""
        built = (call._replace(node=call.node.func).value for call in self.calls(lambda call: True))
        return list(dict.fromkeys(filter(is_users_env_class, built)))

    def observed_envs(self, terms: list[Term]) -> list[Any]:
        """The envs whose observations are among these terms."""
        return [term.env for term in terms if term.within[:1] in ((), (0,)) and term.env is not None]

    def binding(self, variable: Term) -> Source | None:
        """The line that set a variable, if only one can have."""
        whole: list[Store] = (
            [store for store in self.stores(variable) if store.is_whole] if is_variable(variable.node) else []
        )
        return whole[0].variable.source() if len(whole) == 1 else None

    def line_that_made(self, value: Any) -> Source | None:
        """The latest line that set a variable which now holds this very object."""
        for scope in chain((stop.scope for stop in self.stops if stop.scope), self.modules()):
            for store in list(stores_in(scope))[::-1]:
                if store.is_whole and store.variable.value is value:
                    return store.variable.source()
        return None


def is_users_env_class(kind: Any) -> bool:
    return issubclass(type(kind), type) and is_user_class(kind) and {"reset", "step"} <= set(dir(kind))


def stores_in(scope: Scope, name: str | None = None) -> Iterator[Store]:
    """Those to any variable, or to the one of this name."""

    def is_wanted(node: ast.expr) -> bool:
        return is_variable(node) and name in (None, Term(node, scope).text)

    for statement in statements(scope.node):
        for write in writes_of(statement):
            if write.value and is_wanted(write.root):
                is_whole = write.kind == "bind" and not write.keys
                # `append` and its like keep all their arguments, and a loop takes items, not parts.
                given = Term(write.value, scope, write.within if write.kind == "bind" else ())
                yield Store(Term(write.root, scope), given.narrowed(), is_whole)
        match statement:
            # A buffer or an agent may keep whatever its methods are given.
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method), args=kept)) if kept:
                if (
                    is_wanted(owner)
                    and method not in VIEWS
                    and not isinstance(peek(owner, scope), ModuleType)
                ):
                    yield from (Store(Term(owner, scope), Term(each, scope), False) for each in kept)
