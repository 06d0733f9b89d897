"""The rule that the same seed and actions give the same run. It is judged at the innermost env."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Any, NamedTuple

from rlinspect.checks.driver import Driver
from rlinspect.checks.layer import Call, Layer
from rlinspect.checks.ledger import Episode, Script
from rlinspect.checks.snapshots import difference, snapshot, weight
from rlinspect.envs.adapter import NAMES, Step
from rlinspect.report import Finding, Fix, Occurrence
from rlinspect.source.locating import method_definition
from rlinspect.source.randomness import Cause, generators_in, surviving_state, unseeded_draw
from rlinspect.source.search import culprit
from rlinspect.source.trace import Trace
from rlinspect.structure import is_a
from rlinspect.structure.paths import Path, expression, listed

_CALLS, _BYTES = 600, 30_000_000
_TOLERANCE = 1e-5
_RESETS_COMPARED = 4
_WAYS = {
    "apart": "Draw every random number from a generator that `reset` seeds, and set all state afresh there.",
    "unseeded": "Trainers seed only the first reset. Keep the generator as it is when `seed` is None.",
    "rounding": "The difference is only one of rounding, which rarely matters.",
    "info": "That is harmless if it is a clock time.",
}
"""How two runs can differ, with the advice for each. Only the first is a warning."""


class Parting(NamedTuple):
    call: int
    """The index of the first call whose outcome differs."""
    path: Path
    """Into the step record."""


class Repetition:
    """Make it before the run, whose first calls it then logs."""

    def __init__(self, driver: Driver, is_alone: bool) -> None:
        """`is_alone` is false if a policy runs too, and so may draw from the env's global generator."""
        self.driver = driver
        self.layer: Layer = next(layer for layer in driver.layers if layer.is_innermost)
        self.is_alone = is_alone and len(driver.layers) == 1
        self.script: Script = ()
        opts_out = getattr(getattr(self.layer.env, "spec", None), "nondeterministic", False) is True
        self.layer.calls_to_log = _CALLS if self.layer.adapter.repeats_with_seed and not opts_out else 0

    def bound_memory(self) -> None:
        layer = self.layer
        layer.calls_to_log = min(layer.calls_to_log, max(_BYTES // weight(layer.log[-1:]), 4))

    def findings(self, deadline: float) -> Iterator[Finding]:
        log, self.layer.calls_to_log = self.layer.log, 0
        if not log or not _is_seeded(log[0]):
            yield from self._swallowed_seed() if log and self.layer.adapter.takes_seed else ()
            return
        partings = self._partings(log, deadline)
        if partings and not self.is_alone:  # a wrapper or another sub-env may have had a hand in the run
            log = [call._replace(outcome=snapshot(outcome)) for call, outcome in self._again(log, deadline)]
            partings = self._partings(log, deadline)
        if kind := next((way for way in _WAYS if way in partings), None):
            yield self._finding(log, partings[kind], kind, deadline)
        elif note := self._unused_generator():
            yield note

    def _swallowed_seed(self) -> Iterator[Finding]:
        """A wrapper of the user's takes the seed, and the env inside starts anew each time without it."""
        driver, starts = self.driver, []
        wrappers = list(self.layer.outers())
        for wrapper in wrappers:
            wrapper.calls_to_log = sys.maxsize
        for _ in range(_RESETS_COMPARED):
            starts += [snapshot(self.layer.adapter.last[0])] if driver.reset(0) else []
        for wrapper in wrappers:
            wrapper.calls_to_log = 0
        driver.take()
        taker = next((wrapper for wrapper in wrappers if any(map(_is_seeded, wrapper.log))), None)
        if taker and taker.is_users and any(difference(starts[0], s, _TOLERANCE) is not None for s in starts):
            yield Finding(
                "not-reproducible",
                "warning",
                "observation",
                f"obs differs between two resets with the same seed: `{taker.name}` does not pass it on.",
                Fix("Give `seed=seed` to the `reset` of the env inside."),
                source=culprit(method_definition(taker.env, "reset")),
            )

    def _again(self, log: Sequence[Call], deadline: float) -> Iterator[tuple[Call, tuple[Any, ...]]]:
        for call in log:
            try:
                getattr(self.layer.env, call.method)(
                    *map(snapshot, call.arguments), **snapshot(call.keywords)
                )
            except Exception:
                return
            finally:
                self.layer.failed_in = None
                self.driver.sightings.clear()
            yield call, tuple(self.layer.adapter.last)
            if perf_counter() > deadline:
                return

    def _partings(self, log: Sequence[Call], deadline: float) -> dict[str, Parting]:
        """The first place at which the runs part in each of the ways in `_WAYS`."""
        found: dict[str, Parting] = {}
        starts = [index for index, call in enumerate(log) if _is_seeded(call)]
        for start, end in zip(starts, [*starts[1:], len(log)]):
            resets, is_rounded = 0, False
            for index, (call, outcome) in enumerate(self._again(log[start:end], deadline), start):
                resets += call.method == "reset"
                if call.method == "seed" or (path := difference(call.outcome, outcome)) is None:
                    continue
                if (real := difference(call.outcome[:4], outcome[:4], _TOLERANCE)) is None:
                    is_rounded |= path[0] != 4
                    found.setdefault("info" if path[0] == 4 else "rounding", Parting(index, path))
                    continue
                if not is_rounded:  # rounding that grows, as in a chaotic system, is still only rounding
                    found.setdefault("apart" if resets == 1 else "unseeded", Parting(index, real))
                break
            if "apart" in found or perf_counter() > deadline:
                break
        return found

    def _finding(self, log: Sequence[Call], parting: Parting, kind: str, deadline: float) -> Finding:
        start = max(i for i in range(parting.call + 1) if _is_seeded(log[i]))
        calls = log[start : parting.call + 1]
        seed = _seed_of(calls[0])
        resets = [i for i, call in enumerate(log[: parting.call + 1]) if call.method == "reset"]
        step = sum(call.method == "step" for call in log[resets[-1] : parting.call + 1])
        part, path = Step._fields[parting.path[0]], parting.path[1:]  # type: ignore[call-overload]
        cause = self._cause(log[start:], len(calls), deadline) if kind in ("apart", "unseeded") else None
        when = f"at step {step}" if step else "at the start"
        when += " of the next episode, which has no seed of its own," * (kind == "unseeded")
        message = f"{expression(getattr(NAMES, part), path)} differs {when} between two runs"
        message += f" with seed {seed} and the same actions{f': {cause.because}' if cause else ''}."
        if kind == "apart" and self.is_alone:
            self.script = _script(calls, seed)
        return Finding(
            "not-reproducible",
            "warning" if kind == "apart" else "note",
            part,
            message,
            Fix(cause.advice if cause and kind == "apart" else _WAYS[kind]),
            listed(path),
            source=cause and cause.source,
            occurrence=Occurrence(len(resets), step),
        )

    def _cause(self, log: Sequence[Call], length: int, deadline: float) -> Cause | None:
        """`log` starts with a seeded call, and the runs part at the last of its first `length` calls."""
        env, trace = self.layer.env, Trace([self.layer.env])
        opening = next(i for i, call in enumerate(log) if call.method == "reset") + 1
        older, times = list(generators_in(env)), [0]
        with trace.recording():
            times += (trace.now for _ in self._again(log[: max(length, opening + 2)], deadline))
        with suppress(Exception):  # code that the search cannot read costs the line, not the finding
            if cause := unseeded_draw(env, trace, older, times[length - 1]):
                return cause
            states = []
            for _ in range(2):
                for index, _ in enumerate(self._again(log[: opening + 30], deadline), 1):
                    states += [_state(env)] if index == opening else []
            differing = [n for n in states[1] if difference(states[0].get(n), states[1][n]) is not None]
            return surviving_state(env, trace, differing, times[opening])
        return None

    def _unused_generator(self) -> Finding | None:
        env = self.layer.env
        is_plain = self.layer.is_users and is_a(env, "gymnasium.Env") and not is_a(env, "ray.MultiAgentEnv")
        if not is_plain or vars(env).get("_np_random") is not None:
            return None
        message = "reset() leaves `self.np_random` unseeded, which gymnasium's own checker refuses."
        return Finding("not-reproducible", "note", "env", message, Fix("Call `super().reset(seed=seed)`."))


def _is_seeded(call: Call) -> bool:
    return call.method in ("seed", "reset") and _seed_of(call) is not None


def _seed_of(call: Call) -> Any:
    return call.arguments[0] if call.arguments else call.keywords.get("seed")


def _state(env: Any) -> dict[str, Any]:
    return {name: snapshot(value) for name, value in vars(env).items() if weight(value) < 1_000_000}


def _script(calls: Sequence[Call], seed: int) -> Script:
    actions = [[*call.arguments, *call.keywords.values()][0] for call in calls if call.method == "step"]
    return (Episode(seed, actions),)
