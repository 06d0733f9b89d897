"""`abi-mismatch` in this interpreter: in the error at hand, or among the installed compiled modules."""

from __future__ import annotations

import mmap
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES

from rlinspect.installation.abi import Mismatch, mismatch_in, worded
from rlinspect.installation.disk import Install
from rlinspect.installation.findings import pip
from rlinspect.installation.requirements import always_needs
from rlinspect.installation.versions import allows, is_installable
from rlinspect.installation.work import Work
from rlinspect.report import Finding

_TRIAL_SECONDS = 20
_TRIAL = "import importlib, sys; sys.path[:] = sys.argv[2:]; importlib.import_module(sys.argv[1])"
_OLDEST_NUMPY = re.compile(rb"C-API version 0x%x \(NumPy (\d\.\d+)\)")
_BUILT_HERE = re.compile(r"^Tag: .*-linux_", re.M)


def abi_error(work: Work) -> Iterator[Finding]:
    if mismatch := mismatch_in(work.failure.text):
        yield _create_finding(mismatch, "A compiled module", work)


def unloadable_extensions(work: Work) -> Iterator[Finding]:
    """Reading the binaries gives suspects, and importing each in a subprocess gives the verdict."""
    numpy = work.disk.installs.get("numpy")
    for install in work.disk.installs.values():
        module = _suspect(install, numpy.version) if numpy and install is not numpy else None
        if module and (mismatch := mismatch_in(_trial_import(module))):
            rebuilt = pip("install", "--force-reinstall", "--no-deps", "--no-cache-dir", install.name)
            yield _create_finding(mismatch, f"`{module}` of {install}", work, rebuilt)


def _create_finding(
    mismatch: Mismatch, module: str, work: Work, rebuild_command: str | None = None
) -> Finding:
    if not (mismatch.numpy and is_installable(mismatch.numpy)):
        return worded(Mismatch(mismatch.complaint, None), module, rebuild_command)
    return worded(mismatch, module, work.disk.install_command("numpy", mismatch.numpy.removeprefix("numpy")))


def _suspect(install: Install, numpy: str) -> str | None:
    """One of its compiled modules that uses numpy's C API, if there is reason to doubt that it loads."""
    wheel = install.read("WHEEL")
    # Published wheels aim at old numpys on purpose. A local build takes whichever pip fetched for it.
    built_here = bool(_BUILT_HERE.search(wheel)) and not install.by_conda
    if "-none-any" in wheel or not (built_here or always_needs(install, ["numpy"])):
        return None
    modules = {
        os.path.join(install.folder, file): file.partition(".")[0].replace("/", ".")
        for file in install.files
        if file.endswith(tuple(EXTENSION_SUFFIXES))
    }
    for path in sorted(filter(os.path.isfile, modules), key=os.path.getsize):
        if not os.path.getsize(path):
            continue
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as binary:
            if binary.find(b"_ARRAY_API") >= 0:
                return modules[path] if built_here or not _suits(binary, numpy) else None
    return None


def _suits(binary: mmap.mmap, numpy: str) -> bool:
    if oldest := _OLDEST_NUMPY.search(binary):
        return bool(allows(f">={oldest[1].decode()}", numpy))
    return bool(allows("<2", numpy)) or binary.find(b"numpy._c") >= 0


def _trial_import(module: str) -> str:
    command = [sys.executable, "-c", _TRIAL, module, *filter(None, map(str, sys.path))]
    try:
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TRIAL_SECONDS)
    except subprocess.TimeoutExpired:
        return ""
    return ran.stderr.decode(errors="replace")
