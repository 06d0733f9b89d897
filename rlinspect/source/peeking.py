"""Reads the value of an expression without running any of the user's code or changing anything."""

from __future__ import annotations

import ast
import builtins
import inspect
import operator
import types
import warnings
from collections import OrderedDict, defaultdict, deque
from collections.abc import Mapping
from math import prod
from typing import TYPE_CHECKING, Any, cast

from rlinspect.absent import ABSENT
from rlinspect.lineage import library
from rlinspect.source.syntax import called_name, local_names, plain_function

if TYPE_CHECKING:  # this file loads with the extension, so numpy too is imported only where it is used
    from rlinspect.source.scopes import Scope
    from rlinspect.source.trace import Call

_PLAIN = (
    int,
    float,
    bool,
    str,
    list,
    tuple,
    dict,
    set,
    range,
    slice,
    deque,
    OrderedDict,
    defaultdict,
    type(None),
)
_NO_FUNCTION = ast.Module([], [])
_LARGEST = 2_000_000
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.USub: operator.neg,
    ast.Not: operator.not_,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_PURE_BUILTINS = (len, min, max, abs, sum, round, int, float, bool, str, list, tuple, sorted, range)
_PURE_NUMPY = (
    *("array", "asarray", "concatenate", "append", "hstack", "stack", "clip", "where", "zeros"),
    *("ones", "full", "eye", "zeros_like", "mean", "std", "var", "sum", "min"),
    *("max", "float32", "float64", "int64"),
)
_PURE_METHODS = (
    *("astype", "copy", "flatten", "ravel", "reshape", "squeeze", "tolist", "item", "to_numpy"),
    *("mean", "std", "var", "sum", "min", "max", "any", "all", "get"),
    *("items", "keys", "values"),
)


class _UnknownError(Exception):
    pass


def peek(node: ast.AST, scope: Scope) -> Any:
    """The value, or ABSENT if it cannot be had just by looking."""
    import numpy as np

    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            return _value(node, scope)
    except Exception:
        return ABSENT


def peek_among(node: ast.AST, names: Mapping[str, Any]) -> Any:
    """The same, where only the values of names are known."""
    scope = types.SimpleNamespace(names=names, arguments={}, globals={}, node=_NO_FUNCTION, moment=None)
    return peek(node, cast("Scope", scope))


def traced_calls(node: ast.AST, scope: Scope) -> list[Call]:
    """The runs of the user's function or property that this node may have called, latest first."""
    target = node.func if isinstance(node, ast.Call) else node
    function = plain_function(peek(target, scope) if target is not node else member(target, scope))
    calls = scope.trace.calls_between(scope.start, scope.end)
    if function:
        calls = [call for call in calls if call.code is function.__code__]
    else:
        name = called_name(node) or getattr(node, "attr", None)
        calls = [call for call in calls if call.code.co_name == name]
    owner = peek(target.value, scope) if isinstance(target, ast.Attribute) else ABSENT
    return [call for call in calls if call.owner is owner] or calls


def member(node: ast.AST, scope: Scope) -> Any:
    """What an attribute is in its class, such as a property."""
    owner = peek(node.value, scope) if isinstance(node, ast.Attribute) else ABSENT
    return (
        ABSENT if owner is ABSENT else inspect.getattr_static(type(owner), getattr(node, "attr", ""), ABSENT)
    )


def _is_inert(value: Any) -> bool:
    """Whether its operators and methods are a library's own, and cheap."""
    if library(type(value)) in ("numpy", "pandas"):
        return bool(prod(getattr(value, "shape", ())) <= _LARGEST)
    return type(value) in _PLAIN or (isinstance(value, tuple) and hasattr(value, "_fields"))


def _inert(node: ast.AST, scope: Scope) -> Any:
    value = _value(node, scope)
    if not _is_inert(value):
        raise _UnknownError
    return value


