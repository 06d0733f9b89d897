"""Steps from a name or an attribute back to the write that put the value in question there."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from rlinspect.source.assignments import Write, writes_of
from rlinspect.source.containers import into_container, is_key, looped_over
from rlinspect.source.peeking import peek
from rlinspect.source.scopes import Place, Scope
from rlinspect.source.symptoms import Symptom, is_not_finite
from rlinspect.source.syntax import statements
from rlinspect.source.tables import find_nan_column, get_column_label
from rlinspect.source.writes import (
    Found,
    writes_to_attribute,
    writes_to_global,
    writes_to_name,
)
from rlinspect.structure import ABSENT, is_a
from rlinspect.structure.conversion import as_numbers


class _StopHere(Exception):
    """The variable was built up in steps, so the line that reads it is the one to show."""


def from_name(place: Place, symptom: Symptom) -> list[Place]:
    """The places that the name's value may have come from."""
    name, scope = place.node.id, place.scope
    if place.value is not ABSENT and not place.path and name not in scope.names:
        scope = scope.knowing({name: place.value})
    if symptom.rule == "missing-key" and (guard := _skipped_store(place)):
        return [guard]
    origins, settled = _origins(place, symptom, writes_to_name(place.node, scope))
    if settled:
        return origins
    if name in scope.arguments:
        given = scope.arguments[name]
        return [*origins, place.to(given.node, scope=given.scope, path=given.path + place.path)]
    if origins or name in place.scope.names or symptom.rule == "out-of-bounds":
        return origins
    return _origins(place, symptom, writes_to_global(name, scope))[0]


def from_attribute(place: Place, symptom: Symptom, owner: Any, attribute: str) -> list[Place]:
    origins, _ = _origins(place, symptom, writes_to_attribute(owner, attribute, place.scope))
    return origins


def _origins(place: Place, symptom: Symptom, writes: Iterable[Found]) -> tuple[list[Place], bool]:
    """The writes that may be the one, up to the first that surely ran, and whether there was such a one."""
    origins: list[Place] = []
    try:
        for write, scope, is_certain in writes:
            if (
                place.value is not ABSENT
                and not place.path
                and isinstance(write.root, ast.Name)
                and write.keys
            ):
                scope = scope if write.root.id in scope.names else scope.knowing({write.root.id: place.value})
            if origin := _effect(write, scope, place, symptom):
                origins += [origin] if all(origin.node is not other.node for other in origins) else []
                if is_certain or (
                    write.keys and scope.file.parents.get(write.statement).__class__ is ast.For
                ):
                    return origins, True
    except _StopHere:
        return [], True
    return origins, False


def _effect(write: Write, scope: Scope, place: Place, symptom: Symptom) -> Place | None:
    """Where this write leads, or None if it did not touch the value in question."""
    path, depth = place.path, len(write.keys)
    if any(
        is_key(key, scope, step) is False
        for key, step in zip(write.keys, path)
        if not isinstance(key, ast.Slice)
    ):
        return None
    here = place.to(write.target, scope=scope, is_final=True)
    if depth > len(path):
        return _element_effect(write, scope, place, symptom)
    rest = path[depth:]
    if symptom.is_about_key and not rest:
        return here if (write.kind == "remove") == (symptom.rule == "missing-key") else None
    if write.kind == "bind" and write.value:
        return place.to(write.value, scope=scope, path=write.within + rest)
    if write.kind == "loop" and write.value:
        items = [key for key in writes_of(write.statement)[:1] if key is not write]
        key = peek(items[0].target, place.scope) if items else 0
        source = looped_over(place.to(write.value, scope=scope), write.within, key)
        return source.to(source.node, path=source.path + rest) if source else here
    if rest and write.value and write.kind == "add":
        return _added(write, scope, place, rest, symptom)
    if rest and write.value and write.kind in ("update", "augment"):
        return _updated(place.to(write.value, scope=scope, path=rest), symptom)
    if rest:
        return here if symptom.rule == "missing-key" and len(rest) == 1 and write.kind == "remove" else None
    return _changed_in_place(write, here, symptom)


def _added(write: Write, scope: Scope, place: Place, rest: tuple[Any, ...], symptom: Symptom) -> Place | None:
    assert write.value
    item = place.to(write.value, scope=scope, path=rest[1:])
    value = peek(write.value, scope)
    for key in rest[1:]:
        value = value.get(key, ABSENT) if isinstance(value, dict) else ABSENT
    is_other = isinstance(value, np.ndarray) and not symptom.shows_in(value, place.value)
    return None if is_other else item


