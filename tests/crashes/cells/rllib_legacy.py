"""Crashes in Ray 2.0 with gym 0.26, of the kinds that five threads on the Ray forum tell of."""

import gym
import gymnasium
import numpy as np
import ray
from gym import spaces
from ray.rllib.algorithms.ppo import PPO
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.policy.sample_batch import SampleBatch, concat_samples
from ray.rllib.utils.spaces.repeated import Repeated

ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", ignore_reinit_error=True)
BOX = spaces.Box(-9, 9, (3,), np.float32)


class Walk(gym.Env):
    observation_space, action_space = BOX, spaces.Discrete(2)

    def __init__(self, config=None):
        self.episode = 0

    def reset(self):
        self.t, self.episode = 0, self.episode + 1
        return self.look()

    def step(self, action):
        self.t += 1
        return self.look(), 1.0, self.t >= 30, {}


class Duel(MultiAgentEnv):
    observation_space, action_space = BOX, spaces.Discrete(2)

    def __init__(self, config=None):
        super().__init__()
        self._agent_ids = set(self.seats())

    def seats(self):
        return ["red", "blue"]

    def look(self):
        return np.zeros(3, np.float32)

    def reset(self):
        self.t = 0
        return {seat: self.look() for seat in self._agent_ids}

    def step(self, actions):
        self.t += 1
        seen = {seat: self.look() for seat in self._agent_ids}
        return seen, dict.fromkeys(actions, 0.0), {"__all__": self.t >= 10}, {}


def build(env, workers=0, **config):
    return PPO(
        config={"env": env, "framework": "torch", "num_workers": workers, "train_batch_size": 200, **config}
    )


# %% a stock env of the new gym: version-conflict
build("FrozenLake-v1", workers=1)


# %% a leaf beside a Repeated leaves its bounds: out-of-bounds fuel
class Tanker(Walk):
    def __init__(self, config=None):
        super().__init__()
        stops = Repeated(BOX, max_len=200)
        stops._np_random = np.random.RandomState(
            1
        )  # Ray 2.0 calls `randint`, which gym 0.26's generator lacks
        self.observation_space = spaces.Dict({"fuel": spaces.Box(0, 4, (1,), np.float32), "stops": stops})

    def look(self):
        fuel = np.array([4 - self.t], np.float32)  # BLAME
        return {"fuel": fuel, "stops": [np.zeros(3, np.float32)] * 2}


build(Tanker, model={"fcnet_hiddens": [8]}).train()


# %% a tuple stands for a Box: wrong-type
class Tupled(Walk):
    observation_space = spaces.Box(0, 99, (2,), np.int64)

    def look(self):
        return (self.t, self.episode % 9)  # BLAME


build(Tupled).train()

# %% the policy is given the pair from reset: reset-pair-as-observation
lake = gym.make("FrozenLake-v1")
algo = build(None, observation_space=lake.observation_space, action_space=lake.action_space)
start = lake.reset()  # BLAME
algo.compute_single_action(start)


# %% batches of two widths are joined: wrong-shape
class Thinning(Walk):
    def look(self):
        return np.zeros(3 if self.episode < 3 else 2, np.float32)  # BLAME


def record(env):
    return SampleBatch(obs=np.array([env.reset(), env.step(0)[0]]))


road = Thinning()
concat_samples([record(road) for _ in range(3)])


# %% agent ids are objects: bad-agent-id Seat
class Seat:
    def __repr__(self):
        return "Seat"


class Seated(Duel):
    def seats(self):
        return [Seat(), Seat()]  # BLAME


build(Seated).train()


# %% a remote worker misses a key: missing-key load
class Unloaded(Walk):
    observation_space = spaces.Dict({"load": BOX, "place": BOX})

    def look(self):
        return {"place": np.zeros(3, np.float32)}  # BLAME


build(Unloaded, workers=1)


# %% an env is gymnasium's: version-conflict
class Modern(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, config=None):
        pass


build(Modern)

# %% a setting is unknown: unrelated
build(Duel, learning_speed=3)
