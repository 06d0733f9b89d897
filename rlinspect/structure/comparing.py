"""The report on one value, held against a space or another value."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from rlinspect.lineage import looks_like_reset_pair
from rlinspect.report import Fix, InputError, Report
from rlinspect.structure.compiling import compile_space, is_space
from rlinspect.structure.examples import compile_example
from rlinspect.structure.findings import COLUMNS, value_findings
from rlinspect.structure.opaque import NotASpace
from rlinspect.structure.paths import expression
from rlinspect.structure.picture import picture
from rlinspect.structure.summary import described

_LONGEST_NAME = 40
_UNPACK = "Its first item fits, so this may be the pair from `reset`. Write `obs, info = env.reset()`."


def comparison_report(value: Any, other: Any, names: tuple[str, str] | None = None) -> Report:
    against_space = is_space(other)
    if is_space(value):
        raise InputError(
            "Both sides are spaces. Give a value first, such as a `.sample()` of one of them."
            if against_space
            else "The space comes second: give the value first."
        )
    defaults = ("value", "the space") if against_space else ("first", "second")
    name, other_name = (
        given if len(given) <= _LONGEST_NAME else default
        for given, default in zip(names or defaults, defaults)
    )
    if against_space:
        spec, columns = compile_space(other), COLUMNS
        for path, part in spec.walk():
            if isinstance(part, NotASpace):
                raise InputError(f"{expression('space', path)} is {described(part.space)}, not a space.")
    else:
        spec, columns = compile_example(other, other_name), (name, other_name)
    findings = value_findings(value, spec, subject="value", name=name, columns=columns)
    if findings and against_space and looks_like_reset_pair(value) and spec.fits(value[0]):
        findings = [replace(findings[0], fix=Fix(_UNPACK))]
    if findings:
        blamed = tuple(replace(finding, blame="env" if against_space else "caller") for finding in findings)
        return Report(blamed, f"Compared {name} with {other_name}.")
    verdict = f"{name} fits {other_name}." if against_space else f"{name} and {other_name} are nested alike."
    return Report((), verdict, comparison=picture(value, spec, (), name=name, columns=columns))
