"""`check` spread over Ray tasks, on the cluster that the user has connected. Ray does all the scheduling."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from math import inf
from time import monotonic
from typing import Any

from rlinspect.checks.console import progress
from rlinspect.checks.merging import merged
from rlinspect.checks.options import Options
from rlinspect.checks.running import RideAlong
from rlinspect.checks.task import BETWEEN_BEATS, Beat, packed, run_task
from rlinspect.envs import is_env
from rlinspect.isolation.interrupts import run_interruptible
from rlinspect.report import Finding, Fix, InputError, Report
from rlinspect.structure.summary import counted

SEEDS_APART = 1_000_000
PATIENCE = 60.0
"""The seconds that one call into the env may take, unless the whole check was given more."""
_SECONDS_TO_START, _SECONDS_TO_STOP = 120.0, 10.0


@dataclass
class _Task:
    options: Options
    reference: Any
    beat: Beat | None = None
    moved_at: float = inf
    """When the worker was last known to have begun another call."""
    outcome: Report | str | None = None
    """Its report, or a sentence on why it has none."""


def check_on_workers(env: Any, options: Options, ride_along: RideAlong) -> Report:
    if not isinstance(env, type | str) and (is_env(env) or not callable(env)):
        raise InputError(
            "With `workers`, each worker builds its own env. "
            "Give a class, a registered id or a factory, such as `lambda: MyEnv(config)`."
        )
    ray = _connected_ray()
    from ray.util.queue import Queue

    job = ray.put(packed(env, options.policy))
    beats = Queue(actor_options={"num_cpus": 0})
    # A fresh process for each task, so that none holds a module that the user has since edited.
    remote = ray.remote(num_cpus=1, max_retries=0, max_calls=1)(run_task)
    tasks = [_Task(share, remote.remote(job, share, beats)) for share in _shares(options)]
    name = env if isinstance(env, str) else env.__name__ if isinstance(env, type) else "the env"
    title = f"{name} on {counted(len(tasks), 'worker')}"
    try:
        seconds = options.seconds if options.steps == inf else inf
        with progress(title, options.steps, seconds) as show, suppress(ray.exceptions.RayActorError):
            run_interruptible(lambda: _follow(ray, tasks, beats, show))
        beats.shutdown(force=True)  # a worker stops and reports when nobody hears its beats
        running = [task for task in tasks if task.outcome is None and task.beat]
        if running:
            ray.wait([task.reference for task in running], num_returns=len(running), timeout=_SECONDS_TO_STOP)
            _collect(ray, running)
    finally:
        beats.shutdown(force=True)
        for task in tasks:
            if task.outcome is None:
                _end(ray, task, "It was stopped before it had a report.")
    report = merged({task.options.seed: task.outcome or "" for task in tasks})
    asides = (
        found for found in ride_along([env] * isinstance(env, type)) if found.code not in options.ignore
    )
    return replace(report, findings=(*report.findings, *asides))


def _connected_ray() -> Any:
    ray: Any = sys.modules.get("ray")
    if getattr(ray, "is_initialized", bool)():
        return ray
    if find_spec("ray") is None:
        raise InputError('`workers` needs Ray. Run `pip install "ray>=2.0"`, and then call `ray.init()`.')
    raise InputError(
        "`workers` needs a connected Ray. Call `ray.init()` first, or `ray.init(address=…)` for a cluster."
    )


def _shares(options: Options) -> Iterator[Options]:
    """The steps are divided among the workers. Each has all of the seconds."""
    count = int(min(options.workers or 1, options.steps))
    for index in range(count):
        steps = inf if options.steps == inf else (options.steps + index) // count
        yield replace(
            options, steps=steps, seed=options.seed + index * SEEDS_APART, workers=None, policy=None
        )


def _follow(ray: Any, tasks: list[_Task], beats: Any, show: Callable[[int], None]) -> None:
    by_seed = {task.options.seed: task for task in tasks}
    seconds = tasks[0].options.seconds
    patience, busy_at = max(PATIENCE, seconds if seconds < inf else 0), monotonic()
    while pending := [task for task in tasks if task.outcome is None]:
        ray.wait([task.reference for task in pending], num_returns=len(pending), timeout=BETWEEN_BEATS)
        for beat in beats.get_nowait_batch(beats.qsize()):
            task = by_seed[beat.seed]
            if task.beat is None or task.beat.call != beat.call:
                task.moved_at = monotonic()
            task.beat = beat
        _collect(ray, pending)
        now = monotonic()
        if any(task.beat or task.outcome is not None for task in pending):
            busy_at = now
        for task in (task for task in pending if task.outcome is None):
            if now - task.moved_at > patience:
                _end(ray, task, _hung(task, patience))
            elif now - busy_at > _SECONDS_TO_START:
                _end(ray, task, f"Ray had no free CPU for it in {_SECONDS_TO_START:.0f} seconds.")
        show(sum(task.beat.steps for task in tasks if task.beat))


def _collect(ray: Any, tasks: list[_Task]) -> None:
    references = [task.reference for task in tasks]
    ready, _ = ray.wait(references, num_returns=len(references), timeout=0)
    for task in (task for task in tasks if task.reference in ready):
        try:
            task.outcome = ray.get(task.reference)
        except ray.exceptions.WorkerCrashedError:
            task.outcome = _died(task)
        except ray.exceptions.RayTaskError as error:
            task.outcome = _failure(error.cause, str(error))
        except ray.exceptions.RayError as error:
            # Only the type: the message can quote a runtime_env, with its secrets.
            task.outcome = f"Ray lost it, with {type(error).__name__}."


def _end(ray: Any, task: _Task, outcome: Report | str) -> None:
    task.outcome = outcome
    with suppress(ray.exceptions.RayError):
        ray.cancel(task.reference, force=True)


def _failure(cause: BaseException, text: str) -> str:
    if "No module named 'rlinspect" in text:
        return "rlinspect is not installed on its node. Install it on every node of the cluster."
    return (
        str(cause) if isinstance(cause, InputError) else f"It raised {type(cause).__name__}: {cause!s:.500}"
    )


def _died(task: _Task) -> Report:
    advice = (
        "The usual causes are a segfault in a compiled library, a call to `os._exit`, and a lack of memory. "
        f"Ray's output has the worker's last words. To repeat the run, call {_call(task)} "
        "in a script, under `python -X faulthandler`."
    )
    return _lost(task, "died", advice, None)


def _hung(task: _Task, patience: float) -> Report:
    advice = (
        "Look for a loop that cannot end, or a wait for a lock, a socket or a simulator. "
        f"{_call(task)} repeats the run. If the env is only slow, allow it more `seconds`."
    )
    return _lost(task, f"hung in one call for {patience:g} seconds", advice, task.beat)


def _lost(task: _Task, fate: str, advice: str, beat: Beat | None) -> Report:
    steps = task.beat.steps if task.beat else 0
    after = f", after at least {counted(steps, 'step')}" if steps else ""
    message = f"The worker with seed {task.options.seed} {fate}{after}."
    source = beat.source if beat else None
    return Report((Finding("env-raised", "error", "env", message, Fix(advice), (), "env", "likely", source),))


def _call(task: _Task) -> str:
    limits = {"steps": task.options.steps, "seconds": task.options.seconds}
    given = "".join(f", {name}={limit}" for name, limit in limits.items() if limit < inf)
    return f"`check(factory, seed={task.options.seed}{given})`"
