import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from rlinspect.crashes.logs import explain_text
from tests.logs.crashing import (
    DICT,
    TUPLE,
    BareReset,
    OldStep,
    Raising,
    Scripted,
    cause,
    log_of,
    reading,
    verdict,
    zeros,
)
from tests.support import needs

pytestmark = pytest.mark.slow

THROTTLE = spaces.Box(-1, 1, (1,), np.float32)


@pytest.fixture(autouse=True)
def libraries():
    needs("stable_baselines3", "torch")


def ppo(env, **options):
    from stable_baselines3 import PPO

    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    return PPO(policy, env, n_steps=16, batch_size=8, seed=0, **options)


def training_log(env, **options):
    return log_of(lambda: ppo(env, **options).learn(48))


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (Scripted(obs=zeros(2)), "wrong-shape"),
        (Scripted(DICT, obs={"place": zeros()}), "missing-key"),
        (Scripted(DICT, obs=reading(fuel=1), truncated=True), "extra-key"),
        (Scripted(DICT, obs=reading(mode=4)), "out-of-bounds"),
        (Scripted(obs=reading()), "wrong-structure"),
        (Scripted(obs=(zeros(), {})), "unsettled wrong-shape"),
        (Scripted(reward=None), "bad-reward"),
        (Scripted(info=None), "bad-info"),
        (Scripted(TUPLE), "unsupported-space"),
        (Scripted(spaces.Dict({"inner": DICT})), "unsupported-space"),
        (Scripted(spaces.Text(3)), "unsupported-space"),
        (Scripted(actions=DICT), "unsupported-space"),
        (OldStep(), "step-return"),
        (BareReset(), "reset-return"),
        (Raising(), "env-raised"),
        (Scripted(actions=THROTTLE, obs=zeros() + np.nan), "not-finite"),
        (Scripted(obs=zeros() + np.nan), "unsettled not-finite"),
        (Scripted(actions=THROTTLE, reward=np.nan), "unsettled not-finite"),
    ],
)
def test_a_fault_in_training(env, expected):
    assert verdict(training_log(env)) == expected


@pytest.mark.parametrize(
    ("env", "code", "path"),
    [
        (Scripted(DICT, obs=reading(place=zeros() + 2)), "out-of-bounds", ("place",)),
        (Scripted(DICT, obs=reading(fuel=1)), "extra-key", ("fuel",)),
        (Scripted(obs=np.zeros(3)), "wrong-dtype", ()),
        (Scripted(obs=[0.0, 0.0, 0.0]), "wrong-type", ()),
        (Scripted(terminated=1), "bad-flag", ()),
    ],
)
def test_check_env(env, code, path):
    from stable_baselines3.common.env_checker import check_env

    finding = cause(log_of(lambda: check_env(env)))
    assert (finding.code, finding.severity, finding.path) == (code, "error", path)


def test_numpys_warning_leads_to_the_line():
    class Flat(Scripted):
        def step(self, action):
            scaled = zeros() / zeros().std()
            return scaled, 0.0, False, False, {}

    class Barren(Scripted):
        def step(self, action):
            growth = float(np.log(0.0))
            return zeros(), growth, False, False, {}

    found = [cause(training_log(env)) for env in (Flat(), Barren())]
    assert [(finding.code, finding.source.text) for finding in found] == [
        ("not-finite", "scaled = zeros() / zeros().std()"),
        ("bad-reward", "growth = float(np.log(0.0))"),
    ]


@pytest.mark.parametrize("env", ["Pendulum-v1", "CartPole-v1"])
def test_divergence_is_not_blamed_on_the_env(env):
    assert explain_text(training_log(gym.make(env), learning_rate=1e30)).ok


def test_mistakes_in_the_settings_give_no_finding():
    from stable_baselines3 import PPO

    for log in (training_log(Scripted(), gamma=None), log_of(lambda: PPO("MlpPolicy", None))):
        assert not explain_text(log).findings


def test_vec_check_nan():
    from stable_baselines3.common.vec_env import DummyVecEnv, VecCheckNan

    env = VecCheckNan(DummyVecEnv([lambda: Scripted(reward=np.inf)]), raise_exception=True)
    assert verdict(training_log(env)) == "bad-reward"


def test_the_callers_mistakes():
    from stable_baselines3.common.callbacks import EvalCallback

    model = ppo(Scripted())
    programs = [
        lambda: model.predict((zeros(), {})),
        lambda: model.predict(zeros(5)),
        lambda: model.predict(reading()),
        lambda: ppo(Scripted(DICT)).predict(zeros()),
        lambda: model.learn(16, EvalCallback(Scripted(spaces.Box(0, 1, (5,))), eval_freq=1)),
        lambda: model.set_env(Scripted(spaces.Discrete(2))),
    ]
    found = [cause(log_of(program)) for program in programs]
    assert [finding.code for finding in found] == ["reset-pair-as-observation", *["model-mismatch"] * 5]
    assert {finding.blame for finding in found} == {"caller"}


def test_without_its_frames_a_refused_observation_is_left_open():
    log = training_log(Scripted(obs=zeros(2), truncated=True))
    assert verdict(log) == "wrong-shape"
    assert verdict(log[log.rindex("ValueError: Error") :]) == "unsettled model-mismatch"


def test_an_image_too_small_for_the_stock_network():
    from stable_baselines3 import PPO

    env = Scripted(spaces.Box(0, 255, (10, 10, 3), np.uint8))
    assert verdict(log_of(lambda: PPO("CnnPolicy", env))) == "unsupported-space"


def test_a_worker_process_that_dies():
    script = (
        "from stable_baselines3.common.vec_env import SubprocVecEnv\n"
        "from tests.logs.crashing import Raising\n"
        "SubprocVecEnv([Raising], start_method='fork').step([0])"
    )
    log = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert cause(log).source.text == 'return self.parts["demand"]'
    assert verdict(log[log.rindex("Traceback") :]) == "unsettled env-raised"


def test_a_hand_written_network():
    import torch

    layer = torch.nn.Linear(25, 8)

    def act(obs):
        return layer(obs)

    assert verdict(log_of(lambda: act(torch.zeros(4, 5, 5)))) == "model-mismatch"
    assert verdict(log_of(lambda: act(torch.zeros(4, 24)))) == "unsettled model-mismatch"
    assert verdict(log_of(lambda: act(torch.zeros(4, 25).double()))) == "unsettled wrong-dtype"
    assert not explain_text(log_of(lambda: layer(torch.zeros(4, 5, 5)))).findings


def test_what_a_hand_written_loop_gives_to_torch():
    import torch

    def look(obs):
        return torch.nn.Conv2d(3, 4, 3)(torch.tensor(obs, dtype=torch.float32))

    assert verdict(log_of(lambda: look(zeros(1, 9, 9, 3)))) == "model-mismatch"
    assert verdict(log_of(lambda: look(zeros(1, 4, 9, 9)))) == "unsettled model-mismatch"
    assert verdict(log_of(lambda: look(Scripted().reset()))) == "reset-pair-as-observation"
