"""What all installation findings share, and the commands that mend them."""

from __future__ import annotations

import shlex
import shutil
import sys

from rlinspect.installation import probe
from rlinspect.report import CATALOGUE, Finding, Fix

RESTART = "Then restart the kernel or the script."


def found(code: str, message: str, fix: Fix, *, is_cause: bool = False, matters: bool = True) -> Finding:
    """A finding that rides along unless it is the cause, and is a note unless it matters to the work."""
    severity = CATALOGUE[code].severity if matters else "note"
    return Finding(code, severity, "installation", message, fix, blame="installation", aside=not is_cause)


def pip_for(python: str, has_pip: bool, action: str, *arguments: str) -> str:
    if has_pip:
        consent = ["-y"] if action == "uninstall" else []
        return shlex.join([python, "-m", "pip", action, *consent, *arguments])
    return shlex.join(["uv", "pip", action, "--python", python, *arguments])


def pip(action: str, *arguments: str) -> str:
    """A command for this interpreter, whichever `pip` is first on the PATH."""
    return pip_for(sys.executable, bool(probe.origin("pip")), action, *arguments)


def conda_install(*arguments: str) -> str:
    program = next(filter(shutil.which, ("conda", "mamba", "micromamba")), "conda")
    return shlex.join([program, "install", "--prefix", sys.prefix, *arguments])


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
