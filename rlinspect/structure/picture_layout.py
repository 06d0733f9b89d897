"""Sorts the children of a value into groups of siblings that can fold into one row."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Any

from rlinspect.report.tree import MISMATCHES, STATUSES, Status
from rlinspect.structure.arrays import ArraySpec
from rlinspect.structure.conversion import as_numbers
from rlinspect.structure.examples import ExampleSpec
from rlinspect.structure.spec import ABSENT, Mismatch, Part, Spec

_FEW = 7  # this many children are listed in their order, whatever they are
_SHORTEST_FOLD = 3
_MOST_MEMBERS = 100


class Faults:
    """The mismatches at one place of a value, and by key those below it."""

    def __init__(self, mismatches: Iterable[Mismatch] = (), focus: Iterable[Mismatch] = ()) -> None:
        self.own: list[Mismatch] = []
        self.below: dict[Hashable, Faults] = {}
        for mismatch in mismatches:
            self._reach(mismatch.path).own.append(mismatch)
            if mismatch.stray_key is not ABSENT:
                self._reach((*mismatch.path[:-1], mismatch.stray_key)).own.append(mismatch)
        for mismatch in focus:
            self._reach(mismatch.path)

    def _reach(self, path: Sequence[Hashable]) -> Faults:
        place = self
        for key in path:
            place = place.below.get(key) or place.below.setdefault(key, Faults())
        return place

    @cached_property
    def status(self) -> Status:
        return worst(mismatch.severity for mismatch in self.own)

    @cached_property
    def worst(self) -> Status:
        return worst([self.status, *(place.worst for place in self.below.values())])

    @cached_property
    def likeness(self) -> Hashable:
        """Equal for siblings that have the same mismatches, apart from the numbers that offend."""
        own = tuple((m.code, m.severity, m.problem if m.element is None else "") for m in self.own)
        return own, tuple((key, place.likeness) for key, place in self.below.items())


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default="match")


@dataclass
class Group:
    """Siblings that are alike. Only the first members are kept, but all are counted."""

    status: Status
    members: list[Part] = field(default_factory=list)
    count: int = 0
    is_folded: bool = False


def groups(value: Any, spec: Spec | None, faults: Faults, is_judged: bool) -> list[Group]:
    """The value's children: in their order if they are few, and otherwise mismatches first."""
    parts = iter(spec.parts(value) if spec and value is not ABSENT else ())
    first = list(islice(parts, _FEW + 1))
    if not first:
        return _unpaired(value, spec) if faults.own or not is_judged else []
    sorter = _Sorter(faults, is_judged)
    if len(first) <= _FEW:
        return [Group(sorter.status(part), [part], 1) for part in first]
    return sorter.sorted(first, parts, _size(value))


class _Sorter:
    def __init__(self, faults: Faults, is_judged: bool) -> None:
        self._faults, self._is_judged = faults, is_judged

    def status(self, part: Part) -> Status:
        if place := self._faults.below.get(part.key):
            return place.worst
        if part.spec is None or part.value is ABSENT:
            # A tuple of another length has one mismatch, which these gaps are the sign of.
            return self._faults.status if self._faults.own else "unchecked"
        is_doubtful = not self._is_judged or (self._faults.own and part.spec.mismatches(part.value))
        return "unchecked" if is_doubtful else "match"

    def sorted(self, first: list[Part], later: Iterator[Part], size: int) -> list[Group]:
        found: dict[Hashable, Group] = {}
        unseen = len(self._faults.below)
        for seen, part in enumerate(chain(first, later), 1):
            place, status = self._faults.below.get(part.key), self.status(part)
            likeness = place.likeness if place else (status, part.spec is None)
            group = found.get(likeness) or found.setdefault(likeness, Group(status))
            group.count += 1
            if len(group.members) < _MOST_MEMBERS:
                group.members.append(part)
            unseen -= place is not None
            size += part.value is ABSENT
            if status == "match" and group.count >= _MOST_MEMBERS and not unseen and not self._faults.own:
                group.count += max(size - seen, 0)  # all that follow match, and may be millions
                break
        ordered = sorted(found.values(), key=lambda group: (-STATUSES.index(group.status), group.count > 1))
        return [piece for group in ordered for piece in self._split(group, is_alone=len(ordered) == 1)]

    @staticmethod
    def _split(group: Group, is_alone: bool) -> list[Group]:
        """The members that are listed, then the fold of the others."""
        listed = 1 if group.status in MISMATCHES else _FEW - _SHORTEST_FOLD if is_alone else 0
        if group.count - listed < _SHORTEST_FOLD:
            return [group]
        fold = Group(group.status, group.members[listed:], group.count - listed, is_folded=True)
        return [Group(group.status, group.members[:listed], listed), fold]


def _unpaired(value: Any, spec: Spec | None) -> list[Group]:
    """Where the two sides cannot be paired, each shows its own first children beside gaps."""
    mine: list[Part] = []
    theirs: list[Part] = []
    if not (isinstance(spec, ArraySpec) and as_numbers(value) is not None):
        mine = [Part(key, item, None) for key, item in _first_items(value)]
    size = 0
    if isinstance(spec, ExampleSpec):
        theirs = [
            Part(key, ABSENT, ExampleSpec(item, spec.authority)) for key, item in _first_items(spec.space)
        ]
        size = _size(spec.space)
    elif spec:
        theirs = [Part(key, ABSENT, child) for key, child in islice(spec.children.items(), _FEW)]
        size = len(spec.children)
    return [
        Group("unchecked", parts, count) for parts, count in ((mine, _size(value)), (theirs, size)) if parts
    ]


def _first_items(value: Any) -> Iterable[tuple[Hashable, Any]]:
    if isinstance(value, dict):
        return islice(dict.items(value), _FEW)
    return enumerate(islice(value, _FEW)) if isinstance(value, list | tuple) else ()


def _size(value: Any) -> int:
    return len(value) if isinstance(value, Sized) and getattr(value, "ndim", None) != 0 else 0
