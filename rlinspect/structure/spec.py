"""What every spec is: a fast test that decides, and a description for when the test fails."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from traceback import walk_tb
from typing import Any, Literal, NamedTuple

import numpy as np

from rlinspect.absent import ABSENT as ABSENT
from rlinspect.report import Severity
from rlinspect.structure.paths import Path
from rlinspect.structure.summary import short_repr

Style = Literal["random", "low", "high", "edges"]
Test = Callable[[Any], bool]


@dataclass(slots=True)
class Mismatch:
    code: str
    problem: str
    """The sentence without its subject: "has shape (14,), but the space says (16,)"."""
    advice: str
    severity: Severity = "error"
    repair: str | None = None
    """An expression that mends the value and loses nothing, with `{x}` for the value and `{np}` for numpy."""
    element: tuple[int, ...] | None = None
    """The index of the first offending element of an array."""
    path: Path = ()
    pattern: Path = ()
    """The path with its agent ids and list indices made alike. Mismatches that share it are one fault."""
    value: Any = ABSENT
    spec: Spec | None = None
    stray_key: Hashable = ABSENT
    """For a missing key, the extra key that looks like its misspelling."""
    rule: str = ""
    """The spec's own code, such as "wrong-shape", where `code` was widened to one such as "bad-reward"."""


class Part(NamedTuple):
    """A child of a value beside the child of its spec. A missing one is ABSENT; an extra one has no spec."""

    key: Hashable
    value: Any
    spec: Spec | None


class Spec:
    """A compiled space. `fits(value)` is true only if `mismatches(value)` is empty."""

    fits: Test
    authority = "the space"
    """What messages call it."""
    children: Mapping[Hashable, Spec] = {}
    """The specs that this one declares."""
    noun = ""
    """What pictures call its children, if not keys or items."""

    def __init__(self, space: Any) -> None:
        self.space = space

    @property
    def kind(self) -> str:
        return type(self.space).__name__

    @property
    def label(self) -> str:
        """One short line, such as "Box(0, 5, (16,), float32)" or "Dict, 2 keys"."""
        return self.kind

    def mismatches(self, value: Any) -> list[Mismatch]:
        """Everything that is wrong with the value, at any depth, in the order of the tree."""
        try:
            if self.fits(value):
                return []
        except Exception:
            pass  # It is raised again below, at the very part that cannot be read.
        try:
            return self.search(value)
        except Exception as error:
            *_, (frame, _) = walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__", "").startswith(("rlinspect.", "numpy.")):
                raise  # not the value's fault
            problem = f"cannot be read: its own code raises {short_repr(error)}"
            advice = "Use plain dicts, tuples and arrays."
            return [Mismatch("wrong-type", problem, advice, value=value, spec=self)]

    def search(self, value: Any) -> list[Mismatch]:
        """The mismatches of a value that failed the fast test."""
        found = list(self.inspect(value))
        for mismatch in found:
            if mismatch.spec is None and not mismatch.path:
                mismatch.value, mismatch.spec = value, self
        for key, item, spec in self.parts(value):
            if spec is not None and item is not ABSENT:
                for mismatch in spec.mismatches(item):
                    mismatch.path = (key, *mismatch.path)
                    mismatch.pattern = (self.alike(key), *mismatch.pattern)
                    found.append(mismatch)
        return found

    def inspect(self, value: Any) -> Iterable[Mismatch]:
        """What is wrong at this level, leaving the parts to their own specs."""
        return ()

    def parts(self, value: Any) -> Iterable[Part]:
        """The value's children beside their specs. Nothing for a leaf, or for the wrong kind of container."""
        return ()

    def alike(self, key: Hashable) -> Hashable:
        """What this key shares with the siblings in which the same mismatch is the same fault."""
        return key

    def flaws(self) -> Iterable[Mismatch]:
        """What is wrong with this level of the space itself."""
        return ()

    def fields(self) -> Hashable:
        """What defines this level of the space. Spaces' own `==` is too loose to notice a change."""
        return ()

    def signature(self) -> Hashable:
        return self.kind, self.fields(), tuple((k, child.signature()) for k, child in self.children.items())

    def draw(self, rng: np.random.Generator, count: int, style: Style = "random") -> list[Any]:
        """Values inside the space, in the form that its own `sample` gives."""
        raise NotImplementedError(f"{self.label} has no way to draw a value")

    def sample(self) -> Any:
        """An example to show, or ABSENT. It is always the same, and touches no generator of the user's."""
        try:
            return self.draw(np.random.default_rng(0), 1)[0]
        except Exception:
            return ABSENT

    def batched(self, count: int) -> Spec:
        """The spec of `count` values, stacked as vector envs stack them."""
        from rlinspect.structure.containers import BatchSpec

        return BatchSpec(self, count)

    def walk(self, path: Path = ()) -> Iterator[tuple[Path, Spec]]:
        yield path, self
        for key, child in self.children.items():
            yield from child.walk((*path, key))

    def accepts(self, value: Any) -> bool:
        """The space's own verdict, for the forms on which libraries and their versions differ."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return bool(self.space.contains(value))
            except Exception:
                return False


def never(value: object) -> bool:
    return False
