"""Specs for what a step gives beside the observation: rewards, flags and infos, alone or for many."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cache
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from rlinspect.structure import Mismatch, Spec
from rlinspect.structure.bounds import Bounds
from rlinspect.structure.conversion import as_numbers
from rlinspect.structure.spec import Part, Test, never
from rlinspect.structure.summary import described

_REALS = frozenset({float, int, np.float64, np.float32, np.int64, np.int32})
_FINITE = "Guard the step that makes it: look for a division by zero, the log of zero, or missing data."


class _Signal(Spec):
    wording = ""

    def __init__(self) -> None:
        super().__init__(None)

    @property
    def label(self) -> str:
        return self.wording


class Anything(_Signal):
    wording = "not checked"
    fits = staticmethod(lambda value: True)


class Reward(_Signal):
    wording = "one finite number"
    fits = staticmethod(lambda value: type(value) in _REALS and isfinite(value))

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        problem = f"is {described(value)}, but a reward is one number"
        array = as_numbers(float(value) if isinstance(value, Real) else value)
        if array is None:
            yield Mismatch("wrong-type", problem, "Return a float on every path, if only `0.0`.")
        elif array.size != 1:
            yield Mismatch(
                "wrong-shape", problem, "Reduce it to one number, with `sum` or `mean` for example."
            )
        elif type(value) is tuple:
            yield Mismatch("wrong-shape", problem, "Remove the comma after it.", repair="{only}")
        elif array.shape:
            repair = "{x}.item()" if hasattr(value, "item") else None
            yield Mismatch("wrong-shape", problem, "Take the number out of it with `.item()`.", repair=repair)
        elif not np.isfinite(array):
            yield Mismatch("not-finite", f"is {'NaN' if np.isnan(array) else array}", _FINITE, element=())
        elif isinstance(value, bool) or not isinstance(value, Real):
            harmless = isinstance(value, bool | np.bool_ | np.ndarray)
            advice = "Convert it with `float(…)`."
            yield Mismatch("wrong-type", problem, advice, "note" if harmless else "warning", "float({x})")


class Flag(_Signal):
    wording = "True or False"
    fits = staticmethod(lambda value: value is False or value is True or type(value) is np.bool_)

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        problem = f"is {described(value)}, but a flag is True or False"
        array = as_numbers(value)
        if array is None:
            yield Mismatch("wrong-type", problem, "Return True or False on every path.")
        elif array.size != 1:
            yield Mismatch("wrong-shape", problem, "Reduce it to one boolean with `.any()` or `.all()`.")
        else:
            harmless = isinstance(value, np.ndarray) and array.dtype == bool
            plain = array.item() in (0, 1) and not isinstance(value, list | tuple)
            yield Mismatch(
                "wrong-shape" if array.shape else "wrong-type",
                problem,
                "Convert it with `bool(…)`.",
                "error" if array.shape else "note" if harmless else "warning",
                "bool({x})" if plain else None,
            )


class Info(_Signal):
    wording = "a dict"
    fits = staticmethod(dict.__instancecheck__)

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        empty = value is None or (isinstance(value, list | tuple | str | set) and not value)
        yield Mismatch(
            "wrong-type",
            f"is {described(value)}, but an info is a dict",
            "Return a dict: `{}` if there is nothing to say.",
            repair="{{}}" if empty else "dict({x})" if isinstance(value, Mapping) else None,
        )


class Column(_Signal):
    """A reward or a flag for each sub-env of a vector env."""

    def __init__(self, count: int, of_flags: bool) -> None:
        super().__init__()
        self.shape = shape = (count,)
        self.of_flags = of_flags
        self.wording = f"{'booleans' if of_flags else 'finite numbers'} of shape {shape}"
        dtypes = set(map(np.dtype, "?" if of_flags else "efdbhilqBHILQ"))

        @cache
        def test_for(dtype: np.dtype[Any]) -> Test | None:
            return Bounds(None, None, shape, dtype).holds_in_dtype if dtype in dtypes else never

        ndarray = np.ndarray
        self.fits = lambda value: (
            type(value) is ndarray
            and value.shape == shape
            and ((finite := test_for(value.dtype)) is None or finite(value))
        )

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        problem = f"is {described(value)}, but a vector env gives {self.wording}"
        advice = "Return an array with one entry for each sub-env."
        array = as_numbers(value)
        if array is None:
            yield Mismatch("wrong-type", problem, advice)
        elif array.shape != self.shape:
            plain = isinstance(value, np.ndarray) and array.size == self.shape[0]
            yield Mismatch("wrong-shape", problem, advice, repair="{x}.reshape(-1)" if plain else None)
        elif not np.isfinite(array).all():
            index = int(np.isfinite(array).argmin())
            yield Mismatch("not-finite", f"is {array[index]} for sub-env {index}", _FINITE, element=(index,))
        elif self.of_flags and array.dtype != bool:
            repair = "{np}.asarray({x}, dtype=bool)" if np.isin(array, (0, 1)).all() else None
            yield Mismatch("wrong-dtype", problem, "Give the array `dtype=bool`.", "warning", repair)
        elif isinstance(value, list | tuple):
            yield Mismatch("wrong-type", problem, advice, "warning", "{np}.array({x})")


class _Specs(dict[Hashable, Spec]):
    def __init__(self, spec_of: Callable[[Hashable], Spec]) -> None:
        self.spec_of = spec_of

    def __missing__(self, agent: Hashable) -> Spec:
        return self.setdefault(agent, self.spec_of(agent))


class PerAgent(_Signal):
    """A dict from any agents to their values. Which agents belong in it is for the family to say."""

    wording = "a dict of agents"
    noun = "agent"

    def __init__(self, spec_of: Callable[[Hashable], Spec]) -> None:
        super().__init__()
        self.children = specs = _Specs(spec_of)

        def fits(value: Any) -> bool:
            if not isinstance(value, dict):
                return False
            for agent, item in value.items():  # noqa: SIM110 (all() with a generator takes twice as long)
                if not specs[agent].fits(item):
                    return False
            return True

        self.fits = fits

    @classmethod
    def alike_for_all(cls, spec: Spec) -> PerAgent:
        each = cls(lambda agent: spec)
        test: Test = spec.fits
        each.fits = lambda value: isinstance(value, dict) and all(map(test, value.values()))
        return each

    def inspect(self, value: Any) -> Iterator[Mismatch]:
        if not isinstance(value, dict):
            yield Mismatch(
                "wrong-structure",
                f"is {described(value)}, but a multi-agent env gives a dict with an entry for each agent",
                "Return a dict keyed by agent id.",
            )

    def parts(self, value: Any) -> Iterator[Part]:
        if isinstance(value, dict):
            yield from (Part(agent, item, self.children[agent]) for agent, item in value.items())

    def alike(self, key: Hashable) -> Hashable:
        return None


ANYTHING, REWARD, FLAG, INFO = Anything(), Reward(), Flag(), Info()
