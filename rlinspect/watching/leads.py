"""Finds the line of a fault in a class that a worker got from a notebook or a script.

Such a class arrives as bytecode, without its text. A lead says where the search would start.
"""

from __future__ import annotations

import inspect
import linecache
import sys
from contextlib import suppress
from dataclasses import replace
from types import CodeType
from typing import Any
from zlib import crc32

import numpy as np

from rlinspect.checks.blame import clues, located
from rlinspect.checks.repair_safety import iter_incompatible_paths
from rlinspect.envs import Adapter, Fault, Site
from rlinspect.report import Finding
from rlinspect.source.cells import get_file_name
from rlinspect.source.locating import Witness, declaration
from rlinspect.source.syntax import plain_function
from rlinspect.structure import ABSENT, Mismatch

Lead = dict[str, Any] | None


def lead_of(witness: Witness, adapter: Adapter) -> Lead:
    """None where the worker could read the code itself."""
    kind, fault, first = type(witness.env), witness.fault, witness.fault.first
    is_readable = all(linecache.getlines(get_file_name(code)) for code in _own_code(kind))
    if is_readable or fault.site is None or fault.site.look_for in ("key", "gap"):
        return None
    is_declared = fault.spec is not None and fault.subject in ("observation", "action")
    path = first.path[:-1] if first.code == "extra-key" else first.path
    is_independent = len(fault.same) == 1 and not list(iter_incompatible_paths(witness, first))
    return {
        "class": kind.__name__,
        "fingerprint": _fingerprint(kind),
        "site": fault.site,
        "declared": adapter.declaring_site(fault.subject, path) if is_declared else None,
        "rule": first.rule or first.code,
        "element": first.element,
        "likeness": _likeness(first),
        "repair": first.repair if is_independent else None,
        "timing": {"comes_and_goes": witness.comes_and_goes, "at_episode_end": witness.at_episode_end},
    }


def followed(lead: Lead, found: Finding) -> Finding:
    """The finding with its lines, if the very class that the worker had is in this process's `__main__`."""
    kind = lead and vars(sys.modules["__main__"]).get(lead["class"])
    if not (lead and isinstance(kind, type) and _fingerprint(kind) == lead["fingerprint"]):
        return found
    if hasattr(kind, "__del__"):  # it would run on the blank instance
        return found
    with suppress(Exception):  # code that the search cannot read costs the line, not the report
        blank: Any = object.__new__(kind)  # none of the env's code runs
        element = None if lead["element"] is None else tuple(lead["element"])
        value = _stand_in(lead["likeness"], element)
        mismatch = Mismatch(lead["rule"], "", "", repair=lead["repair"], element=element, value=value)
        fault = Fault(found.subject, "", [mismatch], _site(*lead["site"]), None)
        evidence = clues(Witness(blank, fault, **lead["timing"]))
        declared = lead["declared"] and declaration(blank, _site(*lead["declared"]))
        return replace(located(found, blank, fault, evidence), declared=declared)
    return found


def _likeness(mismatch: Mismatch) -> dict[str, Any]:
    """As much of the bad value as the search asks about."""
    value, element = mismatch.value, mismatch.element
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return {
            "shape": value.shape,
            "dtype": value.dtype.str,
            "number": value.item(element) if element else 0,
        }
    return {"plain": value} if value is None or type(value) in (bool, int, float) else {}


def _stand_in(likeness: dict[str, Any], element: tuple[int, ...] | None) -> Any:
    if "shape" not in likeness:
        return likeness.get("plain", ABSENT)
    array = np.zeros(likeness["shape"], likeness["dtype"])
    array[element or ()] = likeness["number"]
    return array


def _site(member: str, path: list[Any], look_for: Any) -> Site:
    return Site(member, tuple(path), look_for)


def _own_code(kind: type) -> list[CodeType]:
    functions = (plain_function(inspect.getattr_static(kind, name, None)) for name in dir(kind))
    return [each.__code__ for each in functions if each and each.__module__ in ("__main__", "__mp_main__")]


def _fingerprint(kind: type) -> int:
    """File names will not do, since cloudpickle erases them."""
    return crc32(repr([(c.co_firstlineno, c.co_names, c.co_code) for c in _own_code(kind)]).encode())
