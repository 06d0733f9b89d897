"""`version-conflict`: installed versions against declared requirements and known pairs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from rlinspect.installation.disk import Install, package_of
from rlinspect.installation.findings import RESTART, found
from rlinspect.installation.pairs import KNOWN_PAIRS
from rlinspect.installation.requirements import Need, needs_of
from rlinspect.installation.versions import allows
from rlinspect.installation.work import Work
from rlinspect.report import Finding, Fix


def version_conflicts(work: Work) -> Iterator[Finding]:
    installs = work.disk.installs
    unmet = {(install.name, need.name): (install, need) for install, need in _unmet_needs(work)}
    versions = {name: install.version for name, install in installs.items()}
    for pair in KNOWN_PAIRS:
        matters = pair.package in work.packages
        is_cause = bool(re.search(pair.symptom, work.failure.text))
        if (matters or is_cause or work.thorough) and pair.breaks(versions):
            finding = pair.finding(versions)
            declared = unmet.pop((pair.package, pair.other), None)
            yield replace(
                finding,
                severity=finding.severity if matters or is_cause else "note",
                effects=(_complaint(*declared, work),) if declared else (),
                aside=not is_cause,
            )
    for install, need in unmet.values():
        yield _declared_conflict(install, need, work)


def _unmet_needs(work: Work) -> Iterator[tuple[Install, Need]]:
    disk = work.disk
    for name, install in disk.installs.items():
        if not (work.thorough or name in work.packages):
            continue
        for need in needs_of(install, disk, work.needed.get(name, ()) if work.thorough else ()):
            other = disk.installs.get(need.name)
            if other and need.specifier and allows(need.specifier, other.version) is False:
                # Conda solves by corrected metadata of its own, and an editable's version lags behind.
                if not (install.by_conda and other.by_conda) and not other.is_editable:
                    yield install, need
            elif work.thorough and name in work.packages and _is_absent(install, need, work):
                yield install, need


def _is_absent(install: Install, need: Need, work: Work) -> bool:
    return need.name not in work.disk.copies and not need.extra and not install.by_conda


def _declared_conflict(install: Install, need: Need, work: Work) -> Finding:
    is_there = need.name in work.disk.installs
    failed = {package_of(module) for module in work.modules if work.failure.failed_to_load(module)}
    involved = set(map(package_of, work.failure.modules))
    fix = Fix(
        f"Install a {need.name} that {install.name} accepts, or another {install.name}. {RESTART}",
        command=work.disk.install_command(need.name, need.specifier),
    )
    return found(
        "version-conflict",
        _complaint(install, need, work),
        fix,
        is_cause=need.name in failed and install.name in involved,
        # What is absent by name is often there under another, as pygame-ce is for pygame.
        matters=is_there and work.depends_on(install.name),
    )


def _complaint(install: Install, need: Need, work: Work) -> str:
    declarer = f"{install.name}[{need.extra}]" if need.extra else install.name
    other = work.disk.installs.get(need.name)
    instead = f"{other} is installed" if other else "it is not installed"
    return f"{declarer} {install.version} requires `{need.name}{need.specifier}`, but {instead}."
