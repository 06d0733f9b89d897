"""Tests whether an edit is also right on the code paths and for the leaves that the fault did not show."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any, Literal

import numpy as np

from rlinspect.source.assignments import writes_of
from rlinspect.source.cells import get_file_name
from rlinspect.source.files import is_user_file
from rlinspect.source.peeking import peek
from rlinspect.source.scopes import Place, Scope
from rlinspect.source.syntax import File, called_name, local_names, plain_function, statements
from rlinspect.source.trace import Trace
from rlinspect.source.writes import writes_to_attribute

ValueType = Literal["sequence", "mapping", "unknown"]

_LOOPS = (ast.For, ast.While, ast.DictComp, ast.ListComp, ast.GeneratorExp, ast.Lambda)
_BRANCHES = (ast.If, ast.IfExp, ast.Match)
_FUNCTIONS = (ast.FunctionDef, ast.Lambda)
_MAX_DEPTH = 4


def affects_other_leaves(target: Place, trail: list[Place], other_trails: Iterable[list[Place]]) -> bool:
    """Return whether `target`, an entry of `trail`, may also produce the leaf of one of `other_trails`."""
    is_repeated = any(
        isinstance(ancestor, _LOOPS)
        for entry in trail[: trail.index(target) + 1]
        for ancestor in entry.scope.file.ancestors(entry.node)
    )
    return any(
        any(entry.node is target.node for entry in other) or (is_repeated and all(e.path for e in other))
        for other in other_trails
    )


def depends_on_options(env: Any, target: Place, *, includes_shape: bool) -> bool:
    """Return whether the observation's type depends on options, and `target` runs under all of them.

    The type is the class and the dtype of each space, and with `includes_shape` also its other arguments.
    """
    returns = [statement for statement in statements(target.scope.node) if isinstance(statement, ast.Return)]
    if len(returns) > 1 or _is_in_branch(target.node, target.scope.file):
        return False
    declarations: list[tuple[ast.expr, Scope]] = []
    for name in ("observation_space", "observation_spaces"):
        for write, scope, is_certain in writes_to_attribute(env, name, replace(target.scope, trace=Trace())):
            if write.value and not write.keys:
                declarations += _expand_origins(write.value, scope)
                if is_certain:
                    break
    signatures = {_get_space_signature(node, includes_shape) for node, _ in declarations}
    return len(signatures) > 1 or any(_has_variable_dtype(node, scope.node) for node, scope in declarations)


def find_shadowed_names(target: Place) -> set[str]:
    """Return the names that do not refer to a global module or a builtin where `target` is evaluated."""
    ancestors = list(target.scope.file.ancestors(target.node))
    functions = [node for node in ancestors if isinstance(node, _FUNCTIONS)]
    return set(target.scope.globals.keys() & vars(builtins).keys()).union(*map(local_names, functions))


def infer_non_array_types(node: ast.AST, scope: Scope, depth: int = _MAX_DEPTH) -> set[ValueType]:
    """Return what `node` can be other than an array, from all its assignments and `return` statements."""
    match node:
        case ast.Dict() | ast.DictComp():
            return {"mapping"}
        case ast.Call() if called_name(node) in ("dict", "OrderedDict"):
            return {"mapping"}
        case ast.List() | ast.Tuple() | ast.ListComp() | ast.Constant(value=int() | float()):
            return {"sequence"}
        case ast.Call() if called_name(node) in ("list", "tuple", "tolist", "deque", "int", "float"):
            return {"sequence"}
    if not depth or _is_numpy_call(node, scope):
        return set()
    origins = list(_iter_origins(node, scope))
    types = [infer_non_array_types(*origin, depth - 1) for origin in origins]
    if isinstance(node, ast.BinOp):  # One array operand makes the result an array.
        left, right = (infer_non_array_types(side, scope, depth - 1) for side in (node.left, node.right))
        return left and right and left | right
    return set().union(*types) if origins else {"unknown"}


def _is_numpy_call(node: ast.AST, scope: Scope) -> bool:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return False
    owner = peek(node.func.value, scope)
    is_numpy = owner is np or owner is np.random or isinstance(owner, np.random.Generator)
    return is_numpy or node.func.attr in ("astype", "to_numpy", "numpy")


def _expand_origins(node: ast.expr, scope: Scope, depth: int = _MAX_DEPTH) -> list[tuple[ast.expr, Scope]]:
    origins = _iter_origins(node, scope) if depth else ()
    return [leaf for origin in origins for leaf in _expand_origins(*origin, depth - 1)] or [(node, scope)]


def _iter_origins(node: ast.AST, scope: Scope) -> Iterator[tuple[ast.expr, Scope]]:
    file = scope.file
    if isinstance(node, ast.IfExp):
        yield from ((node.body, scope), (node.orelse, scope))
    elif isinstance(node, ast.Name | ast.Attribute):
        owner_type = _FUNCTIONS if isinstance(node, ast.Name) else ast.ClassDef
        owner = next((outer for outer in file.ancestors(node) if isinstance(outer, owner_type)), file.tree)
        writes = (write for s in ast.walk(owner) if isinstance(s, ast.stmt) for write in writes_of(s))
        for write in writes:
            is_binding = write.kind == "bind" and not (write.keys or write.within)
            if is_binding and write.value and ast.unparse(write.root) == ast.unparse(node):
                yield write.value, scope
    elif called_name(node) == "copy" and isinstance(node, ast.Call):
        yield (node.args[0] if node.args else getattr(node.func, "value", node)), scope
    elif isinstance(node, ast.Call):
        function = plain_function(peek(node.func, scope))
        if function and is_user_file(get_file_name(function.__code__)):
            callee = Scope.of(function, scope.trace, names={"self": scope.names.get("self")})
            for statement in statements(callee.node) if callee else ():
                if callee and isinstance(statement, ast.Return) and statement.value:
                    yield statement.value, callee


def _is_in_branch(node: ast.AST, file: File) -> bool:
    ancestors = takewhile(lambda outer: not isinstance(outer, _FUNCTIONS), file.ancestors(node))
    return any(isinstance(outer, _BRANCHES) for outer in ancestors)


def _get_space_signature(declaration: ast.expr, includes_shape: bool) -> Hashable:
    if includes_shape:
        return ast.dump(declaration)
    names = (called_name(node) for node in ast.walk(declaration))
    dtypes = {ast.unparse(dtype).rpartition(".")[2] for dtype in _iter_dtypes(declaration)}
    return tuple(name for name in names if name and name[0].isupper()), frozenset(dtypes - {"float32"})


def _has_variable_dtype(declaration: ast.expr, function: ast.AST) -> bool:
    nodes = (node for dtype in _iter_dtypes(declaration) for node in ast.walk(dtype))
    return any(isinstance(node, ast.Name) and node.id in local_names(function) for node in nodes)


def _iter_dtypes(declaration: ast.expr) -> Iterator[ast.expr]:
    for node in ast.walk(declaration):
        if isinstance(node, ast.Call) and called_name(node) == "Box":
            yield from (
                *node.args[3:4],
                *(keyword.value for keyword in node.keywords if keyword.arg == "dtype"),
            )
