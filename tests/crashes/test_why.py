"""What `%rlwhy` runs, what it leaves alone, and what it offers as the cause."""

import pytest

import rlinspect
from tests.crashes.script import alarms
from tests.support import needs

ENV = """
import gymnasium as gym, numpy as np

class Tank(gym.Env):
    observation_space = gym.spaces.Box(0, 9, (2,), np.float32)
    action_space = gym.spaces.Discrete(2)
    closed, steps = 0, 0

    def __init__(self, drain=5):
        self.drain = drain

    def reset(self, *, seed=None, options=None):
        self.level = 9
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.level, self.steps = self.level - 1, self.steps + 1
        gauges = np.zeros(2 if self.level > self.drain else 3, np.float32)
        return gauges, 0.0, self.level == 0, False, {}

    def close(self):
        Tank.closed += 1
"""
LOOP = """
env = Tank(drain=3)
seen = [env.reset()[0]] + [env.step(0)[0] for _ in range(8)]
np.stack(seen)
"""


@pytest.fixture(autouse=True)
def tank(run):
    run(ENV)


def cause():
    return rlinspect.last_report().findings[0]


def test_it_says_that_it_runs_a_fresh_env_and_closes_it(shell, run):
    run(LOOP)
    output = run("%rlwhy --steps 50")
    assert output.startswith("Running a fresh Tank")
    assert (cause().code, cause().occurrence.step) == ("wrong-shape", 6), (
        "it was built with the same argument"
    )
    assert cause().source.text.startswith("gauges = ")
    assert "all input arrays must have the same shape" in cause().effects[0]
    assert (shell.user_ns["env"].steps, shell.user_ns["Tank"].closed) == (8, 1)
    assert "reset" not in " ".join(rlinspect.last_report().notices)


def test_it_runs_the_real_env_where_it_cannot_build_one(shell, run):
    run("def build(level):\n    return Tank(level)\nlevel = 0")
    run(LOOP.replace("Tank(drain=3)", "build(3)"))
    assert run("%rlwhy --steps 50").startswith("Running Tank")
    assert cause().occurrence.step == 6
    assert shell.user_ns["Tank"].closed == 0
    assert "call `reset`" in " ".join(rlinspect.last_report().notices)


def test_it_runs_nothing_for_an_unrelated_error(run):
    run("env = Tank()\nint('x')")
    assert "Running" not in run("%rlwhy")
    assert rlinspect.last_report().ok


def test_a_misspelt_metric_is_not_blamed_on_an_earlier_config(run):
    run("config = {'env': Tank}")
    run("{}['episode_reward_mean']")
    assert "Running" not in run("%rlwhy")


def test_a_fault_that_cannot_give_the_error_is_not_its_cause(run):
    run("env = Tank()\nobs, info = env.reset()\n{}[float(obs[0])]")
    run("%rlwhy --steps 50")
    report = rlinspect.last_report()
    assert report.ok
    assert any("not tied to this crash: obs has shape (3,)" in notice for notice in report.notices)


def test_it_takes_an_earlier_exception(run):
    run(LOOP)
    run("import sys\nearlier = sys.last_value\nint('x')")
    run("%rlwhy earlier --steps 50")
    assert cause().code == "wrong-shape"


def test_it_goes_on_after_an_interrupt(run):
    run("env = Tank()\nenv.reset()\nraise KeyboardInterrupt")
    assert "KeyboardInterrupt" not in run("%rlwhy --steps 50")
    assert cause().code == "wrong-shape"


def test_with_no_error_it_checks_the_env_at_hand(run):
    assert "There is no error to explain" in run("%rlwhy")
    run("env = Tank()")
    run("%rlwhy --steps 50")
    assert cause().code == "wrong-shape"
    assert "There was no error to tie these findings to." in rlinspect.last_report().notices


@pytest.mark.parametrize(
    ("line", "words"),
    [("enw", "NameError"), ("3", "not an env"), ("None", "is None"), ("--step 3", "no option --step")],
)
def test_bad_input_gets_one_message_and_keeps_the_last_error(run, line, words):
    run(LOOP)
    output = run(f"%rlwhy {line}")
    assert words in output
    assert "Traceback" not in output
    run("%rlwhy --steps 50")
    assert "This leads to" in cause().effects[0]


