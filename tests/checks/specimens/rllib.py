"""RLlib's MultiAgentEnv. Ray is imported, never started."""

import numpy as np
from gymnasium import spaces
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.utils.spaces.repeated import Repeated

from tests.checks.specimens import faulty, healthy


@healthy
class Market(MultiAgentEnv):
    def __init__(self, config=None):
        super().__init__()
        self.agents = self.possible_agents = ["buyer", "seller"]
        self.observation_spaces = dict.fromkeys(self.agents, Repeated(spaces.Box(0, 1, (2,)), max_len=4))
        self.action_spaces = dict.fromkeys(self.agents, spaces.Discrete(2))

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.observe(), {}

    def step(self, actions):
        self.t += 1
        return self.observe(), dict.fromkeys(self.agents, 0.0), self.ends(), {"__all__": False}, {}

    def ends(self):
        return {"__all__": self.t >= 8}

    def offers(self):
        return [np.zeros(2, np.float32) for _ in range(self.t % 5)]

    def observe(self):
        return {agent: self.offers() for agent in self.agents}


@faulty("too-long", "buyer")
class TooManyOffers(Market):
    def offers(self):
        return [np.zeros(2, np.float32) for _ in range(self.t)]  # blamed


@faulty("wrong-shape", "buyer", 1)
class OneBadOffer(Market):
    def offers(self):
        offers = [np.zeros(2, np.float32)]
        offers.append(np.zeros(3, np.float32))  # blamed
        return offers


@faulty("agent-mismatch", "broker")
class Stranger(Market):
    def observe(self):
        observations = super().observe()
        observations["broker"] = []  # blamed
        return observations
