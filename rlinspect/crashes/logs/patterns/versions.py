"""Errors that only a known pair of versions gives."""

from __future__ import annotations

from rlinspect.crashes.logs.patterns.registry import likely, pattern, unsettled
from rlinspect.crashes.logs.records import Log, Traceback
from rlinspect.installation import KNOWN_PAIRS, RAY_WITH_NEW_GYM
from rlinspect.installation.findings import RESTART
from rlinspect.report import Finding

# From 2.3 on, gymnasium's class comes before gym's in this list.
NOT_OF_GYM = r"supported types: BaseEnv, gym\.Env,.{0,200}<class '([\w.<>]{1,200})'"


@pattern
def known_pair(error: Traceback, log: Log) -> Finding | None:
    if not error.site.is_rl_library:
        return None
    for pair in KNOWN_PAIRS:
        # A caller's own mistake gives Ray's symptom too, so that pair is told by its two structures.
        if pair is not RAY_WITH_NEW_GYM and error.says(pair.symptom):
            one, other = pair.package + pair.versions, pair.other + pair.other_versions
            return likely(
                "version-conflict",
                f"`{one}` does not work with `{other}`: {pair.reason}.",
                f"Install `{pair.requirement}`, or {pair.alternative}.",
                subject="installation",
                blame="installation",
            )
    return None


@pattern
def gymnasium_under_old_ray(error: Traceback, log: Log) -> Finding | None:
    kind = error.says(NOT_OF_GYM)
    if not kind:
        return None
    if kind[1].startswith("gymnasium."):
        return ray_without_gymnasium(kind[1])
    return unsettled(
        "version-conflict",
        f"Ray before 2.3 takes only a `gym.Env`, and `{kind[1]}` is not one. "
        "It may be a `gymnasium.Env`, or no env at all.",
    )


def ray_without_gymnasium(name: str) -> Finding:
    return likely(
        "version-conflict",
        f"`{name.rpartition('.')[2]}` is a gymnasium env, and Ray before 2.3 takes only gym's.",
        f"Move to Ray 2.3 or later. {RESTART}",
        subject="installation",
        blame="installation",
    )
