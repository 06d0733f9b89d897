"""Envs that keep their own contract, and that a trainer may still not take."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


def box(*shape, low=-1, high=1, dtype=np.float32):
    return spaces.Box(low, high, shape, dtype)


def image(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


class Duck:
    """Gives samples of its observation space, and keeps each action that is outside its action space."""

    observation_space = box(3)
    action_space = spaces.Discrete(2)
    illegal = []

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        if seed is not None:
            self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        space = self.action_space
        if isinstance(space, spaces.Box) and space.dtype.kind == "f":
            action = np.asarray(action, space.dtype)
        if not space.contains(action):
            self.illegal.append(repr(action))
        return self.observation_space.sample(), 1.0, self.steps > 5, False, {}

    def close(self):
        pass


class Bare(Duck, gym.Env):
    def reset(self, *, seed=None, options=None):
        gym.Env.reset(self, seed=seed)
        return super().reset(seed=seed)


class Plain(Bare):
    def __init__(self, config=None):
        pass


def with_spaces(observations=Duck.observation_space, actions=Duck.action_space):
    return type("Spaced", (Plain,), {"observation_space": observations, "action_space": actions})


class Unconfigured(Plain):
    def __init__(self):
        pass


class Sized(Plain):
    def __init__(self, size=3):
        self.observation_space = spaces.Box(-1, 1, (size,), np.float32)


class Goal(gym.Env):
    observation_space = spaces.Dict(observation=box(2), achieved_goal=box(2), desired_goal=box(2))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.look(), {}

    def look(self):
        here = np.full(2, self.steps / 10, np.float32)
        return {"observation": here, "achieved_goal": here, "desired_goal": np.ones(2, np.float32)}

    def step(self, action):
        self.steps += 1
        seen = self.look()
        reward = self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {})
        return seen, float(reward), self.steps > 5, False, {}

    def compute_reward(self, achieved, desired, info):
        return -np.linalg.norm(achieved - desired, axis=-1)


class OneGoalAtATime(Goal):
    def compute_reward(self, achieved, desired, info):
        return -np.linalg.norm(achieved - desired)


class BranchingGoal(Goal):
    def compute_reward(self, achieved, desired, info):
        return 0.0 if np.linalg.norm(achieved - desired, axis=-1) < 0.1 else -1.0


def old_gym_env():
    import gym as old

    members = {"observation_space": old.spaces.Box(-1, 1, (3,)), "action_space": old.spaces.Discrete(2)}
    return type("OldGym", (Duck, old.Env), members)()


def dm_env():
    import dm_env as dm
    from dm_env import specs

    class Still(dm.Environment):
        def observation_spec(self):
            return {"deep": {"er": specs.Array((), np.float64)}}

        def action_spec(self):
            return specs.DiscreteArray(2)

        def reset(self):
            return dm.restart({"deep": {"er": 0.0}})

        def step(self, action):
            return dm.termination(0.0, {"deep": {"er": 0.0}})

    return Still()


def vector_env():
    return gym.vector.SyncVectorEnv([Plain, Plain])


def sb3_vec_env():
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv([Plain, Plain])


def pettingzoo_env():
    from pettingzoo import ParallelEnv

    class Pair(ParallelEnv):
        metadata, render_mode = {}, None
        possible_agents = ["red", "blue"]

        def observation_space(self, agent):
            return Duck.observation_space

        def action_space(self, agent):
            return Duck.action_space

        def reset(self, seed=None, options=None):
            self.agents = self.possible_agents[:]
            return self.each(np.zeros(3, np.float32)), self.each({})

        def each(self, value):
            return dict.fromkeys(self.possible_agents, value)

        def step(self, actions):
            self.agents = []
            return tuple(map(self.each, (np.zeros(3, np.float32), 0.0, True, False, {})))

    return Pair()


def rllib_team(observations=Duck.observation_space, is_shared=False):
    from ray.rllib.env.multi_agent_env import MultiAgentEnv

    class Team(MultiAgentEnv):
        def __init__(self, config=None):
            super().__init__()
            self.agents = self.possible_agents = ["red", "blue"]
            self.action_spaces = dict.fromkeys(self.agents, Duck.action_space)
            if is_shared:
                self.observation_space = observations
            else:
                self.observation_spaces = dict.fromkeys(self.agents, observations)

        def reset(self, *, seed=None, options=None):
            self.steps = 0
            return {agent: observations.sample() for agent in self.agents}, {}

        def step(self, actions):
            self.steps += 1
            seen = {agent: observations.sample() for agent in self.agents}
            return seen, dict.fromkeys(actions, 0.0), {"__all__": self.steps > 5}, {"__all__": False}, {}

    return Team()
