"""Gathers a run's sightings so that one fault is one entry, with its after-effects under it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from rlinspect.checks.blame import described
from rlinspect.checks.layer import Layer, Sighting
from rlinspect.checks.repair_history import RepairHistory
from rlinspect.report import Finding, Severity
from rlinspect.structure import is_a
from rlinspect.structure.findings import MAX_FINDINGS, SEVERITY_ORDER, finding

_OF_FORM = {"wrong-structure", "missing-key", "extra-key", "wrong-type", "wrong-shape"}
_OF_NUMBERS = {"out-of-bounds", "not-finite"}
_OF_PROTOCOL = {"reset-signature", "reset-return", "step-return"}
_OF_AGENTS = {"agent-mismatch", "bad-agent-id"}
_KEEPS_OBSERVATIONS = ("gymnasium.FrameStackObservation", "gymnasium.FrameStack", "gym.FrameStack")


class Episode(NamedTuple):
    seed: int | None
    actions: Sequence[Any]


Script = tuple[Episode, ...]
"""The way to a step: an episode with a seed, and any after it that have none."""


class Moment(NamedTuple):
    episode: int
    step: int
    cost: float
    """How many calls the script has, or infinity if its actions were too many to keep."""
    script: Callable[[], Script]
    condition: str = ""
    """What makes this moment's faults mere advice, as a sentence."""


@dataclass
class Entry:
    sighting: Sighting
    finding: Finding
    first: Moment
    severity: Severity
    outermost: Layer
    """The last layer that passed the fault on."""
    count: int = 0
    crashes: int = 0
    scripts: dict[str, tuple[float, Script]] = field(default_factory=dict)
    """The shortest way that was seen to each phase in which it shows."""
    effects: dict[Hashable, str] = field(default_factory=dict)
    is_mendable: bool = True

    @property
    def code(self) -> str:
        return self.finding.code

    @property
    def is_hidden(self) -> bool:
        """Whether a wrapper mends the value before anyone sees it."""
        layer = self.outermost
        if self.crashes or self.code in ("bad-action", "env-raised") or not layer.is_wrapped:
            return False
        fault, origin = self.sighting.fault, self.sighting.layer
        is_final_observation = fault.subject == "observation" and fault.name.startswith("info")
        if is_final_observation or layer.adapter.is_batch != origin.adapter.is_batch:
            return False  # it travels in the info, which wrappers of vector envs mostly pass on
        keeps = any(is_a(outer.env, *_KEEPS_OBSERVATIONS) for outer in layer.outers())
        return fault.is_alarm and not (keeps and self.code == "aliased-observation")


class Ledger:
    def __init__(self, ignored: frozenset[str]) -> None:
        self.entries: dict[Hashable, Entry] = {}
        self.repairs = RepairHistory()
        self._ignored = ignored
        self._known: set[Hashable] = set()

    def has_news(self, sightings: Sequence[Sighting]) -> bool:
        return any(s.key not in self._known or s.fault.first.code == "env-raised" for s in sightings)

    def record(self, sightings: Sequence[Sighting], moment: Moment) -> None:
        """`sightings` are those of one call, from the innermost layer outward."""
        causes: list[tuple[Sighting, Entry]] = []
        counted: set[Hashable] = set()
        for sighting in sightings:
            key, fault = sighting.key, sighting.fault
            self._known.add(key)
            if fault.first.code in self._ignored:
                continue
            entry = next((e for earlier, e in causes if _follows(sighting, earlier, e)), None)
            if entry:
                _add_effect(entry, sighting)
            elif (entry := self._entry(sighting, moment)) and key not in counted:
                counted.add(key)
                self.repairs.add_fault(sighting.value_key, fault)
                entry.count += not moment.condition or bool(entry.first.condition)
                entry.is_mendable &= fault.first.repair == entry.sighting.fault.first.repair
                if moment.cost < entry.scripts.get(sighting.phase, (float("inf"),))[0] and (
                    moment.condition == entry.first.condition
                ):
                    entry.scripts[sighting.phase] = moment.cost, moment.script()
            if entry:
                causes.append((sighting, entry))

    def _entry(self, sighting: Sighting, moment: Moment) -> Entry | None:
        entry = self.entries.get(sighting.key)
        if entry and not (entry.first.condition and not moment.condition):
            return entry
        if len(self.entries) >= MAX_FINDINGS:
            return None
        layer, fault = sighting.layer, sighting.fault
        found = described(fault, *[layer.seen_before] * (fault.subject == "observation"))
        severity: Severity = "note" if moment.condition else found.severity
        entry = self.entries[sighting.key] = Entry(sighting, found, moment, severity, layer)
        return entry

    def folded(self) -> list[Entry]:
        """Worst first, and then in the order in which they first showed."""
        kept: list[Entry] = []
        for entry in self.entries.values():
            if entry.is_hidden:
                entry.severity = "note"
        for entry in sorted(self.entries.values(), key=lambda entry: SEVERITY_ORDER.index(entry.severity)):
            key = entry.sighting.key
            cause = next((e for e in kept if key in e.effects or _is_same_fault(e, entry)), None)
            if cause is None:
                kept.append(entry)
            else:
                cause.effects.setdefault(key, entry.finding.message)
                if cause.code in _OF_PROTOCOL and entry.code in _OF_PROTOCOL:
                    _as_old_protocol(cause)
        return kept


