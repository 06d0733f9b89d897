"""What is wrong with a leaf, and so which operand of an expression already had it wrong."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlinspect.source.peeking import peek
from rlinspect.source.scopes import Place
from rlinspect.source.syntax import called_name
from rlinspect.source.tables import find_nan_column
from rlinspect.structure import ABSENT
from rlinspect.structure.conversion import as_numbers

COPIES = ("copy", "deepcopy", "clone")
VIEWS = ("reshape", "ravel", "squeeze", "transpose", "view", "swapaxes")
_CASTS = (
    "astype",
    "to_numpy",
    "numpy",
    "tolist",
    "array",
    "asarray",
    "float32",
    "float64",
    "float",
    "int",
    "item",
)
_JOINS = ("concatenate", "hstack")


@dataclass(frozen=True)
class Symptom:
    rule: str
    """The code of the spec's rule, or of the protocol's."""
    stray_key: Any = ABSENT
    comes_and_goes: bool = False
    """True if the same part of the value was fine on other steps."""
    at_episode_end: bool = False

    @property
    def is_about_key(self) -> bool:
        return self.rule in ("missing-key", "extra-key")

    @property
    def is_about_numbers(self) -> bool:
        return self.rule in ("out-of-bounds", "not-finite")

    def shows_in(self, value: Any, bad: Any) -> bool:
        """Whether a value looks like the bad one in the way that matters."""
        if value is bad or bad is ABSENT:
            return True
        if self.rule == "not-finite":
            return is_not_finite(value)
        if self.rule in ("wrong-shape", "wrong-dtype") and isinstance(bad, np.ndarray):
            aspect = self.rule.removeprefix("wrong-")
            return bool(getattr(as_numbers(value), aspect, None) == getattr(bad, aspect))
        if self.rule == "out-of-bounds" and (numbers := as_numbers(bad)) is not None:
            other = as_numbers(value)
            return other is not None and other.shape == numbers.shape and bool(np.allclose(other, numbers))
        return type(value) is type(bad) and (not isinstance(bad, tuple) or len(value) == len(bad))

    def operand(self, place: Place) -> Place | None:
        """The part of this expression in which the fault already was, if it did not arise here."""
        node, name = place.node, called_name(place.node)
        inner = _subject(place)
        if inner and name in COPIES:
            return place.to(inner)
        if self.is_about_numbers:
            return self._operand_with_number(place, inner if name in _CASTS else None)
        if self.rule == "wrong-shape":
            if isinstance(node, ast.Attribute) and node.attr == "values":
                return place.to(node.value)
            if inner and name in _CASTS and not np.isscalar(place.value):  # a number is rightly a number
                return place.to(inner, value=peek(inner, place.scope))
            if (
                isinstance(node, ast.BinOp) and np.shape(peek(node.right, place.scope)) == ()
            ):  # as in `image / 255`
                left = peek(node.left, place.scope)
                return (
                    place.to(node.left, value=left)
                    if np.ndim(left) > 1 and self.shows_in(left, place.value)
                    else None
                )
        if self.rule == "wrong-dtype" and inner and name in (*VIEWS, "flatten"):
            return place.to(inner, value=peek(inner, place.scope))
        if self.rule in ("too-long", "bad-agent-id") and inner and name in ("list", "tuple"):
            return place.to(inner)
        return None

    def _operand_with_number(self, place: Place, cast: ast.expr | None) -> Place | None:
        if cast and called_name(place.node) != "int":
            before = peek(cast, place.scope)
            if before is ABSENT or self.shows_in(before, place.value):  # else the cast itself overflowed
                return place.to(cast, value=place.value if before is ABSENT else before)
        if place.element and (part := _part_with_element(place)):
            return part
        if self.rule == "not-finite":
            for operand in _operands(place.node):
                if _carries_not_finite(operand, place):
                    value = peek(operand, place.scope)
                    same_shape = getattr(value, "shape", None) == getattr(place.value, "shape", ())
                    element = place.element if same_shape else None
                    return place.to(operand, value=value, element=element, column=find_nan_column(place))
        return None


def is_not_finite(value: Any) -> bool:
    if hasattr(type(value), "select_dtypes"):
        value = value.select_dtypes("number")
    array = as_numbers(value)
    return array is not None and not np.isfinite(array).all()


def _subject(place: Place) -> ast.expr | None:
    """`x` in both `x.f(…)` and `np.f(x, …)`."""
    node = place.node
    if not isinstance(node, ast.Call):
        return None
    if isinstance(node.func, ast.Attribute) and type(peek(node.func.value, place.scope)) is not type(np):
        return node.func.value
    return next(iter(node.args), None)


def _operands(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Call):
        yield from [node.func.value] if isinstance(node.func, ast.Attribute) else []
        yield from node.args
    elif isinstance(node, ast.BinOp | ast.UnaryOp | ast.List | ast.Tuple | ast.Starred):
        yield from (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
    elif isinstance(node, ast.Subscript | ast.Attribute):
        yield node.value


def _carries_not_finite(node: ast.expr, place: Place) -> bool:
    value = peek(node, place.scope)
    if as_numbers(value) is not None or hasattr(type(value), "select_dtypes"):
        # A bound such as `np.inf` in a call to `clip` is no cause.
        return is_not_finite(value) and not (isinstance(value, float) and "inf" in ast.unparse(node))
    return any(_carries_not_finite(operand, place) for operand in _operands(node))


def _part_with_element(place: Place) -> Place | None:
    """The item of a list, or the piece of a concatenation, that gave the offending element."""
    assert place.element
    node, (index, *rest) = place.node, place.element
    array = as_numbers(place.value)
    if isinstance(node, ast.List | ast.Tuple):
        pieces = [(item.value, None) if isinstance(item, ast.Starred) else (item, 1) for item in node.elts]
    elif (
        called_name(node) in _JOINS
        and node.args
        and isinstance(node.args[0], ast.List | ast.Tuple)
        and not rest
    ):
        pieces = [(item, None) for item in node.args[0].elts]
    elif called_name(node) == "append" and len(node.args) == 2 and not rest:
        pieces = [(item, None) for item in node.args]
    elif (
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Add)
        and ast.List in (type(node.left), type(node.right))
    ):
        pieces = [(node.left, None), (node.right, None)]
    else:
        return None
    sizes = [size or _length(piece, place) for piece, size in pieces]
    if sizes.count(None) == 1 and array is not None and array.shape:
        sizes[sizes.index(None)] = len(array) - sum(size or 0 for size in sizes)
    start = 0
    for (piece, single), size in zip(pieces, sizes):
        if size is None:
            return None
        if index < start + size:
            known = array is not None and bool(array.shape) and len(array) > index
            value = (
                ABSENT
                if array is None or not known
                else array[index]
                if single
                else array[start : start + size]
            )
            return place.to(piece, value=value, element=(*rest,) if single else (index - start, *rest))
        start += size
    return None


def _length(node: ast.expr, place: Place) -> int | None:
    if isinstance(node, ast.List | ast.Tuple) and not any(
        isinstance(item, ast.Starred) for item in node.elts
    ):
        return len(node.elts)
    array = as_numbers(peek(node, place.scope))
    return None if array is None else len(np.atleast_1d(array))
