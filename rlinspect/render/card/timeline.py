"""The run over time: a strip of its episodes, the leaves' ranges, and the steps that were kept."""

from __future__ import annotations

from itertools import pairwise

from rlinspect.render.card.markup import Html, button, div, span, tag
from rlinspect.render.card.tree import tree_html
from rlinspect.render.wording import SIGNS, counted, moment
from rlinspect.report import Timeline
from rlinspect.report.timeline import Moment, Trace

_HEIGHT = 100
"""Plots are drawn `slots` wide and this high, then stretched to fit."""
_MARGIN = 8
_MOST_DIVIDERS = 120


def timeline_html(timeline: Timeline, room: int) -> Html:
    moments = timeline.moments
    extent = f"{counted(timeline.steps, 'step')} in {counted(timeline.episodes, 'episode')}."
    key = " Tall marks are faulty steps." if timeline.faults else ""
    if timeline.traces:
        key += " Dashed lines are what the space allows."
    if timeline.traces and timeline.sampled < timeline.steps:
        key += f" Ranges rest on a sample of {counted(timeline.sampled, 'observation')}."
    plots = [
        _track("Episodes", _strip(timeline), None),
        *(_trace(trace, timeline) for trace in timeline.traces),
    ]
    picks = (
        button("pick faulty" if kept.faulty else "pick", _name(kept), value=index, aria_pressed="false")
        for index, kept in enumerate(moments)
    )
    panels = (
        div(
            "moment",
            tree_html(kept.comparison, room // len(moments))
            if kept.comparison
            else "This step gave no observation.",
            data_name=_name(kept),
        )
        for kept in moments
    )
    return div(
        "timeline",
        div("plots drawn", *plots),
        div("notice", extent, span("drawn", key)),
        div("picks scripted", *picks, role="group", aria_label="Steps to look at"),
        *panels,
    )


def _name(kept: Moment) -> str:
    return f"{SIGNS['error' if kept.faulty else 'match']} {moment(kept.episode, kept.step)}"


def _track(name: str, plot: Html, scale: Html | None) -> Html:
    return div("track", span("track-name", name), span("scale", scale), plot)


def _plot(classes: str, timeline: Timeline, description: str, *shapes: Html) -> Html:
    cursors = (tag("path", "cursor", d=f"M{kept.slot + 0.5} 0V{_HEIGHT}") for kept in timeline.moments)
    box = f"0 0 {timeline.slots} {_HEIGHT}"
    return tag(
        "svg",
        f"plot {classes}",
        *shapes,
        *cursors,
        viewBox=box,
        preserveAspectRatio="none",
        role="img",
        aria_label=description,
    )


def _strip(timeline: Timeline) -> Html:
    starts = timeline.resets[:: len(timeline.resets) // _MOST_DIVIDERS + 1]
    spans = list(pairwise([*starts, timeline.slots]))
    shades = [
        tag(
            "path",
            shade,
            d="".join(f"M{start} 28H{end}V72H{start}z" for start, end in spans[parity::2]) or None,
        )
        for parity, shade in enumerate(("episode", "episode odd"))
    ]
    runs: list[list[int]] = []
    for slot in timeline.faults:
        if runs and runs[-1][1] == slot:
            runs[-1][1] += 1
        else:
            runs.append([slot, slot + 1])
    faults = tag("path", "faults", d="".join(f"M{start} 8H{end}V92H{start}z" for start, end in runs) or None)
    return _plot("strip", timeline, "The episodes, with the faulty steps marked", *shades, faults)


def _trace(trace: Trace, timeline: Timeline) -> Html:
    bounds = [bound for bound in (trace.low, trace.high) if bound is not None]
    seen = [number for r in trace.readings for number in (r.least, r.greatest) if number is not None]
    bottom, top = min(bounds + seen, default=0.0), max(bounds + seen, default=0.0)

    def y(number: float) -> int:
        share = (number / 2 - bottom / 2) / (top / 2 - bottom / 2) if top / 2 > bottom / 2 else 0.5
        return round(_HEIGHT - _MARGIN - share * (_HEIGHT - 2 * _MARGIN))

    ends = [reading.slot for reading in trace.readings[1:]] + [timeline.slots]
    upper, lower, offences = [], [], ""
    for reading, end in zip(trace.readings, ends):
        middle = f"{(reading.slot + end) / 2:g}"
        if reading.least is None or reading.greatest is None:
            offences += f"M{middle} {_HEIGHT // 2}h0" if reading.offends else ""
            continue
        upper.append(f"{middle} {y(reading.greatest)}")
        lower.append(f"{middle} {y(reading.least)}")
        if reading.offends:
            is_under = trace.low is not None and reading.least < trace.low
            offences += f"M{(lower if is_under else upper)[-1]}h0"
    description = f"{trace.path} ranged from {min(seen):.3g} to {max(seen):.3g}" if seen else trace.path
    plot = _plot(
        "trace",
        timeline,
        description,
        tag("path", "range", d=f"M{' '.join(upper + lower[::-1])}z" if upper else None),
        tag("path", "limit", d="".join(f"M0 {y(bound)}H{timeline.slots}" for bound in bounds) or None),
        tag("path", "offences", d=offences or None),
    )
    name = span("", span("", trace.path), span("aside", _limits(trace.low, trace.high)))
    return _track(name, plot, span("extremes", span("", _number(top)), span("", _number(bottom))))


def _limits(low: float | None, high: float | None) -> str:
    if low == high:
        return "no bounds" if low is None else f"declared {_number(low)}"
    return f"bounds {'-inf' if low is None else _number(low)} to {'inf' if high is None else _number(high)}"


def _number(number: float) -> str:
    return f"{number:,.0f}" if 1e3 <= abs(number) < 1e7 else f"{number:.3g}"
