"""dm_env's environments."""

import dm_env
import numpy as np
from dm_env import specs

from tests.checks.specimens import faulty, healthy


@healthy
class Drip(dm_env.Environment):
    t = None

    def observation_spec(self):
        return {"level": specs.BoundedArray((1,), np.float32, 0, 5)}

    def action_spec(self):
        return specs.DiscreteArray(2)

    def reset(self):
        self.t = 0
        return dm_env.restart(self.observe())

    def step(self, action):
        if self.t in (None, 5):
            return self.reset()
        self.t += 1
        return (dm_env.termination if self.t == 5 else dm_env.transition)(1.0, self.observe())

    def observe(self):
        return {"level": np.array([self.t], np.float32)}


@faulty("wrong-dtype", "level", edit=True)
class NarrowerIsWrongHere(Drip):
    def observe(self):
        return {"level": np.array([self.t], np.float16)}  # blamed


@faulty("reset-return")
class StartsInTheMiddle(Drip):
    def reset(self):
        self.t = 0
        return dm_env.transition(0.0, self.observe())  # blamed


@faulty("step-return")
class GoesOnAfterTheEnd(Drip):
    def step(self, action):  # blamed
        self.t = min((self.t or 0) + 1, 5)
        return (dm_env.termination if self.t == 5 else dm_env.transition)(1.0, self.observe())


@faulty("step-return")
class NeedsAResetFirst(Drip):
    t = 0

    def step(self, action):  # blamed
        return super().step(action)
