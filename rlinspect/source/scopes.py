"""A point in the code with what is known there, and an expression at such a point."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

from rlinspect.source.syntax import File, definition
from rlinspect.source.trace import END, Call, Moment, Trace
from rlinspect.structure import ABSENT
from rlinspect.structure.paths import Path


@dataclass(frozen=True, eq=False)
class Scope:
    """With a `moment`, the trace says what ran. Without one, only the text does."""

    file: File
    node: Any
    globals: Mapping[str, Any]
    trace: Trace
    names: Mapping[str, Any] = field(default_factory=dict)
    arguments: Mapping[str, Place] = field(default_factory=dict)
    """What the caller passed for each parameter, and what each variable of a comprehension runs over."""
    moment: Moment | None = None
    start: int = 0
    end: int = END
    """The part of the trace in which the calls of this statement ran."""

    @classmethod
    def of(cls, function: FunctionType, trace: Trace, **known: Any) -> Scope | None:
        found = definition(function.__code__)
        if found is None:
            return None
        cells = zip(function.__code__.co_freevars, function.__closure__ or ())
        enclosed = {name: cell.cell_contents for name, cell in cells if "empty" not in repr(cell)}
        return cls(
            *found, function.__globals__, trace, **{**known, "names": enclosed | known.get("names", {})}
        )

    @classmethod
    def during(cls, moment: Moment, trace: Trace, arguments: Mapping[str, Place] | None = None) -> Scope:
        call = moment.call
        return cls(
            call.file,
            call.node,
            call.globals,
            trace,
            moment.names,
            arguments or {},
            moment,
            moment.start,
            moment.end,
        )

    @property
    def call(self) -> Call | None:
        return self.moment.call if self.moment else None

    def knowing(self, names: Mapping[str, Any]) -> Scope:
        return replace(self, names={**self.names, **names})


@dataclass(frozen=True, eq=False)
class Place:
    """The value in question lies at `path` within what `node` gives."""

    node: Any
    scope: Scope
    path: Path = ()
    value: Any = ABSENT
    """What lies there, where that is known."""
    element: tuple[int, ...] | None = None
    """The offending element of that value."""
    is_final: bool = False
    """True where the search need not go on: this is the culprit."""
    column: Any = ABSENT
    """The column of a pandas table that the value was read from, where that is known."""

    def to(self, node: ast.AST, **changes: Any) -> Place:
        return replace(self, node=node, **changes)
