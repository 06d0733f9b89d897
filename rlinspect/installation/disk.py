"""What is installed now, read straight from the folders on `sys.path`."""

from __future__ import annotations

import csv
import json
import os
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rlinspect.installation import probe
from rlinspect.installation.findings import conda_install, pip

_SITE_FOLDERS = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class Install:
    name: str
    version: str
    metadata: str
    """Its dist-info folder."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def folder(self) -> str:
        return os.path.dirname(self.metadata)

    @property
    def installed_at(self) -> float:
        # Not the mtime, which installers carry over from their caches.
        return os.stat(self.metadata).st_ctime

    @property
    def is_editable(self) -> bool:
        return probe.is_editable(self.metadata)

    @property
    def by_conda(self) -> bool:
        return self.read("INSTALLER").strip() == "conda"

    @cached_property
    def declared(self) -> list[str]:
        """Its requirements, unparsed."""
        return re.findall(r"^Requires-Dist: *(.+)", self.read("METADATA").partition("\n\n")[0], re.M)

    @cached_property
    def files(self) -> list[str]:
        return [row[0] for row in csv.reader(self.read("RECORD").splitlines()) if row]

    @cached_property
    def modules(self) -> set[str]:
        tops = (
            re.fullmatch(r"(\w+)(?:/__init__)?\.(?:py|[\w.-]*so|[\w.-]*pyd)", file) for file in self.files
        )
        return {top[1] for top in tops if top}

    def read(self, name: str) -> str:
        try:
            return Path(self.metadata, name).read_text("utf-8", "replace")
        except OSError:
            return ""


class Disk:
    """One look at the installs. Make a new one for each report."""

    def __init__(self) -> None:
        self.path = [folder for folder in probe.search_path() if not _is_vendored(folder)]
        self.copies: dict[str, list[Install]] = {}
        """Every install of each package, in the order of `sys.path`."""
        for folder in self.path:
            for name, version, metadata in probe.installs_in(folder):
                self.copies.setdefault(name, []).append(Install(name, version, metadata))

    @cached_property
    def installs(self) -> dict[str, Install]:
        """The first install of each package, leaving out those whose folder names two versions."""
        return {name: copies[0] for name, copies in self.copies.items() if len(self.versions(name)) == 1}

    def versions(self, name: str) -> list[str]:
        """The versions that the first folder with this package says that it holds."""
        copies = self.copies[name]
        return sorted({copy.version for copy in copies if copy.folder == copies[0].folder})

    def install_command(self, name: str, specifier: str) -> str:
        """Conda's packages are changed with conda, since pip would leave them installed twice."""
        install = self.installs.get(name)
        record = conda_record(install) if install and install.by_conda else None
        if record and "~" not in specifier:
            return conda_install(record[0] + specifier)
        return pip("install", name + specifier)


def package_of(module: str) -> str:
    """The name to install, which for all but a few packages is the name to import."""
    return probe.RL_PACKAGES.get(module) or probe.canonical(module)


def is_site_folder(folder: str) -> bool:
    return os.path.basename(folder) in _SITE_FOLDERS


def conda_record(install: Install) -> tuple[str, str] | None:
    """The name and version under which conda believes that it has installed this package."""
    records = os.path.join(sys.prefix, "conda-meta")
    names = {install.name, f"py{install.name}", f"python-{install.name}", f"{install.name}-core"}
    for file in probe.entries(records):
        if file.endswith(".json") and probe.canonical(file.rsplit("-", 2)[0]) in names:
            record = json.loads(Path(records, file).read_bytes())
            # Conda has libraries that only share a Python package's name, such as tzdata.
            for owned in map(os.path.dirname, record.get("files", ())):
                metadata = probe.parse_metadata_name(os.path.basename(owned))
                folder = os.path.dirname(os.path.join(sys.prefix, owned))
                if metadata and metadata[0] == install.name and os.path.realpath(folder) == install.folder:
                    return record["name"], metadata[1]
    return None


def _is_vendored(folder: str) -> bool:
    """Ray and setuptools put private copies of other packages on `sys.path`."""
    return not _SITE_FOLDERS.isdisjoint(folder.split(os.sep)[:-1])
