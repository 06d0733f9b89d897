import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rlinspect import explain
from tests.logs.crashing import cause, verdict
from tests.support import legacy_python, loopback_only, needs


def real_logs(python):
    command = [*loopback_only(), python, str(Path(__file__).with_name("rllib_programs.py"))]
    environment = {**os.environ, "RAY_USAGE_STATS_ENABLED": "0"}
    ran = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout.splitlines()[-1])


@pytest.mark.slow
def test_todays_rllib():
    needs("ray", "torch")
    assert {name: verdict(log) for name, log in real_logs(sys.executable).items()} == {
        "stranger": "agent-mismatch",
        "object ids": "bad-agent-id",
        "one reward": "bad-reward",
        "one reward, unchecked": "bad-reward",
        "one flag": "bad-flag",
        "no infos": "bad-info",
        "one observation": "wrong-structure",
        "short": "wrong-shape",
        "grid": "unsupported-space",
        "bounds": "out-of-bounds",
        "repeated": "compared-with-sample",
    }


@pytest.mark.slow
def test_rllib_2_0():
    logs = real_logs(legacy_python())
    assert {name: verdict(log) for name, log in logs.items()} == {
        "new gym": "reset-pair-as-observation",
        "bounds in the check": "out-of-bounds",
        "bounds in sampling": "out-of-bounds",
        "object ids": "bad-agent-id",
        "tuple for box": "wrong-type",
        "no __all__": "bad-flag",
        "no reward": "bad-reward",
        "uneven rows": "wrong-shape",
    }
    assert cause(logs["new gym"]).blame == "installation"


def test_object_ids_in_ray_1():
    log = """ray.exceptions.RayTaskError(AttributeError): ray::RolloutWorker.par_iter_next()
  File "/site-packages/ray/rllib/evaluation/collectors/simple_list_collector.py", line 9, in _build_buffers
    shape = data.shape
AttributeError: 'Seat' object has no attribute 'shape'"""
    assert verdict(log) == "bad-agent-id"


@pytest.mark.parametrize(
    ("kind", "expected"), [("list", "wrong-structure"), ("tuple", "unsettled reset-return")]
)
def test_a_tuple_from_reset_may_be_the_pair(kind, expected):
    complaint = "The element returned by reset() is not a MultiAgentDict. Instead, it is of type: "
    assert verdict(f"ValueError: {complaint} <class '{kind}'>") == expected


@pytest.mark.parametrize(
    ("listed", "kind", "expected"),
    [
        ("gym.Env", "gymnasium.wrappers.common.TimeLimit", "version-conflict"),
        ("gym.Env", "__main__.Kiln", "unsettled version-conflict"),
        ("gymnasium.Env, gym.Env", "list", "nothing"),
    ],
)
def test_ray_before_gymnasium(listed, kind, expected):
    complaint = f"Env must be of one of the following supported types: BaseEnv, {listed}, MultiAgentEnv"
    log = f"ValueError: {complaint}, but instead is of type <class '{kind}'>."
    assert (verdict(log) if explain(log).findings else "nothing") == expected
