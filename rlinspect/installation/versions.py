"""Compares version strings, of which any may be malformed."""

from __future__ import annotations

import sys


def same_release(one: str, other: str) -> bool:
    """Local parts are left out: one torch wheel says both "2.1.0" and "2.1.0+cpu"."""
    if one == other:
        return True
    from packaging.version import InvalidVersion, Version

    try:
        return Version(Version(one).public) == Version(Version(other).public)
    except InvalidVersion:
        return True  # nothing can be told from it


def allows(specifier: str, version: str) -> bool | None:
    """None when the version cannot be read."""
    from packaging.specifiers import SpecifierSet
    from packaging.version import InvalidVersion, Version

    try:
        return SpecifierSet(specifier).contains(Version(version), prereleases=True)
    except InvalidVersion:
        return None


def is_installable(requirement: str) -> bool:
    """Return False for a requirement on numpy 1, if this Python is too new to have a wheel of it."""
    return sys.version_info < (3, 13) or not (requirement.startswith("numpy") and requirement.endswith("<2"))
