"""An env of each family. Each is sound until the step `fault_at`, on which its lidar loses a beam."""

import gymnasium
import numpy as np
from gymnasium import spaces

AGENTS = ["left", "right"]
EPISODE = 5


def observations(spaces=spaces):
    return spaces.Dict({"gear": spaces.Discrete(3), "lidar": spaces.Box(0, 1, (4,), np.float32)})


class Rover:
    def __init__(self, fault_at=None):
        super().__init__()
        self.fault_at, self.steps, self.age = fault_at, 0, 0
        self.rng = np.random.default_rng(0)

    def start(self):
        self.age = 0

    def advance(self):
        self.steps, self.age = self.steps + 1, self.age + 1
        return self.age == EPISODE

    def sense(self):
        lidar = np.full(3 if self.steps == self.fault_at else 4, self.age / 10, np.float32)
        return {"gear": 1, "lidar": lidar}


class Single(Rover, gymnasium.Env):
    observation_space, action_space = observations(), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.start()
        return self.sense(), {}

    def step(self, action):
        over = self.advance()
        return self.sense(), 0.0, over, False, {}


class Duck(Rover):
    observation_space, action_space = observations(), spaces.Discrete(2)

    def reset(self):
        self.start()
        return self.sense()

    def step(self, action):
        over = self.advance()
        return self.sense(), 0.0, over, {}


class Scripted(gymnasium.Env):
    """Gives the result that it is told to, and keeps the action that it got."""

    def __init__(self, observation_space=None, action_space=None):
        self.observation_space = observation_space or spaces.Box(-1, 1, (2,), np.float32)
        self.action_space = action_space or spaces.Discrete(2)
        self.start = self.observation_space.sample()
        self.result = self.start, 0.0, False, False, {}

    def reset(self, *, seed=None, options=None):
        return self.start, {}

    def step(self, action):
        self.action = action
        return self.result
