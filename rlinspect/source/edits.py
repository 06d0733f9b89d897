"""Turns a mismatch's repair into new text for the user's lines."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rlinspect.lineage import is_device_array
from rlinspect.report import Edit
from rlinspect.report.finding import Splice
from rlinspect.source.cells import compile_text, get_line_offset
from rlinspect.source.edit_safety import find_shadowed_names, infer_non_array_types
from rlinspect.source.files import is_user_file
from rlinspect.source.scopes import Place
from rlinspect.source.splices import apply_splices
from rlinspect.source.syntax import File, called_name, statements

_TAKES_DTYPE = {"array": 1, "asarray": 1, "zeros": 1, "ones": 1, "full": 2}
_BINDS_TIGHTLY = (
    ast.Name,
    ast.Attribute,
    ast.Call,
    ast.Subscript,
    ast.List,
    ast.ListComp,
    ast.Dict,
    ast.DictComp,
)
_BUILTIN_NAME = re.compile(r"(?<![\w.{])(?:bool|int|float|list|tuple|dict)\b")
_CAST = re.compile(r"\{x\}\.astype\(([^()]+)\)")


class Change(NamedTuple):
    """New text between two positions, each a line and a column in bytes."""

    file: File
    start: tuple[int, int]
    end: tuple[int, int]
    text: str


def edit_for(repairs: Sequence[tuple[list[Place], str | None]], file: str) -> Edit | None:
    """One edit for all the trails on which a fault was seen, or None unless each of them can be mended."""
    changes = [_change(trail, repair) if trail and repair else None for trail, repair in repairs]
    in_file = [change for change in changes if change and change.file.name == file]
    if not changes or len(in_file) < len(changes):
        return None
    lines, offset = in_file[0].file.lines, get_line_offset(file, in_file[0].start[0])
    edited = apply_splices(lines, (Splice(start, end, text) for _, start, end, text in in_file))
    if edited is None or compile_text("\n".join(edited)) is None:
        return None
    first, last = min(change.start[0] for change in in_file), max(change.end[0] for change in in_file)
    replacement = "\n".join(edited[first - 1 : len(edited) - (len(lines) - last)])
    splices = tuple(
        Splice((top + offset, left), (bottom + offset, right), text)
        for _, (top, left), (bottom, right), text in in_file
    )
    return Edit(first + offset, last + offset, replacement, "\n".join(lines[first - 1 : last]), splices)


def find_edit_target(trail: list[Place], repair: str) -> Place | None:
    """Return the entry of `trail` whose expression `repair` would replace."""
    return _hand_out(trail, is_cast=bool(re.fullmatch(r"\{x\}\.astype\(\{np\}\.float\d+\)", repair)))


def _change(trail: list[Place], repair: str) -> Change | None:
    if repair == "{signature}":
        return _signature(trail[0])
    if repair == "{import}":
        return _import(trail[-1])
    place = find_edit_target(trail, repair)
    if place is None:
        return None
    node, file = place.node, place.scope.file
    if repair == "{only}":  # a stray comma has made a tuple
        is_stray = isinstance(node, ast.Tuple) and len(node.elts) == 1
        return Change(file, *_span(node), _text(file, node.elts[0])) if is_stray else None
    if (template := _generalize_repair(repair, place)) is None:
        return None
    repair, shadowed_names = template, find_shadowed_names(place)
    names = _aliases(
        {name: value for name, value in place.scope.globals.items() if name not in shadowed_names}
    )
    if any(f"{{{name}}}" in repair and name not in names for name in ("np", "spaces")):
        return None
    if not shadowed_names.isdisjoint(_BUILTIN_NAME.findall(repair)):
        return None
    text = _text(file, node)
    if cast := _CAST.fullmatch(repair):  # noqa: SIM102
        if change := _dtype_argument(place, cast[1].format(**names), names.get("np")):
            return change
    if repair == "{{}}" and not isinstance(node, ast.Constant | ast.List | ast.Tuple):
        return None
    if repair == "{{}}" and called_name(file.parents[node]) == "fromkeys":  # all would share one dict
        return None
    is_bare_tuple = isinstance(node, ast.Tuple) and not _is_enclosed(text)
    if repair.startswith("{x}, "):
        if not isinstance(file.parents[node], ast.Return):
            return None
        extends = isinstance(node, ast.Tuple) and len(node.elts) == 4 and place.scope.node.name != "reset"
        text = (
            ", ".join(_text(file, item) for item in node.elts)
            if extends
            else f"({text})"
            if is_bare_tuple
            else text
        )
    elif is_bare_tuple or (repair.startswith(("{x}.", "{x}[")) and not isinstance(node, _BINDS_TIGHTLY)):
        text = f"({text})"
    elif repair == "tuple({x})" and isinstance(node, ast.ListComp):
        text = text[1:-1]
    return Change(file, *_span(node), repair.format(x=text, **names))


def _generalize_repair(repair: str, target: Place) -> str | None:
    """Return a form of `repair` that also works where `target` is not an array, or None if there is none."""
    if not repair.startswith(("{x}.", "{x}[")):
        return repair
    other_types = infer_non_array_types(target.node, target.scope)
    if not other_types:
        return repair
    if is_device_array(target.value):
        return repair if other_types == {"unknown"} else None
    if "mapping" in other_types:
        return None
    cast = _CAST.fullmatch(repair)
    return f"{{np}}.array({{x}}, dtype={cast[1]})" if cast else repair.replace("{x}", "{np}.asarray({x})")


def _is_enclosed(text: str) -> bool:
    """Whether a tuple's text has brackets of its own, unlike `(a), (b)`."""
    return ast.parse(f"({text})", mode="eval").body.col_offset == 1


