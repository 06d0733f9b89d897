"""`shadowed-module`: something earlier on `sys.path` has an installed package's name."""

from __future__ import annotations

import os
import re
import shlex
import site
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib.machinery import all_suffixes
from pathlib import Path

from rlinspect.installation import probe
from rlinspect.installation.disk import Install, is_site_folder, package_of
from rlinspect.installation.findings import RESTART, found, pip
from rlinspect.installation.versions import same_release
from rlinspect.installation.work import Work
from rlinspect.report import Finding, Fix

_PROJECT_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")


def shadowed_modules(work: Work) -> Iterator[Finding]:
    path = work.disk.path
    if work.thorough and os.path.isdir(os.curdir):
        # A script or a notebook in the working folder looks there first, even if this process does not.
        path = list(dict.fromkeys([os.path.realpath(os.curdir), *path]))
    holders: dict[str, list[str]] = {}
    for folder in path:
        for name in dict.fromkeys(entry.partition(".")[0] for entry in probe.entries(folder)):
            holders.setdefault(name, []).append(folder)
    for module, folders in holders.items():
        in_question = len(folders) > 1 and (name := package_of(module)) in work.disk.copies
        if in_question and (work.depends_on(name) or (work.thorough and module in probe.RL_PACKAGES)):
            files = [file for folder in folders if (file := _module_in(folder, module))]
            if finding := _shadow(module, files, work.disk.copies[name]):
                is_cause = finding.is_alarm and work.failure.failed_to_load(module)
                yield replace(finding, aside=not is_cause)


def _module_in(folder: str, module: str) -> str | None:
    stems = os.path.join(folder, module, "__init__"), os.path.join(folder, module)
    return next(filter(os.path.isfile, (stem + suffix for stem in stems for suffix in all_suffixes())), None)


def _shadow(module: str, files: list[str], copies: list[Install]) -> Finding | None:
    installs = [next((copy for copy in copies if copy.folder == probe.home(file)), None) for file in files]
    hidden = [install for install in installs[1:] if install]
    if not hidden or os.path.samefile(files[0], files[1]):
        return None
    if installs[0] is None:
        return None if is_site_folder(probe.home(files[0])) else _own_file(module, files[0], hidden[0])
    # An environment that overrides the system's packages is as it should be. The reverse is not.
    prefix = os.path.realpath(sys.prefix) + os.sep
    own = next((install for install in hidden if install.folder.startswith(prefix)), None)
    if own and probe.is_environment() and not same_release(own.version, installs[0].version):
        return _other_copy(installs[0], own)
    return None


def _own_file(module: str, file: str, hidden: Install) -> Finding:
    is_package = os.path.basename(file).startswith("__init__.")
    culprit = os.path.dirname(file) if is_package else file
    folder, name = os.path.split(culprit)
    message = f"`import {module}` finds {culprit}, which hides the installed {hidden}."
    if project := _checkout(hidden, folder):
        advice = "It is that package's source. Install it as editable, to get the same code everywhere."
        fix = Fix(advice, command=pip("install", "--no-deps", "-e", project))
        return found("shadowed-module", message, fix, matters=False)
    command = shlex.join(["mv", "-i", culprit, os.path.join(folder, f"my_{name}")])
    return found("shadowed-module", message, Fix(f"Give it another name. {RESTART}", command=command))


def _checkout(install: Install, folder: str) -> str | None:
    """The root of the project in this folder or above its `src`, if it is the one that was installed."""
    project = Path(folder).parent if os.path.basename(folder) == "src" else Path(folder)
    files = (project / name for name in ("pyproject.toml", "setup.cfg", "setup.py"))
    texts = (file.read_text("utf-8", "replace") for file in files if file.is_file())
    names = (name for text in texts for name in _PROJECT_NAME.findall(text))
    return str(project) if install.name in map(probe.canonical, names) else None


def _other_copy(first: Install, hidden: Install) -> Finding:
    if first.folder == os.path.realpath(site.getusersitepackages()):
        advice = "Uninstall the copy in your user folder, or start Python with `PYTHONNOUSERSITE=1`."
        # uv does not look in the user's folder, and would take the environment's copy away.
        command = pip("uninstall", first.name) if probe.origin("pip") else None
    else:
        advice, command = "Take that folder out of `PYTHONPATH`, or of what adds it to `sys.path`.", None
    message = f"{first} in {first.folder} hides this environment's {hidden}."
    return found("shadowed-module", message, Fix(f"{advice} {RESTART}", command=command))
