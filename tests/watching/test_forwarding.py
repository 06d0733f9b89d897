"""A watched env has the attributes and the method signatures of the env."""

import numpy as np
import pytest

from rlinspect import MismatchError, watch
from tests.support import needs
from tests.support.envs import BaseEnv


class LevelEnv(BaseEnv):
    level = 0

    def step(self, action, scale=1.0):
        observation, _, *rest = super().step(action)
        return observation, self.level * scale, *rest

    def render(self, mode="ansi"):
        return mode


def test_arguments_are_forwarded():
    env = watch(LevelEnv())
    env.level = 2
    env.reset()
    assert [env.step(0, 2.0)[1], env.step(0, scale=3.0)[1], env.step(scale=4.0, action=1)[1]] == [4, 6, 8]
    assert env.render(mode="text") == "text"
    with pytest.raises(MismatchError):
        env.step(scale=1.0, action=np.zeros(3))


def test_patched_step_calls_the_original():
    env = watch(LevelEnv())
    original_step = env.step
    env.step = lambda action: original_step(action, scale=0.5)
    env.level = 2
    env.reset()
    assert env.step(0)[1] == 1


def test_set_attr_of_vec_env_reaches_the_env():
    needs("stable_baselines3")
    from stable_baselines3.common.vec_env import DummyVecEnv

    vector_env = watch(DummyVecEnv([lambda: watch(LevelEnv())]))
    vector_env.reset()
    vector_env.set_attr("level", 7)
    assert vector_env.step(np.array([0]))[1].tolist() == vector_env.get_attr("level") == [7]
