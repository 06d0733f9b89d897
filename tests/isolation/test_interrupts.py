"""An interrupted check is inconclusive, names the running line, and always returns a report."""

import inspect
import itertools
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from rlinspect import MismatchError, Report, check
from tests.support.envs import IMPORTS, BaseEnv

BLOCKING_ENV = """
import pathlib, time

class BlockingEnv(BaseEnv):
    def compute_reward(self, action):
        if self.step_count == 3:
            pathlib.Path("blocked").touch(); time.sleep(600)
        return 0.0
"""


def wait_until_blocked(directory):
    deadline = time.monotonic() + 120
    while not (directory / "blocked").exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    time.sleep(0.2)


class InterruptedEnv(BaseEnv):
    def compute_reward(self, action):
        signal.raise_signal(signal.SIGINT)


def test_interrupted_check_is_inconclusive_in_every_view():
    report = check(InterruptedEnv)
    assert (report.status, report.ok) == ("inconclusive", False)
    assert "signal.raise_signal(signal.SIGINT)" in report.notices[0]
    assert str(report).startswith("? Inconclusive.") and "✓" not in report.to_markdown()
    assert Report.from_dict(report.to_dict()).status == "inconclusive"
    with pytest.raises(MismatchError, match="interrupted"):
        report.raise_for_errors()


@pytest.mark.parametrize("replacement", [None, RuntimeError("aborted")])
def test_interrupt_that_the_env_catches_ends_the_check(replacement):
    class CatchingEnv(InterruptedEnv):
        def compute_reward(self, action):
            try:
                return super().compute_reward(action)
            except KeyboardInterrupt:
                if replacement:
                    raise replacement from None
                return 0.0

    report = check(CatchingEnv, steps=10**9)
    assert report.status == "inconclusive" and "signal.raise_signal" in report.notices[0]


def test_interrupt_in_constructor_gives_report():
    report = check(lambda: signal.raise_signal(signal.SIGINT))
    assert report.status == "inconclusive" and "No env was run" in str(report)


def test_interrupt_at_any_call_gives_report_and_restores_env():
    class Float64Env(BaseEnv):
        def get_observation(self):
            return np.zeros(2)

    def check_with_interrupt(env, call_index):
        counter = itertools.count()

        def count_call(frame, event, argument):
            # Before the handler is installed and after it is removed, SIGINT is the caller's.
            is_checking = signal.getsignal(signal.SIGINT) is not signal.default_int_handler
            if event == "call" and is_checking and next(counter) == call_index:
                signal.raise_signal(signal.SIGINT)

        sys.setprofile(count_call)
        try:
            return check(env, steps=10), next(counter)
        finally:
            sys.setprofile(None)

    check(Float64Env(), steps=10)
    _, call_count = check_with_interrupt(Float64Env(), None)
    tracer = sys.gettrace()
    for call_index in range(0, call_count * 9 // 10, call_count // 30):
        env = Float64Env()
        report, _ = check_with_interrupt(env, call_index)
        assert not report.ok and "interrupted" in report.notices[0]
        assert inspect.ismethod(env.step) and "step" not in vars(Float64Env) and sys.gettrace() is tracer
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_run_that_stops_early_is_inconclusive():
    class FailingEnv(BaseEnv):
        def compute_reward(self, action):
            raise ValueError

    assert check(FailingEnv, ignore=["env-raised"]).status == "inconclusive"


@pytest.mark.parametrize("magic", ["%rlcheck BlockingEnv", "%rlwhy BlockingEnv"])
def test_kernel_interrupt_names_blocked_line(magic, env_kernel, tmp_path):
    number = env_kernel.run(BLOCKING_ENV).reply["execution_count"]
    env_kernel.client.execute(magic)
    wait_until_blocked(tmp_path)
    env_kernel.manager.interrupt_kernel()
    assert env_kernel.client.get_shell_msg(timeout=100)["content"]["status"] == "ok"
    report = env_kernel.last_report()
    assert (report["status"], report["ok"]) == ("inconclusive", False)
    assert f"time.sleep(600)` (Cell {number}, line 6)" in report["notices"][0]


def test_command_exits_with_3_on_interrupt(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    (tmp_path / "blocking.py").write_text(IMPORTS + BLOCKING_ENV)
    command = [sys.executable, "-m", "rlinspect", "check", "--json", "blocking.py:BlockingEnv"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        wait_until_blocked(tmp_path)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=100)
    assert (process.returncode, json.loads(output)["status"]) == (3, "inconclusive")
