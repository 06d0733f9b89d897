"""Makes one report of the reports of several workers, with each fault once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from rlinspect.isolation.interrupts import is_interrupted
from rlinspect.report import Finding, InputError, Report
from rlinspect.structure.findings import SEVERITY_ORDER
from rlinspect.structure.summary import counted

_MOST_SEEDS = 4


class _Seen(NamedTuple):
    seed: int
    finding: Finding


def merged(outcomes: Mapping[int, Report | str]) -> Report:
    """`outcomes` has, for each worker's seed, its report or a sentence on why it has none."""
    reports = {seed: outcome for seed, outcome in outcomes.items() if isinstance(outcome, Report)}
    if not reports and not is_interrupted():
        raise InputError(f"No worker gave a report. {next(iter(outcomes.values()))}")
    timelines = {seed: report.timeline for seed, report in reports.items() if report.timeline}
    steps = sum(timeline.steps for timeline in timelines.values())
    faults = sorted(_faults(reports), key=lambda same: _rank(same[0]))
    findings = tuple(_as_one(same, steps, len(outcomes)) for same in faults)
    notices = list(_notices(outcomes))
    shown = next(
        (seed for seed in (*(same[0].seed for same in faults), *timelines) if seed in timelines), None
    )
    if shown is None:
        return Report(findings, "No worker finished its run.", tuple(notices), is_complete=False)
    if len(timelines) > 1:
        notices.append(f"The timeline is that of the worker with seed {shown}.")
    name = reports[shown].summary.rpartition(": ")[0]
    finished = "" if len(timelines) == len(outcomes) else f"{len(timelines)} of "
    summary = f"{name}: checked {counted(steps, 'step')} on {finished}{counted(len(outcomes), 'worker')}."
    is_complete = len(reports) == len(outcomes) and all(report.is_complete for report in reports.values())
    return Report(findings, summary, tuple(notices), timeline=timelines[shown], is_complete=is_complete)


def _faults(reports: Mapping[int, Report]) -> list[list[_Seen]]:
    """Each fault as its workers saw it, the best account first. One worker's findings are all distinct."""
    faults: list[list[_Seen]] = []
    for seed, report in reports.items():
        for found in report.findings:
            others = [same for same in faults if same[-1].seed != seed and report.timeline]
            alike = [same for same in others if _is_same(same[0].finding, found)]
            if alike:
                max(alike, key=lambda same: same[0].finding.path == found.path).append(_Seen(seed, found))
            else:
                faults.append([_Seen(seed, found)])
    return [sorted(same, key=_rank) for same in faults]


def _is_same(one: Finding, other: Finding) -> bool:
    if (one.code, one.subject, one.confidence) != (other.code, other.subject, other.confidence):
        return False
    if not (one.source and other.source and one.source.made and other.source.made):
        return one.path == other.path and (one.subject != "env" or one.fix.text == other.fix.text)
    # One line's fault may show first in another agent, or in another item of a list.
    return (one.source.file, one.source.line) == (other.source.file, other.source.line)


def _rank(seen: _Seen) -> tuple[int, bool, bool]:
    found = seen.finding
    return SEVERITY_ORDER.index(found.severity), found.confidence != "verified", found.source is None


def _as_one(same: list[_Seen], steps: int, workers: int) -> Finding:
    seed, found = same[0]
    if found.occurrence is None:
        return found
    count = sum(seen.finding.occurrence.count for seen in same if seen.finding.occurrence)
    others = (seen.finding.message for seen in same if seen.finding.path != found.path)
    told = f"{len(same)} of {counted(workers, 'worker')} saw it. This is the run with seed {seed}."
    return replace(
        found,
        occurrence=replace(found.occurrence, count=count, steps=steps),
        effects=(*found.effects, *list(dict.fromkeys(others))[:3], told),
    )


def _notices(outcomes: Mapping[int, Report | str]) -> Iterator[str]:
    seeds_of = defaultdict(list)
    for seed, outcome in outcomes.items():
        for notice in [f"Not checked. {outcome}"] if isinstance(outcome, str) else outcome.notices:
            seeds_of[notice].append(str(seed))
    for notice, seeds in seeds_of.items():
        some = ", ".join(seeds[:_MOST_SEEDS]) + ", …" * (len(seeds) > _MOST_SEEDS)
        yield notice if len(seeds) == len(outcomes) else f"Seed{'s' * (len(seeds) > 1)} {some}: {notice}"
