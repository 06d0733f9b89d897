"""Crashes in gymnasium, in dm-tree and in loops that use only numpy."""

import json
import random
from collections import defaultdict, deque

import gymnasium as gym
import numpy as np
import tree
from gymnasium import spaces


class Walk(gym.Env):
    observation_space = spaces.Box(-99, 99, (3,), np.float32)
    action_space = spaces.Discrete(2)

    def look(self):
        return np.full(3, self.t, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.look(), {}

    def step(self, action):
        self.t += 1
        return self.look(), 1.0, self.t >= 10, False, {}


class Cabin(Walk):
    observation_space = spaces.Dict({"door": spaces.Discrete(2), "heat": spaces.Box(0, 99, (2,), np.float32)})

    def look(self):
        return {"door": 0, "heat": np.full(2, self.t, np.float32)}


def drive(envs):
    envs.reset(seed=0)
    for _ in range(30):
        envs.step(envs.action_space.sample())


# %% a sync vector env loses a key: missing-key door
class Shut(Cabin):
    def look(self):
        seen = {"heat": np.zeros(2, np.float32)}  # BLAME
        if self.t < 4:  # BLAME
            seen["door"] = 1  # BLAME
        return seen


drive(gym.vector.SyncVectorEnv([Cabin, Shut]))


# %% frames are stacked from a dict where a Box is declared: wrong-structure
class Labelled(Walk):
    def look(self):
        return {"position": np.zeros(3, np.float32)}  # BLAME


gym.wrappers.FrameStackObservation(Labelled(), 2).reset()


# %% a sync vector env gets a float for a Discrete: wrong-type door
class Ajar(Cabin):
    def look(self):
        return {"door": self.t / 20, "heat": np.zeros(2, np.float32)}  # BLAME


drive(gym.vector.SyncVectorEnv([Ajar] * 2))


# %% an async vector env gets a longer observation: wrong-shape
class Growing(Walk):
    def look(self):
        return np.zeros(3 + self.t // 5, np.float32)  # BLAME


drive(gym.vector.AsyncVectorEnv([Growing] * 2))


# %% an env raises in an async worker: env-raised
class Timetable(Walk):
    def look(self):
        return np.eye(6, 3, dtype=np.float32)[self.t]  # BLAME


drive(gym.vector.AsyncVectorEnv([Timetable] * 2))


# %% a sync vector env gets a reward for each joint: bad-reward
class Joints(Walk):
    def step(self, action):
        costs = -np.abs(self.look())  # BLAME
        return self.look(), costs, False, False, {}  # BLAME


drive(gym.vector.SyncVectorEnv([Joints] * 2))


# %% the passive checker gets no info from reset: reset-return
class Bare(Walk):
    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.look()  # BLAME


env = gym.make(gym.envs.registration.EnvSpec("Bare-v0", Bare))
obs, info = env.reset()


# %% reset takes no seed: reset-signature
class Seedless(Walk):
    def reset(self):  # BLAME
        return super().reset()


gym.make(gym.envs.registration.EnvSpec("Seedless-v0", Seedless)).reset(seed=1)


# %% the space is a plain dict: bad-space
class Plain(Cabin):
    def __init__(self):
        self.observation_space = {"door": spaces.Discrete(2)}  # BLAME


gym.make(gym.envs.registration.EnvSpec("Plain-v0", Plain))


# %% flatten gets a Discrete past its end: out-of-bounds door
class Revolving(Cabin):
    def look(self):
        return {"door": self.t // 3, "heat": np.zeros(2, np.float32)}  # BLAME


drive(gym.wrappers.FlattenObservation(Revolving()))


# %% flatten is called by hand on a misspelt key: missing-key heat
class Misspelt(Cabin):
    def look(self):
        return {"door": 0, "haet": np.zeros(2, np.float32)}  # BLAME


env = Misspelt()
obs, info = env.reset()
spaces.flatten(env.observation_space, obs)


# %% a wrapper changes the observation but not the space: wrong-shape
class WithClock(gym.ObservationWrapper):
    def observation(self, observation):
        return np.append(observation, np.float32(0))  # BLAME


drive(gym.vector.SyncVectorEnv([lambda: WithClock(Walk())] * 2))

# %% an old loop unpacks four values: step-return
env = gym.make("CartPole-v1")
env.reset()
obs, reward, done, info = env.step(0)  # BLAME

# %% a table is indexed with the pair from reset: reset-pair-as-observation
env = gym.make("FrozenLake-v1")
table = np.zeros((16, 4))
state = env.reset()  # BLAME
action = np.argmax(table[state, :])

# %% a dict is keyed by the pair from reset: reset-pair-as-observation
env = gym.make("Blackjack-v1")
values = defaultdict(float)


def greedy(state):
    return int(values[state] > 0)


def play():
    start = env.reset()  # BLAME
    return greedy(start)


play()


# %% a replay buffer of its own class holds the pair: reset-pair-as-observation
class Memory:
    def __init__(self):
        self.items = deque(maxlen=1000)

    def push(self, *transition):
        self.items.append(transition)

    def sample(self, count):
        batch = random.sample(self.items, count)
        return np.stack([transition[0] for transition in batch])


env, memory = Walk(), Memory()
state = env.reset()  # BLAME
for _ in range(8):
    following, reward, *_ = env.step(0)
    memory.push(state, reward, following)
    state = following
memory.sample(8)


# %% a rollout is stacked although one observation is short: wrong-shape
class Fading(Walk):
    def look(self):
        return np.arange(12, dtype=np.float32)[self.t : self.t + 3]  # BLAME


env = Fading()
seen = [env.reset()[0]]
for _ in range(10):
    obs, *_ = env.step(0)
    seen.append(obs)
np.stack(seen)

# %% a stock env is given a batch of one action: bad-action
env = gym.make("CartPole-v1")
env.reset()
action = np.array([[1, 0]])  # BLAME
env.step(action)


# %% a table is indexed one past its end: out-of-bounds
class Ladder(Walk):
    observation_space = spaces.Discrete(10)

    def look(self):
        return self.t + 1  # BLAME


env, visits = Ladder(), np.zeros(10)
rung, info = env.reset()
for _ in range(10):
    visits[rung] += 1
    rung, *_ = env.step(0)


# %% dm-tree holds an observation against a sample: extra-key wind
class Draughty(Cabin):
    def look(self):
        return {"door": 0, "heat": np.zeros(2, np.float32), "wind": 3}  # BLAME


env = Draughty()
tree.assert_same_structure(env.reset()[0], env.observation_space.sample())

# %% dm-tree maps over an observation and its scales: missing-key door
env = Cabin()
scales = json.loads('{"heat": 99}')  # BLAME
obs, info = env.reset()
tree.map_structure(np.divide, obs, scales)

# %% dm-tree compares two values that no env made: wrong-structure b
saved, fresh = {"a": 1, "b": (2, 3)}, {"a": 1, "b": 2}
tree.assert_same_structure(saved, fresh)

# %% a function that dm-tree maps fails: unrelated
tree.map_structure(lambda leaf: leaf.shape, {"a": 1})

# %% a number is parsed: unrelated
int("x")


# %% a setting is missing beside a faulty env: unrelated
class Doubled(Walk):
    def look(self):
        return np.zeros(3)


env = Doubled()
obs, info = env.reset()
{"gamma": 0.9}["alpha"]

# %% an info lacks a key: unrelated
env = Walk()
obs, info = env.reset()
print(obs, info["episode"])

# %% an observation is indexed past its end: unrelated
env = Walk()
obs, info = env.reset()
obs[7]

# %% episodes of different lengths are stacked: unrelated
env = gym.make("CartPole-v1")
episodes = []
for length in (3, 5):
    env.reset(seed=0)
    episodes.append(np.array([env.step(0)[0] for _ in range(length)]))
np.stack(episodes)

# %% an id is misspelt: unrelated
gym.make("CartPol-v1")

# %% an env is stepped before its reset: unrelated
gym.make("CartPole-v1").step(0)

# %% an env is made with an unknown argument: unrelated
gym.make("CartPole-v1", gravity=3)

# %% a Box is declared with bounds of two shapes: unrelated
spaces.Box(np.zeros(2), np.ones(3))


# %% something that is no env has a step method: unrelated
class Counter:
    def step(self):
        return 1, 2, 3


first, second = Counter().step()


# %% a loop tests a flag that is an array: bad-flag
class Fenced(Walk):
    def step(self, action):
        outside = self.look() > 5  # BLAME
        return self.look(), 0.0, outside, False, {}


env = Fenced()
env.reset()
obs, reward, terminated, truncated, info = env.step(0)
done = terminated or truncated


# %% an assertion finds an observation outside its space: out-of-bounds
class Far(Walk):
    def look(self):
        return np.full(3, 100, np.float32)  # BLAME


env = Far()
obs, info = env.reset()
assert obs in env.observation_space


# %% dm-tree stacks a rollout whose env is gone: extra-key wind
class Gusty(Cabin):
    def look(self):
        seen = super().look()
        if self.t == 4:
            seen["wind"] = 1  # BLAME
        return seen


def collect():
    env = Gusty()
    env.reset()
    return [env.step(0)[0] for _ in range(6)]


tree.map_structure(lambda *leaves: np.stack(leaves), *collect())


# %% a reward is misused beside a faulty observation: unrelated
class Blank(Walk):
    def look(self):
        return None


env = Blank()
env.reset()
obs, reward, *_ = env.step(0)
print("reward: " + reward)


# %% a wrapper shifts the action out of its space: bad-action
class Shifted(gym.ActionWrapper):
    def action(self, action):
        return action + 1  # BLAME


env = Shifted(gym.make("CartPole-v1"))
env.reset()
env.step(1)
