import sys

import pytest

from tests.installation.environments import NUMPY_1, PROJECT, Environment


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    packages = "-e", PROJECT, "ipykernel", "pip", f"numpy=={NUMPY_1}"
    made = Environment.venv(tmp_path_factory.mktemp("template"), *packages, options=["--relocatable"])
    # uv writes no bytecode, and each copy would spend seconds on it.
    with made.kernel(PYTHONDONTWRITEBYTECODE="") as kernel:
        assert kernel.run("%load_ext rlinspect\n%rlcheck CartPole-v1 --steps 1\n%pip install pip").ok
    return made


@pytest.fixture
def env(template, tmp_path):
    """A venv of its own with rlinspect, ipykernel, pip and numpy 1."""
    return template.copy(tmp_path)


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    """A working folder on `sys.path`, whose modules are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield tmp_path
    for file in tmp_path.iterdir():
        if str(tmp_path) in str(getattr(sys.modules.get(file.stem), "__spec__", "")):
            del sys.modules[file.stem]