def _hand_out(trail: list[Place], is_cast: bool) -> Place | None:
    """The innermost expression that gives just the leaf and feeds nothing else, so the env runs as before."""
    users = [place for place in trail if is_user_file(place.scope.file.name)]
    chosen = None
    for place, following in zip(users, [*users[1:], None]):
        if (
            place.path
            or not isinstance(place.node, ast.expr)
            or isinstance(getattr(place.node, "ctx", None), ast.Store)
        ):
            if chosen:
                break
            continue
        chosen = place
        if following is None or not _only_forwards(place, following, is_cast):
            break
    return chosen


def _only_forwards(place: Place, following: Place, is_cast: bool) -> bool:
    node, file = place.node, place.scope.file
    holder = following.scope.file.parents.get(following.node)
    if isinstance(node, ast.Name):
        uses = [n for n in ast.walk(place.scope.node) if isinstance(n, ast.Name) and n.id == node.id]
        # Filling in an array's elements works the same in another float dtype.
        others = [use for use in uses if not (is_cast and _is_filled(use, file))]
        is_plain = isinstance(holder, ast.Assign) and len(holder.targets) == 1
        return following.scope.node is place.scope.node and is_plain and len(others) == 2
    if isinstance(node, ast.Call) and isinstance(holder, ast.Return):
        ways_out = sum(isinstance(statement, ast.Return) for statement in statements(following.scope.node))
        calls = [other for other in file.parents if called_name(other) == called_name(node)]
        is_for_this_only = len(calls) == 1 or all(_is_handed_out(call, file) for call in calls)
        return following.scope.node is not place.scope.node and ways_out == 1 and is_for_this_only
    return False


def _is_filled(array: ast.Name, file: File) -> bool:
    return isinstance(getattr(file.parents[array], "ctx", None), ast.Store)


def _is_handed_out(node: ast.AST, file: File) -> bool:
    """Whether a value goes straight into a `return`, alone, in a tuple, or by way of one variable."""
    match parent := file.parents[node]:
        case ast.Tuple():
            return isinstance(file.parents[parent], ast.Return)
        case ast.Assign(targets=[ast.Name(id=name)]):
            function = next((a for a in file.ancestors(node) if isinstance(a, ast.FunctionDef)), file.tree)
            reads = [n for n in ast.walk(function) if isinstance(n, ast.Name) and n.id == name]
            reads = [read for read in reads if isinstance(read.ctx, ast.Load)]
            return all(
                isinstance(file.parents[r], ast.Tuple | ast.Return) and _is_handed_out(r, file) for r in reads
            )
    return isinstance(parent, ast.Return)


