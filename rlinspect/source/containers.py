"""Steps into the expression that builds a container, towards the item at the head of the path."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from rlinspect.source.peeking import peek
from rlinspect.source.scopes import Place, Scope
from rlinspect.source.symptoms import COPIES, Symptom
from rlinspect.source.syntax import called_name
from rlinspect.structure import ABSENT
from rlinspect.structure.paths import Path

_CONVERSIONS = ("tuple", "list", "set", "sorted", "deque", "Tuple", *COPIES)
_DICTS = ("dict", "OrderedDict", "Dict", "FlexDict", "update")
_MOST_ITEMS = 10_000


def is_key(node: ast.expr, scope: Scope, key: Hashable) -> bool | None:
    """Whether the expression gives this key. None if that cannot be told."""
    value = peek(node, scope)
    if value is ABSENT or (isinstance(value, int) and value < 0):
        return None
    return isinstance(value, Hashable) and bool(value == key)


def into_container(place: Place, symptom: Symptom) -> Place | None:
    node, (key, *_), name = place.node, place.path, called_name(place.node)
    rest = place.path[1:]
    match node:
        case ast.Tuple() | ast.List() if isinstance(key, int):
            return _item(place, key)
        case ast.Dict():
            return _entry(place, symptom, list(zip(node.keys, node.values)))
        case ast.BinOp(op=ast.BitOr()):
            return _entry(place, symptom, [(None, node.left), (None, node.right)])
        case ast.DictComp() | ast.ListComp() | ast.GeneratorExp():
            if symptom.is_about_key and not rest:
                return place.to(node, is_final=True)
            item = node.value if isinstance(node, ast.DictComp) else node.elt
            return place.to(item, scope=_iteration(node, place.scope, key), path=rest)
        case ast.BinOp(op=ast.Mult(), left=ast.List(elts=[item])):
            return place.to(item, path=rest)
        case ast.Subscript(slice=ast.Slice(lower=None)):
            return place.to(node.value)
        case ast.Call() if name in _DICTS:
            named = [
                (keyword.arg and ast.copy_location(ast.Constant(keyword.arg), keyword), keyword.value)
                for keyword in node.keywords
                if keyword.arg != "spaces"
            ]
            given = [*node.args[:1], *(keyword.value for keyword in node.keywords if keyword.arg == "spaces")]
            if given and not named:
                return place.to(given[0])
            return _entry(place, symptom, [(None, part) for part in given] + named)
        case ast.Call(args=[first, *_]) if name in _CONVERSIONS:
            return place.to(first)
        case ast.Call(func=ast.Attribute(value=original), args=[]) if name in COPIES:
            return place.to(original)
        case ast.Call(args=[first, *_]) if name in ("Sequence", "Repeated"):
            return place.to(first, path=rest)
        case ast.Call(args=[_, shared]) if name == "fromkeys":
            is_last = symptom.is_about_key and not rest
            return place.to(node, is_final=True) if is_last else place.to(shared, path=rest)
        case ast.Call() if fields := getattr(peek(node.func, place.scope), "_fields", None):
            passed = dict(zip(fields, node.args)) | {keyword.arg: keyword.value for keyword in node.keywords}
            field = passed.get(fields[key] if isinstance(key, int) else key)
            return place.to(field, path=rest) if field else None
    return None


def _item(place: Place, index: int) -> Place | None:
    items = place.node.elts
    if not any(isinstance(item, ast.Starred) for item in items[: index + 1]) and index < len(items):
        return place.to(items[index], path=place.path[1:])
    return None


def _entry(place: Place, symptom: Symptom, entries: list[tuple[Any, ast.expr]]) -> Place | None:
    """`entries` pairs each key's node, or None for a `**` part, with its value's. The last that fits wins."""
    key, rest = place.path[0], place.path[1:]
    is_last = symptom.is_about_key and not rest
    if is_last and symptom.rule == "missing-key":
        stray = (node for node, _ in entries if node and is_key(node, place.scope, symptom.stray_key))
        return place.to(next(stray, place.node), is_final=True)
    unsure = []
    for key_node, value in reversed(entries):
        if key_node is None:
            spread = peek(value, place.scope)
            verdict, inner = (key in spread if isinstance(spread, dict) else None), place.to(value)
        else:
            verdict = is_key(key_node, place.scope, key)
            inner = place.to(key_node, is_final=True) if is_last else place.to(value, path=rest)
        if verdict:
            return inner
        unsure += [inner] if verdict is None else []
    return unsure[0] if len(unsure) == 1 else None


def _iteration(node: ast.DictComp | ast.ListComp | ast.GeneratorExp, scope: Scope, key: Hashable) -> Scope:
    """The scope of the round of a comprehension that made the item at `key`."""
    loop = node.generators[0]
    variables = {
        name.id for each in node.generators for name in ast.walk(each.target) if isinstance(name, ast.Name)
    }
    outside = replace(
        scope, names={name: value for name, value in scope.names.items() if name not in variables}
    )
    items = peek(loop.iter, scope)
    names: dict[str, Any] = {}
    if isinstance(node, ast.DictComp) and isinstance(node.key, ast.Name):
        names = {node.key.id: key}
    rounds = islice(items, _MOST_ITEMS) if isinstance(items, list | tuple | dict | range) else ()
    for index, item in enumerate(rounds if len(node.generators) == 1 else ()):
        bound = dict(_unpack(loop.target, item))
        if (
            is_key(node.key, outside.knowing(bound), key)
            if isinstance(node, ast.DictComp)
            else index == key and not loop.ifs
        ):
            names = bound
            break
    sources = {
        name: source
        for name, within in _unpack(loop.target, ABSENT, paths=True)
        if (source := looped_over(Place(loop.iter, scope), within, key))
    }
    return replace(outside.knowing(names), arguments={**scope.arguments, **sources})


def looped_over(iterable: Place, within: Path, key: Hashable) -> Place | None:
    """Where a loop variable's value lies in what the loop runs over. `within` is its place in the target."""
    node, name = iterable.node, called_name(iterable.node)
    if name in ("items", "values") and isinstance(node.func, ast.Attribute):
        is_value = within[:1] == (1,) or name == "values"
        return iterable.to(node.func.value, path=(key, *within[name == "items" :])) if is_value else None
    if name == "enumerate" and within[:1] == (1,):
        return iterable.to(node.args[0], path=(key, *within[1:]))
    return None if name else iterable.to(node, path=(key, *within))


def _unpack(target: ast.expr, item: Any, paths: bool = False, at: Path = ()) -> Iterator[tuple[str, Any]]:
    """Each name of a loop's target, with its share of the item or else its path in the item."""
    if isinstance(target, ast.Name):
        yield target.id, at if paths else item
    elif isinstance(target, ast.Tuple) and (paths or isinstance(item, tuple | list)):
        for index, part in enumerate(target.elts if paths else target.elts[: len(item)]):
            yield from _unpack(part, item if paths else item[index], paths, (*at, index))
