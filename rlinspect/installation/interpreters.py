"""Snapshots of this interpreter, and of those that a terminal, `!pip` or `--python` would run."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlinspect.installation import probe
from rlinspect.report import InputError

SHELL_SECONDS = 3
_PYTHON_SECONDS = 15
# With the kernel's own PATH, the shell would find the kernel's own Python.
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_LOGIN_VARIABLES = ("HOME", "USER", "LOGNAME", "SHELL", "LANG", "ZDOTDIR", "XDG_CONFIG_HOME")


@dataclass(frozen=True)
class Package:
    version: str
    """Empty for a file that no installer put there."""
    folder: str


@dataclass(frozen=True)
class Snapshot:
    """What `probe.describe` gives."""

    executable: str
    version: str
    prefix: str
    is_environment: bool
    has_pip: bool
    folder: str
    path: list[str]
    variables: dict[str, str]
    packages: dict[str, Package]

    @classmethod
    def of(cls, data: dict[str, Any]) -> Snapshot:
        packages = {module: Package(**package) for module, package in data["packages"].items()}
        return cls(**{**data, "packages": packages})

    def is_same_python(self, other: Snapshot) -> bool:
        return (self.prefix, self.version) == (other.prefix, other.version)


class Unknown(Exception):
    """An interpreter gave no answer. The message continues "unknown, because"."""


def resolve(python: str | os.PathLike[str]) -> str:
    """An interpreter's path, from its path, its name on the PATH or its environment's folder."""
    if not isinstance(python, str | os.PathLike):
        raise InputError(f"`python` is the path of an interpreter, not {type(python).__name__}.")
    given = os.path.expanduser(python)
    found = shutil.which(given) or shutil.which("python", path=os.path.join(given, "bin"))
    if not given or found is None:
        raise InputError(f"There is no Python to run at `{given}`.")
    return os.path.abspath(found)


def ask_python(python: str) -> Snapshot:
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        command = [python, probe.__file__, str(answer)]
        return _ask(command, answer, os.environ, _PYTHON_SECONDS, "it is no working Python 3.7 or later")


def ask_path() -> Snapshot:
    """The `python` of the terminal that this process runs in."""
    python = shutil.which("python") or shutil.which("python3")
    if python is None:
        raise Unknown("there is no `python` or `python3` on the PATH")
    return ask_python(python)


def ask_shell(login: bool) -> Snapshot:
    """The `python` of a new terminal. Some terminals start a login shell, which reads other files."""
    shell = os.environ.get("SHELL")
    if not shell:
        raise Unknown("SHELL does not name your shell")
    variables = {name: os.environ[name] for name in _LOGIN_VARIABLES if name in os.environ}
    variables |= {"TERM": "dumb", "PATH": _SYSTEM_PATH}
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer")
        arguments = shlex.join([probe.__file__, str(answer)])
        command = [shell, *["-l"] * login, "-i", "-c", f"python {arguments} || python3 {arguments}"]
        silence = "your shell found no Python 3.7 or later, or its profile left the shell early"
        return _ask(command, answer, variables, SHELL_SECONDS, silence)


def python_of_pip() -> str | None:
    """The interpreter that `pip` on the PATH installs into."""
    pip = shutil.which("pip")
    if pip is None:
        return None
    with open(pip, "rb") as script:
        named = re.match(rb"#!\s*(\S*/python[\d.]*)\s", script.readline(1000))
    # Shims, and scripts whose interpreter has a long path, start with a shell. They lie beside their Python.
    return os.fsdecode(named[1]) if named else shutil.which("python", path=os.path.dirname(pip))


def _ask(
    command: list[str], answer: Path, variables: Mapping[str, str], seconds: int, silence: str
) -> Snapshot:
    """The answer comes in a file, so nothing that a profile prints or leaves running gets in the way."""
    null = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command, stdin=null, stdout=null, stderr=null, env=variables, start_new_session=True
        )
    except OSError as error:
        raise Unknown(f"{command[0]} does not start: {error.strerror}") from None
    try:
        deadline = time.monotonic() + seconds
        while not answer.exists() and process.poll() is None:
            if time.monotonic() > deadline:
                raise Unknown(f"{command[0]} gave no answer within {seconds} seconds")
            time.sleep(0.004)
    finally:
        _end(process)
    if not answer.exists():
        raise Unknown(silence)
    return Snapshot.of(json.loads(answer.read_bytes()))


def _end(process: subprocess.Popen[bytes]) -> None:
    if os.name == "posix":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # an interactive bash ignores gentler signals
    process.kill()
    process.wait()
