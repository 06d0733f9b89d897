"""Skips for what a user's machine may lack. CI has all of it, and fails on a skip."""

import importlib.util
import os
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement


def has(module):
    """`module` is a name, or a requirement such as "gymnasium>=1"."""
    wanted = Requirement(module)
    if importlib.util.find_spec(wanted.name) is None:
        return False
    return not wanted.specifier or wanted.specifier.contains(version(wanted.name), prereleases=True)


def needs(*modules):
    for module in modules:
        if not has(module):
            pytest.skip(f"{module} is not installed", allow_module_level=True)


def legacy_python():
    """A Python that has Ray 2.0.0, gym 0.26.2 and rlinspect."""
    return os.environ.get("RLINSPECT_LEGACY_PYTHON") or pytest.skip("RLINSPECT_LEGACY_PYTHON is not set")


@cache
def loopback_only():
    """The start of a command line that runs the rest where only loopback exists. Ray starts nowhere else."""
    command = ["sh", str(Path(__file__).with_name("loopback-only.sh"))]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("Ray runs only in a network namespace, which needs Linux, root and iproute2")
    return command
