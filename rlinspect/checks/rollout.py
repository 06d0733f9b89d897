"""Runs episodes until the budget is spent."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from time import perf_counter
from typing import Any

from rlinspect.checks.choosing import SHARES, Explorer, Follower, elements
from rlinspect.checks.driver import Driver
from rlinspect.checks.history import History
from rlinspect.checks.ledger import Episode, Ledger, Moment, Script
from rlinspect.structure import ABSENT

_FIRST_EPISODE, _LATER_EPISODE = 0.55, 0.08
"""The shares of the budget at which an episode that has not ended is cut."""
_UNSEEDED_EVERY = 4  # trainers seed once and then reset without a seed
_MANY_EPISODES, _THEN_SEEDED_EVERY = 60, 8
"""Seeding takes as long as several cheap steps, which counts where episodes are short."""
_STEPS_PER_RESET = 10  # what a reset costs, roughly
_MOST_ACTIONS, _ACTION_BYTES = 20_000, 100_000_000
_MOST_FAILED_RESETS, _MOST_EXCEPTIONS = 5, 30
_PAUSE_BETWEEN_LOOKS = 100
"""Reading the spaces again costs, so it waits this many times as long as it took."""
_QUICK_LOOK = 0.02
_UNSURE = "The move may have been illegal, since the action mask was empty or does not suit the action space."


class Rollout:
    def __init__(
        self, driver: Driver, ledger: Ledger, chooser: Explorer | Follower, condition: str = ""
    ) -> None:
        self.driver, self.ledger, self.chooser, self.condition = driver, ledger, chooser, condition
        self.history = History()
        self.steps = self.episodes = self.ended = 0
        self.gave_up = ""
        """Why the run stopped before its budget was spent."""
        self.on_progress: Callable[[int], None] = lambda steps: None
        self._script: Script = ()
        self._cost = 0
        self._most_actions = min(
            _MOST_ACTIONS, _ACTION_BYTES // (8 * elements(driver.adapter.action_spec) + 1)
        )
        self._exceptions = 0
        self._next_look = 0.0

    def run(self, steps: float, seconds: float, seed: int) -> None:
        deadline = perf_counter() + seconds
        spent = dict.fromkeys(SHARES, 0.0)
        longest, longest_time, failed_resets = 0, 0.0, 0
        while self.steps < steps and not self.gave_up and (start := perf_counter()) < deadline:
            style = min(spent, key=spent.__getitem__)
            share = _LATER_EPISODE if self.episodes else _FIRST_EPISODE
            share = 1 if isinstance(self.chooser, Follower) else share
            most = min(steps - self.steps, max(share * steps, 2 * longest, 20))
            until = min(deadline, start + max(share * seconds, 2 * longest_time))
            before, ended = self.steps, self.ended
            self.episode(seed + self.episodes if self._is_seed_due() else None, style, most, until)
            length = self.steps - before
            spent[style] += (length + _STEPS_PER_RESET) / SHARES[style]
            if self.ended > ended:
                longest, longest_time = max(longest, length), max(longest_time, perf_counter() - start)
            failed_resets = 0 if length else failed_resets + 1
            if failed_resets >= _MOST_FAILED_RESETS:
                self.gave_up = "The run stopped early, since no episode could be started."
            elif self._exceptions >= _MOST_EXCEPTIONS:
                self.gave_up = f"The run stopped early, after {self._exceptions} exceptions."
        self._look_at_spaces()
        self._record(0, ABSENT)

    def _is_seed_due(self) -> bool:
        """After a fault most episodes get one again, since a replay starts at the last seed."""
        if self.episodes < _MANY_EPISODES or self.ledger.entries:
            return self.episodes % _UNSEEDED_EVERY != 1
        return not self.episodes % _THEN_SEEDED_EVERY

    def episode(self, seed: int | None, style: str, most_steps: float, until: float) -> None:
        driver, face, sightings = self.driver, self.driver.face, self.driver.sightings
        actions: list[Any] = []
        earlier = self._script if seed is None else ()
        self._script = (*earlier, Episode(seed, actions))
        self._cost = 1 + sum(len(episode.actions) + 1 for episode in earlier)
        self.episodes += 1
        self.chooser.begin(style)
        chooser = self.chooser.__call__  # a bound method is quicker to call than its object
        goes_on = driver.reset(seed)
        number, step, is_over, keep = self.episodes, 0, driver.adapter.is_over, self.history.record
        while True:
            if (now := perf_counter()) > self._next_look:
                self._look_at_spaces()
            if sightings:
                self._record(step, face.seen if goes_on else ABSENT)
            else:
                keep(number, step, face.adapter.specs[0], face.seen, (), False)
            if not goes_on:
                self._exceptions += 1
                return
            if is_over():
                self.ended += step > 0
                return
            if step >= most_steps or (now > until and step):
                return
            action = driver.choose(chooser)
            step += 1
            self.steps += 1
            if step <= self._most_actions and action is not ABSENT:
                actions.append(action)
            goes_on = action is not ABSENT and driver.step(action)

    def _look_at_spaces(self) -> None:
        start = perf_counter()
        self.driver.notice_space_changes()
        now = perf_counter()
        took = now - start
        is_early = self.steps < 2 and took < _QUICK_LOOK  # most spaces that change do so at once
        self._next_look = 0 if is_early else now + min(_PAUSE_BETWEEN_LOOKS * took, max(0.25, 10 * took))
        self.on_progress(self.steps)

    def _record(self, step: int, observation: Any) -> None:
        driver, script = self.driver, self._script
        if not driver.sightings:
            return
        if self.ledger.has_news(driver.sightings):
            driver.notice_space_changes()
        sightings = driver.take()

        def so_far() -> Script:
            return *script[:-1], script[-1]._replace(actions=tuple(script[-1].actions))

        is_whole = all(len(episode.actions) < self._most_actions for episode in script)
        cost = self._cost + len(script[-1].actions) if is_whole else inf
        condition = self.condition or (_UNSURE if self.chooser.is_unsure else "")
        self.ledger.record(sightings, Moment(self.episodes, step, cost, so_far, condition))
        if step or observation is not ABSENT:
            spec = driver.face.adapter.observation_spec
            own = [s.fault for s in sightings if s.layer is driver.face and s.fault.spec is spec]
            mismatches = [mismatch for fault in own for mismatch in fault.same]
            is_faulty = not condition and any(s.fault.is_alarm and not s.layer.is_wrapped for s in sightings)
            self.history.record(self.episodes, step, spec, observation, mismatches, is_faulty)
