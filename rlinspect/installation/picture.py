"""Interpreters side by side. Rows that differ carry a status, so that only they start open."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from itertools import zip_longest

from rlinspect.installation.disk import is_site_folder
from rlinspect.installation.interpreters import Package, Snapshot
from rlinspect.installation.live import in_kernel
from rlinspect.installation.others import same_version
from rlinspect.installation.probe import RL_PACKAGES, VARIABLES
from rlinspect.report import Cell, Comparison, Row
from rlinspect.report.tree import Status

_STANDARD_LIBRARY = re.compile(r"/lib(64)?/python3\.\d+(/lib-dynload)?$")


def side_by_side(loaded: dict[str, Package], columns: dict[str, Snapshot], alarmed: bool) -> Comparison:
    """What is `loaded` comes first. The first of `columns` is this interpreter, as a fresh start would be."""
    snapshots = list(columns.values())
    everyone = [snapshots[0], *snapshots]
    packages = [
        _package(module, loaded.get(module), snapshots, "warning" if alarmed else "note")
        for module in RL_PACKAGES
        if module in loaded or any(module in snapshot.packages for snapshot in snapshots)
    ]
    places = zip_longest(*map(_telling_path, everyone))
    path = [_row(str(number), *folders) for number, folders in enumerate(places, 1)]
    variables = [
        _row(name, *(snapshot.variables.get(name) for snapshot in everyone))
        for name in VARIABLES
        if any(name in snapshot.variables for snapshot in snapshots)
    ]
    same_python = all(snapshot.is_same_python(snapshots[0]) for snapshot in snapshots)
    python = _row("Python", *(snapshot.executable for snapshot in everyone))
    blank = (Cell(""),) * len(everyone)
    rows = (
        replace(python, status="match" if same_python else "note"),
        _row("version", *(snapshot.version for snapshot in everyone)),
        Row("packages", blank, children=tuple(packages)),
        _row("working folder", *(snapshot.folder for snapshot in everyone)),
        Row("sys.path", blank, children=tuple(path)),
        *([Row("variables", blank, children=tuple(variables))] if variables else []),
    )
    title = "Loaded in the kernel" if in_kernel() else "Loaded"
    return Comparison((title, *columns), Row("installation", blank, children=rows))


def _telling_path(snapshot: Snapshot) -> list[str]:
    """`sys.path` without what other rows say: the working folder, and where the interpreter lives."""
    folders = (f for f in snapshot.path if f != snapshot.folder and not _STANDARD_LIBRARY.search(f))
    return ["its own site-packages" if _is_own_site(folder, snapshot) else folder for folder in folders]


def _is_own_site(folder: str, snapshot: Snapshot) -> bool:
    return snapshot.is_environment and is_site_folder(folder) and folder.startswith(snapshot.prefix + os.sep)


def _package(module: str, loaded: Package | None, snapshots: list[Snapshot], alarm: Status) -> Row:
    sides = [loaded, *(snapshot.packages.get(module) for snapshot in snapshots)]
    versions = [side.version if side else None for side in sides]
    differs = [not same_version(version, versions[1]) for version in versions]
    differs[0] = differs[0] and bool(versions[0])
    cells = [_version_cell(side, marked) if side else None for side, marked in zip(sides, differs)]
    cells[0] = cells[0] or Cell("not imported")
    clash = any(marked and side for side, marked in zip(sides, differs))
    return Row(RL_PACKAGES[module], tuple(cells), alarm if clash else "note" if any(differs) else "match")


def _version_cell(package: Package, marked: bool) -> Cell:
    text = package.version or "no version"
    return Cell(text, package.folder, ((0, len(text)),)) if marked else Cell(text)


def _row(label: str, *texts: str | None) -> Row:
    cells = tuple(None if text is None else Cell(text or '""') for text in texts)
    return Row(label, cells, "match" if len(set(texts)) == 1 else "note")
