"""One check of one env: the run, then what can only be judged after it, then the way back to each line."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from random import SystemRandom
from time import perf_counter

from rlinspect.checks.blame import located
from rlinspect.checks.chasing import Chase
from rlinspect.checks.choosing import Explorer, Follower
from rlinspect.checks.driver import Driver
from rlinspect.checks.forms import try_forms
from rlinspect.checks.ledger import Entry, Ledger, Moment
from rlinspect.checks.masks import mask_notes
from rlinspect.checks.options import Options
from rlinspect.checks.rendering import render_findings
from rlinspect.checks.repeating import Repetition
from rlinspect.checks.rollout import Rollout
from rlinspect.checks.snippets import replay_of
from rlinspect.checks.targets import Target
from rlinspect.envs.dm import DmEnv
from rlinspect.envs.zoo import PettingZooEnv
from rlinspect.isolation.interrupts import raise_if_interrupted, run_interruptible
from rlinspect.report import Finding, Fix, Occurrence, Report
from rlinspect.structure.conversion import format_lossy_cast_advice
from rlinspect.structure.findings import SEVERITY_ORDER
from rlinspect.structure.paths import Path
from rlinspect.structure.summary import counted

_MOST_CHASED = 5
_SECONDS_TO_REPEAT, _SECONDS_TO_CHASE = 1.0, 3.0
_DECLARED = Moment(0, 0, float("inf"), tuple)


class Session:
    def __init__(self, target: Target, options: Options) -> None:
        self.target, self.options = target, options
        self.driver = driver = Driver(target.env)
        self.chooser = Explorer(driver, options.seed) if options.policy is None else Follower(options.policy)
        if options.policy is not None:
            driver.face.judges_actions = True
        self.ledger = Ledger(options.ignore)
        self.rollout = Rollout(driver, self.ledger, self.chooser)
        self.notices: list[str] = []
        self._after_run: list[Finding] = []
        self._explained: dict[int, Finding] = {}

    def report(self, on_progress: Callable[[int], None]) -> Report:
        with self.driver.attached():
            run_interruptible(lambda: self._run(on_progress))
            run_interruptible(self._trace_findings)
            if self.rollout.episodes and not self.target.is_ours:
                run_interruptible(self._reseed_env)
        found = [self._explained.get(id(entry)) or self._finding(entry, 0) for entry in self.ledger.folded()]
        found += (finding for finding in self._after_run if finding.code not in self.options.ignore)
        found.sort(key=lambda finding: SEVERITY_ORDER.index(finding.severity))
        return Report(
            tuple(found),
            self._summary(),
            tuple(self.notices),
            timeline=self.rollout.history.timeline(),
            is_complete=not self.rollout.gave_up,
        )

    def _trace_findings(self) -> None:
        deadline = perf_counter() + _SECONDS_TO_CHASE
        entries = self.ledger.folded()[:_MOST_CHASED]
        for index, entry in enumerate(entries):
            # Each gets half of the time that is left, and the last all of it.
            until = deadline if entry is entries[-1] else (perf_counter() + deadline) / 2
            if entry.severity != "note" or entry.first.cost < 50 or not index:
                self._explained[id(entry)] = self._finding(entry, until)

    def _reseed_env(self) -> None:
        """Otherwise a generator that cannot be restored, as in C code, is equal in all checked envs."""
        self.driver.reset(SystemRandom().getrandbits(30))
        self.driver.take()

    def _run(self, on_progress: Callable[[int], None]) -> None:
        driver, options, rollout = self.driver, self.options, self.rollout
        for layer in reversed(driver.layers):
            faults = layer.adapter.declaration_faults()
            layer.report("declared", (fault for fault in faults if fault.is_alarm or layer.is_users))
        if any(s.fault.first.code == "bad-space" and s.fault.is_alarm for s in driver.sightings):
            declared = driver.take()
            self.ledger.record(declared, _DECLARED)
            if any(entry.code == "bad-space" and entry.severity != "note" for entry in self.ledger.folded()):
                self.notices.append("The env was not run, since its spaces must be sound first.")
                return
        if self.target.is_ours and isinstance(driver.adapter, DmEnv):
            self._step_before_any_reset()
        repetition = Repetition(driver, is_alone=options.policy is None)

        def tick(steps: int) -> None:
            raise_if_interrupted()
            repetition.bound_memory()
            on_progress(steps)

        rollout.on_progress = tick
        rollout.run(options.steps, options.seconds, options.seed)
        if rollout.gave_up:
            self.notices.append(rollout.gave_up)
            return
        if not rollout.ended and not getattr(driver.adapter, "episodes_ended", 0):
            self.notices.append("No episode ended, so no final observation was checked.")
        deadline = perf_counter() + _SECONDS_TO_REPEAT
        for found in repetition.findings(deadline):
            self._after_run.append(self._with_replay(found, repetition))
        if (
            options.policy is None
            and perf_counter() < deadline
            and any(each.is_users for each in driver.layers)
        ):
            try_forms(driver, self.ledger, options.seed, options.trainer, deadline)
        self._after_run += render_findings(driver, options.seed)
        if isinstance(driver.adapter, PettingZooEnv):
            self._after_run += mask_notes(self.chooser.masks)
        driver.take()

    def _step_before_any_reset(self) -> None:
        """A new dm_env must start by itself. What `reset` shows as well is left to the run."""
        driver = self.driver
        self.ledger.record(driver.take(), _DECLARED)
        driver.step(driver.adapter.action_spec.sample())
        shown = driver.take()
        driver.reset(self.options.seed)
        if not driver.take():
            self.ledger.record(shown, _DECLARED)

    def _with_replay(self, found: Finding, repetition: Repetition) -> Finding:
        if not repetition.script:
            return found
        remark = f"Run this twice. {found.message}"
        return replace(
            found, replay=replay_of(repetition.script, self.target, self.driver.adapter, (), remark, True)
        )

    def _finding(self, entry: Entry, deadline: float) -> Finding:
        layer, phase, fault = entry.sighting
        rollout, first = self.rollout, entry.first
        repairs, value_key = self.ledger.repairs, entry.sighting.value_key
        call_count, unrepairable_paths = (
            rollout.steps + rollout.episodes,
            repairs.get_unrepairable_paths(value_key),
        )
        chase = Chase(self.driver, self.chooser, entry, call_count, deadline, unrepairable_paths)
        has_run = phase != "declared"
        evidence = chase.clues() if has_run else chase.untraced_clues()
        found = located(entry.finding, layer.env, fault, evidence)
        for trace in chase.traces:
            trace.release_large_values()
        if not entry.is_mendable or entry.severity == "note":
            found = replace(found, fix=replace(found.fix, edit=None))
        if (dtype := repairs.get_lossy_dtype(value_key, fault.first)) is not None:
            advice = f"{format_lossy_cast_advice(dtype)}, or declare a wider dtype in the space."
            found = replace(
                found, fix=Fix(advice if found.code == "wrong-dtype" else f"{found.fix.text} {advice}")
            )
        if found.code == "bad-action" and layer.outer is None:
            is_excess = fault.first.rule == "out-of-bounds"
            entry.severity = "warning" if is_excess and not entry.crashes else entry.severity
            found = replace(found, blame="caller", message=f"The policy's {found.message}")
        if chase.script:
            shown = self._printed_path(entry)
            replay = replay_of(
                chase.script, self.target, self.driver.adapter, shown, found.message, chase.is_reproduced
            )
            found = replace(found, replay=replay)
        is_of_form = first.condition and not self.chooser.is_unsure
        if is_of_form:
            found = replace(found, fix=Fix(first.condition))
        is_in_run = first.episode and not is_of_form
        condition = "" if is_of_form else first.condition
        return replace(
            found,
            severity=entry.severity,
            layer=_layer_sentence(entry),
            occurrence=Occurrence(first.episode, first.step, entry.count, rollout.steps)
            if is_in_run
            else None,
            effects=tuple(filter(None, (condition, *found.effects, *entry.effects.values())))[:8],
        )

    def _printed_path(self, entry: Entry) -> Path:
        """The part of the last result that shows the fault."""
        layer, _, fault = entry.sighting
        site = fault.site
        if layer is not self.driver.face or not site or site.member not in ("reset", "step", "step_wait"):
            return ()
        if site.look_for != "maker" or entry.code == "aliased-observation":
            return ()
        return site.path[:-1] if fault.first.rule == "missing-key" else site.path

    def _summary(self) -> str:
        rollout = self.rollout
        batch = self.driver.adapter
        episodes = rollout.episodes * getattr(batch, "count", 1) + getattr(batch, "episodes_ended", 0)
        return (
            f"{self.target.name}: checked {counted(rollout.steps, 'step')} in {counted(episodes, 'episode')}."
        )


def _layer_sentence(entry: Entry) -> str | None:
    layer, outer, last = entry.sighting.layer, entry.sighting.layer.outer, entry.outermost
    if entry.code == "bad-action":
        return f"The wrapper `{outer.name}` sends this action to `{layer.name}`." if outer else None
    if entry.is_hidden and last.outer:
        return f"This is so in `{layer.name}`, but the wrapper `{last.outer.name}` hides it."
    if not entry.sighting.fault.is_alarm:
        return None
    if not layer.is_innermost:
        return f"It starts in the wrapper `{layer.name}`, not in what that wraps."
    if last.outer and not last.adapter.is_batch and not entry.crashes and entry.code != "env-raised":
        return f"It starts in the sub-env `{layer.name}`, and `{last.outer.name}` hides it."
    return f"It starts in `{layer.name}` itself, not in the layers around it." if outer else None
