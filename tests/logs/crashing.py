"""Envs with one fault each, and the logs that real libraries print when they meet them."""

import io
import traceback
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rlinspect.crashes.logs import explain_text

BOX = spaces.Box(-1, 1, (3,), np.float32)
DICT = spaces.Dict({"mode": spaces.Discrete(4), "place": BOX})
TUPLE = spaces.Tuple((spaces.Discrete(4), BOX))


def zeros(*shape):
    return np.zeros(shape or 3, np.float32)


def reading(**changes):
    return {"mode": 1, "place": zeros(), **changes}


class Scripted(gym.Env):
    """Gives samples of its space, but for the parts of `step`'s result that are passed in."""

    def __init__(self, space=BOX, actions=None, **parts):
        self.observation_space, self.action_space = space, actions or spaces.Discrete(2)
        self.parts = parts

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(0)
        return self.observation_space.sample(), {}

    def step(self, action):
        usual = {"obs": self.observation_space.sample(), "reward": 0.0, "terminated": False}
        return tuple({**usual, "truncated": False, "info": {}, **self.parts}.values())


class OldStep(Scripted):
    def step(self, action):
        return zeros(), 0.0, False, {}


class BareReset(Scripted):
    def reset(self, *, seed=None, options=None):
        return zeros()


class Seedless(Scripted):
    def reset(self):
        return zeros(), {}


class Raising(Scripted):
    def step(self, action):
        return self.parts["demand"]


def play(env):
    env.reset(seed=0)
    for _ in range(3):
        env.step(env.action_space.sample())


def log_of(program):
    """What a script that dies in `program` leaves on standard error."""
    printed = io.StringIO()
    with warnings.catch_warnings(), pytest.raises(Exception) as raised:
        warnings.simplefilter("always")
        warnings.showwarning = lambda *warning: printed.write(warnings.formatwarning(*warning[:4]))
        program()
    return printed.getvalue() + "".join(traceback.format_exception(raised.value))


def cause(log):
    """The one finding that a log gives."""
    (finding,) = explain_text(log).findings
    assert finding.confidence == "likely"
    return finding


def verdict(log):
    finding = cause(log)
    return finding.code if finding.is_alarm else f"unsettled {finding.code}"
