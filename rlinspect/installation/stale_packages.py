"""`stale-import` for packages that were upgraded, downgraded or removed after their import."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from pathlib import Path

from rlinspect.installation import probe
from rlinspect.installation.disk import Install, is_site_folder, package_of
from rlinspect.installation.edits import changed_functions
from rlinspect.installation.findings import found, pip
from rlinspect.installation.live import file_of, namespace, started_at, top
from rlinspect.installation.versions import same_release
from rlinspect.installation.work import Work
from rlinspect.report import Finding, Fix

_VERSION_FILE = re.compile(r"__init__\.py|.*(version|about).*\.py", re.I)
_RESTART = Fix("Restart the kernel. Until then, imports mix the files of both versions, and may fail.")


def loaded_version(module: str) -> str | None:
    version = namespace(module).get("__version__")
    return str.__str__(version) if isinstance(version, str) else None


def replaced_packages(work: Work) -> Iterator[Finding]:
    candidates = set(sys.modules) if work.thorough else work.modules
    loaded = [
        module for module in dict.fromkeys([*probe.RL_PACKAGES, *sorted(candidates)]) if module in candidates
    ]
    recent = [install for install in work.disk.installs.values() if install.installed_at > started_at()]
    for module in loaded:
        if (
            "." not in module
            and (file := file_of(module))
            and (change := _change(module, file, work, recent))
        ):
            yield found("stale-import", *change, is_cause=work.failure.failed_to_load(module))


def _change(module: str, file: str, work: Work, recent: list[Install]) -> tuple[str, Fix] | None:
    name, version = package_of(module), loaded_version(module)
    as_loaded = f"{name} {version}" if version else name
    if _was_removed(module, file):
        advice = "Install it again if you need it. Then restart the kernel."
        command = pip("install", f"{name}=={version.partition('+')[0]}") if version else None
        fix = Fix(advice, command=command if module in probe.RL_PACKAGES else None)
        return f"{as_loaded} is loaded, but it has been removed from {probe.home(file)}.", fix
    providers = [install for install in recent if module in install.modules]
    install = providers[0] if providers else work.disk.installs.get(probe.RL_PACKAGES.get(module, ""))
    if install is None or install.is_editable:
        return None
    now = probe.origin(module)
    if now is None or probe.home(now) != install.folder:
        return None
    if version and not same_release(version, install.version) and not _still_says(now, version):
        return f"{install.name} {version} is loaded, but {install.version} is on disk.", _RESTART
    if providers and not (version and same_release(version, install.version)) and _code_differs(module):
        return f"{install} was installed after an earlier {module} had been imported.", _RESTART
    return None


def _was_removed(module: str, file: str) -> bool:
    from_file = isinstance(namespace(module).get("__loader__"), SourceFileLoader | ExtensionFileLoader)
    gone = from_file and not os.path.exists(file) and probe.origin(module) is None
    return gone and (module in probe.RL_PACKAGES or is_site_folder(probe.home(file)))


def _still_says(file: str, version: str) -> bool:
    """Some packages' `__version__` lags behind their metadata, in a fresh process too."""
    folder, name = os.path.split(file)
    names = filter(_VERSION_FILE.fullmatch, probe.entries(folder)) if name == "__init__.py" else [name]
    assigned = re.compile(rf"""=\s*["']{re.escape(version)}["']""".encode())
    return any(assigned.search(Path(folder, name).read_bytes()) for name in names)


def _code_differs(package: str) -> bool:
    modules = [module for module in list(sys.modules) if top(module) == package]
    return any(map(changed_functions, modules))
