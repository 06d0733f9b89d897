"""The statements that wrote to a name or an attribute, latest first."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from rlinspect.source.assignments import Write, writes_of
from rlinspect.source.cells import get_file_name
from rlinspect.source.files import is_user_file
from rlinspect.source.peeking import peek
from rlinspect.source.scopes import Scope
from rlinspect.source.syntax import plain_function, statements
from rlinspect.structure import ABSENT


class Found(NamedTuple):
    write: Write
    scope: Scope
    is_certain: bool
    """Whether it is known to have run."""


def writes_to_name(node: ast.Name, scope: Scope) -> Iterator[Found]:
    def is_it(write: Write) -> bool:
        return isinstance(write.root, ast.Name) and write.root.id == node.id

    if scope.moment:
        for moment in scope.trace.before(scope.moment.start):
            if moment.start < moment.call.start or moment.start < scope.moment.call.start:
                return
            for write in filter(is_it, writes_of(moment.statement)) if moment.call is scope.call else ():
                yield Found(write, Scope.during(moment, scope.trace, scope.arguments), True)
        return
    here = scope.file.statement_of(node)
    around = set(scope.file.ancestors(node))
    for statement in reversed(statements(scope.node)):
        if (
            statement is not here
            and statement.lineno <= node.lineno
            and not _in_other_branch(statement, node, scope)
        ):
            for write in filter(is_it, writes_of(statement)):
                yield Found(write, scope, scope.file.parents[statement] in around or statement in around)


def _in_other_branch(statement: ast.stmt, node: ast.AST, scope: Scope) -> bool:
    mine, theirs = ({part, *scope.file.ancestors(part)} for part in (node, statement))
    return any(
        not theirs.isdisjoint(outer.body) and not mine.isdisjoint(outer.orelse)
        for outer in mine & theirs
        if isinstance(outer, ast.If)
    )


def writes_to_global(name: str, scope: Scope) -> Iterator[Found]:
    module = replace(scope, node=scope.file.tree, names={}, arguments={}, moment=None, start=0, end=0)
    for statement in reversed(statements(scope.file.tree)):
        for write in writes_of(statement):
            if isinstance(write.root, ast.Name) and write.root.id == name:
                yield Found(write, module, scope.file.parents[statement] is scope.file.tree)


def traced_writes(owner: Any, attribute: str, scope: Scope, time: int) -> Iterator[Found]:
    for moment in scope.trace.before(time):
        for write in writes_of(moment.statement):
            if isinstance(write.root, ast.Attribute) and write.root.attr == attribute:
                then = Scope.during(
                    moment, scope.trace, scope.arguments if moment.call is scope.call else None
                )
                target = peek(write.root.value, then)
                if target is owner or target is ABSENT or owner is ABSENT:
                    yield Found(write, then, True)


def writes_to_attribute(owner: Any, attribute: str, scope: Scope) -> Iterator[Found]:
    """Those in the trace, and then those in the owner's class, which may have run before the trace began."""
    yield from traced_writes(owner, attribute, scope, scope.start)
    if owner is ABSENT:
        return
    methods = list(_methods(owner, scope))
    found = [
        Found(write, method, method.node.name == "__init__" and method.file.parents[statement] is method.node)
        for method in methods
        for statement in reversed(statements(method.node))
        for write in writes_of(statement)
        if isinstance(write.root, ast.Attribute)
        and write.root.attr == attribute
        and peek(write.root.value, method) is owner
    ]
    in_init = [each for each in found if each.scope.node.name == "__init__"]
    if scope.trace.moments:  # a method that the trace has seen has had its say
        seen = {call.node for call in scope.trace.calls}
        found = [each for each in found if each.scope.node not in seen]
        found = in_init or found
    yield from [each for each in found if each not in in_init] + in_init
    for method in methods:
        body = method.file.parents[method.node]
        for statement in statements(body) if isinstance(body, ast.ClassDef) else ():
            for write in writes_of(statement):
                if isinstance(write.root, ast.Name) and write.root.id == attribute:
                    yield Found(write, replace(method, node=body, names={}), True)


def _methods(owner: Any, scope: Scope) -> Iterator[Scope]:
    for kind in type(owner).__mro__:
        for member in vars(kind).values():
            function = plain_function(member)
            if function and function.__code__.co_argcount and is_user_file(get_file_name(function.__code__)):
                names = {function.__code__.co_varnames[0]: owner}
                method = Scope.of(function, scope.trace, names=names, end=0)
                if method and isinstance(method.node, ast.FunctionDef) and not inspect.isclass(owner):
                    yield method
