"""Real trainers take a watched env, and learn exactly what they would without it."""

import copy

import gymnasium
import numpy as np
import psutil
import pytest

import rlinspect
from tests.support import Kernel, needs
from tests.watching.envs import EPISODE, Scripted, Single

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error:rlinspect")]


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_ppo_trains_to_the_same_weights(name):
    needs("stable_baselines3")
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    def weights(env, steps=512):
        model = PPO("MlpPolicy", env, n_steps=128, n_epochs=2, seed=0, device="cpu")
        return model.learn(steps).policy.parameters_to_vector()

    bare = weights(gymnasium.make(name))
    assert not np.array_equal(bare, weights(gymnasium.make(name), steps=0))
    assert np.array_equal(bare, weights(rlinspect.watch(gymnasium.make(name))))
    assert np.array_equal(bare, weights(rlinspect.watch(DummyVecEnv([lambda: gymnasium.make(name)]))))


def test_memory_stays_flat_over_ten_million_steps():
    env = rlinspect.watch(Scripted(gymnasium.spaces.Discrete(2)))

    def resident_after(episodes):
        for _ in range(episodes):
            env.reset()
            for _ in range(100):
                env.step(0)
        return psutil.Process().memory_info().rss

    early = resident_after(1_000)
    assert resident_after(100_000) - early < 1_000_000


def test_a_vec_env_is_checked_and_survives_a_copy():
    needs("stable_baselines3")
    from stable_baselines3.common.vec_env import DummyVecEnv

    env = rlinspect.watch(DummyVecEnv([Single, Single]))
    env.reset()
    env = copy.deepcopy(env)
    for _ in range(2 * EPISODE + 1):
        env.step(np.array([0, 1]))
    env.venv.envs[1].sense = lambda: {"gear": 1, "lidar": np.full(4, 9, np.float32)}
    with pytest.raises(rlinspect.MismatchError, match=r"obs\['lidar'\] holds 9"):
        env.step(np.array([0, 1]))


TEAM = """
import warnings, gymnasium, numpy as np, rlinspect
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env import MultiAgentEnv, multi_agent_env_runner
from ray.tune import register_env
warnings.filterwarnings("error", "rlinspect")

class Team(MultiAgentEnv):
    def __init__(self):
        super().__init__()
        self.agents = self.possible_agents = ["red", "blue"]
        self.observation_spaces = dict.fromkeys(self.agents, gymnasium.spaces.Box(0, 1, (2,)))
        self.action_spaces = dict.fromkeys(self.agents, gymnasium.spaces.Box(-1, 1, (2,)))
        self.steps = 0

    def look(self):
        return {"red": np.zeros(2, np.float32), "blue": np.full(2, self.steps // 100 * 2, np.float32)}

    def reset(self, *, seed=None, options=None):
        return self.look(), {}

    def step(self, actions):
        self.steps += 1
        ends = {"__all__": self.steps % 10 == 0}
        return self.look(), dict.fromkeys(actions, 0.0), ends, {"__all__": False}, {}

register_env("team", lambda _: rlinspect.watch(Team()))
config = PPOConfig().environment("team", clip_actions=True)
config.multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
runner = multi_agent_env_runner.MultiAgentEnvRunner(config=config)
"""


def test_rllib_samples_from_a_watched_multi_agent_env(tmp_path):
    needs("ray", "torch")
    with Kernel(tmp_path, isolated=True) as kernel:
        for cell in ("%load_ext rlinspect", TEAM, "runner.sample(num_timesteps=90)"):
            ran = kernel.run(cell)
            assert ran.ok, ran.tracebacks
        assert not kernel.run("runner.sample(num_timesteps=90)").ok
        (found,) = kernel.last_report()["findings"]
    assert (found["code"], found["path"]) == ("out-of-bounds", ["blue"])
