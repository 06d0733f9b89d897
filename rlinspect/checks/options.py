"""What `check` was asked to do."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from math import inf
from numbers import Integral, Real
from typing import Any

from rlinspect.checks.trainers import TRAINERS
from rlinspect.report import InputError
from rlinspect.report.catalogue import CATALOGUE
from rlinspect.structure.summary import described

DEFAULT_STEPS, DEFAULT_SECONDS = 10_000, 3.0


@dataclass(frozen=True)
class Options:
    """The run stops at `steps` or at `seconds`, whichever comes first. Either may be infinite."""

    steps: float = DEFAULT_STEPS
    seconds: float = DEFAULT_SECONDS
    seed: int = 0
    policy: Any = None
    trainer: str | None = None
    ignore: frozenset[str] = frozenset()
    workers: int | None = None
    on_progress: Callable[[int], None] | None = None
    """In a worker, what hears of the steps done, in place of the console."""

    @classmethod
    def validated(
        cls,
        steps: int | None = None,
        seconds: float | None = None,
        seed: int = 0,
        policy: Any = None,
        trainer: str | None = None,
        ignore: Iterable[str] = (),
        workers: int | None = None,
    ) -> Options:
        if steps is None and seconds is None:
            steps, seconds = DEFAULT_STEPS, DEFAULT_SECONDS
        if seconds is not None and not (isinstance(seconds, Real) and 0 < seconds < inf):
            raise InputError(f"`seconds` must be a positive number, not {described(seconds)}.")
        if policy is not None and not callable(getattr(policy, "predict", policy)):
            raise InputError(
                f"`policy` must be a function or a model with `predict`, not {described(policy)}."
            )
        if trainer not in (None, *TRAINERS):
            raise InputError(f"The trainer must be {' or '.join(TRAINERS)}, not {described(trainer)}.")
        return cls(
            inf if steps is None else _whole("steps", steps, least=1),
            inf if seconds is None else float(seconds),
            _whole("seed", seed, least=0),
            policy,
            trainer,
            _codes(ignore),
            None if workers is None else _whole("workers", workers, least=1),
        )


def _whole(name: str, number: Any, least: int) -> int:
    is_whole = isinstance(number, Integral) or (isinstance(number, float) and number.is_integer())
    if not is_whole or isinstance(number, bool) or number < least:
        raise InputError(f"`{name}` must be a whole number from {least} up, not {described(number)}.")
    return int(number)


def _codes(ignore: Any) -> frozenset[str]:
    codes = [ignore] if isinstance(ignore, str) or not isinstance(ignore, Iterable) else list(ignore)
    for code in map(str, codes):
        if code not in CATALOGUE:
            hint = "".join(f" Did you mean {close}?" for close in get_close_matches(code, CATALOGUE, 1))
            raise InputError(f"There is no code {code!r} to ignore.{hint}")
    return frozenset(codes)
