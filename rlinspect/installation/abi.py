"""Reads numpy's complaints about compiled modules, and turns their API numbers into releases."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from rlinspect.installation.findings import RESTART, found, pip_for
from rlinspect.report import Finding, Fix

# From numpy's `numpyconfig.h`: the first and the last release with each C API version.
_RELEASES = {
    0x9: ("1.8", "1.9"),
    0xA: ("1.10", "1.12"),
    0xB: ("1.13", "1.13"),
    0xC: ("1.14", "1.15"),
    0xD: ("1.16", "1.19"),
    0xE: ("1.20", "1.21"),
    0xF: ("1.22", "1.22"),
    0x10: ("1.23", "1.24"),
    0x11: ("1.25", "1.26"),
    0x12: ("2.0", "2.0"),
    0x13: ("2.1", "2.2"),
    0x14: ("2.3", "2.3"),
    0x15: ("2.4", "2.4"),
}


def _phrase(pattern: str) -> re.Pattern[str]:
    """Pasted logs wrap anywhere. Every repeat is bounded, so a search takes linear time."""
    return re.compile(pattern.replace(" ", r"\s{1,40}"))


_HEX = "(0x[0-9a-f]{1,8})"
_API = _phrase(
    rf"compiled against (?:NumPy C-)?API version {_HEX} (?:\(NumPy (\d\.\d\d?)\) )?"
    rf"but (?:this version of numpy is|the running NumPy has C-API version) {_HEX}"
)
_ABI = _phrase(f"compiled against ABI version {_HEX} but this version of numpy is {_HEX}")
_NUMPY_1_IN_2 = _phrase(r"compiled using NumPy 1\.x cannot be run in NumPy (\d\.\d\d?(?:\.\d\d?)?)")
_SIZE = _phrase(
    r"numpy\.(\w{1,20}) size changed, may indicate binary incompatibility\. "
    r"Expected (\d{1,4}) from C header, got (\d{1,4})"
)
_NO_TABLE = _phrase("_ARRAY_API not found")
_NO_IMPORT = _phrase(r"numpy\._?core\.(?:multiarray|umath) failed to import")
_ABI_OF_NUMPY_2 = 0x2000000
_DTYPE_SIZES_OF_NUMPY_1_AND_2 = (96, 88)


@dataclass(frozen=True)
class Mismatch:
    complaint: str
    """A sentence without its subject, the compiled module."""
    numpy: str | None
    """A requirement on numpy that would suit the module, if the message tells."""


def mismatch_in(text: str) -> Mismatch | None:
    if match := _API.search(text):
        return _too_old(int(match[1], 16), match[2], int(match[3], 16))
    if match := _NUMPY_1_IN_2.search(text):
        return _built_for_numpy_1(match[1])
    if match := _ABI.search(text):
        built, running = (int(number, 16) >= _ABI_OF_NUMPY_2 for number in match.groups())
        if built and not running:
            return Mismatch("was built for numpy 2, but ran with numpy 1", "numpy>=2")
        return _built_for_numpy_1("2") if running and not built else _unspecific()
    for match in _SIZE.finditer(text):
        expected, got = int(match[2]), int(match[3])
        if match[1] == "dtype" and (expected, got) == _DTYPE_SIZES_OF_NUMPY_1_AND_2:
            return _built_for_numpy_1("2")
        if expected > got:  # a type that grew is harmless, and only warned about
            return _unspecific()
    if _NO_TABLE.search(text):
        return _built_for_numpy_1("2")
    return _unspecific() if _NO_IMPORT.search(text) else None


def abi_finding(text: str) -> Finding | None:
    """The finding for numpy's C API or ABI message in a log, which may come from another machine."""
    mismatch = mismatch_in(text)
    if mismatch is None:
        return None
    command = pip_for("python", True, "install", mismatch.numpy) if mismatch.numpy else None
    return replace(worded(mismatch, "A compiled module", command), confidence="likely")


def worded(mismatch: Mismatch, module: str, command: str | None) -> Finding:
    rebuild = "install a build of the module's package that suits this numpy"
    advice = f"Install `{mismatch.numpy}`, or {rebuild}" if mismatch.numpy else rebuild.capitalize()
    fix = Fix(f"{advice}. {RESTART}", command=command)
    return found("abi-mismatch", f"{module} {mismatch.complaint}.", fix, is_cause=True)


def _too_old(needed: int, named: str | None, running: int) -> Mismatch:
    oldest = _RELEASES[needed][0] if needed in _RELEASES else named
    wanted = f"numpy {oldest} or later" if oldest else "a newer numpy"
    span = " to ".join(dict.fromkeys(_RELEASES.get(running, ())))
    had = f"numpy {span}" if span else "an older one"
    complaint = f"needs {wanted} (C API {needed:#x}), but ran with {had} (C API {running:#x})"
    # A module built with numpy 1 does not load in numpy 2, so the upgrade must stop short of it.
    ceiling = ",<2" if oldest and oldest.startswith("1.") else ""
    return Mismatch(complaint, f"numpy>={oldest}{ceiling}" if oldest else None)


def _built_for_numpy_1(running: str) -> Mismatch:
    return Mismatch(f"was built for numpy 1, but ran with numpy {running}", "numpy<2")


def _unspecific() -> Mismatch:
    return Mismatch("was built for another numpy than the one it ran with", None)
