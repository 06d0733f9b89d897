"""The public functions. Each imports its machinery when called, since numpy may be what is broken."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal, TypeVar

from rlinspect.isolation.interrupts import run_with_interrupt_status
from rlinspect.report import InputError, Report

Env = TypeVar("Env")


def check(
    env: Any,
    *,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    policy: Any = None,
    trainer: Literal["sb3", "rllib"] | None = None,
    ignore: Iterable[str] = (),
    workers: int | None = None,
) -> Report:
    """Run an env, a class, a factory or a registered id against its contract.

    With neither `steps` nor `seconds`, it stops after 10,000 steps or 3 seconds. `policy` is a function from
    an observation to an action, or a model with `predict`. `trainer` adds that trainer's own limits. `ignore`
    lists codes to leave out. `workers` spreads seeds over that many Ray tasks.
    """

    def create_report() -> Report:
        from rlinspect.checks.options import Options
        from rlinspect.checks.running import run_check
        from rlinspect.installation import ride_along

        options = Options.validated(steps, seconds, seed, policy, trainer, ignore, workers)
        if options.workers:
            from rlinspect.checks.workers import check_on_workers

            return replace(check_on_workers(env, options, ride_along), rerun=run)
        return replace(run_check(env, options, ride_along), rerun=run)

    def run() -> Report:
        return run_with_interrupt_status(create_report)

    return _unless_stale(run)


def compare(value: Any, space: Any, *, names: tuple[str, str] | None = None) -> Report:
    """Hold one value against a space, a dm_env spec or another nested value.

    `names` are what the report calls the two, such as the expressions that they came from.
    """

    def run() -> Report:
        from rlinspect.structure.comparing import comparison_report

        return comparison_report(value, space, names)

    return _unless_stale(run)


def explain(crash: BaseException | str) -> Report:
    """Explain an exception or the text of a log. It only looks: no env is run."""
    if not isinstance(crash, BaseException | str):
        raise InputError(f"explain() takes an exception or the text of a log, not {type(crash).__name__}.")

    def run() -> Report:
        if isinstance(crash, str):
            from rlinspect.crashes.logs import explain_text

            return explain_text(crash)
        from rlinspect.crashes.explaining import explain_scene
        from rlinspect.crashes.scene import Scene

        return explain_scene(Scene(crash))

    return _unless_stale(run)


def doctor(*, python: str | None = None, ray: bool = False) -> Report:
    """Compare this interpreter with the disk, the terminal's Python or `python`, and Ray's workers."""
    from rlinspect.installation import diagnose

    return diagnose(python, ray)


def watch(env: Env, *, on_fault: Literal["raise", "warn"] = "raise") -> Env:
    """Wrap an env so that it raises `MismatchError` at the step that goes wrong.

    The wrapper is an env of the same family, and changes no value. With `on_fault="warn"`, each error gives
    one warning and the run goes on.
    """
    from rlinspect.watching.wrappers import watched

    wrapper: Env = watched(env, on_fault)
    return wrapper


def _unless_stale(run: Callable[[], Report]) -> Report:
    """A package replaced under a running interpreter can break any later import, rlinspect's own too."""
    try:
        return run()
    except Exception as error:
        from rlinspect.installation import ride_along

        stale = tuple(finding for finding in ride_along(error=error) if finding.code == "stale-import")
        if not stale or (
            isinstance(error, InputError) and not isinstance(error.__cause__, ImportError | AttributeError)
        ):
            raise
        return Report(stale, f"Nothing could be checked: {type(error).__name__}: {str(error)[:300]}")
