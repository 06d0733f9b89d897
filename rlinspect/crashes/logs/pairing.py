"""Two trees from a log, side by side, and where they differ."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Literal

from rlinspect.crashes.logs.literals import Key, Node
from rlinspect.crashes.logs.records import quoted
from rlinspect.report import Cell, Comparison, Row
from rlinspect.report.tree import Status

Role = Literal["space", "sample", "peer"]
"""What the second tree is: a printed space, a random sample of one, or just another value."""

_SHOWN_CHILDREN = 12
_SHOWN_DIFFERENCES = 5
_DTYPE = re.compile(r"(float|int|uint)(\d{1,3})")


@dataclass(frozen=True)
class Difference:
    code: str
    path: tuple[Key, ...]
    sentence: str


class Pairing:
    def __init__(self, value: Node, other: Node, role: Role, names: tuple[str, str] | None = None) -> None:
        """`names` are the two peers' names in the user's code."""
        self._role = role
        self._name, self._other_name = names or ("obs", "the space")
        self.differences: list[Difference] = []
        columns = names or ("Your value", "The space" if role == "space" else "A sample of the space")
        self.comparison = Comparison(columns, self._row((), value, other))

    def _row(self, path: tuple[Key, ...], value: Node | None, other: Node | None) -> Row:
        status: Status = "match"
        if value and other:
            if verdict := self._verdict(path, value, other):
                self.differences.append(Difference(verdict[0], path, verdict[1]))
                status = "note" if verdict[0] == "compared-with-sample" else "error"
            elif "unknown" in (value.form, other.form) or not (value.whole and other.whole):
                status = "unchecked"
        label = str(path[-1]) if path else "value" if self._role == "peer" else self._name
        cells = (_cell(value), _cell(other))
        return Row(label, cells, status, self._children(path, value, other), _indexed(self._name, path))

    def _children(self, path: tuple[Key, ...], value: Node | None, other: Node | None) -> tuple[Row, ...]:
        ours, theirs = (node.children if node else {} for node in (value, other))
        keyed = bool(
            value and other and value.form == other.form == "mapping" and value.whole and other.whole
        )
        shown, differing, hidden = [], 0, 0
        for index, key in enumerate({**ours, **theirs}):
            before = len(self.differences)
            row = self._row((*path, key), ours.get(key), theirs.get(key))
            if keyed and (key in ours) != (key in theirs):
                self.differences.append(self._lone_key(path, key, in_value=key in ours))
                row = replace(row, status="error")
            differs = len(self.differences) > before
            differing += differs
            if index < _SHOWN_CHILDREN or (differs and differing <= _SHOWN_DIFFERENCES):
                shown.append(row)
            else:
                hidden += 1
        rest = Row("…", (Cell(f"{hidden:,} more"), Cell("")), "unchecked")
        return (*shown, rest) if hidden else tuple(shown)

    def _lone_key(self, path: tuple[Key, ...], key: Key, in_value: bool) -> Difference:
        ours, theirs = self._sides(path)
        if in_value and self._role != "peer":
            return Difference(
                "extra-key", (*path, key), f"{ours} has the key `{key!r}`, which the space lacks."
            )
        lacks, has = (theirs, ours) if in_value else (ours, theirs)
        return Difference("missing-key", (*path, key), f"{lacks} lacks the key `{key!r}`, which {has} has.")

    def _sides(self, path: tuple[Key, ...]) -> tuple[str, str]:
        theirs = f"`{_indexed(self._other_name, path)}`" if self._role == "peer" else self._other_name
        return f"`{_indexed(self._name, path)}`", theirs

    def _verdict(self, path: tuple[Key, ...], value: Node, other: Node) -> tuple[str, str] | None:
        if "unknown" in (value.form, other.form):
            return None
        ours, theirs = self._sides(path)
        if value.text == "None" and other.text != "None" and self._role != "peer":
            return "wrong-type", f"{ours} is `None`, but the space has {_described(other)}."
        if not value.is_container and not other.is_container:
            fault = _leaf_fault(value, other) if self._role != "peer" else None
            return fault and (fault[0], f"{ours} {fault[1]}.")
        lengths = len(value.children), len(other.children)
        uneven = value.form == "sequence" and value.whole and other.whole and lengths[0] != lengths[1]
        # Only a Repeated space samples a list.
        if self._role == "sample" and other.kind == "list" and value.form == "sequence":
            sentence = f"{ours} has {_count(lengths[0], 'item')} and the sample has {lengths[1]}."
            return ("compared-with-sample", sentence) if uneven else None
        other_kind = self._role == "peer" and value.form == "sequence" and value.kind != other.kind
        if value.form == other.form and not uneven and not other_kind:
            return None
        numbers_for_array = (
            value.form == "sequence"
            and other.form == "array"
            and self._role != "peer"
            and not any(child.form == "mapping" for child in value.children.values())
        )
        verb = "is" if self._role == "peer" else "has"
        sentence = f"{ours} is {_described(value)}, but {theirs} {verb} {_described(other)}."
        return "wrong-type" if numbers_for_array else "wrong-structure", sentence


def _leaf_fault(value: Node, other: Node) -> tuple[str, str] | None:
    if None not in (value.shape, other.shape) and value.shape != other.shape:
        return "wrong-shape", f"has shape {value.shape}, but the space says {other.shape}"
    if any(map(math.isnan, value.numbers)):
        return "not-finite", "holds NaN"
    if other.bounds and all(len(bound) in (1, len(value.numbers)) for bound in other.bounds):
        for number, low, high in zip(value.numbers, *map(cycle, other.bounds)):
            # Values and bounds are both rounded in print.
            if not low <= number <= high and not any(
                math.isclose(number, b, rel_tol=1e-6) for b in (low, high)
            ):
                return "out-of-bounds", f"holds {number:g}, but the space allows {low:g} to {high:g}"
    if _loses_in_cast(value.dtype, other.dtype):
        return "wrong-dtype", f"has dtype {value.dtype}, but the space says {other.dtype}"
    return None


def _loses_in_cast(source: str, target: str) -> bool:
    """The plain cases of what `numpy.can_cast` refuses."""
    ours, theirs = _DTYPE.fullmatch(source), _DTYPE.fullmatch(target)
    if not ours or not theirs:
        return False
    return int(ours[2]) > int(theirs[2]) or (ours[1] == "float" and theirs[1] != "float")


def _indexed(name: str, path: tuple[Key, ...]) -> str:
    return name + "".join(f"[{key!r}]" for key in path)


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _size(node: Node) -> str:
    return _count(len(node.children), "key" if node.form == "mapping" else "item")


def _described(node: Node) -> str:
    if node.is_container:
        kind = "dict" if node.form == "mapping" else node.kind
        return f"a {kind} of {_size(node)}" if node.whole else f"a {kind}"
    if node.is_space:
        return f"`{quoted(node.text, 60)}`"
    if node.form == "array":
        return "one array" if node.shape is None else f"one array of shape {node.shape}"
    return "`None`" if node.text == "None" else "a single value"


def _cell(node: Node | None) -> Cell | None:
    if node is None:
        return None
    if node.is_container:
        return Cell(f"{node.kind}, {_size(node)}") if node.whole else Cell(node.kind, "not shown in full")
    if node.form == "array" and not node.is_space:
        shape = "" if node.shape is None else node.shape
        return Cell(f"{node.dtype or node.kind} {shape}".strip(), quoted(node.text, 40))
    return Cell(quoted(node.text, 60) if node.text.strip(".") else "…")
