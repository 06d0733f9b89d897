"""Steps from a call into the function, to the `return` that gave the value in question."""

from __future__ import annotations

import ast
import inspect
from dataclasses import replace
from typing import Any

from rlinspect.source.cells import get_file_name
from rlinspect.source.files import is_user_file
from rlinspect.source.peeking import member, peek, traced_calls
from rlinspect.source.scopes import Place, Scope
from rlinspect.source.symptoms import Symptom
from rlinspect.source.syntax import plain_function, statements
from rlinspect.source.trace import Call
from rlinspect.structure import ABSENT
from rlinspect.structure.paths import Field, Path

# Their base classes and helpers pass the user's values on, so the search goes through them.
_GLUE = ("gymnasium", "gym", "dm_env", "pettingzoo", "stable_baselines3", "ray")


def value_at(value: Any, path: Path) -> Any:
    for key in path:
        if isinstance(key, Field):
            value = getattr(value, key, ABSENT)
        elif isinstance(value, dict):
            value = value.get(key, ABSENT)
        elif isinstance(value, list | tuple) and isinstance(key, int) and key < len(value):
            value = value[key]
        else:
            return ABSENT
    return value


def into_call(place: Place, symptom: Symptom) -> list[Place]:
    """The returns that may have given the value of a call or of a property. Empty if it leads nowhere."""
    node, scope = place.node, place.scope
    is_property = isinstance(node, ast.Attribute)
    callee = member(node, scope) if is_property else peek(node.func, scope)
    if is_property and not (isinstance(callee, property) and _is_users(callee)):
        return []
    owner = peek(node.value, scope) if is_property else getattr(callee, "__self__", ABSENT)
    return into_function(callee, owner, traced_calls(node, scope), place, symptom)


def _is_users(callee: Any) -> bool:
    function = plain_function(callee)
    return function is not None and is_user_file(get_file_name(function.__code__))


def into_function(callee: Any, owner: Any, calls: list[Call], place: Place, symptom: Symptom) -> list[Place]:
    if calls:
        call = max(calls, key=lambda call: _likeness(value_at(call.result, place.path), place, symptom))
        arguments = _arguments(
            call.node, place, bound=inspect.ismethod(callee) or call.code.co_varnames[:1] == ("self",)
        )
        if call.last is None:  # a lambda
            inside = Scope(
                call.file,
                call.node,
                call.globals,
                place.scope.trace,
                {},
                arguments,
                None,
                call.start,
                call.end,
            )
            return _returns(inside, place)
        inside = Scope.during(call.last, place.scope.trace, arguments)
        statement = call.last.statement
        if isinstance(statement, ast.Return) and statement.value:
            return [place.to(statement.value, scope=inside)]
        return [
            place.to(
                statement if isinstance(statement, ast.Return) else call.node, scope=inside, is_final=True
            )
        ]
    function = plain_function(callee)
    if function is None or not (_is_users(function) or function.__module__.partition(".")[0] in _GLUE):
        return []
    scope = Scope.of(function, place.scope.trace, start=place.scope.start, end=place.scope.end)
    if scope is None:
        return []
    code = function.__code__
    bound = owner is not ABSENT and code.co_argcount > 0
    scope = scope.knowing({code.co_varnames[0]: owner} if bound else {})
    return _returns(replace(scope, arguments=_arguments(scope.node, place, bound)), place)


def _likeness(value: Any, place: Place, symptom: Symptom) -> int:
    if symptom.is_about_key:
        return (value is ABSENT) == (symptom.rule == "missing-key")
    return 2 if value is place.value else value is not ABSENT and symptom.shows_in(value, place.value)


def _returns(scope: Scope, place: Place) -> list[Place]:
    if isinstance(scope.node, ast.Lambda):
        return [place.to(scope.node.body, scope=scope)]
    returns = [statement for statement in statements(scope.node) if isinstance(statement, ast.Return)]
    if not returns and place.value is None:
        return [place.to(scope.node, scope=scope, is_final=True)]
    return [place.to(each.value or each, scope=scope, is_final=not each.value) for each in returns]


def _arguments(function: Any, call: Place, bound: bool) -> dict[str, Place]:
    if not isinstance(call.node, ast.Call):
        return {}
    parameters = [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)][bound:]
    given = dict(zip(parameters, call.node.args)) | {k.arg: k.value for k in call.node.keywords if k.arg}
    return {
        name: Place(node, call.scope) for name, node in given.items() if not isinstance(node, ast.Starred)
    }
