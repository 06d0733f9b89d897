import importlib
import importlib.util
import os
import sys
import time

import pytest

from rlinspect.installation import ride_along
from tests.installation.environments import run
from tests.support import needs

POND = """
import math
DEPTH = 3
class Pond:
    def __init__(self):
        super().__init__()
    def step(self, action):
        return math.sqrt(DEPTH) / action
"""


def write(path, text):
    """Python dates bytecode in whole seconds, and the clock of files ticks in milliseconds."""
    before = path.stat().st_mtime if path.exists() else time.time()
    time.sleep(0.02)
    path.write_text(text)
    os.utime(path, (before + 2, before + 2))
    time.sleep(0.02)


def stale(*envs, error=None):
    return [finding for finding in ride_along(envs, error) if finding.code == "stale-import"]


@pytest.fixture
def file(own_folder):
    write(own_folder / "pond.py", POND)
    return own_folder / "pond.py"


@pytest.mark.parametrize(
    ("edited", "old"),
    [
        (POND.replace("/ action", "* action"), "`step`"),
        (POND.replace("= 3", "= 4"), "code"),
        (POND + "def drain(): ...", "code"),
        (POND + "def (", "code"),
    ],
    ids=["method", "constant", "new function", "syntax error"],
)
def test_an_edit_after_the_import(file, edited, old):
    env = importlib.import_module("pond").Pond()
    write(file, edited)
    (finding,) = stale(env)
    assert (
        finding.message
        == f"{file} was edited after it was imported, so this process still runs the old {old}."
    )
    assert (finding.severity, finding.aside) == ("warning", True)


@pytest.mark.parametrize(("old", "new", "reported_before"), [("/ a", "* a", False), ("= 3", "= 4", True)])
def test_a_run_in_the_terminal_does_not_hide_the_edit(file, old, new, reported_before):
    env = importlib.import_module("pond").Pond()
    assert not (reported_before and stale(env))
    write(file, POND.replace(old, new))
    run(sys.executable, "-c", "import pond")
    assert len(stale(env)) == 1


@pytest.mark.parametrize("edited", [POND, "# ponds\n\n" + POND], ids=["saved again", "comment"])
def test_an_edit_that_changes_no_code(file, edited):
    module = importlib.import_module("pond")
    module.DEPTH = 9
    write(file, edited)
    assert stale(module.Pond()) == []


def test_an_edit_before_the_import_with_old_bytecode_left(file, monkeypatch):
    run(sys.executable, "-c", "import pond")
    write(file, POND.replace("= 3", "= 4"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert stale(importlib.import_module("pond").Pond()) == []


def test_after_a_reload_only_the_old_env_is_stale(file):
    module = importlib.import_module("pond")
    env = module.Pond()
    write(file, POND.replace("/ action", "* action"))
    assert stale(env)
    importlib.reload(module)
    assert stale(env, module.Pond()) == []
    assert "stale-instance" in [finding.code for finding in ride_along([env])]


def test_a_file_loaded_by_its_path_is_not_stale(file, monkeypatch):
    def load():
        spec = importlib.util.spec_from_file_location("loaded_by_path", file)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, spec.name, module)
        spec.loader.exec_module(module)
        return module.Pond()

    def codes(*envs):
        return [finding.code for finding in ride_along(envs) if finding.is_alarm]

    first = load()
    write(file, POND.replace("/ action", "* action"))
    assert codes(first) == codes(first, load()) == []
    file.unlink()
    assert codes(first) == []


def test_only_modules_that_the_env_uses_ride_along(file, shell):
    write(file.with_name("plots.py"), "def draw(): return 1")
    shell.run_cell("import plots\nfrom pond import DEPTH\nclass Lake:\n    def step(self): return DEPTH")
    write(file.with_name("plots.py"), "def draw(): return 2")
    assert stale(shell.user_ns["Lake"]) == []
    write(file, POND.replace("= 3", "= 4"))
    assert [str(file) in finding.message for finding in stale(shell.user_ns["Lake"])] == [True]


def test_it_leads_when_the_error_is_in_the_old_code(file, shell):
    shell.run_cell("import pond")
    write(file, POND.replace("/ action", "* action") + "def drain(): ...")
    for cell in ["pond.Pond().step(0)", "pond.drain()", "from pond import drain"]:
        assert [finding.aside for finding in stale(error=shell.run_cell(cell).error_in_exec)] == [False]
    assert stale(error=shell.run_cell("int('x')").error_in_exec) == []


def test_autoreload_takes_the_edits_that_follow_it(file, kernel):
    needs("IPython>=8")  # The autoreload of IPython 7 does not load on Python 3.12 or later.

    def codes():
        return kernel.value("[f.code for f in ride_along([env]) if f.is_alarm]")

    kernel.run("from rlinspect.installation import ride_along\nimport pond\nenv = pond.Pond()")
    write(file, POND.replace("/ action", "* action"))
    assert kernel.run("%load_ext autoreload\n%autoreload 2").ok
    assert codes() == ["stale-import"]
    for edited in [
        POND.replace("/ a", "+ a").replace("().__init__()", "().__init__(); self.x = 1"),
        POND.replace("= 3", "= 4"),
    ]:
        write(file, edited)
        kernel.run("pass")
        assert codes() == []
