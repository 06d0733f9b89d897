"""Starts the backward search from an env's fault, from its spaces, or from a name in a frame."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from types import FrameType
from typing import Any

from rlinspect.envs import Fault, Site
from rlinspect.envs.families import wrapped_by
from rlinspect.report import Source
from rlinspect.source.calls import into_function
from rlinspect.source.cells import get_file_name
from rlinspect.source.files import is_user_file, source_at
from rlinspect.source.scopes import Place, Scope
from rlinspect.source.search import Search, culprit
from rlinspect.source.symptoms import Symptom
from rlinspect.source.syntax import (
    File,
    called_name,
    definition,
    expressions,
    plain_function,
    statement_at,
    statements,
)
from rlinspect.source.trace import END, Trace
from rlinspect.source.variables import from_attribute
from rlinspect.source.writes import Found, traced_writes, writes_to_attribute
from rlinspect.structure import ABSENT, Mismatch
from rlinspect.structure.paths import Path

_NOWHERE = File("<nowhere>", "", ast.Module([], []))


@dataclass(frozen=True)
class Witness:
    """One showing of a fault. With an empty trace, the search only reads the code and looks at the env."""

    env: Any
    fault: Fault
    trace: Trace = field(default_factory=Trace)
    start: int = 0
    """When in the trace the faulty call began."""
    end: int = END
    sender: Any = None
    """The wrapper around `env`."""
    comes_and_goes: bool = False
    at_episode_end: bool = False
    unrepairable_paths: frozenset[Path] = frozenset()
    """The leaves whose repair is wrong on other steps."""

    def trail(self, mismatch: Mismatch | None = None) -> list[Place]:
        """The way back from the fault, or from another of the places where it shows."""
        site, first = self.fault.site, self.fault.first
        if site is None:
            return []
        if mismatch and mismatch is not first and (shared := min(len(site.path), len(first.path))):
            site = site._replace(path=site.path[:-shared] + mismatch.path[len(first.path) - shared :])
        mismatch = mismatch or first
        rule = {"key": "extra-key", "gap": "missing-key"}.get(site.look_for, mismatch.rule or mismatch.code)
        symptom = Symptom(rule, mismatch.stray_key, self.comes_and_goes, self.at_episode_end)
        scope = Scope(_NOWHERE, _NOWHERE.tree, {}, self.trace, start=self.start, end=self.end)
        start = Place(_NOWHERE.tree, scope, site.path, mismatch.value, mismatch.element)
        if site.look_for == "sender":
            return Search(symptom, [self.env]).trail(self._sent(site, start))
        if site.look_for == "change":
            changes: Iterator[Found] = (
                found
                for found in traced_writes(self.env, site.member, scope, self.end)
                if found.scope.start > self.start
            )
            if site.path:  # an item that was added
                changes = iter(sorted(changes, key=lambda found: found.write.kind not in ("add", "update")))
            if change := next(changes, None):
                return [Place(change.write.target, change.scope, is_final=True)]
            if rule == "space-changed":  # it may have changed once and for all, before the trace
                writes = writes_to_attribute(self.env, site.member, replace(scope, trace=Trace()))
                later = [each for each in writes if each.scope.node.name != "__init__"]
                return [Place(each.write.target, each.scope, is_final=True) for each in later][:1]
            calls = self.trace.calls_between(self.start, self.end)
            return method_definition(self.env, calls[-1].code.co_name if calls else "step")
        if site.look_for == "definition":
            return method_definition(self.env, site.member)
        if rule == "shared-list":
            writes = writes_to_attribute(self.env, site.member, replace(scope, start=self.end))
            bindings = (each for each in writes if isinstance(each.write.value, ast.Attribute))
            return [Place(each.write.value, each.scope, is_final=True) for each in bindings][:1]
        return Search(symptom, wrapped_by(self.env)).trail(_given_by(self.env, site.member, start, symptom))

    def _sent(self, site: Site, start: Place) -> list[Place]:
        """The argument of the wrapper's call to the env inside it."""
        for kind in type(self.sender).__mro__:
            function = plain_function(vars(kind).get(site.member))
            scope = function and Scope.of(
                function, self.trace, names={"self": self.sender}, start=self.start, end=self.end
            )
            if not scope:
                continue
            ran = [
                Scope.during(m, self.trace) for m in self.trace.before(self.end) if m.call.node is scope.node
            ]
            options = [(each.moment.statement, each) for each in ran if each.moment] or [
                (s, scope) for s in statements(scope.node)
            ]
            for statement, where in options:
                for node in expressions(statement):
                    if isinstance(node, ast.Call) and called_name(node) == site.member and node.args:
                        return [start.to(node.args[0], scope=where)]
        return []


def _given_by(env: Any, member: str, start: Place, symptom: Symptom) -> list[Place]:
    """Where a method's result or an attribute's value comes from."""
    held = inspect.getattr_static(type(env), member, None)
    function = plain_function(held)
    if function and (not isinstance(held, property) or is_user_file(get_file_name(function.__code__))):
        calls = start.scope.trace.calls_between(start.scope.start, start.scope.end)
        return into_function(
            held, env, [c for c in calls if c.code is function.__code__ and c.owner is env], start, symptom
        )
    return from_attribute(
        replace(start, scope=replace(start.scope, start=start.scope.end)), symptom, env, member
    )


def method_definition(env: Any, name: str) -> list[Place]:
    function = plain_function(inspect.getattr_static(type(env), name, None))
    scope = function and Scope.of(function, Trace())
    return [Place(scope.node, scope, is_final=True)] if scope else []


def class_definition(kind: type) -> Source | None:
    """The `class` line, found by way of a method, since `inspect` cannot find a class in a cell."""
    for function in filter(None, map(plain_function, vars(kind).values())):
        if is_user_file(get_file_name(function.__code__)) and (found := definition(function.__code__)):
            file, method = found
            classes = (node for node in ast.walk(file.tree) if isinstance(node, ast.ClassDef))
            if holder := next((node for node in classes if method in node.body), None):
                return source_at(file.name, holder.lineno)
    return None


def declaration(env: Any, site: Site, path: Path = ()) -> Source | None:
    """The line that declared the part of a space at `path`, in this layer or the nearest one inside it."""
    symptom = Symptom("declared")
    start = Place(_NOWHERE.tree, Scope(_NOWHERE, _NOWHERE.tree, {}, Trace()), site.path + path)
    options = _given_by(env, site.member, start, symptom)
    if source := culprit(Search(symptom).trail(options)):
        return replace(source, made=True)
    inner = wrapped_by(env)
    inherits = inner and vars(env).get(f"_{site.member}", ABSENT) is None
    return declaration(inner[0], site, path) if inherits else None


def binding(
    frame: FrameType, line: int, name: str, rule: str = "reset-pair", value: Any = ABSENT
) -> list[Place]:
    """The way back from a name as it stood at a line of a frame. `culprit` gives the line to show."""
    found = definition(frame.f_code)
    statement = found and statement_at(found[1]).get(line)
    if not found or not statement:
        return []
    uses = (node for node in expressions(statement) if isinstance(node, ast.Name) and node.id == name)
    node = next(uses, None) or ast.copy_location(ast.Name(name), statement)
    scope = Scope(*found, frame.f_globals, Trace(), frame.f_locals)
    return Search(Symptom(rule)).trail([Place(node, scope, value=value)])
