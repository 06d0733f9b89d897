"""From a fault to a finding, with its picture, its line and its edit."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rlinspect.checks.repair_safety import MAX_LEAF_COUNT, is_repair_safe
from rlinspect.envs import Fault, adapter_for
from rlinspect.report import Finding, Fix, Source
from rlinspect.source.edits import edit_for
from rlinspect.source.files import last_user_line
from rlinspect.source.locating import Witness, declaration
from rlinspect.source.scopes import Place
from rlinspect.source.search import culprit
from rlinspect.source.tables import gaps_in_a_table
from rlinspect.structure import ABSENT, Mismatch
from rlinspect.structure.findings import COLUMNS, finding
from rlinspect.structure.paths import listed
from rlinspect.structure.picture import BRIEF, picture

Clue = tuple[list[Place], str | None]
"""The trail of one place where a fault showed, and the repair for that place."""


def finding_for(witness: Witness) -> Finding:
    return located(described(witness.fault), witness.env, witness.fault, clues(witness))


def described(fault: Fault, last_good: Any = ABSENT) -> Finding:
    """The finding with its picture, and no line yet."""
    found = finding(fault.same, fault.subject, fault.name)
    if fault.agent is not ABSENT:
        found = replace(found, path=listed((fault.agent,)))
    if (spec := fault.spec) is None:
        return found
    columns = COLUMNS if fault.subject in ("observation", "action") else (COLUMNS[0], "The contract")
    mismatches = spec.mismatches(fault.value)
    found = replace(
        found, comparison=picture(fault.value, spec, mismatches, name=fault.name, columns=columns)
    )
    if (
        last_good is ABSENT
        or not fault.is_alarm
        or any(m.severity != "note" for m in spec.mismatches(last_good))
    ):
        return found
    if found.code == "wrong-shape" and not fault.first.repair:  # declaring the new shape would not help
        advice = (
            "Return the space's shape on every step, as on earlier ones. Fill in entries that are absent."
        )
        found = replace(found, fix=replace(found.fix, text=advice))
    before = picture(last_good, spec, (), name=fault.name, columns=columns, focus=fault.same, size=BRIEF)
    return replace(found, last_good=before)


def clues(witness: Witness) -> list[Clue]:
    """Take them while the env is as the fault left it, since the search looks at its attributes."""
    first, same = witness.fault.first, witness.fault.same
    if not first.repair:
        return [(_find_trail(witness, first), None)]
    mismatches = same if len(same) <= MAX_LEAF_COUNT else {m.pattern: m for m in reversed(same)}.values()
    if len(mismatches) > MAX_LEAF_COUNT:
        return [(_find_trail(witness, first), None)]
    found: list[Clue] = []
    verdicts: dict[Hashable, bool] = {}  # One expression often makes all the leaves.
    for mismatch in (first, *(other for other in mismatches if other is not first)):
        trail, repair = _find_trail(witness, mismatch), mismatch.repair
        key = repair, *(entry.node for entry in trail)
        if repair and key not in verdicts:
            verdicts[key] = False
            with suppress(Exception):
                verdicts[key] = is_repair_safe(witness, mismatch, trail)
        is_safe = verdicts.get(key) and mismatch.path not in witness.unrepairable_paths
        found.append((trail, repair if is_safe else None))
        if not (is_safe and trail):
            break
    return found


def _find_trail(witness: Witness, mismatch: Mismatch) -> list[Place]:
    with suppress(Exception):  # code that the search cannot read costs the line, not the report
        return witness.trail(mismatch)
    return []


def located(found: Finding, env: Any, fault: Fault, evidence: Sequence[Clue]) -> Finding:
    if isinstance(error := fault.first.value, BaseException) and found.code == "env-raised":
        return replace(found, source=last_user_line(error.__traceback__))
    source = culprit(evidence[0][0]) if evidence else None
    found = replace(found, source=source, declared=_declared(env, fault))
    is_nan = found.code == "not-finite" and " NaN" in fault.first.problem
    if source and is_nan and (advice := gaps_in_a_table(evidence[0][0])):
        return replace(found, fix=Fix(advice))
    if source and found.is_alarm:
        with suppress(Exception):
            found = replace(found, fix=replace(found.fix, edit=edit_for(evidence, source.file)))
    return found


def _declared(env: Any, fault: Fault) -> Source | None:
    if fault.spec is None or fault.subject not in ("observation", "action"):
        return None
    path = fault.first.path[:-1] if fault.first.code == "extra-key" else fault.first.path
    with suppress(Exception):
        return declaration(env, adapter_for(env).declaring_site(fault.subject, path))
    return None
