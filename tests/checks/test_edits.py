"""An edit mends the observation, and changes nothing else that the env does."""

import importlib.util
from textwrap import indent

import numpy as np
import pytest

from rlinspect import check

TEMPLATE = """
import gymnasium
import numpy as np

class Env(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1e9, 1e9, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.t, self.state = 0, np.zeros(2, np.float32)
        return self.observe(), {{}}

    def step(self, action):
        self.t += 1
        reward = float(self.reward())
        return self.observe(), reward, self.t > 4, False, {{}}

    def observe(self):
{observe}

    def reward(self):
{reward}
"""


def load(path, text):
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Env


def run(env):
    env.reset()
    steps = (env.step(0) for _ in range(4))
    return [(np.float32(observation).ravel().tolist(), reward) for observation, reward, *_ in steps]


@pytest.mark.parametrize(
    ("observe", "reward"),
    [
        ("return np.array([1e3 + self.t / 100, 0])", "return self.observe()[0] - 1e3"),
        ("return [float(self.t), 0.0]", "return len(self.observe() + [1])"),
        ("return (float(self.t), 0.0)", "return len({self.observe()})"),
        ("return np.float32([[self.t, 1]])", "return self.observe()[0, 0]"),
        ("return self.state", "self.observe()[0] += 1\nreturn self.state[0]"),
        ("return np.array([self.t * 0.7, 0]).astype(int)", "return 0"),
        ("return np.array([self.t * 0.7, 0], dtype=int)", "return 0"),
        ("x = np.array([1e3 + self.t / 100, 0])\nself.gain = x[0] - 1e3\nreturn x", "return self.gain"),
        ("x = np.zeros(2)\nx[0] = self.t\nreturn x", "return 0"),
    ],
)
def test_the_env_runs_as_before(observe, reward, tmp_path):
    text = TEMPLATE.format(observe=indent(observe, " " * 8), reward=indent(reward, " " * 8))
    before = load(tmp_path / "before.py", text)
    after = load(tmp_path / "after.py", check(before, steps=30).findings[0].fix.edit.apply(text))
    assert check(after, steps=30).ok
    assert run(after()) == run(before())
