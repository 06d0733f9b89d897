"""Records a run in bounded memory. While the run goes on it only keeps references, to look at afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rlinspect.checks.snapshots import weight
from rlinspect.checks.traces import Sample, traces
from rlinspect.report import Timeline
from rlinspect.report.timeline import Moment
from rlinspect.structure import ABSENT, Mismatch, Spec
from rlinspect.structure.findings import COLUMNS
from rlinspect.structure.picture import BRIEF, picture

_SLOTS = 1024
_MOST_SAMPLES, _FEWEST_SAMPLES = 1024, 2
_SAMPLE_BYTES = 16_000_000
_FAULTS_KEPT = 3


class History:
    def __init__(self) -> None:
        self._count = 0
        self._episodes = 0
        self._shift = 0  # a slot is 2**shift steps, and doubles whenever the slots run out
        self._slots_end = _SLOTS
        self._resets: set[int] = set()
        self._faults: set[int] = set()
        self._samples: list[Sample] = []
        self._stride = 1
        self._sample_due = 0
        self._capacity = _MOST_SAMPLES
        self._kept: list[Sample] = []
        self._faults_kept = 0
        self._last_faulty_episode = -1
        self._latest: Sample | None = None

    def record(
        self,
        episode: int,
        step: int,
        spec: Spec,
        observation: Any,
        mismatches: Sequence[Mismatch],
        faulty: bool,
    ) -> None:
        """Note a reset (step 0) or a step. Nothing else may change `observation` afterwards."""
        index = self._count
        self._count = index + 1
        sample = index, episode, step, spec, observation, mismatches, faulty
        if index >= self._sample_due:
            self._keep_sample(sample)
        if not step:
            self._episodes += 1
            self._resets.add(index >> self._shift)
        if faulty:
            self._faults.add(index >> self._shift)
            if self._faults_kept < _FAULTS_KEPT and episode != self._last_faulty_episode:
                self._keep_fault(sample)
        self._latest = sample

    def timeline(self) -> Timeline:
        if self._latest is None:
            return Timeline(0)
        self._widen_slots()
        kept = {sample[0]: sample for sample in (self._samples[0], *self._kept, self._latest)}
        if not self._kept:
            middle = self._samples[len(self._samples) // 2]
            kept[middle[0]] = middle
        seen = {sample[0]: sample for sample in self._samples} | kept
        ordered = [seen[index] for index in sorted(seen)]
        slots = (self._count - 1 >> self._shift) + 1
        return Timeline(
            steps=self._count - self._episodes,
            episodes=self._episodes,
            slots=slots,
            resets=tuple(sorted(self._resets)),
            faults=tuple(sorted(self._faults)),
            moments=tuple(self._moment(kept[index]) for index in sorted(kept)),
            traces=traces(ordered, self._shift, slots),
            sampled=len(ordered),
        )

    def _keep_fault(self, sample: Sample) -> None:
        """The first faulty step of an episode, and for the run's first fault the step before it too."""
        if not self._kept and self._latest:
            self._kept.append(self._latest)
        self._kept.append(sample)
        self._faults_kept += 1
        self._last_faulty_episode = sample[1]

    def _keep_sample(self, sample: Sample) -> None:
        self._widen_slots()
        samples = self._samples
        samples.append(sample)
        if len(samples).bit_count() == 1:  # weighing costs, so it happens at each doubling
            self._capacity = min(max(_SAMPLE_BYTES // weight(sample[4]), _FEWEST_SAMPLES), _MOST_SAMPLES)
        while len(samples) > self._capacity:
            del samples[1::2]
            self._stride = 2 * self._stride + 1  # odd, so as not to keep time with episodes of even length
        self._sample_due = sample[0] + self._stride

    def _widen_slots(self) -> None:
        while self._count > self._slots_end:
            self._shift += 1
            self._slots_end *= 2
            self._resets = {slot >> 1 for slot in self._resets}
            self._faults = {slot >> 1 for slot in self._faults}

    def _moment(self, sample: Sample) -> Moment:
        index, episode, step, spec, observation, mismatches, faulty = sample
        comparison = None
        if observation is not ABSENT:
            comparison = picture(observation, spec, mismatches, name="obs", columns=COLUMNS, size=BRIEF)
        return Moment(index >> self._shift, episode, step, faulty, comparison)
