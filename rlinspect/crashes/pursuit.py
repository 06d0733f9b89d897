"""Goes on from a crash by running the env, and keeps only the findings that can have caused it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from rlinspect.crashes.chain import message
from rlinspect.crashes.evidence import Verdict, verdict_on
from rlinspect.crashes.explaining import carried_report, report_on, with_installation
from rlinspect.crashes.logs.records import quoted
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.suspects import Suspect, configured, core_name, in_use, suspects
from rlinspect.crashes.ties import as_cause, causes_among
from rlinspect.crashes.wording import offers_rlwhy, the_error
from rlinspect.envs import is_env, layers
from rlinspect.envs.habits import hands_on_unchanged
from rlinspect.isolation.file_guard import protect_files
from rlinspect.isolation.generators import preserve_generators
from rlinspect.isolation.interrupts import is_interrupted, run_interruptible
from rlinspect.report import Finding, Fix, InputError, Report
from rlinspect.source.files import last_user_line

Check = Callable[[Any, str, str | None], Report]
"""Runs an env, given what to call it and the trainer."""

_MOST_RUNS = 4
_MOST_SUSPECTS = 12
_NAME_ONE = "Name it, as in `%rlwhy env`, or name a function that builds it."


class Run(NamedTuple):
    name: str
    report: Report


def pursue(scene: Scene, check: Check) -> Report:
    if scene.subject is None and (report := carried_report(scene)):
        return report
    verdict = verdict_on(scene)
    looked = report_on(scene, verdict)
    if scene.failures and not _is_linked(scene, verdict):
        if scene.subject is None:
            return replace(looked, notices=("No env was run. `%rlcheck` runs one whatever the error.",))
        scene, verdict = replace(scene, error=None, stderr="", cell=""), Verdict()
    if _is_settled(looked, scene):
        return looked
    with preserve_generators(scene.namespace), protect_files(is_strict=True) as overlay:
        report = run_interruptible(lambda: _run_candidates(scene, verdict, looked, check)) or looked
    return replace(report, notices=(*report.notices, *overlay.pop_notices()))


def _run_candidates(scene: Scene, verdict: Verdict, looked: Report, check: Check) -> Report:
    problems: list[str] = []
    runs = []
    for run in islice(_runs(scene, verdict, check, problems), _MOST_RUNS):
        runs.append(run)
        if causes := _causes(run.report, scene, verdict):
            return _found(scene, verdict, run, causes)
        if is_interrupted():
            return replace(looked, summary=run.report.summary)
    if runs:
        return _not_found(scene, verdict, looked, runs[0])
    why_not = problems[0] if problems else "No env that is safe to run was found."
    if not (scene.failures or looked.findings):
        raise InputError(f"There is no error to explain. {why_not} {_NAME_ONE}")
    advice = f"{why_not} {_NAME_ONE}"
    if any(map(offers_rlwhy, looked.findings)):
        return replace(looked, findings=_advising(looked, advice), notices=verdict.notices)
    return replace(looked, notices=(*verdict.notices, advice))


def _is_linked(scene: Scene, verdict: Verdict) -> bool:
    """Whether an env can be behind the error."""
    if verdict.findings or verdict.notices or scene.flow.env_results:
        return True
    if not scene.causes:  # a missing metric may follow from a dead worker, or only be misspelt
        return scene.subject is not None or bool(configured(scene))
    return scene.failed_on_observations and bool(scene.symptoms)


def _is_settled(looked: Report, scene: Scene) -> bool:
    """Running the env adds nothing where the frames show that the fault lies elsewhere."""
    first = next((finding for finding in looked.findings if finding.is_alarm and not finding.aside), None)
    if first is None:
        return False
    if first.subject == "value":  # two structures, of which an env may have made one
        return first.source is not None or not scene.flow.env_results
    if first.code == "unsupported-space":
        return first.source is not None
    return first.blame == "installation" or (first.blame == "caller" and first.confidence == "verified")


def _runs(scene: Scene, verdict: Verdict, check: Check, problems: list[str]) -> Iterator[Run]:
    tried: list[Suspect] = []
    has_run = False
    for suspect in islice(suspects(scene, verdict.env), _MOST_SUSPECTS):
        if any(suspect.make is each.make and suspect.env is each.env for each in tried):
            continue
        tried.append(suspect)
        if suspect.make is None:
            if not has_run or suspect.env is verdict.env:  # the user's own object is the last resort
                name = _name(suspect.env)
                yield Run(name, check(suspect.env, name, scene.trainer))
        elif run := _run_fresh(scene, suspect.make, suspect.is_meant, check, problems):
            has_run = True
            yield run


def _run_fresh(
    scene: Scene, make: Callable[[], Any], is_meant: Callable[[Any], bool], check: Check, problems: list[str]
) -> Run | None:
    existing = {id(layer) for env in scene.envs(anywhere=True) for layer in layers(env)}
    try:
        with preserve_generators(make):
            env = make()
    except Exception as error:
        return _failed_to_build(scene, error, problems)
    if not is_env(env):
        return None
    parts = {id(layer) for layer in layers(env)}
    if parts & in_use(scene):  # as `lambda: env` gives
        return None
    is_fresh = parts.isdisjoint(existing)
    name = f"a fresh {_name(env)}" if is_fresh else _name(env)
    try:
        if not is_meant(env):
            return None
        report = check(env, name, scene.trainer)
    finally:
        if is_fresh:
            with suppress(Exception):
                env.close()
    notices = tuple(notice for notice in report.notices if not (is_fresh and "call `reset`" in notice))
    return Run(name, replace(report, notices=notices, rerun=None))


def _failed_to_build(scene: Scene, error: Exception, problems: list[str]) -> Run | None:
    headline = f"{type(error).__name__}: {quoted(message(error))}"
    sentence = f"Building the env raised `{headline}`."
    if not any(cause.headline == headline for cause in scene.causes):
        problems.append(sentence)
        return None
    fix = Fix("Mend this error in the env's constructor, or in what it is given.")
    found = Finding("env-raised", "error", "env", sentence, fix, source=last_user_line(error.__traceback__))
    return Run("the env's constructor", Report((found,), "Tried to build the env."))


def _name(env: Any) -> str:
    if is_env(env) and not isinstance(env, type):
        return core_name(env)
    return env if isinstance(env, str) else getattr(env, "__name__", "the env")


def _causes(report: Report, scene: Scene, verdict: Verdict) -> list[Finding]:
    own = [finding for finding in report.findings if finding.is_alarm and not finding.aside]
    if not (scene.failures or scene.symptoms):
        return own
    causes = causes_among(report.findings, scene)
    seen = next((finding for finding in verdict.findings if finding.is_alarm), None)
    if seen is None:
        return causes
    if seen.subject == "value":  # which of the two was wrong is known only now, and so is the code
        return [finding for finding in causes if _is_at_the_end(finding.path, seen.path)]
    alike = [
        finding for finding in report.findings if finding.code == seen.code and finding in (*own, *causes)
    ]
    if seen.confidence == "likely":
        told = [finding for finding in alike if finding.code != "env-raised"]
        return [finding for finding in causes if finding in alike] or causes or told
    # The frames showed the fault, so only the same one will do, or one that a wrapper turned into it.
    same = [finding for finding in alike if _is_same_place(finding, seen)]
    return same or (causes if verdict.env is None or _is_transformed(verdict.env) else [])


def _is_same_place(found: Finding, seen: Finding) -> bool:
    """One fault may show in any of several agents."""
    return found.path == seen.path or (bool(found.path) and found.path[1:] == seen.path[1:] != ())


def _is_at_the_end(path: Sequence[object], whole: Sequence[object]) -> bool:
    """An observation may be only a part of the structure that it was kept in."""
    return tuple(whole[len(whole) - len(path) :]) == tuple(path)


def _is_transformed(env: Any) -> bool:
    return sum(not hands_on_unchanged(layer) for layer in layers(env)) > 1


def _found(scene: Scene, verdict: Verdict, run: Run, causes: list[Finding]) -> Report:
    if not (scene.failures or scene.symptoms):
        return replace(
            run.report, notices=(*run.report.notices, "There was no error to tie these findings to.")
        )
    cause = as_cause(causes[0])
    seen = next((finding for finding in verdict.findings if finding.code == cause.code), None)
    if seen and seen.source and not cause.source:
        cause = replace(cause, source=seen.source, fix=seen.fix)
    cause = replace(cause, effects=(f"This leads to {the_error(scene)}.", *cause.effects))
    installation = [finding for finding in run.report.findings if finding.blame == "installation"]
    notices = (*_lasting(verdict), *_others(run.report, causes[0]), *run.report.notices)
    return replace(run.report, findings=with_installation([cause], installation), notices=notices)


def _not_found(scene: Scene, verdict: Verdict, looked: Report, run: Run) -> Report:
    if not (scene.failures or scene.symptoms):
        return run.report
    missed = f"A run of {run.name} showed nothing that gives {the_error(scene)}."
    advice = (
        "Unless you have mended it since, the fault may be rare and need a longer run, "
        "as with `%rlwhy --seconds 60`, or `watch(env)` during training."
    )
    notices = (*_lasting(verdict), f"{missed} {advice}", *_others(run.report, None), *run.report.notices)
    findings = _advising(looked, advice)
    return Report(findings, run.report.summary, notices, is_complete=run.report.is_complete)


def _advising(looked: Report, advice: str) -> tuple[Finding, ...]:
    """Whoever has just run `%rlwhy` gains nothing from being told to run it."""
    return tuple(replace(each, fix=Fix(advice)) if offers_rlwhy(each) else each for each in looked.findings)


def _lasting(verdict: Verdict) -> Iterator[str]:
    return (notice for notice in verdict.notices if "%rlwhy" not in notice)


def _others(report: Report, cause: Finding | None) -> Iterator[str]:
    others = [each for each in report.findings if each.is_alarm and not each.aside and each is not cause]
    # A trainer's limit that did not bite was lifted by a connector, a model or the old API stack.
    for finding in [each for each in others if each.code != "unsupported-space"][:3]:
        yield f"Also found, but not tied to this crash: {finding.message} `%rlcheck` says more."