def _follows(later: Sighting, earlier: Sighting, entry: Entry) -> bool:
    """Whether, in one call, the later fault is only what the earlier one led to."""
    cause, effect = earlier.fault.first.code, later.fault.first.code
    is_further_out = later.layer in earlier.layer.outers()
    if not earlier.fault.is_alarm:
        return is_further_out and cause == effect and not later.fault.is_alarm
    if cause == "bad-action":
        return later.key != earlier.key
    if effect == "env-raised":
        # A fault that has shown before with no exception is not what raised this one.
        is_fatal = entry.count == entry.crashes + 1 and cause not in ("aliased-observation", "wrong-dtype")
        is_declared = cause in ("bad-space", "reset-signature", "space-changed", "bad-agent-id")
        return cause != effect and is_fatal and (is_further_out or is_declared or earlier.phase == "observe")
    alike = {cause, effect} <= _OF_FORM or {cause, effect} <= _OF_NUMBERS or cause == effect
    return is_further_out and (alike or cause in _OF_PROTOCOL - {"reset-signature"})


def _add_effect(entry: Entry, sighting: Sighting) -> None:
    layer, fault = sighting.layer, sighting.fault
    if layer.depth < entry.outermost.depth:
        entry.outermost = layer
    if fault.first.code == "env-raised":
        entry.crashes += 1
        entry.severity = "note" if entry.first.condition else "error"
    if sighting.key not in entry.effects:
        message = finding(fault.same, fault.subject, fault.name).message
        is_passed_on = fault.first.code == entry.code and layer is not entry.sighting.layer
        entry.effects[sighting.key] = "" if is_passed_on else f"In `{layer.name}`, {message}"


def _is_same_fault(cause: Entry, other: Entry) -> bool:
    """Whether two entries of one layer have one cause."""
    mine, theirs = cause.sighting, other.sighting
    if mine.layer.depth != theirs.layer.depth or other.severity == "note":
        return False
    codes = {cause.code, other.code}
    if cause.code == other.code == "bad-space":
        return mine.fault.first.problem == theirs.fault.first.problem
    if codes <= _OF_PROTOCOL:
        return len(codes) == 2 and _is_old_style(cause) and _is_old_style(other)
    rules = {entry.sighting.fault.first.rule or entry.code for entry in (cause, other)}
    same_place = (mine.fault.subject, mine.fault.first.pattern) == (
        theirs.fault.subject,
        theirs.fault.first.pattern,
    )
    spread_at_once = rules == {"not-finite"} and cause.first[:2] == other.first[:2]
    return codes <= _OF_AGENTS or (rules <= _OF_NUMBERS and same_place) or spread_at_once


def _is_old_style(entry: Entry) -> bool:
    first = entry.sighting.fault.first
    if entry.code == "step-return":
        return isinstance(first.value, tuple) and len(first.value) == 4 and not first.repair
    return entry.code == "reset-signature" or bool(first.repair)


def _as_old_protocol(entry: Entry) -> None:
    """Mending one of its signs would only lead to the next."""
    advice = (
        "The env follows the protocol of gym before 0.26. "
        "Define `reset(self, *, seed=None, options=None)` and return `(observation, info)` from it. "
        "From `step`, return `(observation, reward, terminated, truncated, info)`."
    )
    entry.finding = replace(entry.finding, fix=replace(entry.finding.fix, text=advice))
    entry.is_mendable = False
