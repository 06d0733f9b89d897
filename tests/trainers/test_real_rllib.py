"""An error or a warning is given exactly where the real RLlib fails or misbehaves."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import legacy_python, loopback_only, needs
from tests.trainers.agreement import Trial

pytestmark = pytest.mark.slow

OWN_SAMPLING = """
import json, gym, rlinspect
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.utils import check_env

class Team(MultiAgentEnv):
    def __init__(self):
        self.observation_space = self.action_space = gym.spaces.Discrete(2)
        self._agent_ids = {"red"}
        super().__init__()
    def reset(self):
        return {"red": 0}
    def step(self, actions):
        return {"red": 1}, {"red": 0.0}, {"__all__": True}, {}
    def action_space_sample(self, agent_ids=None):
        return {"red": 1}
    def action_space_contains(self, actions):
        return all(map(self.action_space.contains, actions.values()))

class Stray(Team):
    def action_space_sample(self, agent_ids=None):
        return {"red": 7}

def refuses(kind):
    try:
        check_env(kind())
    except ValueError:
        return True
    return False

def alarms(kind):
    findings = rlinspect.check(kind, steps=5, trainer="rllib").findings
    return [finding.message for finding in findings if finding.is_alarm]

print(json.dumps([[refuses(kind), alarms(kind)] for kind in (Team, Stray)]))
"""
CRASHES = """
import json, rlinspect
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env import ParallelPettingZooEnv
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from tests.trainers import envs

class Wrapped(ParallelPettingZooEnv):
    def __init__(self, config):
        super().__init__(envs.pettingzoo_env())

def cause(kind):
    try:
        SingleAgentEnvRunner(config=PPOConfig().environment(kind))
    except Exception as error:
        first = rlinspect.explain(error).findings[0]
        return first.is_alarm and first.message

print(json.dumps([cause(kind) for kind in (envs.Bare, envs.Sized, type(envs.rllib_team()), Wrapped)]))
"""


def printed_by(*command):
    root = Path(__file__).parents[2]
    ran = subprocess.run([*loopback_only(), *command], capture_output=True, text=True, cwd=root, timeout=600)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout.splitlines()[-1])


def test_alarms_agree_with_the_trainer():
    needs("ray", "torch", "stable_baselines3", "pettingzoo", "gym", "dm_env")
    printed = printed_by(sys.executable, "-m", "tests.trainers.rllib_trials")
    trials = {name: Trial(*trial) for name, trial in printed.items()}
    assert {name: trial for name, trial in trials.items() if not trial.agrees} == {}
    assert trials["observes Dict"].error
    assert not trials["observes Dict, as advised"].error


def test_a_crash_is_put_down_to_the_constructor_or_to_the_missing_policies():
    needs("ray", "torch", "pettingzoo")
    assert printed_by(sys.executable, "-c", CRASHES) == [
        "`Bare` cannot be built by RLlib, which calls `Bare(env_config)`.",
        "`Sized` gets RLlib's `env_config`, a dict, as its `size`, in place of 3.",
        "`Team` has several agents, but RLlib takes it for one until its config names policies.",
        "`Wrapped` has several agents, but RLlib takes it for one until its config names policies.",
    ]


def test_ray_2_0_holds_an_envs_own_samples_against_its_own_test():
    assert printed_by(legacy_python(), "-c", OWN_SAMPLING) == [
        [False, []],
        [True, ["`Stray` does not pass RLlib's test of `action_space_contains(action_space_sample())`."]],
    ]
