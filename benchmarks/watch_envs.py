"""Envs that cost next to nothing themselves, and the wrappers that check them with `contains`."""

import time
from functools import partial

import gymnasium
import numpy as np
import pettingzoo
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary
from gymnasium.vector.utils import batch_space


def sample(space):
    space.seed(0)
    return space.sample()


class Constant(gymnasium.Env):
    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space
        self.observation = sample(observation_space)

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, 1.0, False, False, {}


class Slow(gymnasium.Env):
    """Each step takes a millisecond of CPU time."""

    observation_space, action_space = Box(-1, 1, (4,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return np.zeros(4, np.float32), {}

    def step(self, action):
        self.age, end = self.age + 1, time.thread_time() + 0.001
        while time.thread_time() < end:
            pass
        return np.zeros(4, np.float32), 1.0, self.age == 100, False, {}


class Vector(gymnasium.vector.VectorEnv):
    num_envs = 64
    single_observation_space, single_action_space = Box(-4.8, 4.8, (4,)), Discrete(2)

    def __init__(self):
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        flags = np.zeros(self.num_envs, bool)
        self.result = sample(self.observation_space), np.ones(self.num_envs), flags, flags, {}

    def reset(self, *, seed=None, options=None):
        return self.result[0], {}

    def step(self, actions):
        return self.result


class Swarm(pettingzoo.ParallelEnv):
    possible_agents = [f"agent_{number}" for number in range(100)]
    seen, moves = Box(-np.inf, np.inf, (18,)), Discrete(5)

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.moves

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        makers = self.seen.sample, float, bool, bool, dict
        self.result = tuple({agent: make() for agent in self.agents} for make in makers)
        return self.result[0], self.result[4]

    def step(self, actions):
        return self.result


class Contains:
    def step(self, action):
        assert self.actions.contains(action)
        result = self.env.step(action)
        assert self.observations.contains(result[0])
        return result

    def reset(self):
        self.actions, self.observations = self.env.action_space, self.env.observation_space
        return self.env.reset()


class SingleContains(Contains, gymnasium.Wrapper):
    pass


class VectorContains(Contains, gymnasium.vector.VectorWrapper):
    pass


class SwarmContains(pettingzoo.utils.BaseParallelWrapper):
    def step(self, actions):
        env = self.env
        for agent, action in actions.items():
            assert env.action_space(agent).contains(action)
        result = env.step(actions)
        for agent, observation in result[0].items():
            assert env.observation_space(agent).contains(observation)
        return result


def cases():
    """Each case's name, its factory, its baseline wrapper and an action."""
    cart = gymnasium.make("CartPole-v1").observation_space
    limits, torques = np.linspace(1, 5, 348), Box(-0.4, 0.4, (17,))
    robot = Dict(
        camera=Box(0, 255, (64, 64, 3), np.uint8),
        contacts=MultiBinary(4),
        gripper=Discrete(2),
        joints=Dict(position=Box(-3.2, 3.2, (7,)), velocity=Box(-np.inf, np.inf, (7,))),
        lidar=Box(0, 30, (360,)),
    )
    singles = {
        "Discrete": (Discrete(500), Discrete(6)),
        "Box(4)": (cart, Discrete(2)),
        "Box(348), unbounded": (Box(-np.inf, np.inf, (348,), np.float64), torques),
        "Box(348), bounded": (Box(-10, 10, (348,), np.float64), torques),
        "Box(348), a bound for each element": (Box(-limits, limits, dtype=np.float64), torques),
        "210×160×3 uint8 image": (Box(0, 255, (210, 160, 3), np.uint8), Discrete(18)),
        "84×84×4 float32 image": (Box(0, 1, (84, 84, 4)), Discrete(18)),
        "a robot's Dict": (robot, Box(-1, 1, (7,))),
        "Dict of 1,000 leaves": (Dict({f"leaf{i}": Box(-1, 1, (4,)) for i in range(1000)}), Discrete(2)),
    }
    for name, (observations, actions) in singles.items():
        yield name, partial(Constant, observations, actions), SingleContains, sample(actions)
    yield "100 agents", Swarm, SwarmContains, dict.fromkeys(Swarm.possible_agents, sample(Swarm.moves))
    yield "vector env of 64", Vector, VectorContains, sample(Vector().action_space)
