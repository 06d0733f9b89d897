import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from tests.support import Kernel
from tests.support.envs import IMPORTS

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of whichever modules are loaded, which depends on the order of tests.
providers.is_local_module_file = lambda _: False
# A shell's background job ignores Ctrl-C, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def kernel(tmp_path):
    """A real kernel with rlinspect loaded."""
    with Kernel(tmp_path) as started:
        assert started.run("%load_ext rlinspect").ok
        yield started


@pytest.fixture
def env_kernel(kernel):
    """A kernel that has also imported numpy, gymnasium and `BaseEnv`."""
    assert kernel.run(f"import sys\nsys.path.append({str(Path(__file__).parents[1])!r})\n{IMPORTS}").ok
    return kernel


@pytest.fixture
def shell():
    """IPython in this process, with rlinspect loaded. Reports go to standard output."""
    started = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    started.run_line_magic("load_ext", "rlinspect")
    yield started
    started.run_line_magic("unload_ext", "rlinspect")
    started.reset()
    started.restore_sys_module_state()
    InteractiveShell.clear_instance()


def pytest_sessionfinish(session):
    """Where everything is installed, a skip is a hole in the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("RLINSPECT_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
