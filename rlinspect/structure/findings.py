"""Turns the mismatches of one value into findings: one for each fault, however many places show it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from rlinspect.report import Finding, Fix
from rlinspect.structure.paths import expression, listed
from rlinspect.structure.picture import picture
from rlinspect.structure.spec import Mismatch, Spec

MAX_FINDINGS = 50
SEVERITY_ORDER = ("error", "warning", "note")
COLUMNS = ("Your value", "The space, with a sample")
_MANY = 4  # this many siblings with the very same problem have one cause


def folded(mismatches: Sequence[Mismatch]) -> dict[Hashable, list[Mismatch]]:
    """The mismatches of each fault, under a key that stays the same from step to step. Worst first."""
    kin = (
        Counter((m.code, m.pattern[:-1], m.problem) for m in mismatches) if len(mismatches) >= _MANY else None
    )
    faults: dict[Hashable, list[Mismatch]] = {}
    for m in sorted(mismatches, key=lambda m: SEVERITY_ORDER.index(m.severity)):
        many = (
            kin and kin[m.code, m.pattern[:-1], m.problem] >= _MANY and m.path and isinstance(m.path[-1], str)
        )
        faults.setdefault((m.code, m.severity, (*m.pattern[:-1], ...) if many else m.pattern), []).append(m)
    return faults


def finding(same: Sequence[Mismatch], subject: str, name: str) -> Finding:
    """The finding of mismatches that are one fault. `name` is what the value is called in its message."""
    first = same[0]
    others = [f"`{expression(name, mismatch.path)}`" for mismatch in same[1:4]]
    more = f" and {len(same) - 4:,} more" if len(same) > 4 else ""
    return Finding(
        first.code,
        first.severity,
        subject,
        f"{expression(name, first.path)} {first.problem}.",
        Fix(first.advice),
        listed(first.path),
        effects=(f"The same holds for {', '.join(others)}{more}.",) if others else (),
    )


def value_findings(
    value: Any,
    spec: Spec,
    *,
    subject: str = "observation",
    name: str = "obs",
    columns: tuple[str, ...] = COLUMNS,
) -> list[Finding]:
    """Every fault of one value. The first finding carries the picture, in which all are marked."""
    mismatches = spec.mismatches(value)
    faults = list(folded(mismatches).values())
    findings = [finding(same, subject, name) for same in faults[:MAX_FINDINGS]]
    if len(faults) > MAX_FINDINGS:
        left_out = f"{len(faults) - MAX_FINDINGS:,} more faults are not listed."
        findings[-1] = replace(findings[-1], effects=(*findings[-1].effects, left_out))
    if findings:
        findings[0] = replace(
            findings[0], comparison=picture(value, spec, mismatches, name=name, columns=columns)
        )
    return findings
