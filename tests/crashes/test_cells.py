"""Real crashes, each through the pop-up and then `%rlwhy`."""

import sys

import pytest

import rlinspect
from tests.crashes.script import assert_explained, each_crash
from tests.support import Kernel, has, legacy_python, needs

pytestmark = pytest.mark.filterwarnings("ignore")
WHY = "%rlwhy --steps 300"


def assert_explained_in(shell, crash):
    assert shell.run_cell(crash.preamble, store_history=True).success
    before = rlinspect.last_report()
    assert not shell.run_cell(crash.cell, store_history=True).success
    popped = rlinspect.last_report()
    assert shell.run_cell(WHY).success
    assert_explained(crash, None if popped is before else popped.to_dict(), rlinspect.last_report().to_dict())


@each_crash("gymnasium_loops")
def test_gymnasium_and_dm_tree(shell, crash):
    if "async" in crash.name and not has("gymnasium>=0.27"):  # it loses the worker's error
        crash = crash._replace(is_only_noted=True)
    if "FrameStackObservation" in crash.cell:
        needs("gymnasium>=1.0")
    assert_explained_in(shell, crash)


@pytest.mark.slow
@each_crash("torch_loops")
def test_torch_loops(shell, crash):
    needs("torch", "optree")
    assert_explained_in(shell, crash)


def assert_explained_in_kernel(kernel, crash):
    """The kernel has seen other crashes, as a user's has."""
    assert kernel.run(crash.preamble).ok
    kernel.run("_before = __import__('rlinspect').last_report()")
    ran = kernel.run(crash.cell)
    assert ran.ok == ("succeeds" in crash.name)
    assert "rlinspect could not" not in ran.text
    popped = (
        None if kernel.value("_before is __import__('rlinspect').last_report()") else kernel.last_report()
    )
    assert kernel.run(WHY).ok
    assert_explained(crash, popped, kernel.last_report())


def loaded_kernel(folders, python=sys.executable, isolated=False):
    with Kernel(folders.mktemp("crashes"), python, isolated, {"OMP_NUM_THREADS": "1"}) as kernel:
        assert kernel.run("%load_ext rlinspect").ok
        yield kernel
        if isolated:
            kernel.run("import ray; ray.shutdown()")


@pytest.fixture(scope="class")
def sb3_kernel(tmp_path_factory):
    needs("stable_baselines3")
    yield from loaded_kernel(tmp_path_factory)


@pytest.fixture(scope="class")
def rllib_kernel(tmp_path_factory):
    needs("ray", "torch")
    yield from loaded_kernel(tmp_path_factory, isolated=True)


@pytest.fixture(scope="class")
def legacy_kernel(tmp_path_factory):
    yield from loaded_kernel(tmp_path_factory, legacy_python(), isolated=True)


@pytest.mark.slow
class TestStableBaselines3:
    @each_crash("sb3")
    def test_crash(self, sb3_kernel, crash):
        assert_explained_in_kernel(sb3_kernel, crash)


@pytest.mark.slow
class TestRllib:
    @each_crash("rllib")
    def test_crash(self, rllib_kernel, crash):
        assert_explained_in_kernel(rllib_kernel, crash)


@pytest.mark.slow
class TestRllib2:
    @each_crash("rllib_legacy")
    def test_crash(self, legacy_kernel, crash):
        assert_explained_in_kernel(legacy_kernel, crash)
