"""A breach of an env's contract, with where in the env's code to start looking for its cause."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from rlinspect.report import Severity
from rlinspect.structure import ABSENT, Mismatch, Spec
from rlinspect.structure.findings import folded
from rlinspect.structure.paths import Path

# On these subjects every mismatch has one code, whatever rule of the spec it breaks.
_CODES = {
    "reward": "bad-reward",
    "terminated": "bad-flag",
    "truncated": "bad-flag",
    "info": "bad-info",
    "action": "bad-action",
}


class Site(NamedTuple):
    """A method or an attribute of the env, and a path into what it gives."""

    member: str
    path: Path = ()
    look_for: Literal["maker", "key", "gap", "definition", "change", "sender"] = "maker"
    """The line that made the value; that put the path's last key there; that left that key out; the
    method's `def`; the line of the current call that changed the attribute; or the line of a wrapper that
    called the method."""


@dataclass(slots=True)
class Fault:
    subject: str
    name: str
    """What the message calls the value, such as "obs" or "step()"."""
    same: Sequence[Mismatch]
    """Every place where this one fault shows."""
    site: Site | None
    key: Hashable
    """Equal for the same fault on another step."""
    value: Any = ABSENT
    spec: Spec | None = None
    agent: Hashable = ABSENT
    """The agent that a breach of the roster is about."""
    root_spec: Spec | None = None
    """The spec that the mismatches' paths lead into, where `spec` is None because the value matches it."""

    @property
    def first(self) -> Mismatch:
        return self.same[0]

    @property
    def is_alarm(self) -> bool:
        return self.first.severity != "note"


def value_faults(subject: str, name: str, value: Any, spec: Spec, site: Site | None) -> list[Fault]:
    """One fault for each thing that is wrong with a value. `site` is that of the whole value."""
    faults = []
    for key, same in folded(spec.mismatches(value)).items():
        for mismatch in same:
            mismatch.rule, mismatch.code = mismatch.code, _CODES.get(subject, mismatch.code)
        leaf = site and site._replace(path=site.path + same[0].path)
        faults.append(Fault(subject, name, same, leaf, (subject, key), value, spec))
    return faults


def breach(
    code: str,
    name: str,
    problem: str,
    advice: str,
    site: Site | None,
    *,
    subject: str = "env",
    severity: Severity = "error",
    path: Path = (),
    repair: str | None = None,
    value: Any = ABSENT,
) -> Fault:
    """A fault that no spec judges. Its message is `name`, then `path`, then `problem`."""
    mismatch = Mismatch(code, problem, advice, severity, repair, path=path, value=value)
    return Fault(subject, name, [mismatch], site, (subject, code, advice))
