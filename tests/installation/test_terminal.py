"""A real shell with a real profile, and real venvs for it to activate."""

import ast
import sys
import time
import venv
from pathlib import Path

import psutil
import pytest

from rlinspect import InputError
from rlinspect.installation import diagnose, interpreters, probe
from rlinspect.installation.interpreters import Unknown, ask_shell
from tests.installation.environments import program

PROFILES = {"bash": ".bashrc", "zsh": ".zshrc"}


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's a venv")
    venv.create(folder, symlinks=True)
    return folder.resolve()


@pytest.fixture(params=PROFILES)
def profile(request, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELL", program(request.param))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("ZDOTDIR", raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path / PROFILES[request.param]


@pytest.mark.parametrize(
    "first",
    [
        "",
        """echo '{"executable": "/bin/false"}'; echo Python 2.7 >&2""",
        "read answer; read answer < /dev/tty",
        "sleep 60 &",
    ],
    ids=["quiet", "prints", "prompts", "background job"],
)
def test_the_profile_decides_whatever_else_it_does(profile, bare, first):
    profile.write_text(f'{first}\nexport PATH="{bare}/bin:$PATH" MUJOCO_GL=egl\ncd /\n')
    answer = ask_shell(login=False)
    assert (answer.prefix, answer.packages, answer.folder) == (str(bare), {}, "/")
    assert answer.variables["MUJOCO_GL"] == "egl"


def test_a_profile_that_hangs_is_unknown_and_is_ended(profile, monkeypatch):
    monkeypatch.setattr(interpreters, "SHELL_SECONDS", 1)
    profile.write_text("trap '' TERM INT HUP\nsh -c 'echo $$ > sleeper; exec sleep 60'\n")
    with pytest.raises(Unknown, match="gave no answer within 1 second"):
        ask_shell(login=False)
    sleeper = int(profile.with_name("sleeper").read_text())
    time.sleep(0.1)
    assert not psutil.pid_exists(sleeper) or psutil.Process(sleeper).status() == "zombie"


def test_a_profile_that_leaves_the_shell_is_unknown(profile):
    profile.write_text("exec sh\n")
    with pytest.raises(Unknown, match="left the shell early"):
        ask_shell(login=False)


def test_another_python_needs_no_rlinspect(bare):
    report = diagnose(str(bare))
    finding = next(f for f in report.findings if f.message.startswith("The other Python is"))
    assert (finding.code, finding.severity) == ("other-interpreter", "warning")
    assert "That Python lacks numpy, gymnasium" in finding.message
    assert report.comparison.columns[2] == "The other Python"


def test_this_python_does_not_differ_from_itself():
    assert not [f for f in diagnose(sys.executable).findings if "The other Python" in f.message]


@pytest.mark.parametrize(
    ("python", "said"),
    [
        ("/no/such/python", "no Python to run at"),
        ("", "no Python"),
        ("true", "no working Python"),
        (3, "not int"),
    ],
)
def test_a_bad_python_is_refused(python, said):
    with pytest.raises(InputError, match=said):
        diagnose(python)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("env", "takes only"),
        ("--python", "needs the path"),
        ("--ray 2", "takes only"),
        ("--rya", "no option"),
    ],
)
def test_bad_options_are_refused(shell, capsys, line, said):
    shell.run_cell(f"%rldoctor {line}")
    assert said in capsys.readouterr().err


def test_the_probe_keeps_to_the_syntax_of_old_pythons():
    assert ast.parse(Path(probe.__file__).read_text(encoding="utf-8"), feature_version=(3, 7)).body
