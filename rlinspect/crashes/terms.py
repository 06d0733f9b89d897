"""An expression in the user's code, and the values that it is made of."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from rlinspect.envs import is_env
from rlinspect.envs.adapter import Step
from rlinspect.report import Source
from rlinspect.source.assignments import is_variable, narrowed, text_of, uncast
from rlinspect.source.calls import into_call
from rlinspect.source.cells import get_file_name
from rlinspect.source.files import is_user_file, source_at
from rlinspect.source.peeking import peek
from rlinspect.source.scopes import Place, Scope
from rlinspect.source.symptoms import Symptom
from rlinspect.source.syntax import called_name, plain_function
from rlinspect.structure import ABSENT
from rlinspect.structure.paths import Path

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Term(NamedTuple):
    """The part at `within` of what an expression gives."""

    node: Any
    scope: Scope
    within: Path = ()

    @property
    def text(self) -> str:
        return text_of(self.node)

    @property
    def value(self) -> Any:
        return peek(self.node, self.scope)

    @property
    def library(self) -> str:
        """The package that defines this function."""
        return str(getattr(plain_function(self.value), "__module__", "")).partition(".")[0]

    def source(self) -> Source:
        return source_at(self.scope.file.name, self.node.lineno)

    def narrowed(self) -> Term:
        node, within = narrowed(self.node, self.within)
        return Term(node, self.scope, within)

    def uncast(self) -> Term:
        node, within = uncast(self.node, self.within)
        return Term(node, self.scope, within)

    def returns(self) -> list[Term]:
        """What this gives, if it calls a function of the user's."""
        function = isinstance(self.node, ast.Call) and plain_function(peek(self.node.func, self.scope))
        if not (function and is_user_file(get_file_name(function.__code__))):
            return []
        places = into_call(Place(self.node, self.scope), Symptom(""))
        return [
            Term(place.node, place.scope, self.within).narrowed() for place in places if not place.is_final
        ]

    @property
    def receiver(self) -> Any:
        """The object whose `reset` or `step` this calls, or ABSENT if it is gone. None for other code."""
        if called_name(self.node) not in ("reset", "step") or not isinstance(self.node.func, ast.Attribute):
            return None
        return peek(self.node.func.value, self.scope)

    @property
    def env(self) -> Any:
        """The env, if this is a call of an env's `reset` or `step`."""
        return receiver if is_env(receiver := self.receiver) else None

    @property
    def is_from_an_env(self) -> bool:
        """Of an object that is gone, only the unpacking of the result says that it was an env."""
        return self.env is not None or (bool(self.within) and self.receiver is ABSENT)

    @property
    def subject(self) -> str | None:
        """Which part of an env's result this is. Before gym 0.26, `reset` gave only the observation."""
        parts = ("observation", "info") if called_name(self.node) == "reset" else Step._fields
        if not self.within:
            return "observation" if len(parts) == 2 else None
        index = self.within[0]
        return (
            parts[index] if len(self.within) == 1 and isinstance(index, int) and index < len(parts) else None
        )


def _children(term: Term) -> Iterator[Term]:
    return (Term(child, term.scope).narrowed() for child in ast.iter_child_nodes(term.node))


def _without_loop_variables(term: Term, parts: Iterator[Term]) -> Iterator[Term]:
    """A comprehension's own variables are gone, and a global of the same name is something else."""
    loops = term.node.generators if isinstance(term.node, _COMPREHENSIONS) else ()
    own = {node.id for loop in loops for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
    return (
        (part for part in parts if own.isdisjoint(getattr(n, "id", "") for n in ast.walk(part.node)))
        if own
        else parts
    )


def ingredients(term: Term) -> Iterator[Term]:
    """The variables, the calls of envs and the calls of the user's functions in an expression."""
    if term.is_from_an_env:
        yield term
    elif is_variable(term.node):
        yield term._replace(within=())
    else:
        if term.returns():
            yield term
        yield from _without_loop_variables(
            term, (part for child in _children(term) for part in ingredients(child))
        )


def operands(term: Term, is_failing: bool = True) -> Iterator[Term]:
    is_lookup = isinstance(term.node, ast.Name) or (
        not is_failing and isinstance(term.node, ast.Attribute | ast.Subscript)
    )
    if is_lookup and (value := term.value) is not ABSENT and not callable(value):
        yield term
    else:
        yield from _without_loop_variables(
            term, (part for child in _children(term) for part in operands(child, False))
        )