def _updated(update: Place, symptom: Symptom) -> Place | None:
    """An update matters only if it holds the key."""
    if symptom.rule == "missing-key" and len(update.path) == 1:
        return None
    inner = into_container(update, symptom) if isinstance(update.node, ast.Call) else update
    if inner and inner.path == update.path and isinstance(inner.node, ast.Dict):
        return into_container(inner, symptom)
    given = ABSENT if inner is None else peek(inner.node, inner.scope)
    return (
        None
        if inner and inner.path == update.path and isinstance(given, dict) and update.path[0] not in given
        else inner
    )


def _changed_in_place(write: Write, here: Place, symptom: Symptom) -> Place | None:
    """The leaf itself was changed, by `+=` or a method such as `append`."""
    before = peek(write.target, here.scope)
    if symptom.rule == "not-finite" and write.value and is_not_finite(added := peek(write.value, here.scope)):
        return here.to(write.value, value=added, element=None, is_final=False)
    if symptom.is_about_numbers or symptom.rule in ("too-long", "agent-mismatch"):
        if isinstance(before, list) and symptom.is_about_numbers and here.element:
            raise _StopHere
        return here if write.kind != "remove" or symptom.rule == "agent-mismatch" else None
    if symptom.rule == "wrong-structure" and isinstance(before, tuple) and write.kind == "augment":
        return here
    if isinstance(before, np.ndarray) or (
        isinstance(here.value, np.ndarray) and before is ABSENT and write.kind == "augment"
    ):
        return None
    if symptom.rule == "wrong-shape" and not isinstance(before, int | float | np.generic):
        raise _StopHere
    is_scalar = write.kind == "augment" and not isinstance(here.value, list | tuple)
    return here if is_scalar and not (before is not ABSENT and symptom.shows_in(before, here.value)) else None


def _element_effect(write: Write, scope: Scope, place: Place, symptom: Symptom) -> Place | None:
    """A write to some elements of the leaf, which changes neither its shape nor its dtype."""
    if not symptom.is_about_numbers or not write.value:
        return None
    label = get_column_label(write.keys[-1], scope)
    if symptom.rule == "not-finite" and is_a(place.value, "pandas.DataFrame") and isinstance(label, str):
        column = find_nan_column(place)
        if column is ABSENT and is_not_finite(place.value.get(label)) and place.value.isna().any().sum() > 1:
            raise _StopHere  # The NaN may be that of any of these columns.
        if column is not ABSENT and column != label:
            return None
    covers = _covers(write.keys[len(place.path) :], scope, place)
    if symptom.rule == "not-finite":
        written = peek(write.value, scope)
        if not is_not_finite(
            peek(write.target, scope) if written is ABSENT or write.kind != "bind" else written
        ):
            covers = covers and written is ABSENT
        elif covers is None:
            covers = True
    if not covers:
        return None
    if write.kind != "bind":
        return place.to(write.target, scope=scope, is_final=True)
    return place.to(
        write.value,
        scope=scope,
        path=write.within,
        value=peek(write.value, scope),
        element=None,
        column=ABSENT,
    )


def _covers(keys: tuple[ast.expr, ...], scope: Scope, place: Place) -> bool | None:
    if not place.element or (array := as_numbers(place.value)) is None:
        return None
    positions = np.arange(array.size).reshape(array.shape)
    try:
        wanted, chosen = positions[place.element], positions
        for key in keys:
            chosen = chosen[peek(key, scope)]
    except (IndexError, TypeError):
        return None
    return bool(np.any(chosen == wanted))


def _skipped_store(place: Place) -> Place | None:
    """The `if` that kept a missing key from being stored."""

    def stores(statement: ast.stmt) -> Iterator[Write]:
        for write in writes_of(statement):
            if (
                write.kind == "bind"
                and getattr(write.root, "id", None) == place.node.id
                and len(write.keys) == len(place.path)
            ):
                keys = zip(write.keys, place.path)
                if all(not isinstance(key, ast.Constant) or key.value == step for key, step in keys):
                    yield write

    for statement in statements(place.scope.node):
        guard = place.scope.file.parents[statement]
        if isinstance(guard, ast.If) and statement.lineno < place.node.lineno and any(stores(statement)):
            return place.to(guard.test, is_final=True)
    return None
