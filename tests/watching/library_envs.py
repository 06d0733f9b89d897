"""The same env in the families of the optional libraries."""

import dm_env
import gym
import numpy as np
import pettingzoo
from dm_env import specs
from gymnasium import spaces

from tests.watching.envs import AGENTS, Duck, Rover, observations


class OldGym(Duck, gym.Env):
    observation_space, action_space = observations(gym.spaces), gym.spaces.Discrete(2)


class NewGym(Rover, gym.Env):
    observation_space, action_space = observations(gym.spaces), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.start()
        return self.sense(), {}

    def step(self, action):
        over = self.advance()
        return self.sense(), 0.0, over, False, {}


class Dm(Rover, dm_env.Environment):
    is_over = True

    def observation_spec(self):
        return {"gear": specs.DiscreteArray(3, np.int64), "lidar": specs.BoundedArray((4,), np.float32, 0, 1)}

    def action_spec(self):
        return specs.DiscreteArray(2)

    def reset(self):
        self.start()
        self.is_over = False
        return dm_env.restart(self.sense())

    def step(self, action):
        if self.is_over:
            return self.reset()
        self.is_over = self.advance()
        if self.is_over:
            return dm_env.termination(0.0, self.sense())
        return dm_env.transition(0.0, self.sense())


class _Zoo(Rover):
    metadata = {"name": "rovers", "is_parallelizable": True}
    render_mode = None
    possible_agents = AGENTS
    _spaces = observations(), spaces.Discrete(2)

    def observation_space(self, agent):
        return self._spaces[0]

    def action_space(self, agent):
        return self._spaces[1]

    def each(self, make):
        return {agent: make() for agent in self.agents}


class Parallel(_Zoo, pettingzoo.ParallelEnv):
    def reset(self, seed=None, options=None):
        self.start()
        self.agents = list(AGENTS)
        return self.each(self.sense), self.each(dict)

    def step(self, actions):
        over = self.advance()
        seen = {agent: self.sense() for agent in self.agents}
        rewards, terminations, truncations, infos = map(self.each, (float, lambda: over, bool, dict))
        self.agents = [] if over else self.agents
        return seen, rewards, terminations, truncations, infos


class Turns(_Zoo, pettingzoo.AECEnv):
    def reset(self, seed=None, options=None):
        self.start()
        self.agents, self.agent_selection = list(AGENTS), AGENTS[0]
        self.rewards, self._cumulative_rewards, self.infos = map(self.each, (float, float, dict))
        self.terminations, self.truncations = self.each(bool), self.each(bool)

    def observe(self, agent):
        return self.sense()

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        over = self.advance()
        self._cumulative_rewards[mover] = 0.0
        self.rewards, self.terminations = self.each(lambda: 1.0), self.each(lambda: over)
        self._accumulate_rewards()
        self.agent_selection = AGENTS[mover == AGENTS[0]]
