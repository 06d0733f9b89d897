"""rlinspect as a user installs it: away from the checkout, with nothing on PATH but Python and git."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.cli.shell import FAULTY_LINE, MAZE
from tests.installation.environments import PROJECT, Environment, program, run, uv
from tests.support import needs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files that git would take from the working tree, committed afresh."""
    git, folder = program("git"), tmp_path_factory.mktemp("repository")
    for name in run(git, "ls-files", "-coz", "--exclude-standard", cwd=PROJECT).split("\0"):
        if (PROJECT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, folder / name)
    author = "-c", "user.name=tests", "-c", "user.email=tests@example.invalid", "-c", "commit.gpgsign=false"
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        run(git, *words, cwd=folder)
    return folder


def wheel(repository, folder):
    """Built from the source distribution, so that a file missing from either shows."""
    uv("build", "--python", sys.executable, "--out-dir", folder, repository)
    return next(folder.glob("*.whl"))


def git_url(repository, folder):
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_works(source, repository, tmp_path, monkeypatch):
    needs("uv")
    requirement = source(repository, tmp_path / "dist")
    env = Environment.venv(tmp_path, "ipykernel", "pip")
    (env.prefix / "bin/git").symlink_to(program("git"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(env.prefix / "bin"))
        assert not shutil.which("node")
        run(env.python, "-m", "pip", "install", "--no-compile", requirement, cwd=env.work)

    with env.kernel(PATH=str(env.prefix / "bin")) as kernel:
        assert kernel.run(f"%load_ext rlinspect\n{MAZE}").ok
        ran = kernel.run("%rlcheck Narrow --steps 100")
        finding = kernel.last_report()["findings"][0]
        assert (finding["code"], finding["source"]["text"]) == ("wrong-shape", FAULTY_LINE)
        assert any("wrong-shape" in output.get("data", {}).get("text/html", "") for output in ran.outputs)
        assert kernel.run("import rlinspect; rlinspect.last_report().widget()").ok
        installed = Path(kernel.value("rlinspect.__file__")).parent

    assert installed.is_relative_to(env.prefix)
    assert files_in(installed) == files_in(repository / "rlinspect")
    assert "checked 50 steps" in run(env.prefix / "bin/rlinspect", "check", "CartPole-v1", "--steps", "50")


def files_in(folder):
    return {file.relative_to(folder) for file in folder.rglob("*.*") if file.suffix != ".pyc"}
