"""The backward search, from where a bad value was handed out to the expression that made it."""

from __future__ import annotations

import ast
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from rlinspect.envs import adapter_for, is_env
from rlinspect.report import Source
from rlinspect.source.calls import into_call
from rlinspect.source.containers import into_container
from rlinspect.source.files import is_user_file, source_at
from rlinspect.source.peeking import member, peek, traced_calls
from rlinspect.source.scopes import Place
from rlinspect.source.symptoms import VIEWS, Symptom
from rlinspect.source.syntax import called_name, statements
from rlinspect.source.variables import from_attribute, from_name
from rlinspect.structure import ABSENT
from rlinspect.structure.paths import Field

_MOST_STEPS, _MOST_BRANCHES = 80, 16
_LITERALS = {ast.Dict: dict, ast.DictComp: dict, ast.List: list, ast.ListComp: list, ast.Tuple: tuple}


class Search:
    """It stops where it cannot tell which way the value came, and never enters the envs in `beyond`."""

    def __init__(self, symptom: Symptom, beyond: Collection[Any] = ()) -> None:
        self.symptom, self.beyond = symptom, beyond

    def trail(self, options: list[Place]) -> list[Place]:
        """Each expression that the value passed through, latest first."""
        return self._onward([], options, _MOST_BRANCHES)

    def _onward(self, trail: list[Place], options: list[Place], branches: int) -> list[Place]:
        while len(trail) < _MOST_STEPS and (options := self._possible(options)):
            if len(options) > 1:
                return self._joined(trail, options, branches // len(options))
            place = options[0]
            if not place.is_final and any(
                place.node is earlier.node and place.scope.moment is earlier.scope.moment for earlier in trail
            ):
                break
            trail.append(place)
            options = [] if place.is_final else self._back(place, trail)
        return trail

    def _possible(self, options: list[Place]) -> list[Place]:
        return [option for option in options if len(options) == 1 or self._could_be(option)]

    def _joined(self, trail: list[Place], options: list[Place], branches: int) -> list[Place]:
        """Which way the value came does not matter if all ways lead to one expression."""
        ways = [self._onward([*trail], [option], branches) for option in options] if branches else []
        return ways[0] if len({way[-1].node for way in ways}) == 1 else trail

    def _could_be(self, place: Place) -> bool:
        """Without a trace, a branch is ruled out only by what it plainly builds."""
        while place.path and not place.is_final and type(place.node) in (ast.Tuple, ast.Dict):
            if isinstance(place.node, ast.Dict) and len(place.path) == 1 and self.symptom.is_about_key:
                keys = [peek(key, place.scope) if key else ABSENT for key in place.node.keys]
                return any(key is ABSENT for key in keys) or (place.path[0] in keys) == (
                    self.symptom.rule == "extra-key"
                )
            if not (inner := into_container(place, self.symptom)):
                return True
            place = inner
        if place.path or place.value is ABSENT or place.is_final:
            return True
        if kind := _LITERALS.get(type(place.node)):
            same_length = (
                kind is not tuple
                or not isinstance(place.value, tuple)
                or len(place.node.elts) == len(place.value)
            )
            return isinstance(place.value, kind) and same_length
        is_constant = not any(
            isinstance(n, ast.Name) and n.id in place.scope.names for n in ast.walk(place.node)
        )
        value = peek(place.node, place.scope) if is_constant else ABSENT
        return value is ABSENT or self.symptom.shows_in(value, place.value)

    def _back(self, place: Place, trail: list[Place]) -> list[Place]:
        node, symptom = place.node, self.symptom
        if symptom.rule == "reset-return" or (
            symptom.rule == "step-return" and not isinstance(place.value, tuple)
        ):
            return []  # what is missing is missing from the `return` itself
        match node:
            case ast.Name():
                return from_name(place, symptom)
            case ast.NamedExpr():
                return [place.to(node.value)]
            case ast.IfExp():
                test = peek(node.test, place.scope) if place.scope.moment else ABSENT
                if isinstance(test, np.ndarray) or test is ABSENT:
                    return [place.to(node.body), place.to(node.orelse)]
                return [place.to(node.body if test else node.orelse)]
            case ast.Attribute():
                return self._attribute(place, trail)
            case ast.Subscript() if stored := self._stored(place):
                return [stored]
            case ast.Call() if self._leaves_layer(place):
                return []
            case ast.Call() if returns := into_call(place, symptom):
                return [] if self._is_misused_helper(place, returns) else returns
        if symptom.rule == "aliased-observation" and not place.path:
            is_view = called_name(node) in VIEWS and isinstance(node.func, ast.Attribute)
            return [place.to(node.func.value)] if is_view and isinstance(node.func.value, ast.Name) else []
        inner = into_container(place, symptom) if place.path else symptom.operand(place)
        return [inner] if inner else []

    def _attribute(self, place: Place, trail: list[Place]) -> list[Place]:
        node, symptom = place.node, self.symptom
        if returns := into_call(place, symptom):
            return returns
        if symptom.rule == "aliased-observation":
            return [place.to(node, is_final=True)]
        owner = peek(node.value, place.scope)
        if isinstance(owner, tuple) and hasattr(owner, "_fields"):
            return [place.to(node.value, path=(Field(node.attr), *place.path))]
        if type(owner).__module__.partition(".")[0] in ("numpy", "pandas") or node.attr == "spaces":
            inner = place.to(node.value) if node.attr == "spaces" else symptom.operand(place)
            return [inner] if inner else []
        if isinstance(member(node, place.scope), type(len)) or isinstance(owner, type(np)):
            return []
        origins = from_attribute(place, symptom, owner, node.attr)
        is_one_of_many = any(
            isinstance(earlier.node, ast.List | ast.Tuple) and not earlier.path for earlier in trail
        )
        if symptom.rule == "out-of-bounds" and is_one_of_many:
            # Drifting state is its update's fault. Anything else is the encoding's or the space's.
            return (
                []
                if symptom.at_episode_end
                else [origin for origin in origins if _is_update(origin, node.attr)]
            )
        return origins

    def _stored(self, place: Place) -> Place | None:
        """For `container[key]`, the same value as a part of the container."""
        node, scope = place.node, place.scope
        container, key = peek(node.value, scope), peek(node.slice, scope)
        is_container = isinstance(container, dict | list | tuple) or hasattr(container, "spaces")
        if container is ABSENT and isinstance(key, str):
            is_container = True
        if not is_container or not isinstance(key, Hashable) or isinstance(key, slice) or key is ABSENT:
            return None
        if self.symptom.rule == "out-of-bounds" and place.element == () and not isinstance(container, dict):
            return None  # one number picked from a table
        if isinstance(key, int) and key < 0 and isinstance(container, list | tuple):
            key += len(container)
        return place.to(node.value, path=(key, *place.path))

    def _leaves_layer(self, place: Place) -> bool:
        callee = place.node.func
        owner = peek(callee.value, place.scope) if isinstance(callee, ast.Attribute) else None
        if any(owner is env for env in self.beyond):
            return True
        # An env that the user's own class holds is not to blame while it keeps its own contract.
        is_held = (
            is_env(owner) and callee.attr in ("reset", "step") and isinstance(callee.value, ast.Attribute)
        )
        calls = traced_calls(place.node, place.scope) if is_held else []
        return any(
            not any(fault.is_alarm for fault in adapter_for(owner).faults(callee.attr, call.result))
            for call in calls[:1]
        )

    def _is_misused_helper(self, place: Place, returns: list[Place]) -> bool:
        """A helper with one way out gives one structure, so a passing fault is its caller's."""
        if place.path or self.symptom.rule != "wrong-structure" or not self.symptom.comes_and_goes:
            return False
        ways_out = [each for each in statements(returns[0].scope.node) if isinstance(each, ast.Return)]
        return len(ways_out) == 1 and called_name(ways_out[0].value or place.node) not in (
            None,
            "tuple",
            "list",
        )


def _is_update(origin: Place, attribute: str) -> bool:
    statement = origin.scope.file.statement_of(origin.node)
    reads = (
        node
        for node in ast.walk(statement or origin.node)
        if isinstance(getattr(node, "ctx", None), ast.Load)
    )
    return isinstance(statement, ast.AugAssign) or any(
        getattr(node, "attr", None) == attribute for node in reads
    )


def culprit(trail: list[Place]) -> Source | None:
    """The last line of the user's on the trail, marked as the maker only if the search got to the bottom."""
    users = [place for place in trail if is_user_file(place.scope.file.name)]
    if not users:
        return None
    last = users[-1]
    on_line = [p for p in users if p.scope.file is last.scope.file and p.node.lineno == last.node.lineno]
    made = last.is_final or any(
        not p.path and not isinstance(p.node, ast.Name | ast.Attribute) for p in on_line
    )
    return source_at(last.scope.file.name, last.node.lineno, made)
