"""A bounded record of how a run went over time. The run is cut into equal slots, which count from 0."""

from __future__ import annotations

from dataclasses import dataclass

from rlinspect.report.tree import Comparison


@dataclass(frozen=True)
class Moment:
    """A step that was kept. Episodes count from 1; step 0 is the reset."""

    slot: int
    episode: int
    step: int
    faulty: bool
    comparison: Comparison | None
    """None if the step gave no observation."""


@dataclass(frozen=True)
class Reading:
    """The least and the greatest finite number seen from this slot to the next reading's."""

    slot: int
    least: float | None
    greatest: float | None
    offends: bool = False


@dataclass(frozen=True)
class Trace:
    """One leaf's range over the run. A bound of None is no bound."""

    path: str
    low: float | None
    high: float | None
    readings: tuple[Reading, ...]


@dataclass(frozen=True)
class Timeline:
    steps: int
    episodes: int = 0
    slots: int = 0
    resets: tuple[int, ...] = ()
    """The slots in which an episode began."""
    faults: tuple[int, ...] = ()
    """The slots that hold a faulty step."""
    moments: tuple[Moment, ...] = ()
    traces: tuple[Trace, ...] = ()
    sampled: int = 0
    """How many observations the traces rest on."""
