"""Which other interpreters this one is held against, and `other-interpreter` for each that differs."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from rlinspect.installation import interpreters
from rlinspect.installation.findings import found, listed, pip_for
from rlinspect.installation.interpreters import Snapshot, Unknown
from rlinspect.installation.live import in_kernel
from rlinspect.installation.probe import RL_PACKAGES
from rlinspect.installation.versions import same_release
from rlinspect.report import Finding, Fix

Role = Literal["terminal", "pip", "given", "worker"]


@dataclass(frozen=True)
class Other:
    role: Role
    column: str
    subject: str
    """How a sentence names it."""
    answer: Snapshot | Unknown


def ask_others(pool: Executor, python: str | None) -> list[Future[Other]]:
    questions: list[tuple[Role, str, str, Callable[[], Snapshot]]] = []
    if python:
        questions.append(
            ("given", "The other Python", "The other Python", partial(interpreters.ask_python, python))
        )
    if in_kernel():
        for login, name in ((False, "terminal"), (True, "login terminal")):
            ask = partial(interpreters.ask_shell, login)
            questions.append(("terminal", f"A new {name}", f"A new {name}'s `python`", ask))
    else:
        questions.append(("terminal", "The terminal", "The terminal's `python`", interpreters.ask_path))
    if pips := interpreters.python_of_pip():
        name = "!pip" if in_kernel() else "pip"
        questions.append(("pip", name, f"The Python behind `{name}`", partial(interpreters.ask_python, pips)))
    return [pool.submit(_other, *question) for question in questions]


def _other(role: Role, column: str, subject: str, ask: Callable[[], Snapshot]) -> Other:
    try:
        return Other(role, column, subject, ask())
    except Unknown as reason:
        return Other(role, column, subject, reason)


def distinct(others: list[Other], here: Snapshot) -> list[Other]:
    """Without those that only repeat: a login shell like the plain one, and a pip that belongs here."""
    kept: list[Other] = []
    for other in others:
        like = [seen.answer for seen in kept if seen.role == other.role == "terminal"]
        if other.role == "pip":
            like = (
                [here] if in_kernel() else [here, *(seen.answer for seen in kept if seen.role == "terminal")]
            )
        if not any(_alike(other.answer, answer) for answer in like):
            kept.append(other)
    return kept


def _alike(one: Snapshot | Unknown, other: Snapshot | Unknown) -> bool:
    if isinstance(one, Unknown) or isinstance(other, Unknown):
        return str(one) == str(other)
    return one.is_same_python(other) and not differing(one, other)


def differing(here: Snapshot, there: Snapshot) -> list[str]:
    """The RL modules that one lacks, or has in another version."""
    return [
        module for module in RL_PACKAGES if not same_version(_version(here, module), _version(there, module))
    ]


def same_version(one: str | None, other: str | None) -> bool:
    return same_release(one, other) if one and other else one == other


def other_interpreters(others: list[Other], here: Snapshot) -> Iterator[Finding]:
    findings: dict[object, Finding] = {}
    for other in others:
        if isinstance(there := other.answer, Snapshot) and (finding := _finding(other, there, here)):
            # Nodes that differ in the same way are one fault.
            key = finding.fix if other.role == "worker" else other.subject
            first = findings.setdefault(key, finding)
            if first is not finding:
                findings[key] = replace(first, effects=(*first.effects, f"{other.subject} differs too."))
    yield from findings.values()


def _finding(other: Other, there: Snapshot, here: Snapshot) -> Finding | None:
    modules = differing(here, there)
    is_worker = other.role == "worker"
    same_python = _minor(here) == _minor(there) if is_worker else here.is_same_python(there)
    if same_python and not modules:
        return None
    this = "the kernel" if in_kernel() else "this process"
    if same_python:
        message = f"{other.subject} finds other packages than {this}."
    else:
        message = (
            f"{other.subject} is {there.executable} (Python {there.version}), not the one that {this} runs."
        )
    present = [module for module in modules if module in there.packages]
    absent = [RL_PACKAGES[module] for module in modules if module not in there.packages]
    contrasts = [f"{RL_PACKAGES[m]} {_shown(there, m)} ({_shown(here, m)} here)" for m in present]
    if modules:
        clauses = [f"has {listed(contrasts)}"] * bool(present) + [f"lacks {listed(absent)}"] * bool(absent)
        message += f" {'It' if same_python else 'That Python'} {', and '.join(clauses)}."
    fix = _fix(other.role, there, here, modules)
    return found("other-interpreter", message, fix, matters=_matters(other.role, there, modules, same_python))


def _matters(role: Role, there: Snapshot, modules: list[str], same_python: bool) -> bool:
    """A terminal that opens on a Python with no RL work in it is the usual thing, and no fault."""
    if role == "worker":
        return not same_python or any(module in there.packages or module in sys.modules for module in modules)
    if role == "given":
        return bool(modules)
    present = set(modules) & there.packages.keys()
    return bool(present if there.is_environment else present - {"numpy"})


def _fix(role: Role, there: Snapshot, here: Snapshot, modules: list[str]) -> Fix:
    if role == "worker":
        pins = [f"{RL_PACKAGES[m]}=={v.partition('+')[0]}" for m in modules if (v := _version(here, m))]
        command = pip_for(there.executable, there.has_pip, "install", *pins) if pins else None
        advice = (
            "Give that node the driver's Python and packages, and check its `runtime_env`. Then restart Ray."
        )
        return Fix(advice, command=command)
    if here.is_same_python(there):
        return Fix("Give both the same `PYTHONPATH` and working folder. The table shows where they part.")
    if role == "pip":
        way = (
            "`%pip install`, not `!pip install`"
            if in_kernel()
            else f"`{shlex.quote(here.executable)} -m pip`"
        )
        return Fix(f"Install packages with {way}.")
    script = f"To run a script as it runs here, start it with `{shlex.quote(here.executable)}`."
    if not (in_kernel() and there.packages):
        return Fix(script)
    name = f"python-{os.path.basename(there.prefix).strip('.')}".lower().replace(" ", "-")
    register = shlex.join([there.executable, "-m", "ipykernel", "install", "--user", "--name", name])
    return Fix(
        f"{script} To run the notebook in that Python instead, add it as a kernel and pick `{name}`.",
        command=f"{pip_for(there.executable, there.has_pip, 'install', 'ipykernel')} && {register}",
    )


def _version(snapshot: Snapshot, module: str) -> str | None:
    return snapshot.packages[module].version if module in snapshot.packages else None


def _shown(snapshot: Snapshot, module: str) -> str:
    version = _version(snapshot, module)
    return "none" if version is None else version or "of no known version"


def _minor(snapshot: Snapshot) -> list[str]:
    return snapshot.version.split(".")[:2]