RUNNER_DIES = """
import sys

class Config:
    def environment(self, env, env_config=None):
        return self

    def train(self):
        print('''(SingleAgentEnvRunner pid=7) Traceback (most recent call last):
(SingleAgentEnvRunner pid=7)   File "/site-packages/ray/rllib/env/env_runner.py", line 9, in sample
(SingleAgentEnvRunner pid=7)   File "/site-packages/ray/rllib/connectors/common/batch.py", line 3, in stack
(SingleAgentEnvRunner pid=7) ValueError: operands could not be broadcast together''', file=sys.stderr)

class Barrel(Tank):
    def __init__(self, config):
        self.drain = config.get("drain", 5)

def fit(kind, **settings):
    Config().environment(kind, **settings).train()
"""


@pytest.mark.parametrize(
    ("body", "step"),
    [
        ("Config().environment(Barrel, env_config={'drain': 3}).train()", 6),
        ("config = Config().environment(env=Barrel); config.train()", 4),
        ("fit(Barrel)", 4),
        ("fit(Barrel, env_config={'drain': 3})", None),
    ],
)
def test_it_finds_an_env_whose_config_died_with_its_function(run, body, step):
    run(RUNNER_DIES)
    run(f"def train():\n    {body}")
    run("train()")
    assert str(rlinspect.last_report()).startswith("i 1 note"), "a tick would look like a pass"
    output = run("%rlwhy --steps 50")
    if step:
        assert (cause().code, cause().occurrence.step) == ("wrong-shape", step)
    else:
        assert "Running" not in output, "the defaults would give another env"
        assert "Name it" in cause().fix.text


def test_a_pasted_log_is_read_and_never_run(shell, run):
    run("""
        %%rlwhy
        ran = True
        Traceback (most recent call last):
          File "/venv/site-packages/stable_baselines3/common/monitor.py", line 94, in step
            observation, reward, terminated, truncated, info = self.env.step(action)
        ValueError: not enough values to unpack (expected 5, got 4)
    """)
    assert cause().code == "step-return"
    assert "ran" not in shell.user_ns


@pytest.mark.slow
class TestWithAModel:
    @pytest.fixture(autouse=True)
    def trainer(self, run):
        needs("stable_baselines3")
        run("from stable_baselines3 import DQN, PPO")

    def test_it_steps_a_models_env_only_when_that_is_named(self, shell, run):
        run("def build(level):\n    return Tank(level)\nenv = build(3)\nmodel = PPO('MlpPolicy', env)")
        run("model.learn(64)")
        assert "Name it" in run("%rlwhy --steps 50")
        assert shell.user_ns["env"].steps == 6
        assert "Running" in run("%rlwhy model --steps 50")
        assert cause().occurrence.step == 6

    def test_nan_weights_with_no_error_lead_to_the_division(self, run):
        run("""
            class Mixer(Tank):
                def step(self, action):
                    self.level -= 1
                    share = np.float32(self.level) / np.float32(self.level)
                    return np.full(2, share), 0.0, self.level < 0, False, {}

            model = DQN("MlpPolicy", Mixer(), buffer_size=200, learning_starts=20, seed=0).learn(100)
        """)
        run("%rlwhy --steps 50")
        (finding,) = alarms(rlinspect.last_report().to_dict())
        assert (finding["code"], finding["source"]["text"][:7]) == ("not-finite", "share =")
        assert "NaN in the model's weights" in finding["effects"][0]

    def test_the_error_is_named_as_pandas_raised_it(self, run):
        needs("pandas")
        run("""
            import pandas as pd

            class Meter(Tank):
                readings = pd.Series(np.arange(20.0))[10:]

                def step(self, action):
                    return np.zeros(2, np.float32), self.readings[self.level], False, False, {}

            PPO("MlpPolicy", Meter()).learn(64)
        """)
        assert cause().message == "step() of Meter raised `KeyError: 9`."
        assert "`.iloc" in cause().fix.text
        run("%rlwhy --steps 50")
        assert cause().effects[0] == "This leads to `KeyError: 9`."


def test_a_trainers_limit_that_did_not_cause_the_crash_is_left_out(run):
    run("Tank.action_space = gym.spaces.Discrete(2, start=1)")
    run(LOOP)
    assert "unsupported-space" in run("%rlcheck Tank(drain=-1) --for sb3 --steps 50")
    run("%rlwhy --for sb3 --steps 50")
    assert cause().code == "wrong-shape"
    assert not [notice for notice in rlinspect.last_report().notices if "Also found" in notice]
