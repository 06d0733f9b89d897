"""Finds the very axis, dtype, kind or bound that differs, in the texts of a row's two cells."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from rlinspect.structure.spec import Mismatch

Spans = list[tuple[int, int]]

_SHAPE = re.compile(r"\((?:\d+,|\d+(?:, \d+)+|)\)")
_DTYPE = re.compile(r"\b(?:u?int|b?float|complex)\d+\b|\bbool\b|^\S+(?= \()")
_KIND = re.compile(r"^[^\s,(]+")
_COUNT = re.compile(r"\d[\d,]*(?= (?:item|key|character))")
_LIMITS = re.compile(r"(?<=\w\()[^()]+?(?=, \(|\))")
_SCALAR = re.compile(r"(?<=\w )[^\s(]+$")


def marks(got: str, wanted: str, mismatches: Sequence[Mismatch]) -> tuple[Spans, Spans]:
    """The spans to mark in the value's text, and in the spec's."""
    mine: Spans = []
    theirs: Spans = []
    for mismatch in mismatches:
        if mismatch.code == "wrong-shape":
            left, right = _axes(got, wanted, getattr(mismatch.spec, "shape", None))
        else:
            patterns = _patterns(mismatch.code, got, wanted)
            left, right = (_found(pattern, text) for pattern, text in zip(patterns, (got, wanted)))
        mine += left
        theirs += right
    return mine, theirs


def _patterns(code: str, got: str, wanted: str) -> tuple[re.Pattern[str] | None, re.Pattern[str] | None]:
    if code == "wrong-dtype":
        return _KIND, _DTYPE
    if code in ("out-of-bounds", "not-finite"):
        return _SCALAR if "," not in got else None, _LIMITS if code == "out-of-bounds" else None
    counts = [_COUNT.findall(text) for text in (got, wanted)]
    is_length = all(counts) and counts[0] != counts[1] and ("key" in got) == ("key" in wanted)
    if code == "too-long" or (code == "wrong-structure" and is_length):
        return _COUNT, _COUNT
    return (_KIND, _KIND) if code in ("wrong-type", "wrong-structure") else (None, None)


def _found(pattern: re.Pattern[str] | None, text: str) -> Spans:
    return [match.span() for match in pattern.finditer(text)][-1:] if pattern else []


def _axes(got: str, wanted: str, declared: tuple[int, ...] | None) -> tuple[Spans, Spans]:
    mine, theirs = _lengths(got), _lengths(wanted)
    if mine is None or theirs is None:
        return _found(_SHAPE, got) or _found(_KIND, got), _found(_SHAPE, wanted) or _found(_KIND, wanted)
    shape = [int(got[start:end]) for start, end in mine]
    other = [int(wanted[start:end]) for start, end in theirs] if declared is None else list(declared)
    # A stack's label has its leading axis in front, and then the label of one item.
    theirs = [_found(_KIND, wanted)[0]] * (len(other) - len(theirs)) + theirs
    if len(shape) == len(other):
        differing = [axis for axis, lengths in enumerate(zip(shape, other)) if lengths[0] != lengths[1]]
        return [mine[axis] for axis in differing], [theirs[axis] for axis in differing]
    front = _shared(shape, other)
    back = _shared(shape[front:][::-1], other[front:][::-1])
    return mine[front : len(mine) - back], theirs[front : len(theirs) - back]


def _shared(one: list[int], other: list[int]) -> int:
    """How many leading axes agree."""
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))


def _lengths(text: str) -> Spans | None:
    """Where the numbers of the shape in this text are, or None if it has no shape."""
    for start, end in _found(_SHAPE, text):
        return [match.span() for match in re.compile(r"\d+").finditer(text, start, end)]
    return None
