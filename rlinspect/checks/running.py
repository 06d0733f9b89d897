"""`check` from start to end: builds the env if need be, checks it, and tidies up."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from rlinspect.checks.blame import finding_for
from rlinspect.checks.console import muffled, progress
from rlinspect.checks.exceptions import exception_fault
from rlinspect.checks.masks import mask_method
from rlinspect.checks.options import Options
from rlinspect.checks.session import Session
from rlinspect.checks.targets import Target, is_env_instance, resolve
from rlinspect.checks.trainers import probed_findings, trainer_findings
from rlinspect.envs import layers
from rlinspect.isolation.file_guard import protect_files
from rlinspect.isolation.generators import preserve_generators
from rlinspect.isolation.interrupts import is_interrupted, run_interruptible
from rlinspect.report import Finding, InputError, Report
from rlinspect.source.locating import Witness
from rlinspect.structure import is_a
from rlinspect.structure.findings import SEVERITY_ORDER

RideAlong = Callable[[Iterable[Any]], Iterable[Finding]]


def run_check(env: Any, options: Options, ride_along: RideAlong = lambda layers: ()) -> Report:
    """`ride_along` gives the installation's findings about the env's layers.

    Call it through `run_with_interrupt_status`.
    """
    is_built = not is_env_instance(env)
    with (
        muffled() as output,
        preserve_generators(is_built and env, options.policy),
        ExitStack() as file_guard,
    ):
        overlay = file_guard.enter_context(protect_files()) if is_built else None
        target = run_interruptible(lambda: resolve(env))
        if target is None:
            return Report(summary="No env was run.")
        if not target.is_ours:  # The user's env must not be left with a handle to a temporary copy.
            file_guard.close()
        try:
            report = _with_own_sub_env(target, options)
            limits = run_interruptible(
                partial(_check_trainer, target, options, isinstance(env, type), report)
            )
            asides = run_interruptible(partial(ride_along, list(layers(target.env))))
        finally:
            closing = _close_owned_env(target)
        is_ours = target.is_ours
        if is_ours and any(hasattr(type(layer), "__del__") for layer in layers(target.env)):
            file_guard.callback(gc.collect)
        del target  # Its finalizer must run under the file guard.
    if overlay and overlay.has_stale_reader and report.status == "failed":
        report = _downgrade_to_inconclusive(report)
    own = sorted(
        [*report.findings, *(limits or ()), *closing], key=lambda found: SEVERITY_ORDER.index(found.severity)
    )
    findings = tuple(found for found in (*own, *(asides or ())) if found.code not in options.ignore)
    was_run = report.timeline and report.timeline.episodes and not is_ours
    needs_reset = ["The env was run, so call `reset` before you use it again."] if was_run else []
    notices = (*report.notices, *output.notices, *(overlay.pop_notices() if overlay else ()), *needs_reset)
    return replace(report, findings=findings, notices=notices)


def _downgrade_to_inconclusive(report: Report) -> Report:
    notice = "The env started a program that did not see its changes to files, which may explain these notes."
    notes = tuple(
        replace(found, severity="note", fix=replace(found.fix, edit=None)) for found in report.findings
    )
    return replace(report, findings=notes, notices=(*report.notices, notice), is_complete=False)


def _check_trainer(target: Target, options: Options, is_class: bool, report: Report) -> list[Finding]:
    if not options.trainer:
        return []
    findings = trainer_findings(target.env, options.trainer, is_class)
    return findings + probed_findings(target.env, options.trainer) if report.ok else findings


def _checked(target: Target, options: Options) -> Report:
    with progress(target.name, options.steps, options.seconds) as on_progress:
        return Session(target, options).report(options.on_progress or on_progress)


def _with_own_sub_env(target: Target, options: Options) -> Report:
    """An async vector env shows neither its sub-envs' values nor their lines, so one is built here first."""
    *_, innermost = layers(target.env)
    if options.policy is not None or not is_a(innermost, "gymnasium.AsyncVectorEnv", "gym.AsyncVectorEnv"):
        return _checked(target, options)
    options = replace(options, seconds=options.seconds / 2)
    with preserve_generators(innermost.env_fns[0]), protect_files(is_strict=True):
        report = _check_sub_env(innermost.env_fns[0], target, options)
    return _checked(target, options) if report is None else report


def _check_sub_env(factory: Callable[[], Any], vector_target: Target, options: Options) -> Report | None:
    """Return the sub-env's report, or None if the vector env should be checked instead."""
    try:
        sub_env = run_interruptible(lambda: resolve(factory))
    except InputError:
        return None
    if sub_env is None:
        return Report(summary="No env was run.")
    try:
        code = *vector_target.code, "env = env.unwrapped.env_fns[0]()"
        report = _checked(sub_env._replace(code=code), options)
    finally:
        _close_owned_env(sub_env)
    # A mask method cannot be asked across processes without the risk of ending them.
    if report.ok and not is_interrupted() and not mask_method(sub_env.env):
        return None
    notice = "This is a sub-env, built in this process. The vector env itself was not run."
    return replace(report, notices=(*report.notices, notice))


def _close_owned_env(target: Target) -> list[Finding]:
    return (target.is_ours and run_interruptible(lambda: list(_close(target.env)), is_cleanup=True)) or []


def _close(env: Any) -> Iterator[Finding]:
    """Trainers may close an env twice."""
    for when in ("", " It was the second call."):
        try:
            getattr(env, "close", lambda: None)()
        except Exception as error:
            found = finding_for(Witness(env, exception_fault("close", error)))
            yield replace(found, severity="note", message=found.message + when)
            return
