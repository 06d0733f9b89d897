"""Dismisses unrelated errors at once, before anything that is slow to import is needed.

It loads with the extension, so it imports neither numpy nor the specs. It never finds a fault: where it is in
doubt, the error is read.
"""

from __future__ import annotations

import sys
import warnings
from itertools import takewhile

from rlinspect.crashes.chain import chain, message
from rlinspect.crashes.stops import stops_of
from rlinspect.crashes.symptoms import symptoms
from rlinspect.crashes.triage.glances import ENV_LIBRARIES, TRAINER_LIBRARIES, may_be_an_env
from rlinspect.crashes.triage.leads import has_a_lead
from rlinspect.crashes.triage.libraries import is_in_a_model, may_concern_an_env
from rlinspect.crashes.triage.results import is_near_an_env
from rlinspect.watching import relay

__all__ = [
    "ENV_LIBRARIES",
    "NEST_LIBRARIES",
    "beneath_callbacks",
    "is_worth_a_look",
    "tells_of_a_worker",
]

NEST_LIBRARIES = frozenset({"tree", "optree"})
# How multiprocessing, gymnasium, Ray and Tune announce another process's error.
_ANNOUNCEMENTS = ("Process ", "from Worker-", "pid=", "Trials did not complete")


def tells_of_a_worker(stderr: str) -> bool:
    """Whether a cell that printed this deserves a look even if it succeeded."""
    has_traceback = "Traceback (most recent call last)" in stderr
    if relay.MARK in stderr:
        return True
    return "Ray error (" in stderr or (has_traceback and any(words in stderr for words in _ANNOUNCEMENTS))


def is_worth_a_look(error: BaseException | None) -> bool:
    if not isinstance(error, Exception):  # an interrupt or an exit
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _is_suspect(chain(error))
    except Exception:  # an odd object or line, which is the reader's to deal with
        return True


def _is_suspect(links: list[BaseException]) -> bool:
    stacks = [list(stops_of(link)) for link in links]
    stops = [stop for stack in stacks for stop in reversed(stack)]
    is_in_an_env = any(stop.function in ("reset", "step") and may_be_an_env(stop.owner) for stop in stops)
    modules = ([stop.module for stop in stack] for stack in stacks)
    involved = modules if is_in_an_env else map(beneath_callbacks, modules)
    packages = {module.partition(".")[0] for stack in involved for module in stack}
    is_from_nests = any(stack[-1].library in NEST_LIBRARIES for stack in stacks if stack)
    if is_from_nests or any("report" in vars(link) for link in links):
        return True
    shown = {symptom for link in links for symptom in symptoms(type(link).__name__, message(link))}
    if packages & (ENV_LIBRARIES | TRAINER_LIBRARIES):
        if not is_in_an_env and is_in_a_model(stops, shown):
            return has_a_lead(stops, shown, message(links[0]))
        return any(map(may_concern_an_env, links, stacks))
    if not (shown and any(library in sys.modules for library in ENV_LIBRARIES)):
        return False
    return is_in_an_env or (is_near_an_env(stops) and has_a_lead(stops, shown, message(links[0])))


def beneath_callbacks(modules: list[str]) -> list[str]:
    """Those of a stack, innermost first. A trainer that only called a callback has no part in its error."""
    trainers = tuple(TRAINER_LIBRARIES)
    return list(takewhile(lambda name: not (name.startswith(trainers) and "callback" in name), modules[::-1]))
