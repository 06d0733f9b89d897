"""What an install asks of others, with those of its extras that are in use."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from rlinspect.installation.disk import Disk, Install
from rlinspect.installation.probe import RL_PACKAGES, canonical

_EXTRA = re.compile(r"""extra\s*==\s*["']([^"']+)""")
_FOR_DEVELOPERS = re.compile("test|doc|dev|lint|all")
_TELLING_EXTRA = 4
"""An extra with this many requirements, all of them installed, was installed on purpose."""


class Need(NamedTuple):
    """A requirement without its URL, which may hold a password."""

    name: str
    specifier: str
    extra: str
    """The declarer's extra that asks for it, if any."""
    with_extras: frozenset[str]


def needs_of(install: Install, disk: Disk, asked_for: Iterable[str] = ()) -> Iterator[Need]:
    by_extra: dict[str, list[str]] = {}
    for line in install.declared:
        for extra in _EXTRA.findall(line) or [""]:
            by_extra.setdefault(extra, []).append(line)
    for extra, lines in by_extra.items():
        if not extra or canonical(extra) in asked_for or _looks_used(install, extra, lines, disk):
            yield from filter(None, (_need(line, extra) for line in lines))


def closure(names: Iterable[str], disk: Disk) -> dict[str, set[str]]:
    """These packages and all that they need, each with the extras that others ask of it."""
    extras: dict[str, set[str]] = {name: set() for name in names}
    queue = list(extras)
    for name in queue:
        for need in needs_of(disk.installs[name], disk, extras[name]) if name in disk.installs else ():
            if need.name not in extras or not need.with_extras <= extras[need.name]:
                extras[need.name] = extras.get(need.name, set()) | need.with_extras
                queue.append(need.name)
    return extras


def always_needs(install: Install, names: Iterable[str]) -> bool:
    return not set(names).isdisjoint(_name(line) for line in install.declared if not _EXTRA.search(line))


def _looks_used(install: Install, extra: str, lines: list[str], disk: Disk) -> bool:
    """Installers keep no record of extras, so they are told from what is loaded and installed."""
    if install.name not in RL_PACKAGES.values() or _FOR_DEVELOPERS.search(extra):
        return False
    if f"{install.name}.{extra}" in sys.modules:
        return True
    absent = [line for line in lines if _name(line) not in disk.copies]
    return len(lines) - len(absent) >= _TELLING_EXTRA and not any(_need(line, extra) for line in absent)


def _name(line: str) -> str:
    return canonical(re.split(r"[^\w.-]", line, maxsplit=1)[0])


@lru_cache(maxsize=4096)
def _need(line: str, extra: str) -> Need | None:
    """None if the line is malformed, or is for another platform."""
    from packaging.requirements import Requirement

    try:
        parsed = Requirement(line)
        if parsed.marker and not parsed.marker.evaluate({"extra": extra}):
            return None
    except ValueError:
        return None
    return Need(_name(line), str(parsed.specifier), extra, frozenset(map(canonical, parsed.extras)))
