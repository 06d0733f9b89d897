"""A correct env to subclass, and helpers to define such subclasses from source text."""

import importlib.util
import itertools
from textwrap import dedent

import gymnasium
import numpy as np
from gymnasium import spaces

IMPORTS = """\
import gymnasium
import numpy as np
from gymnasium import spaces
from tests.support.envs import BaseEnv
"""
_module_numbers = itertools.count()


class BaseEnv(gymnasium.Env):
    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count = 0
        return self.get_observation(), {}

    def step(self, action):
        self.step_count += 1
        reward = self.compute_reward(action)
        return self.get_observation(), reward, self.step_count >= 8, False, {}

    def get_observation(self):
        return self.np_random.uniform(-1, 1, 2).astype(np.float32)

    def compute_reward(self, action):
        return 0.0


def import_source(directory, source, imports=IMPORTS):
    """Write `imports` and the dedented `source` to a new file in `directory`, and return the module."""
    path = directory / f"env_{next(_module_numbers)}.py"
    path.write_text(imports + dedent(source), encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def get_codes(report):
    """Return the codes of the errors and warnings."""
    return [finding.code for finding in report.findings if finding.severity != "note"]
