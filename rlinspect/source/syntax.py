"""Syntax trees of the code that ran, with each node's parent."""

from __future__ import annotations

import ast
import inspect
import linecache
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache
from types import CodeType, FunctionType
from typing import Any

from rlinspect.source.cells import get_file_name

Function = ast.FunctionDef | ast.Lambda
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


class File:
    def __init__(self, name: str, text: str, tree: ast.Module) -> None:
        self.name, self.lines, self.tree = name, tuple(text.split("\n")), tree

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def statement_of(self, node: ast.AST) -> ast.stmt | None:
        return next((outer for outer in (node, *self.ancestors(node)) if isinstance(outer, ast.stmt)), None)


@lru_cache(maxsize=64)
def _parse(name: str, text: str) -> File | None:
    tree = tree_of(text)
    return File(name, text, tree) if tree else None


def tree_of(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except (SyntaxError, ValueError):
        return None


def text_in(file: str) -> str:
    return "".join(linecache.getlines(file)).replace("\r\n", "\n")


def parsed(name: str) -> File | None:
    return _parse(name, text_in(name))


@lru_cache(maxsize=1024)
def _node_in(file: File, name: str, line: int) -> Function | ast.Module | None:
    if name == "<module>" or name.startswith("<cell line"):
        return file.tree
    for node in file.parents:
        if isinstance(node, ast.Lambda) and name == "<lambda>" and node.lineno == line:
            return node
        if isinstance(node, ast.FunctionDef) and node.name == name:  # noqa: SIM102
            if min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)]) == line:
                return node
    return None


def definition(code: CodeType) -> tuple[File, Function | ast.Module] | None:
    """None if there is no source, or if the file has so changed that the function is no longer there."""
    file_name = get_file_name(code)
    linecache.checkcache(file_name)
    file = parsed(file_name)
    node = file and _node_in(file, code.co_name, code.co_firstlineno)
    return (file, node) if file and node else None


def plain_function(member: Any) -> FunctionType | None:
    """The function behind a method, a property or a decorator."""
    for name in ("fget", "__func__", "func"):
        if isinstance(member, property | staticmethod | classmethod) or inspect.ismethod(member):
            member = getattr(member, name, member)
    if isinstance(member, FunctionType) or type(member).__name__ in ("_lru_cache_wrapper", "MethodHook"):
        member = inspect.unwrap(member)
    return member if isinstance(member, FunctionType) else None


@lru_cache(maxsize=1024)
def statements(owner: ast.AST) -> tuple[ast.stmt, ...]:
    """The statements of a function, a class or a module in the order of the text, without nested scopes'."""
    found: list[ast.stmt] = []
    for child in ast.iter_child_nodes(owner):
        if isinstance(child, ast.stmt):
            found.append(child)
        if not isinstance(child, (*_SCOPES, ast.expr)):
            found += statements(child)
    return tuple(found)


@lru_cache(maxsize=1024)
def statement_at(owner: ast.AST) -> dict[int, ast.stmt]:
    """For each line, the innermost statement on it."""
    return {line: s for s in statements(owner) for line in range(s.lineno, (s.end_lineno or s.lineno) + 1)}


@lru_cache(maxsize=256)
def local_names(owner: ast.AST) -> frozenset[str]:
    """The parameters of a function and the names that it assigns to. A module has none."""
    nodes = [] if isinstance(owner, ast.Module) else list(ast.walk(owner))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return frozenset(stored | {node.arg for node in nodes if isinstance(node, ast.arg)})


def expressions(statement: ast.AST) -> Iterator[ast.expr]:
    """The expressions of a statement itself, leaving out those of the statements in its body."""
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.expr | ast.withitem):
            yield from (node for node in ast.walk(child) if isinstance(node, ast.expr))


def called_name(node: ast.AST) -> str | None:
    """`f` for both `f(…)` and `x.f(…)`."""
    if not isinstance(node, ast.Call):
        return None
    return node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", None)
