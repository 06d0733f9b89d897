"""What the pop-up's hooks add to a cell, in a fresh kernel for each measurement."""

import ast
import os
import statistics
import subprocess
import time

from jupyter_client.manager import start_new_kernel
from timing import print_table

# Hooks run in the order of their registration, so these enclose rlinspect's.
LOAD = """
from time import perf_counter

_marks, _shell = [], get_ipython()
_mark = lambda: lambda given: _marks.append(perf_counter()) or given
for _event in ("pre_run_cell", "post_run_cell"):
    _shell.events.register(_event, _mark())
%load_ext rlinspect
for _event in ("pre_run_cell", "post_run_cell"):
    _shell.events.register(_event, _mark())
_shell.display_pub.register_hook(_mark())
"""
ENV = """
import gymnasium as gym, numpy as np, tree

class Tank(gym.Env):
    observation_space = gym.spaces.Box(0, 9, (1000,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.level = 9
        return np.zeros(1000, np.float32), {}

    def step(self, action):
        self.level -= 1
        return np.zeros(1000 if self.level else 999, np.float32), 0.0, False, False, {}

env = Tank()
"""
SMALL_MODEL = """
from stable_baselines3 import DQN
model = DQN("MlpPolicy", env, buffer_size=100)
"""
LARGE_MODEL = """
from stable_baselines3 import SAC
env.action_space = gym.spaces.Box(-1, 1, (1,))
model = SAC("MlpPolicy", env, buffer_size=125_000, policy_kwargs={"net_arch": [2048, 2048]})
model.replay_buffer.observations[:] = model.replay_buffer.next_observations[:] = 1
model.replay_buffer.full = True
"""
RUINED = """
model.replay_buffer.rewards[-1] = np.inf
model.actor.mu.bias.data[:] = np.nan
model.learning_starts = 0
"""
OWN_BUFFER = """
memory = [(np.ones(1000, np.float32), 0, 1.0) for _ in range(250_000)]
env.reset()
for _ in range(9):
    memory.append((env.step(0)[0], 0, 1.0))
"""
CALLBACK = "model.learn(100, callback=lambda names, _: names['score'])"
NETWORK = """
import torch
net = torch.nn.Sequential(torch.nn.Linear(1000, 64), torch.nn.Linear(32, 2))
"""
LONG_NOTEBOOK = "\f".join(
    ["", "obs, info = env.reset()", *(f"curve_{n} = np.cumsum(np.ones({n}))\n" * 15 for n in range(38))]
)
LONG_CELL = "".join(f"def part_{n}(x):\n    y = np.mean(x) + {n}\n    return y\n\n" for n in range(250))
TRANSITIONS = """
from collections import deque
obs, info = env.reset()
memory = deque((obs.copy(), 0, 1.0, obs.copy(), False) for _ in range(100_000))
"""
SHORT = "env.reset()\nfor _ in range(9):\n    obs, reward, *_ = env.step(0)"

# The cells that prepare, parted by form feeds, the cell that is timed, and whether a report is due.
CASES = {
    "a cell that succeeds": ("", "x = 1", False),
    "an unrelated ValueError": ("", "int('x')", False),
    "an unrelated KeyError": ("rates = {}", "rates['actor']", False),
    "an unrelated AttributeError, on the large model": (LARGE_MODEL, "model.rate", False),
    "an unrelated KeyError, in a cell that drives an env": ("", "env.reset()[1]['score']", False),
    "an unrelated ValueError, on an observation of 38 cells ago": (LONG_NOTEBOOK, "obs.reshape(7)", False),
    "an unrelated IndexError, in a cell of 1,000 lines": (
        "",
        f"{LONG_CELL}obs, _ = env.reset()\nobs[1000]",
        False,
    ),
    "an unrelated TypeError, on 100,000 transitions": (TRANSITIONS, "memory[:32]", False),
    "a setting that SB3 refuses": (SMALL_MODEL, "DQN('MlpPolicy', env, train_freq=(1, 'day'))", False),
    "an unrelated KeyError, in an SB3 callback": (SMALL_MODEL, CALLBACK, False),
    "two hidden layers that disagree": (NETWORK, "net(torch.tensor(env.reset()[0]))", False),
    "an error with a false lead: a short observation at hand": (SHORT, "'reward: ' + reward", False),
    "first pop-up: dm-tree": ("", "tree.assert_same_structure([1], [1, 2])", True),
    "first pop-up: SB3": (SMALL_MODEL, "model.learn(100)", True),
    "first pop-up: SB3, large model, 1 GB buffer": (LARGE_MODEL, "model.learn(100)", True),
    "first pop-up: NaN in that model": (LARGE_MODEL + RUINED, "model.learn(100)", True),
    "first pop-up: a list of 1 GB": (OWN_BUFFER, "np.stack([item[0] for item in memory[-64:]])", True),
}
ROUNDS = 3
PAUSES = (1, 0)  # seconds before the timed cell: a person's, and that of Run All


def hook_times(setup, cell, pops_up, pause):
    """Seconds until the report is sent or the hooks are done, and then in all."""
    # An installed package has its bytecode.
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    manager, client = start_new_kernel(env=variables, stderr=subprocess.DEVNULL)
    shown = []

    def run(code, **options):
        reply = client.execute_interactive(code, output_hook=shown.append, stop_on_error=False, **options)
        return reply["content"]

    try:
        assert all(run(each)["status"] == "ok" for each in (LOAD, *(ENV + setup).split("\f")))
        time.sleep(pause)
        run(cell)
        assert any(message["msg_type"] == "display_data" for message in shown) == pops_up
        asked = run("", silent=True, user_expressions={"marks": f"_marks[-{4 + pops_up}:]"})
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    at = ast.literal_eval(asked["user_expressions"]["marks"]["data"]["text/plain"])
    return [at[1] - at[0] + end - at[2] for end in (at[3], at[-1])]


def main():
    rows = []
    for name, case in CASES.items():
        runs = [[each for pause in PAUSES for each in hook_times(*case, pause)] for _ in range(ROUNDS)]
        rows.append((name, *(f"{1000 * statistics.median(each):.2f}" for each in zip(*runs))))
    print_table(("ms after", "to the report", "in all", "with no pause: to the report", "in all"), rows)


if __name__ == "__main__":
    main()
