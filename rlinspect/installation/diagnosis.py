"""The whole doctor."""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial

from rlinspect.installation import probe
from rlinspect.installation.asides import QUICK_CHECKS
from rlinspect.installation.extensions import unloadable_extensions
from rlinspect.installation.interpreters import Package, Snapshot, Unknown, resolve
from rlinspect.installation.live import file_of
from rlinspect.installation.others import Other, ask_others, distinct, other_interpreters
from rlinspect.installation.picture import side_by_side
from rlinspect.installation.stale_instances import envs_in_notebook
from rlinspect.installation.stale_packages import loaded_version
from rlinspect.installation.work import Work
from rlinspect.installation.workers import ask_workers
from rlinspect.report import Finding, InputError, Report

_SEVERITIES = ("error", "warning", "note")


def diagnose(python: str | None = None, ray: bool = False) -> Report:
    """Hold what this process has loaded against the disk and the terminal's Python.

    `python` is one more interpreter to compare with. `ray` adds a worker on each node of a connected Ray.
    """
    from concurrent.futures import ThreadPoolExecutor

    given = None if python is None else resolve(python)
    work = Work(envs_in_notebook(), thorough=True)
    here = Snapshot.of(probe.describe())
    with ThreadPoolExecutor() as pool:
        asked = ask_others(pool, given)
        findings, notices = _run_checks(work)
        others = distinct([question.result() for question in asked], here)
    if given and isinstance(others[0].answer, Unknown):
        raise InputError(f"`{given}` cannot be compared, because {others[0].answer}.")
    if ray:
        others += _workers()
    findings += other_interpreters(others, here)
    notices += [
        f"{o.subject} is unknown, because {o.answer}." for o in others if isinstance(o.answer, Unknown)
    ]
    answers = {other.column: other.answer for other in others if isinstance(other.answer, Snapshot)}
    alarmed = any(finding.is_alarm for finding in findings)
    return Report(
        tuple(replace(f, aside=False) for f in sorted(findings, key=lambda f: _SEVERITIES.index(f.severity))),
        f"Checked the {len(work.disk.copies)} packages of {sys.executable} (Python {here.version}).",
        tuple(notices),
        side_by_side(_loaded(), {"On disk": here, **answers}, alarmed),
        rerun=partial(diagnose, python, ray),
    )


def _run_checks(work: Work) -> tuple[list[Finding], list[str]]:
    """A broken installation may break a check, and the others still count."""
    findings: list[Finding] = []
    notices = []
    for check in (*QUICK_CHECKS, unloadable_extensions):
        try:
            findings += check(work)
        except Exception as error:
            notices.append(
                f"The check for {check.__name__.replace('_', ' ')} stopped at {type(error).__name__}."
            )
    return findings, notices


def _workers() -> list[Other]:
    try:
        answers = ask_workers()
    except Unknown as reason:
        return [Other("worker", "Ray", "What Ray's workers have", reason)]
    return [
        Other("worker", f"Ray node {node}", f"Ray's worker on node {node}", a) for node, a in answers.items()
    ]


def _loaded() -> dict[str, Package]:
    files = {module: file_of(module) for module in probe.RL_PACKAGES}
    return {m: Package(loaded_version(m) or "", probe.home(file)) for m, file in files.items() if file}
