"""From what a crash left to a report. This only looks: no env is stepped, reset or built."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from rlinspect.crashes.evidence import Verdict, verdict_on
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.wording import offers_rlwhy, the_error
from rlinspect.envs import layers
from rlinspect.installation import ride_along
from rlinspect.report import Finding, MismatchError, Report
from rlinspect.watching import relay

_SUMMARY = "Read from what the crash left behind. The env was not run."
_OFFER = "`%rlwhy` runs the env, and looks for the line to blame."


def pop_up_for(scene: Scene) -> Report | None:
    """The report on a crash that has to do with an env, and None for any other."""
    if report := carried_report(scene):
        return report
    verdict = verdict_on(scene)
    return report_on(scene, verdict) if verdict.findings else None


def explain_scene(scene: Scene) -> Report:
    return carried_report(scene) or report_on(scene, verdict_on(scene))


def carried_report(scene: Scene) -> Report | None:
    """A report that was made where the fault happened, as by `watch`. It beats anything read afterwards."""
    errors = (error for error in scene.exceptions if isinstance(error, MismatchError))
    raised = next((error.report for error in errors if error.report), None)
    relayed = relay.received(scene.remote_text)  # only this copy has the lines of a notebook's class
    if raised and relayed and raised.findings[0].message != relayed.findings[0].message:
        return raised
    return relayed or raised


def report_on(scene: Scene, verdict: Verdict) -> Report:
    envs = () if verdict.env is None else layers(verdict.env)
    findings = with_installation(verdict.findings, ride_along(envs, scene.error))
    if not findings or findings[0].aside:
        return Report(findings, f"Nothing ties {the_error(scene)} to an env.", verdict.notices)
    first = findings[0]
    has_line = first.source is not None and first.source.made
    lacks_line = first.blame == "env" and not has_line and not offers_rlwhy(first)
    return Report(findings, _SUMMARY, verdict.notices + (_OFFER,) * lacks_line)


def with_installation(own: Sequence[Finding], installation: Iterable[Finding]) -> tuple[Finding, ...]:
    """Cause first. The installation is the cause only where the evidence itself names no other."""
    installation = [finding for finding in installation if finding.code not in {each.code for each in own}]
    tied = [finding for finding in installation if not finding.aside]
    asides = [finding for finding in installation if finding.aside]
    if not own or not own[0].is_alarm:
        return (*tied, *own, *asides)
    if own[0].blame != "installation":
        return (*own, *map(_as_aside, tied), *asides)
    if not tied:
        return (*own, *asides)
    # The two tell one story: the versions are the cause, and the value shows what they did.
    merged = replace(tied[0], comparison=own[0].comparison, effects=own[0].effects + tied[0].effects)
    return (merged, *tied[1:], *own[1:], *asides)


def _as_aside(finding: Finding) -> Finding:
    return replace(finding, aside=True, severity="warning" if finding.code.startswith("stale") else "note")
