"""Brings a fault back: to shorten the way to it, and to watch the user's code while it happens."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import count, cycle
from time import perf_counter

from rlinspect.checks.blame import Clue, clues
from rlinspect.checks.choosing import SHARES, Explorer, Follower
from rlinspect.checks.driver import Driver
from rlinspect.checks.layer import Sighting
from rlinspect.checks.ledger import Entry, Episode, Script
from rlinspect.envs import layers
from rlinspect.envs.aec import AECEnv
from rlinspect.source.locating import Witness
from rlinspect.source.trace import END, Trace
from rlinspect.structure import ABSENT
from rlinspect.structure.paths import Path

_TRACED_CALLS = 600
_SHRINKING_STEPS = 5_000
_WANDERING_STEPS, _WANDERING_SECONDS = 500, 0.5
Position = tuple[int, int]
"""An episode of a script, and how many of its actions have been taken."""


class Chase:
    """The pursuit of one entry's fault. Past `deadline` it runs the env no more."""

    def __init__(
        self,
        driver: Driver,
        chooser: Explorer | Follower,
        entry: Entry,
        calls: int,
        deadline: float,
        unrepairable_paths: frozenset[Path],
    ) -> None:
        self.driver, self.chooser, self.entry, self.deadline = driver, chooser, entry, deadline
        self.comes_and_goes = entry.count < 0.99 * calls
        self._unrepairable_paths = unrepairable_paths
        self.script: Script = ()
        self.traces: list[Trace] = []
        self.is_reproduced = False
        self._position: Position = 0, 0

    def clues(self) -> list[Clue]:
        """Those of each phase that shows the fault, since `reset` and `step` may have a line each."""
        found: list[Clue] = []
        site = self.entry.sighting.fault.site
        for phase, (_, script) in self.entry.scripts.items():
            is_first = not found
            script = self._shrunk(script, phase) if is_first else script
            calls = sum(2 * len(episode.actions) + 1 for episode in script)
            # A traceback has its line already, and tracing could use up the time to repeat it.
            traced = 0 if self.entry.code == "env-raised" else _TRACED_CALLS
            witness = self._watch(self._replayed(script), phase, untraced=calls - traced)
            if is_first:
                self.is_reproduced = witness is not None
                self.script = _up_to(script, self._position) if witness else script
            if witness is None and self.entry.code != "env-raised":
                witness = self._watch(self._wandering(), phase, untraced=0)
            found += clues(witness) if witness else self.untraced_clues() if is_first else [([], None)]
            if not site or site.member not in self.entry.sighting.layer.adapter.methods:
                break
        return found or self.untraced_clues()

    def untraced_clues(self) -> list[Clue]:
        return clues(self._witness(self.entry.sighting, Trace(), 0, END))

    def _witness(self, sighting: Sighting, trace: Trace, start: int, end: int) -> Witness:
        layer, at_end = sighting.layer, self.entry.scripts.keys() == {"final"}
        sender = layer.outer and layer.outer.env
        return Witness(
            layer.env,
            sighting.fault,
            trace,
            start,
            end,
            sender,
            self.comes_and_goes,
            at_end,
            self._unrepairable_paths,
        )

    def _sighting(self, phase: str) -> Sighting | None:
        """The fault, if the latest call showed it."""
        is_about_spaces = self.entry.code == "space-changed"
        if is_about_spaces:
            self.driver.notice_space_changes()
        key = self.entry.sighting.key
        return next(
            (s for s in self.driver.take() if s.key == key and (s.phase == phase or is_about_spaces)), None
        )

    def _watch(self, calls: Iterator[Position], phase: str, untraced: int) -> Witness | None:
        trace, starts = Trace(list(layers(self.driver.env))), [0, 0, 0]
        self.traces.append(trace)
        for index in count():
            starts = [*starts[1:], trace.now]
            with trace.recording() if index >= untraced else nullcontext():
                if perf_counter() > self.deadline or (position := next(calls, None)) is None:
                    break
            if sighting := self._sighting(phase):
                # An observation that is overwritten was handed out by an earlier call.
                start = starts[0 if self.entry.code == "aliased-observation" else -1]
                self._position = position
                return self._witness(sighting, trace, start, trace.now + 1)
        return None

    def _replayed(self, script: Script) -> Iterator[Position]:
        driver = self.driver
        for number, (seed, actions) in enumerate(script):
            goes_on = driver.reset(seed)
            yield number, 0
            for taken, action in enumerate((*actions, ABSENT)):
                if not goes_on or driver.adapter.is_over():
                    break
                due = driver.choose(lambda spec, observation, info, agent=None: None)  # AEC observes here
                yield number, taken
                if isinstance(due, dict) and isinstance(action, dict) and due.keys() != action.keys():
                    break  # other agents are in play than when it was recorded
                if action is not ABSENT:
                    goes_on = driver.step(action)
                    yield number, taken + 1

    def _wandering(self) -> Iterator[Position]:
        """New episodes, for an env that does not repeat a run."""
        driver, until = self.driver, perf_counter() + _WANDERING_SECONDS
        for number, style in enumerate(cycle(style for other in SHARES for style in ("random", other))):
            if perf_counter() > until:
                return
            self.chooser.begin(style)
            goes_on = driver.reset(number)
            yield number, 0
            for taken in range(max(_WANDERING_STEPS, 2 * self.entry.first.step)):
                if not goes_on or driver.adapter.is_over():
                    break
                action = driver.choose(self.chooser)
                yield number, taken
                goes_on = action is not ABSENT and driver.step(action)
                yield number, taken + 1

    def _reached(self, script: Script, phase: str) -> Script | None:
        """The script up to where the fault shows, if it does."""
        for position in self._replayed(script):
            if self._sighting(phase):
                return _up_to(script, position)
            if perf_counter() > self.deadline:
                break
        return None

    def _shrunk(self, script: Script, phase: str) -> Script:
        """Leaves out runs of actions while the fault still shows, unless that could make a move illegal."""
        if self.chooser.saw_mask or isinstance(self.driver.adapter, AECEnv) or len(script) != 1:
            return script
        until = (2 * perf_counter() + self.deadline) / 3  # the line matters more than a short replay
        (seed, actions), size, spent = script[0], len(script[0].actions) // 2, 0
        while size:
            start = 0
            while start < len(actions) and spent < _SHRINKING_STEPS and perf_counter() < until:
                fewer = (*actions[:start], *actions[start + size :])
                spent += len(fewer) + 1
                # Twice, lest an env that does not repeat a run show the fault by chance.
                reached = self._reached((Episode(seed, fewer),), phase)
                if reached and self._reached(reached, phase):
                    actions = reached[0].actions
                else:
                    start += size
            size //= 2
        return (Episode(seed, actions),)


def _up_to(script: Script, position: Position) -> Script:
    number, taken = position
    return *script[:number], Episode(script[number].seed, script[number].actions[:taken])
