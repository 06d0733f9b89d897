"""The checks that need no subprocess, and so ride along with other reports."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from rlinspect.installation.conflicts import version_conflicts
from rlinspect.installation.duplicates import duplicate_installs
from rlinspect.installation.extensions import abi_error
from rlinspect.installation.shadows import shadowed_modules
from rlinspect.installation.stale_instances import outdated_envs
from rlinspect.installation.stale_modules import edited_modules
from rlinspect.installation.stale_packages import replaced_packages
from rlinspect.installation.work import Work
from rlinspect.report import Finding

Check = Callable[[Work], Iterator[Finding]]

# Causes first: a stale or hidden numpy also shows as an ABI error.
QUICK_CHECKS: tuple[Check, ...] = (
    replaced_packages,
    shadowed_modules,
    duplicate_installs,
    edited_modules,
    outdated_envs,
    abi_error,
    version_conflicts,
)
_ALWAYS_WARNINGS = ("stale-import", "stale-instance")


def ride_along(envs: Iterable[object] = (), error: BaseException | None = None) -> tuple[Finding, ...]:
    """What is amiss in the installation around these env layers or classes. It never raises.

    A finding that `error` is tied to comes first, at its full severity. The others are asides.
    """
    findings: list[Finding] = []
    with suppress(Exception):
        work = Work(envs, error)
        for check in QUICK_CHECKS:
            with suppress(Exception):  # the doctor runs the same checks, and says when one fails
                findings += check(work)
    return tuple(sorted(map(_toned_down, findings), key=lambda finding: finding.aside))


def _toned_down(finding: Finding) -> Finding:
    return (
        replace(finding, severity="note")
        if finding.aside and finding.code not in _ALWAYS_WARNINGS
        else finding
    )
