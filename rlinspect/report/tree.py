"""The neutral comparison tree that every view is drawn from: columns that share their rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Status = Literal["match", "note", "warning", "error", "unchecked"]
STATUSES: tuple[Status, ...] = ("match", "unchecked", "note", "warning", "error")
"""From the mildest to the worst."""
MISMATCHES: tuple[Status, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Element:
    """One number of an array, with its bounds. None stands for a value or a bound that is not finite."""

    index: int
    text: str
    value: float | None
    low: float | None = None
    high: float | None = None
    offends: bool = False


@dataclass(frozen=True)
class Vector:
    """Some or all of an array's `size` elements, in order, with offenders kept first."""

    elements: tuple[Element, ...]
    size: int


@dataclass(frozen=True)
class Bitmap:
    """A small image, or the heat map of a matrix."""

    png: str
    """Base64."""
    width: int
    height: int
    caption: str
    legend: tuple[tuple[str, str], ...] = ()
    """Colours as `#rrggbb`, each with its meaning."""


@dataclass(frozen=True)
class Cell:
    """One side of a row, such as "float32 (14,)" with the detail "[1.2 0.4 …]"."""

    text: str
    detail: str = ""
    marks: tuple[tuple[int, int], ...] = ()
    """The spans of `text` that differ from the other side."""
    vector: Vector | None = None
    bitmap: Bitmap | None = None
    offenders: str = ""
    """The elements that do not fit, in words."""


@dataclass(frozen=True)
class Row:
    label: str
    cells: tuple[Cell | None, ...]
    """One for each column. None is a gap: that side has nothing here. A row may have only a `note`."""
    status: Status = "match"
    """This row's own verdict, apart from its children's."""
    children: tuple[Row, ...] = ()
    path: str = ""
    """A Python expression for this part of the value."""
    note: str = ""
    """What the row stands for, such as "98 agents match", or what was left out here."""
    worst: Status = field(init=False, compare=False, metadata={"live": True})
    """The worst verdict in this row and below it."""

    def __post_init__(self) -> None:
        worst = self.status
        for child in self.children:
            if child.worst != worst:
                worst = max(worst, child.worst, key=STATUSES.index)
        object.__setattr__(self, "worst", worst)

    def walk(self) -> Iterator[Row]:
        """This row and all below it."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(frozen=True)
class Comparison:
    columns: tuple[str, ...]
    root: Row
