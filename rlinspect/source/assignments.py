"""What a statement writes where, going by its text alone."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from rlinspect.source.syntax import called_name

if TYPE_CHECKING:
    from rlinspect.structure.paths import Path

_CONVERTERS = ("Tensor", "FloatTensor", "tensor", "as_tensor", "from_numpy", "array", "asarray")
_CONVERTING_METHODS = ("to", "float", "cpu", "cuda", "astype", "copy", "clone", "unsqueeze")
Kind = Literal["bind", "augment", "add", "update", "remove", "loop"]
_METHODS: dict[str, Kind] = {
    **dict.fromkeys(("append", "appendleft", "add", "insert"), "add"),
    **dict.fromkeys(("extend", "update"), "update"),
    **dict.fromkeys(("pop", "popleft", "remove", "discard", "clear"), "remove"),
}


class Write(NamedTuple):
    """A statement's effect on `root[keys…]`. The part of `value` at `within` is what goes there."""

    kind: Kind
    statement: ast.stmt
    target: ast.expr
    root: ast.expr
    keys: tuple[ast.expr, ...]
    value: ast.expr | None
    within: Path = ()


@lru_cache(maxsize=8192)
def writes_of(statement: ast.stmt) -> tuple[Write, ...]:
    def write(kind: Kind, target: ast.expr, value: ast.expr | None, within: Path = ()) -> Iterator[Write]:
        if isinstance(target, ast.Tuple | ast.List):
            for index, item in enumerate(target.elts):
                if isinstance(item, ast.Starred):
                    yield from write("augment", item.value, None)
                    return
                yield from write(kind, item, value, (*within, index))
            return
        root, keys = target, list[ast.expr]()
        while isinstance(root, ast.Subscript):
            keys.insert(0, root.slice)
            root = root.value
            if isinstance(root, ast.Attribute) and root.attr in ("spaces", "loc", "iloc", "at", "flat"):
                root = root.value if not isinstance(root.value, ast.Name) or root.value.id != "self" else root
        yield Write(kind, statement, target, root, tuple(keys), value, within)

    match statement:
        case ast.Assign():
            return tuple(w for target in statement.targets for w in write("bind", target, statement.value))
        case ast.AnnAssign(value=ast.expr()):
            return tuple(write("bind", statement.target, statement.value))
        case ast.AugAssign():
            return tuple(write("augment", statement.target, statement.value))
        case ast.For():
            return tuple(write("loop", statement.target, statement.iter))
        case ast.Delete():
            return tuple(w for target in statement.targets for w in write("remove", target, None))
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=target, attr=method)) as call) if (
            method in _METHODS
        ):
            if method == "pop" and call.args:
                target = ast.copy_location(ast.Subscript(target, call.args[0]), target)
            return tuple(
                write(
                    _METHODS[method], target, call if method == "update" else next(reversed(call.args), None)
                )
            )
    return ()


def is_variable(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) or (
        isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
    )


def text_of(node: ast.AST) -> str:
    match node:  # the usual cases, for which `unparse` is slow
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id=owner), attr=name):
            return f"{owner}.{name}"
    return ast.unparse(node)


def narrowed(node: Any, within: Path = ()) -> tuple[Any, Path]:
    """The part at `within` of an expression, with its unpacking undone: `f()[0]` is part 0 of `f()`."""
    match node, within:
        case ast.Tuple(elts=items), (int(index), *rest) if index < len(items):
            return narrowed(items[index], tuple(rest))
        case ast.Subscript(value=ast.Call() as call, slice=ast.Constant(value=int(index))), _:
            return call, (index, *within)
    return node, within


def uncast(node: Any, within: Path = ()) -> tuple[Any, Path]:
    """What was given to the conversions on the way to a network, as in `torch.tensor(x).to(device)`."""
    name = None if within else called_name(node)
    if name in _CONVERTERS and node.args:
        return uncast(*narrowed(node.args[0]))
    if name in _CONVERTING_METHODS and isinstance(node.func, ast.Attribute):
        return uncast(*narrowed(node.func.value))
    return node, within


def cast_reset(node: ast.expr) -> ast.Call | None:
    """The call in `torch.tensor(env.reset())` and its like."""
    inner, within = uncast(node)
    return inner if inner is not node and not within and called_name(inner) == "reset" else None
