"""What the user is told of a trainer's limits. None of this needs the trainer."""

import subprocess
import sys
from importlib import metadata
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rlinspect import check
from rlinspect.checks.trainers import TRAINERS, trainer_findings
from tests.support import needs
from tests.trainers.envs import (
    Bare,
    BranchingGoal,
    Duck,
    Goal,
    OneGoalAtATime,
    Plain,
    Sized,
    Unconfigured,
    box,
    image,
    pettingzoo_env,
    with_spaces,
)


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    """The versions of the trainers, so that these tests mean the same in every stack."""
    versions, real = {"ray": "2.61.0", "stable_baselines3": "2.9.2"}, metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: versions.get(name) or real(name))
    for name in versions.keys() & sys.modules.keys():
        monkeypatch.delattr(sys.modules[name], "__version__")
    return versions


def found(env, trainer):
    return [finding for finding in check(env, steps=20, trainer=trainer).findings if not finding.aside]


class Robot(Plain):
    def __init__(self, config=None):
        arm = spaces.Dict({"angle": box(2)})
        self.observation_space = spaces.Dict(
            {
                "arm": arm,
                "gear": spaces.Discrete(5, start=1),
                "speed": box(1),
            }
        )
        self.action_space = spaces.Box(-np.inf, np.inf, (2,), np.float32)


def test_each_limit_names_the_line_that_declared_its_part_of_the_space():
    errors = [finding for finding in found(Robot, "sb3") if finding.is_alarm]
    assert [(each.code, each.path, each.source.text) for each in errors] == [
        ("unsupported-space", ("arm",), 'arm = spaces.Dict({"angle": box(2)})'),
        ("unsupported-space", ("gear",), '"gear": spaces.Discrete(5, start=1),'),
        ("unsupported-space", (), "self.action_space = spaces.Box(-np.inf, np.inf, (2,), np.float32)"),
    ]
    assert errors[0].message == (
        "observation_space['arm'] is a Dict, inside a Dict, but Stable-Baselines3 takes only one level."
    )


def test_limits_apply_only_when_a_trainer_is_named():
    assert check(Robot, steps=20).ok


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("env", [Plain, "CartPole-v1"])
def test_an_env_that_the_trainer_takes_gets_nothing(env, trainer):
    assert [each for each in found(env, trainer) if each.code == "unsupported-space"] == []


def test_what_a_connector_lifts_is_a_warning():
    assert [(each.severity, each.path) for each in trainer_findings(Robot(), "rllib")] == [
        ("warning", ()),
        ("warning", ("gear",)),
    ]


def test_the_line_is_found_through_wrappers_and_vector_envs():
    vector = gym.vector.SyncVectorEnv([lambda: gym.wrappers.TimeLimit(Robot(), 5)])
    refusal, nested, *_ = trainer_findings(vector, "sb3")
    assert refusal.message.startswith("`SyncVectorEnv` is a gymnasium vector env")
    assert (nested.source.text, nested.layer) == ('arm = spaces.Dict({"angle": box(2)})', None)


def test_a_wrapper_that_lifts_a_limit_leaves_nothing():
    assert trainer_findings(gym.wrappers.FlattenObservation(Robot()), "rllib") == []


def test_a_library_wrapper_that_brings_a_limit_is_named_instead_of_the_envs_line():
    stack = getattr(gym.wrappers, "FrameStackObservation", None) or gym.wrappers.FrameStack
    (finding,) = trainer_findings(stack(Sized(), 4), "rllib")
    assert (finding.source, finding.layer) == (None, f"The wrapper `{stack.__name__}` makes the space so.")


def test_keys_that_meet_one_limit_are_one_finding():
    nested = spaces.Dict({f"leg{n}": spaces.Dict(angle=box(1)) for n in range(200)})
    (finding,) = trainer_findings(with_spaces(nested)(), "sb3")
    assert finding.effects[0].endswith("and 196 more.")


def test_agents_that_meet_one_limit_are_one_finding():
    needs("pettingzoo")
    env = pettingzoo_env()
    env.observation_space = lambda agent: image(3)
    family, dtype = trainer_findings(env, "rllib")
    assert (family.source.text, "ParallelPettingZooEnv" in family.fix.text) == (
        "class Pair(ParallelEnv):",
        True,
    )
    assert (dtype.path, dtype.effects) == (("red",), ("The same holds for `observation_space['blue']`.",))


@pytest.mark.parametrize("trainer", TRAINERS)
def test_an_env_with_no_base_class_is_shown_at_its_class(trainer):
    (finding,) = trainer_findings(Duck(), trainer)
    assert (finding.severity, finding.source.text) == ("error", "class Duck:")


@pytest.mark.parametrize(
    ("kind", "line"), [(Bare, "class Bare"), (Unconfigured, "def __init__"), (Sized, "def __init__")]
)
def test_a_constructor_that_rllib_cannot_call_is_a_warning_only_for_the_class(kind, line):
    (of_class,), (of_instance,) = found(kind, "rllib"), found(kind(), "rllib")
    assert (of_class.severity, of_instance.severity) == ("warning", "note")
    assert of_class.source.text.startswith(line)


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.parametrize("space", [None, {"speed": box(1)}, "Box"])
def test_what_is_no_space_is_left_to_the_contract(space, trainer):
    assert [each.code for each in found(with_spaces(space), trainer)] == ["bad-space"]


def test_an_older_trainer_is_not_held_to_todays_limits(installed):
    installed["ray"] = "2.0.0"
    (note,) = trainer_findings(Robot(), "rllib")
    assert (note.severity, "2.0.0" in note.message) == ("note", True)


def test_the_trainer_that_is_loaded_counts_and_not_the_one_on_disk(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", SimpleNamespace(__version__="2.1.0"))
    (note,) = trainer_findings(Robot(), "rllib")
    assert "2.1.0" in note.message


class Taxed(Goal):
    def step(self, action):
        seen, reward, *rest = super().step(action)
        return seen, reward - 1, *rest


class Aimless(Plain):
    def compute_reward(self):
        raise AssertionError("This is no goal env.")


@pytest.mark.parametrize(
    ("kind", "severities"),
    [
        (Goal, []),
        (Aimless, []),
        (Taxed, ["note"]),
        (OneGoalAtATime, ["warning"]),
        (BranchingGoal, ["warning"]),
    ],
)
def test_a_goal_env_must_reward_batches_as_it_rewards_steps(kind, severities):
    findings = found(kind, "sb3")
    assert [each.severity for each in findings] == severities
    assert all(each.source.text.startswith("def compute_reward") for each in findings)


def test_no_trainer_is_imported():
    script = (
        "import sys, rlinspect\n"
        "for trainer in ('sb3', 'rllib'): rlinspect.check('FrozenLake-v1', steps=5, trainer=trainer)\n"
        "sys.exit(bool({'ray', 'stable_baselines3', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