def _dtype_argument(place: Place, dtype: str, numpy: str | None) -> Change | None:
    """Say the dtype where the array is made, which reads better than a cast after it."""
    node, file, name = place.node, place.scope.file, called_name(place.node)
    rounds = getattr(getattr(place.value, "dtype", None), "kind", "f") != "f"  # so the old dtype must stay
    if (
        name is None
        or any(isinstance(a, ast.Starred) for a in node.args)
        or any(not k.arg for k in node.keywords)
    ):
        return None
    if name == "astype" and node.args and not rounds:
        return Change(file, *_span(node.args[0]), dtype)
    if name not in _TAKES_DTYPE or _text(file, node.func) != f"{numpy}.{name}":
        return None
    given = [keyword.value for keyword in node.keywords if keyword.arg == "dtype"] + node.args[
        _TAKES_DTYPE[name] :
    ]
    if given:
        return None if rounds else Change(file, *_span(given[0]), dtype)
    end = max(_span(part)[1] for part in (*node.args, *node.keywords))
    tail = file.lines[end[0] - 1].encode()[end[1] :].lstrip()
    # An argument in brackets of its own ends before them.
    return (
        None
        if tail.startswith(b")") and (end[0], end[1] + 1) != _span(node)[1]
        else Change(file, end, end, f", dtype={dtype}")
    )


def _signature(place: Place) -> Change | None:
    node, file = place.node, place.scope.file
    arguments = node.args
    if (
        arguments.vararg
        or len(arguments.args) + len(arguments.kwonlyargs) > 2
        or node.body[0].lineno == node.lineno
    ):
        return None
    own = [argument.arg for argument in (*arguments.args[1:], *arguments.kwonlyargs)]
    if own not in ([], ["seed"], ["options"]):
        return None
    if "seed" in own:
        end = max(
            _span(part)[1]
            for part in (*arguments.args, *arguments.defaults, *filter(None, arguments.kw_defaults))
        )
        # A default or an annotation in parentheses ends before them.
        header = _between(file, _span(node)[0], end)
        remainder = file.lines[end[0] - 1].encode()[end[1] :]
        closing = re.match(rb"(\s*\)){%d}" % (header.count("(") - header.count(")") - 1), remainder)
        end = (end[0], end[1] + closing.end()) if closing else end
        return Change(file, end, end, ", options=None")
    owner = file.parents[node]
    draws_elsewhere = any(
        (
            isinstance(part, ast.Attribute)
            and part.attr == "random"
            and isinstance(part.value, ast.Name)
            and part.value.id != "self"
        )
        or (isinstance(part, ast.Name) and part.id == "random")
        for part in ast.walk(owner)
    )
    bases = " ".join(map(ast.unparse, getattr(owner, "bases", ())))
    if (
        own
        or draws_elsewhere
        or not re.search(r"\b(Env|MultiAgentEnv)\b", bases)
        or "super()" in _text(file, node)
    ):
        return None  # the seed would have to go to a generator that only the author knows
    first = node.body[ast.get_docstring(node) is not None and len(node.body) > 1]
    start, end = _span(arguments.args[0])[1], (first.lineno, first.col_offset)
    seeding = f"super().reset(seed=seed)\n{file.lines[first.lineno - 1][: first.col_offset]}"
    return Change(file, start, end, f", *, seed=None, options=None{_between(file, start, end)}{seeding}")


def _import(place: Place) -> Change | None:
    root = place.node.func if isinstance(place.node, ast.Call) else None
    while isinstance(root, ast.Attribute):
        root = root.value
    file, name = place.scope.file, getattr(root, "id", None)
    for statement in statements(file.tree):
        if isinstance(statement, ast.Import | ast.ImportFrom) and any(
            (a.asname or a.name) == name for a in statement.names
        ):
            text = _text(file, statement)
            new = (
                "import gymnasium as gym"
                if text == "import gym"
                else re.sub(r"^from gym\b", "from gymnasium", text)
            )
            return Change(file, *_span(statement), new) if new != text else None
    return None


def _aliases(names: Mapping[str, Any]) -> dict[str, str]:
    """What the user's module calls numpy and gymnasium's spaces."""
    wanted = (("spaces", "gymnasium", ".spaces"), ("spaces", "gymnasium.spaces", ""), ("np", "numpy", ""))
    return {
        role: name + suffix
        for role, module, suffix in wanted
        for name, value in names.items()
        if value is sys.modules.get(module, wanted) and not name.startswith("_")
    }


def _span(node: Any) -> tuple[tuple[int, int], tuple[int, int]]:
    return (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)


def _between(file: File, start: tuple[int, int], end: tuple[int, int]) -> str:
    lines = [line.encode() for line in file.lines[start[0] - 1 : end[0]]]
    lines[-1] = lines[-1][: end[1]]
    return b"\n".join(lines)[start[1] :].decode()


def _text(file: File, node: ast.AST) -> str:
    return _between(file, *_span(node))
