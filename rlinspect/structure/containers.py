"""Spaces with a fixed set of children: Dict and Tuple, and the plain dicts and tuples of dm_env."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from rlinspect.structure.compiling import compile_space, compiles
from rlinspect.structure.paths import Unlisted
from rlinspect.structure.spec import ABSENT, Mismatch, Part, Spec, Style
from rlinspect.structure.summary import counted, described, short_repr

_MAX_SPELLINGS = 20


def wrong_container(value: Any, wanted: str, advice: str, repair: str | None = None) -> Mismatch:
    code = "wrong-type" if value is None else "wrong-structure"
    return Mismatch(code, f"is {described(value)}, but {wanted}", advice, repair=repair)


def keys_text(keys: Iterable[Hashable]) -> str:
    every = list(keys)
    return ", ".join(map(short_repr, every[:6])) + (", …" if len(every) > 6 else "")


class DictSpec(Spec):
    def __init__(self, space: Any, children: Mapping[Hashable, Spec]) -> None:
        super().__init__(space)
        self.children = children
        tests, size = [(key, child.fits) for key, child in children.items()], len(children)

        def fits(value: Any) -> bool:
            if not isinstance(value, dict) or len(value) != size:
                return False
            for key, test in tests:  # noqa: SIM110 (all() with a generator takes twice as long)
                if key not in value or not test(value[key]):
                    return False
            return True

        self.fits = fits

    @property
    def label(self) -> str:
        return f"{self.kind}, {counted(len(self.children), 'key')}"

    def holds(self, value: Any) -> bool:
        """Whether the value is the right kind of container."""
        return isinstance(value, dict)

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        if not self.holds(value):
            yield wrong_container(
                value,
                f"{self.authority} says a dict with {counted(len(self.children), 'key')}",
                f"Return a dict with the keys {keys_text(self.children)}, or change {self.authority}.",
                "dict({x})" if isinstance(value, Mapping) else None,
            )
        else:
            yield from key_mismatches(value, self.children, self.authority)

    def parts(self, value: Any) -> Iterator[Part]:
        if self.holds(value):
            yield from (Part(key, value.get(key, ABSENT), child) for key, child in self.children.items())
            yield from (Part(key, item, None) for key, item in value.items() if key not in self.children)

    def signature(self) -> Hashable:
        return self.kind, frozenset((key, child.signature()) for key, child in self.children.items())

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        columns = {key: child.draw(rng, count, style) for key, child in self.children.items()}
        return [{key: column[row] for key, column in columns.items()} for row in range(count)]

    def batched(self, count: int) -> Spec:
        return DictSpec(self.space, {key: child.batched(count) for key, child in self.children.items()})


def key_mismatches(
    value: Mapping[Hashable, Any], wanted: Mapping[Hashable, Any], authority: str
) -> Iterator[Mismatch]:
    missing = [key for key in wanted if key not in value]
    extra = dict.fromkeys(key for key in value if key not in wanted)
    for key in missing:
        stray = _misspelling(key, extra, only_one_missing=len(missing) == 1)
        extra.pop(stray, None)
        if stray is ABSENT:
            problem = f"is missing, but {authority} has that key"
            advice = f"Give it a value on every step, or take it out of {authority}."
        else:
            problem = f"is missing; the value has the key {short_repr(stray)} instead"
            advice = f"Use the same key in the value and in {authority}."
        yield Mismatch("missing-key", problem, advice, path=(key,), pattern=(key,), stray_key=stray)
    for key in extra:
        problem = f"is there, but {authority} has no such key"
        advice = f"Add it to {authority}, or leave it out of the value."
        yield Mismatch("extra-key", problem, advice, path=(key,), pattern=(key,), value=value[key])


def _misspelling(key: Hashable, extra: Mapping[Hashable, None], only_one_missing: bool) -> Hashable:
    if only_one_missing and len(extra) == 1:
        return next(iter(extra))
    candidates = extra if len(extra) <= _MAX_SPELLINGS else ()
    spellings = {short_repr(other).lower().strip("'"): other for other in candidates}
    close = get_close_matches(short_repr(key).lower().strip("'"), spellings, n=1, cutoff=0.7)
    stray: Hashable = spellings[close[0]] if close else ABSENT
    return stray


class TupleSpec(Spec):
    def __init__(self, space: Any, items: Sequence[Spec]) -> None:
        super().__init__(space)
        self.children = dict(enumerate(items))
        tests, size = list(enumerate(item.fits for item in items)), len(items)
        self.plain = plain = list if isinstance(space, list) else tuple

        def fits(value: Any) -> bool:
            if not isinstance(value, plain) or len(value) != size:
                return False
            for index, test in tests:  # noqa: SIM110 (all() with a generator takes twice as long)
                if not test(value[index]):
                    return False
            return True

        self.fits = fits

    @property
    def label(self) -> str:
        return f"{self.kind}, {counted(len(self.children), 'item')}"

    def holds(self, value: Any) -> bool:
        if isinstance(value, np.ndarray):
            return value.shape[:1] == (len(self.children),) and self.accepts(value)
        return isinstance(value, tuple | list)

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        size, name = len(self.children), self.plain.__name__
        wanted = f"{self.authority} says a {name} of {counted(size, 'item')}"
        if not self.holds(value) or len(value) != size:
            advice = f"Return a {name} of {counted(size, 'item')}, or change {self.authority} to match."
            yield wrong_container(value, wanted, advice)
        elif not isinstance(value, self.plain):
            mismatch = wrong_container(value, wanted, f"Convert it with `{name}(…)`.", f"{name}({{x}})")
            mismatch.severity = "note" if hasattr(self.space, "contains") else "error"
            yield mismatch

    def parts(self, value: Any) -> Iterator[Part]:
        if self.holds(value):
            for index in range(max(len(value), len(self.children))):
                yield Part(index, value[index] if index < len(value) else ABSENT, self.children.get(index))

    def search(self, value: Any) -> list[Mismatch]:
        found = super().search(value)
        # With an item too many or too few, the others may merely be shifted.
        return found[:1] if found and self.holds(value) and len(value) != len(self.children) else found

    @cached_property
    def _first_twins(self) -> dict[Hashable, Hashable]:
        first: dict[Hashable, Hashable] = {}
        return {key: first.setdefault(child.signature(), key) for key, child in self.children.items()}

    def alike(self, key: Hashable) -> Hashable:
        return self._first_twins[key]

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        columns = [child.draw(rng, count, style) for child in self.children.values()]
        return [self.plain(column[row] for column in columns) for row in range(count)]

    def batched(self, count: int) -> Spec:
        return TupleSpec(self.space, [child.batched(count) for child in self.children.values()])


class BatchSpec(TupleSpec):
    """One whole value for each sub-env, where values cannot be stacked into an array."""

    def __init__(self, item: Spec, count: int) -> None:
        super().__init__((), [item] * count)

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        return (mismatch for mismatch in super().inspect(value) if not mismatch.repair)  # a list will do

    def parts(self, value: Any) -> Iterator[Part]:
        return (part._replace(key=Unlisted(index)) for index, part in enumerate(super().parts(value)))


@compiles("Dict", "builtins.dict")
def _dict(space: Any) -> Spec:
    spaces = space if isinstance(space, dict) else space.spaces
    return DictSpec(space, {key: compile_space(child) for key, child in spaces.items()})


@compiles("Tuple", "builtins.tuple", "builtins.list")
def _tuple(space: Any) -> Spec:
    return TupleSpec(space, [compile_space(child) for child in getattr(space, "spaces", space)])
