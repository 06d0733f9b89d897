"""Real environments, and small real packages to install into them."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import Kernel, needs

PROJECT = Path(__file__).parents[2]
SYSTEM_PATH = "/usr/bin:/bin"
NUMPY_1, NUMPY_2 = "1.26.4", "2.2.6"


def run(*command, **options):
    ran = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def uv(*arguments):
    needs("uv")
    return run(sys.executable, "-m", "uv", "--quiet", *arguments)


def wheel(folder, name, version, files, requires=(), tag="py3-none-any"):
    info = f"{name}-{version}.dist-info"
    headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    files = {
        **files,
        f"{info}/METADATA": "\n".join([*headers, *(f"Requires-Dist: {line}" for line in requires), ""]),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
    path = Path(folder, f"{name}-{version}-{tag}.whl")
    with zipfile.ZipFile(path, "w") as archive:
        for file, content in files.items():
            archive.writestr(file, content)
    return path


class Environment:
    """A venv or a conda environment, whose user has an empty home and has activated it."""

    def __init__(self, folder):
        self.prefix, self.home, self.work = (folder / name for name in ("env", "home", "work"))
        self.python = self.prefix / "bin" / "python"
        self.home.mkdir(parents=True)
        self.work.mkdir()
        self.variables = {
            "HOME": str(self.home),
            "SHELL": program("bash"),
            "PATH": f"{self.prefix / 'bin'}:{SYSTEM_PATH}",
            "PYTHONPATH": "",
        }

    @classmethod
    def venv(cls, folder, *packages, options=()):
        made = cls(folder)
        uv("venv", *options, "--python", sys.executable, made.prefix)
        made.install(*packages)
        return made

    def copy(self, folder):
        """Hard links are safe here, since installers replace files and never write into them."""
        made = Environment(folder)
        shutil.copytree(self.prefix, made.prefix, symlinks=True, copy_function=os.link)
        return made

    def install(self, *arguments):
        uv("pip", "install", "--python", self.python, *arguments)

    def uninstall(self, *names):
        uv("pip", "uninstall", "--python", self.python, *names)

    def kernel(self, **variables):
        return Kernel(self.work, self.python, env={**self.variables, **variables})

    def doctor(self, arguments="", **variables):
        """The report of a fresh process."""
        code = f"import json, rlinspect; print(json.dumps(rlinspect.doctor({arguments}).to_dict()))"
        return json.loads(run(self.python, "-c", code, cwd=self.work, env={**self.variables, **variables}))


def mend(finding, **variables):
    run("sh", "-c", finding["fix"]["command"], env={**os.environ, "PIP_COMPILE": "false", **variables})


def doctor_in(kernel, options=""):
    ran = kernel.run(f"%load_ext rlinspect\n%rldoctor {options}")
    assert ran.ok, ran.text
    return kernel.last_report()


def alarms(report):
    assert not [notice for notice in report["notices"] if "stopped at" in notice]
    return [finding for finding in report["findings"] if finding["severity"] != "note"]


def only_alarm(report, code):
    assert [finding["code"] for finding in alarms(report)] == [code]
    return alarms(report)[0]


def row(report, *labels):
    """A row of the picture: its status, and the text in each column."""
    found = report["comparison"]["root"]
    for label in labels:
        found = next(child for child in found["children"] if child["label"] == label)
    return found["status"], [cell and cell["text"] for cell in found["cells"]]
