"""Lays a value and its spec out as rows: a bounded number of them, with mismatches served first."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count
from typing import Any

from rlinspect.report import Cell, Comparison, Row
from rlinspect.report.tree import MISMATCHES, STATUSES, Status
from rlinspect.structure.paths import expression
from rlinspect.structure.picture_cells import Painter
from rlinspect.structure.picture_layout import Faults, Group, groups
from rlinspect.structure.spec import ABSENT, Mismatch, Part, Spec
from rlinspect.structure.summary import counted, short_repr

_DEEPEST_MATCH = 12
_LONGEST_LABEL = 60
_NO_FAULTS = Faults()


@dataclass(frozen=True)
class Size:
    rows: int
    picture_bytes: int
    picture_side: int


FULL = Size(rows=160, picture_bytes=60_000, picture_side=84)
BRIEF = Size(rows=24, picture_bytes=8_000, picture_side=48)


@dataclass
class _Node:
    part: Part
    verdict: Status
    """The worst status here and below."""
    faults: Faults
    parent: _Node | None = None
    depth: int = 0
    is_hidden: bool = False
    """Whether it starts out of sight, in a fold."""
    rank: int = 0
    """Its place, or its ancestor's, in a folded run. The first of a run are shown whole before later ones."""
    cells: tuple[Cell | None, ...] = ()
    """Empty until the node has won a row."""
    note: str = ""
    groups: list[tuple[Group, list[_Node]]] = field(default_factory=list)


def picture(
    value: Any,
    spec: Spec,
    mismatches: Sequence[Mismatch],
    *,
    name: str,
    columns: tuple[str, ...],
    focus: Sequence[Mismatch] = (),
    size: Size = FULL,
) -> Comparison:
    """`focus` holds another value's mismatches, whose places get rows here too, for comparing the two."""
    faults = Faults(mismatches, focus)
    root = _Node(Part(name, value, spec), faults.worst, faults)
    painter = Painter(size.picture_bytes, size.picture_side)
    arrivals = count()
    waiting: list[tuple[tuple[int, ...], int, _Node]] = [((), 0, root)]
    rows = size.rows
    # The way to a first mismatch is followed to its end, however deep.
    while waiting and (rows > 0 or _continues_a_path(waiting[0][-1])):
        node = heappop(waiting)[-1]
        _expand(node, painter)
        rows -= 1 + sum(group.is_folded for group, _ in node.groups[:2])
        for _, members in node.groups:
            for child in members:
                heappush(waiting, (_priority(child), next(arrivals), child))
    return Comparison(columns, _row(root, name, name))


def _priority(node: _Node) -> tuple[int, ...]:
    """Mismatches in sight, the matches beside them, repeated mismatches, and then the rest from the top."""
    if node.faults is _NO_FAULTS and node.verdict not in MISMATCHES:
        return 3 if node.is_hidden else 1, node.rank, node.depth
    return 2 if node.is_hidden else 0, -STATUSES.index(node.verdict), -node.depth


def _continues_a_path(node: _Node) -> bool:
    parent = node.parent
    if parent is None or node.is_hidden or node.verdict not in MISMATCHES or parent.faults.own:
        return False
    return not any(sibling.cells for _, members in parent.groups for sibling in members)


def _expand(node: _Node, painter: Painter) -> None:
    _, value, spec = node.part
    try:
        node.cells = painter.cells(value, spec, node.faults.own)
        found = groups(value, spec, node.faults, is_judged=node.verdict != "unchecked")
    except Exception as error:  # the user's own containers can raise from any method
        node.cells = node.cells or (Cell(type(value).__name__), Cell(spec.kind) if spec else None)
        node.note = f"not shown in full: reading it raised {type(error).__name__}"
        return
    if found and node.faults is _NO_FAULTS and _holds_itself(node):
        node.note = "holds itself"
    elif found and not node.faults.below and node.depth >= _DEEPEST_MATCH:
        node.note = "deeper levels are left out"
    else:
        node.groups = [(group, _members(node, group)) for group in found]


def _members(parent: _Node, group: Group) -> list[_Node]:
    is_shut = parent.is_hidden or (parent.parent is not None and parent.verdict not in MISMATCHES)
    return [
        _Node(
            part,
            group.status,
            parent.faults.below.get(part.key, _NO_FAULTS),
            parent,
            parent.depth + 1,
            is_hidden=is_shut or group.is_folded,
            rank=parent.rank + place * group.is_folded,
        )
        for place, part in enumerate(group.members, 1)
    ]


def _holds_itself(node: _Node) -> bool:
    above = node.parent
    while above and above.part.value is not node.part.value:
        above = above.parent
    return above is not None and node.part.value is not ABSENT


def _row(node: _Node, label: str, path: str) -> Row:
    status = node.faults.status if node.faults.own or node.faults.below else node.verdict
    return Row(label, node.cells, status, tuple(_child_rows(node, path)), path, node.note)


def _child_rows(node: _Node, path: str) -> Iterator[Row]:
    noun = _noun(node)
    left_out: dict[Status, int] = {}
    is_first = True
    for group, members in node.groups:
        rows = [_row(m, _label(m.part.key), expression(path, (m.part.key,))) for m in members if m.cells]
        if group.is_folded and (rows or not left_out):
            more = (
                [_left_out(group.count - len(rows), noun, group.status)]
                if 0 < len(rows) < group.count
                else []
            )
            label = f"{_label(members[0].part.key)} …"
            yield Row(label, (), group.status, (*rows, *more), path, _fold_note(group, noun, is_first))
        else:
            yield from rows
            if len(rows) < group.count:
                left_out[group.status] = left_out.get(group.status, 0) + group.count - len(rows)
        is_first = is_first and not (rows and group.status == "match")
    for status in sorted(left_out, key=STATUSES.index, reverse=True):
        yield _left_out(left_out[status], noun, status)


def _fold_note(group: Group, noun: str, is_first: bool) -> str:
    many = counted(group.count, noun if is_first and group.status == "match" else f"more {noun}")
    if group.status in MISMATCHES:
        return f"{many} with the same mismatch"
    return f"{many} match" if group.status == "match" else f"{many}, not compared"


def _left_out(number: int, noun: str, status: Status) -> Row:
    kind = "mismatching " if status in MISMATCHES else "matching " if status == "match" else ""
    return Row("…", (), status, note=f"{counted(number, kind + noun)} left out")


def _noun(node: _Node) -> str:
    _, value, spec = node.part
    return (spec and spec.noun) or ("key" if isinstance(value, Mapping) else "item")


def _label(key: Hashable) -> str:
    """A key as it is written, without quotes where that cannot mislead."""
    if isinstance(key, str) and key.isidentifier() and len(key) <= _LONGEST_LABEL:
        return str.__str__(key)
    return (
        f"[{key:d}]"
        if isinstance(key, int) and not isinstance(key, bool) and abs(key) < 10**20
        else short_repr(key)
    )
