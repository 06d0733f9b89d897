"""Envs of the `gym` package, before and after 0.26."""

import gym
import gymnasium
import numpy as np

from tests.checks.specimens import faulty, healthy


@healthy
class Before026(gym.Env):
    observation_space = gym.spaces.Box(0, 10, (1,))
    action_space = gym.spaces.Discrete(2)

    def reset(self):
        self.t = 0
        return self.observe()

    def step(self, action):
        self.t += 1
        return self.observe(), 0.0, self.t >= 10, {}

    def observe(self):
        return np.array([self.t], np.float32)


@healthy
class After026(Before026):
    def reset(self, *, seed=None, options=None):
        return super().reset(), {}

    def step(self, action):
        observation, reward, done, info = super().step(action)
        return observation, reward, done, False, info


@faulty("wrong-shape")
class OldAndMisshapen(Before026):
    def observe(self):
        return np.array([self.t, 0], np.float32)  # blamed


@faulty("step-return")
class HalfMigrated(After026):
    def step(self, action):
        return self.observe(), 0.0, True, {}  # blamed


@faulty("bad-space")
class GymSpaceInGymnasiumEnv(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        self.action_space = gym.spaces.Discrete(2)  # blamed

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 0.0, True, False, {}
