"""Judges the calls that a watched env passes on, and raises or warns of what it finds."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

from rlinspect.checks.blame import finding_for
from rlinspect.checks.layer import Layer
from rlinspect.envs import Fault, layers
from rlinspect.envs.adapter import five_fit
from rlinspect.envs.families import wrapped_by
from rlinspect.envs.habits import hands_on_unchanged
from rlinspect.envs.single import GymnasiumEnv
from rlinspect.report import Finding, Occurrence, Report, Severity
from rlinspect.source.locating import Witness
from rlinspect.structure.findings import MAX_FINDINGS
from rlinspect.structure.paths import Path
from rlinspect.structure.spec import never
from rlinspect.structure.summary import counted
from rlinspect.watching import relay
from rlinspect.watching.leads import followed, lead_of
from rlinspect.watching.tolerance import tolerant

_MOST_AT_ONCE = 5
# Trainers send unclipped actions, and floats for a Box of integers. Many envs cope with both.
_TOLERATED_IN_ACTIONS = ("out-of-bounds", "wrong-dtype")


class Watcher:
    """A wrapper calls `before_step` and `after`, unless `action_fits` or `step_fits` holds."""

    def __init__(self, env: Any, raises: bool) -> None:
        while hands_on_unchanged(env) and (inside := wrapped_by(env)):
            env = inside[0]
        self.layer = Layer(env, None, [])
        self.raises = raises
        self.is_on = True
        self.steps = self.episodes = self._steps_at_reset = 0
        self._told: set[Hashable] = set()
        self._tolerated: set[str] = set()
        """The subjects that have come in a form which is not plain, but no error either."""
        self._unbounded: set[Path] = set()
        self._take_tests()

    def _take_tests(self) -> None:
        adapter = self.layer.adapter
        self.action_fits = adapter.sent_spec.fits
        self.step_fits = never if adapter.has_sequel_rules else adapter.step_fits
        if "action" in self._tolerated:
            self.action_fits = tolerant(adapter.action_spec, True, self._unbounded).fits
        if "observation" in self._tolerated:
            self.step_fits = five_fit((tolerant(adapter.observation_spec, False), *adapter.specs[1:]))

    def _tolerate(self, subject: str) -> None:
        if subject not in self._tolerated:
            self._tolerated.add(subject)
            self._take_tests()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.endswith("_fits")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._take_tests()

    def before_reset(self) -> None:
        self.episodes, self._steps_at_reset = self.episodes + 1, self.steps
        if self.episodes == 1:
            self.layer = Layer(self.layer.env, None, [])  # until now, the spaces were free to change
            self._judge(self.layer.adapter.declaration_faults)

    def after_reset(self, result: Any) -> None:
        self.after("reset", result)
        if self.episodes == 1:  # it shows which protocol an env of the old gym keeps to
            self._take_tests()

    def before_step(self, action: Any) -> None:
        self._judge(self.layer.adapter.action_faults, action)
        self._tolerate("action")

    def after(self, method: str, result: Any, action: Any = None) -> None:
        self._judge(self.layer.adapter.faults, method, result, action)
        if method == "step" and type(self.layer.adapter) is GymnasiumEnv:
            self._tolerate("observation")

    def _judge(self, rules: Callable[..., Iterable[Fault]], *call: Any) -> None:
        try:
            faults = rules(*call)
            if not (faults and self.is_on and (report := self._report_on(faults))):
                return
        except Exception as error:  # a run must not end because it could not be checked
            if self._is_news(type(error).__name__):
                warnings.warn(f"rlinspect could not check a call to the env: {error!r}", stacklevel=4)
            return
        if self.raises:
            report.raise_for_errors()
        warning = UserWarning(f"rlinspect.watch: {report}")
        warning.report = report  # type: ignore[attr-defined]
        warnings.warn(warning, stacklevel=4)

    def _report_on(self, faults: Iterable[Fault]) -> Report | None:
        # The rules of a protocol need the episode from its start.
        due = [f for f in faults if f.is_alarm and (self.episodes or f.spec) and self._is_due(f)]
        if not due:
            return None
        if changes := self.layer.space_changes():
            due = changes + [fault for fault in due if fault.spec is None]
        due = sorted(due, key=lambda fault: _severity(fault) != "error")[:_MOST_AT_ONCE]
        for fault in due:
            self._told.add(fault.key)
            if (fault.subject, fault.first.rule) == ("action", "out-of-bounds"):
                self._unbounded.update(mismatch.pattern for mismatch in fault.same)
        self._take_tests()
        return self._published(due)

    def _published(self, faults: list[Fault]) -> Report:
        env, adapter = self.layer.env, self.layer.adapter
        is_late, is_over = self.steps > 0, adapter.is_over()
        witnesses = [Witness(env, fault, comes_and_goes=is_late, at_episode_end=is_over) for fault in faults]
        leads = [lead_of(witness, adapter) for witness in witnesses]
        # A spawned worker has imported the script again, so it can follow its own leads.
        findings = tuple(map(followed, leads, map(self._finding, witnesses)))
        *_, innermost = layers(env)
        report = Report(findings, f"{type(innermost).__name__}: watched {counted(self.steps, 'step')}.")
        if findings[0].severity == "error" and relay.is_in_a_worker():
            relay.send(report, leads)
        return report

    def _is_due(self, fault: Fault) -> bool:
        is_news = fault.key not in self._told and len(self._told) < MAX_FINDINGS
        return is_news or (self.raises and _severity(fault) == "error")

    def _is_news(self, key: Hashable) -> bool:
        is_news = key not in self._told
        self._told.add(key)
        return is_news

    def _finding(self, witness: Witness) -> Finding:
        step = self.steps - self._steps_at_reset
        found, fault = finding_for(witness), witness.fault
        return replace(
            found,
            severity=_severity(fault),
            blame="caller" if fault.subject == "action" else found.blame,
            occurrence=Occurrence(max(self.episodes, 1), step),
        )


def _severity(fault: Fault) -> Severity:
    is_tolerated = fault.subject == "action" and fault.first.rule in _TOLERATED_IN_ACTIONS
    return "warning" if is_tolerated else fault.first.severity