def _value(node: Any, scope: Scope) -> Any:
    match node:
        case ast.Constant():
            return node.value
        case ast.Name(id=name) if name in scope.names:
            return scope.names[name]
        case ast.Name(id=name) if name in scope.arguments and not scope.arguments[name].path:
            return _value(scope.arguments[name].node, scope.arguments[name].scope)
        case ast.Name(id=name) if name not in local_names(scope.node):
            return scope.globals[name] if name in scope.globals else getattr(builtins, name)
        case ast.Attribute():
            return _attribute(node, scope)
        case ast.Subscript():
            container, key = _inert(node.value, scope), _inert(node.slice, scope)
            return dict(container)[key] if isinstance(container, defaultdict) else container[key]
        case ast.Slice():
            return slice(*(part and _inert(part, scope) for part in (node.lower, node.upper, node.step)))
        case ast.Tuple() | ast.List():
            return (tuple if isinstance(node, ast.Tuple) else list)(_value(item, scope) for item in node.elts)
        case ast.BinOp():
            return _OPERATORS[type(node.op)](_inert(node.left, scope), _inert(node.right, scope))
        case ast.UnaryOp():
            return _OPERATORS[type(node.op)](_inert(node.operand, scope))
        case ast.Compare(ops=[comparison], comparators=[right]):
            return _OPERATORS[type(comparison)](_inert(node.left, scope), _inert(right, scope))
        case ast.IfExp():
            return _value(node.body if _inert(node.test, scope) else node.orelse, scope)
        case ast.JoinedStr():
            return "".join(str(_inert(part, scope)) for part in node.values)
        case ast.FormattedValue(format_spec=None, conversion=-1):
            return _inert(node.value, scope)
        case ast.Call():
            return _call(node, scope)
    raise _UnknownError


def _attribute(node: ast.Attribute, scope: Scope) -> Any:
    if called_name(node.value) == "super":
        owner = scope.names[scope.node.args.args[0].arg]
        own = next(outer for outer in scope.file.ancestors(scope.node) if isinstance(outer, ast.ClassDef))
        kinds = type(owner).__mro__
        later = kinds[[kind.__name__ for kind in kinds].index(own.name) + 1 :]
        inherited = next(vars(kind)[node.attr] for kind in later if node.attr in vars(kind))
        return types.MethodType(plain_function(inherited) or inherited, owner)
    owner = _value(node.value, scope)
    if scope.moment and owner is scope.moment.call.owner and node.attr in scope.moment.attributes:
        return scope.moment.attributes[node.attr]
    if _is_inert(owner) or owner is dict or library(type(owner)) in ("numpy", "random"):
        return getattr(owner, node.attr)
    found = inspect.getattr_static(owner, node.attr)
    is_own = node.attr in getattr(owner, "__dict__", ())
    if isinstance(found, types.FunctionType) and not is_own:
        return types.MethodType(found, owner)
    if isinstance(found, types.MemberDescriptorType):
        return found.__get__(owner)
    if isinstance(found, property):
        backing = inspect.getattr_static(owner, f"_{node.attr}", None)  # as for gymnasium's `np_random`
        return (
            backing
            if backing is not None and not traced_calls(node, scope)
            else _only(traced_calls(node, scope))
        )
    return found


def _only(calls: list[Call]) -> Any:
    (call,) = calls
    if call.result is ABSENT:
        raise _UnknownError
    return call.result


def _call(node: ast.Call, scope: Scope) -> Any:
    import numpy as np

    function, name = _value(node.func, scope), called_name(node)
    if plain_function(function) and (calls := traced_calls(node, scope)):
        return _only(calls)
    lazy = function is enumerate or function is zip
    is_pure = (
        lazy
        or any(function is builtin for builtin in _PURE_BUILTINS)
        or (name in _PURE_NUMPY and function is getattr(np, name))
        or function is np.linalg.norm
        or (isinstance(function, np.ufunc) and len(node.args) == function.nin)
        or (name in _PURE_METHODS and hasattr(function, "__self__") and _is_inert(function.__self__))
    )
    if not is_pure or any(keyword.arg in ("out", "inplace", None) for keyword in node.keywords):
        raise _UnknownError

    def argument(part: ast.AST) -> Any:
        value = _value(part, scope)
        if not (_is_inert(value) or isinstance(value, type)):
            raise _UnknownError
        return value

    result = function(*map(argument, node.args), **{k.arg: argument(k.value) for k in node.keywords if k.arg})
    return (
        list(result)
        if lazy or (name in ("items", "keys", "values") and isinstance(function.__self__, dict))
        else result
    )
