"""Crashes in Stable-Baselines3."""

import io

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize
from torch import nn


class Walk(gym.Env):
    observation_space = spaces.Box(-99, 99, (3,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, length=10):
        self.length = length

    def look(self):
        return np.full(3, self.t, np.float32)

    def pay(self):
        return 1.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.look(), {}

    def step(self, action):
        self.t += 1
        return self.look(), self.pay(), self.t >= self.length, False, {}


def train(env, policy="MlpPolicy", **options):
    return PPO(policy, env, n_steps=64, n_epochs=2, seed=0, **options).learn(192)


# %% an observation shrinks only in a long episode: wrong-shape
class Fading(Walk):
    def look(self):
        return np.arange(20, dtype=np.float32)[self.t : self.t + 3]  # BLAME


env = Fading(length=25)
train(DummyVecEnv([lambda: env]))


# %% a dict is returned for a Box: wrong-structure
class Named(Walk):
    def look(self):
        return {"place": np.zeros(3, np.float32)}  # BLAME


train(Named())


# %% reset returns only the observation: reset-return
class Bare(Walk):
    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.look()  # BLAME


train(Bare())


# %% reset takes no seed: reset-signature
class Seedless(Walk):
    def reset(self):  # BLAME
        return super().reset()


train(Seedless())


# %% the info is None: bad-info
class Mute(Walk):
    def step(self, action):
        return self.look(), 0.0, False, False, None  # BLAME


train(Mute())


# %% the reward is None on one path: bad-reward
class Forgetful(Walk):
    def pay(self):
        return 1.0 if self.t < 5 else None  # BLAME


train(Forgetful())


# %% the flag is an array: bad-flag
class Fenced(Walk):
    def step(self, action):
        outside = self.look() > 5  # BLAME
        return self.look(), 0.0, outside, False, {}  # BLAME


train(Fenced())


# %% a Dict is nested: unsupported-space arm
class Robot(Walk):
    observation_space = spaces.Dict({"arm": spaces.Dict({"grip": spaces.Discrete(2)})})  # BLAME

    def look(self):
        return {"arm": {"grip": 0}}


train(Robot(), "MultiInputPolicy")


# %% a MultiDiscrete goes past its end: out-of-bounds
class Board(Walk):
    observation_space = spaces.MultiDiscrete([5, 5])

    def look(self):
        return np.array([self.t // 2, 0])  # BLAME


train(Board(length=12))


# %% NaN passes through VecNormalize: not-finite
class Root(Walk):
    def look(self):
        return np.array([0, np.sqrt(np.float32(6 - self.t)), 0], np.float32)  # BLAME


train(VecNormalize(make_vec_env(Root, n_envs=2)))


# %% a NaN reward ruins an off-policy model: bad-reward
class Sharpe(Walk):
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def pay(self):
        return np.float64(self.t - 1) / np.float64(self.t - 1)  # BLAME


SAC("MlpPolicy", Sharpe(), buffer_size=500, learning_starts=30, seed=0).learn(100)


# %% the rollout with the infinite reward is already gone: bad-reward
class Steep(Walk):
    def pay(self):
        return -1 / np.float64(self.t - 7)  # BLAME


A2C("MlpPolicy", Steep(), seed=0).learn(100)


# %% a wrapper of the user's widens the observation: wrong-shape
class WithClock(gym.ObservationWrapper):
    def __init__(self, env, clocks):
        super().__init__(env)
        self.clocks = clocks

    def observation(self, observation):
        return np.append(observation, np.zeros(self.clocks, np.float32))  # BLAME


train(WithClock(gym.make("CartPole-v1"), clocks=2))


# %% workers return observations of two lengths: wrong-shape
class Sized(Walk):
    def look(self):
        return np.zeros(min(3, self.length - self.t), np.float32)  # BLAME


def maker(length):
    return lambda: Sized(length)


train(SubprocVecEnv([maker(length) for length in (8, 12)]))


# %% a forked worker dies unheard: note, then env-raised
class Rota(Walk):
    def pay(self):
        return {1: 0.5, 2: 0.1}[self.t]  # BLAME


train(make_vec_env(Rota, 2, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "fork"}))


# %% check_env meets a float64: wrong-dtype
class Doubled(Walk):
    def look(self):
        return np.zeros(3)  # BLAME


check_env(Doubled())

# %% a saved model is loaded for another env: model-mismatch
saved = io.BytesIO()
DQN("MlpPolicy", "CartPole-v1", buffer_size=10).save(saved)
saved.seek(0)
other = gym.make("Acrobot-v1")  # BLAME
DQN.load(saved, env=other)

# %% a model is evaluated on another env: model-mismatch
model = PPO("MlpPolicy", "CartPole-v1")
hills = gym.make("MountainCar-v0")  # BLAME
evaluate_policy(model, hills, warn=False)

# %% a VecEnv is unpacked like a gymnasium env: step-return
envs = make_vec_env("CartPole-v1")
envs.reset()
obs, reward, terminated, truncated, info = envs.step([0])  # BLAME


# %% an observation for predict is written with a key too many: extra-key wind
class Sail(Walk):
    observation_space = spaces.Dict({"place": Walk.observation_space})


request = {"place": np.zeros((1, 3), np.float32), "wind": np.zeros(1)}  # BLAME
PPO("MultiInputPolicy", Sail()).predict(request)


# %% an env's own dict goes to a model for more keys: model-mismatch
class Rigged(Walk):
    observation_space = spaces.Dict({"place": Walk.observation_space, "wind": Walk.observation_space})


class Bare(Walk):
    observation_space = spaces.Dict({"place": Walk.observation_space})

    def look(self):
        return {"place": np.zeros(3, np.float32)}


bare = Bare()  # BLAME
PPO("MultiInputPolicy", Rigged()).predict(bare.look())


# %% an env raises in a callback: env-raised
class Idle(Walk):
    def pay(self):
        return 1 / (self.t - 1)  # BLAME


def rehearse(names, others):
    idle = Idle()
    idle.reset()
    idle.step(0)


PPO("MlpPolicy", Walk()).learn(64, callback=rehearse)


# %% an extractor for a Dict has another width than it says: unrelated
class Parted(Walk):
    observation_space = spaces.Dict({"place": Walk.observation_space})

    def look(self):
        return {"place": np.zeros(3, np.float32)}


class Narrow(BaseFeaturesExtractor):
    def forward(self, observations):
        return observations["place"]


narrow = {"features_extractor_class": Narrow, "features_extractor_kwargs": {"features_dim": 8}}
PPO("MultiInputPolicy", Parted(), policy_kwargs=narrow).learn(8)

# %% training diverges: unrelated
train(gym.make("Pendulum-v1"), learning_rate=1e12, max_grad_norm=1e30)


# %% a callback stacks its own states: unrelated
def keep(names, others):
    states = [np.zeros(2), np.zeros(3)]
    return np.stack(states)


PPO("MlpPolicy", Walk()).learn(64, callback=keep)


# %% a callback fails: unrelated
class Peek(BaseCallback):
    def _on_step(self):
        return self.locals["infos"][0]["score"]


PPO("MlpPolicy", Walk()).learn(10, Peek())

# %% a policy's name is misspelt: unrelated
PPO("MlpPolicyy", Walk())

# %% a setting is a tuple: unrelated
train(Walk(), gamma=(0.99,))

# %% an option is unknown: unrelated
PPO("MlpPolicy", Walk(), policy_kwargs={"layers": 3})

# %% a saved model is missing: unrelated
PPO.load("no-such-model", env=Walk())


# %% a schedule fails: unrelated
def schedule(progress):
    return [1e-3][int(3 * (1 - progress))]


train(Walk(), learning_rate=schedule)


# %% an infinity is within infinite bounds: not-finite
class Inverse(Walk):
    observation_space = spaces.Box(-np.inf, np.inf, (3,), np.float32)

    def look(self):
        return np.ones(3, np.float32) / np.float32(self.t - 5)  # BLAME


train(Inverse())


# %% only an episode's last observation is short: wrong-shape
class Tape(Walk):
    def look(self):
        return np.arange(12, dtype=np.float32)[self.t : self.t + 3]  # BLAME


DQN("MlpPolicy", Tape(), buffer_size=50).learn(50)

# %% a callback evaluates on another env: model-mismatch
slopes = gym.make("MountainCar-v0")  # BLAME
PPO("MlpPolicy", "CartPole-v1").learn(10, EvalCallback(slopes, eval_freq=2, warn=False))


# %% the algorithm refuses the action space: unsupported-space
class Switch(Walk):
    def __init__(self):
        self.action_space = spaces.Discrete(3)  # BLAME


SAC("MlpPolicy", Switch())


# %% two layers of a feature extractor disagree: unrelated
class Features(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 4)
        self.layers = nn.Sequential(nn.Linear(3, 8), nn.Linear(9, 4))

    def forward(self, observations):
        return self.layers(observations)


train(Walk(), policy_kwargs={"features_extractor_class": Features})


# %% a Discrete starts at one: unsupported-space
class Floors(Walk):
    observation_space = spaces.Discrete(11, start=1)  # BLAME

    def look(self):
        return self.t % 11 + 1


train(Floors(length=11))
