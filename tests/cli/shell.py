"""The command as a real process, in a folder of the user's files."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

COMMAND = str(Path(sys.executable).with_name("rlinspect"))
MAZE = """
import gymnasium as gym
import numpy as np


class Maze(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Box(0, 1, (3,), np.float32)

    def __init__(self, size=3):
        self.size = size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(3, np.float32), {}

    def step(self, action):
        view = np.zeros(self.size if action else 3, np.float32)
        return view, 0.0, bool(self.np_random.random() < 0.2), False, {}


class Narrow(Maze):
    def __init__(self):
        super().__init__(size=2)
"""
FAULTY_LINE = "view = np.zeros(self.size if action else 3, np.float32)"
LOG = """Traceback (most recent call last):
  File "/home/zoé/train.py", line 9, in <module>
    obs, reward, done, info = env.step(action)
ValueError: too many values to unpack (expected 4)
"""


class Shell:
    def __init__(self, folder):
        self.folder = folder
        self.variables = {**os.environ, "PYTHONUTF8": "1", "TERM": "xterm", "NO_COLOR": ""}

    def write(self, name, text):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(dedent(text).lstrip("\n"), encoding="utf-8")

    def run(self, *words, input=""):
        options = {"capture_output": True, "encoding": "utf-8", "timeout": 240}
        return subprocess.run(words, cwd=self.folder, env=self.variables, input=input, **options)

    def __call__(self, *words, **options):
        return self.run(COMMAND, *words, **options)

    def report(self, command, *words, status, **options):
        ran = self(command, "--json", *words, **options)
        assert ran.returncode == status, ran.stderr
        return json.loads(ran.stdout)

    def refusal(self, *words):
        ran = self(*words)
        assert (ran.returncode, ran.stdout) == (2, "")
        assert "Traceback (" not in ran.stderr
        return ran.stderr

    def on_terminal(self, *words, **variables):
        import pexpect

        environment = {**self.variables, **variables}
        options = {"env": environment, "dimensions": (30, 97), "encoding": "utf-8", "timeout": 240}
        return pexpect.spawn(COMMAND, list(words), cwd=self.folder, **options)


def codes(report):
    return [finding["code"] for finding in report["findings"] if finding["severity"] != "note"]
