"""Crashes in hand-written torch loops, and in optree."""

import gymnasium as gym
import numpy as np
import optree
import torch
from gymnasium import spaces
from torch import nn
from torch.distributions import Categorical


class Walk(gym.Env):
    observation_space = spaces.Box(-99, 99, (3,), np.float32)
    action_space = spaces.Discrete(2)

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
        return self.look(), self.pay(), self.t >= 10, False, {}


def reinforce(env, policy, rate=0.01):
    optimiser = torch.optim.SGD(policy.parameters(), rate)
    for _ in range(5):
        obs, _ = env.reset(seed=0)
        chances, rewards, done = [], [], False
        while not done:
            choice = Categorical(logits=policy(torch.as_tensor(obs)))
            action = choice.sample()
            obs, reward, done, _, _ = env.step(action.item())
            chances.append(choice.log_prob(action))
            rewards.append(reward)
        optimiser.zero_grad()
        (-torch.stack(chances).sum() * sum(rewards)).backward()
        optimiser.step()


# %% a float64 observation meets float32 weights: wrong-dtype
class Doubled(Walk):
    def look(self):
        return np.array([self.t, 0.5, 0.0])  # BLAME


reinforce(Doubled(), nn.Linear(3, 2))


# %% an observation is wider than its space: wrong-shape
class Wide(Walk):
    def look(self):
        return np.array([self.t, 0, 0, 1], np.float32)  # BLAME


reinforce(Wide(), nn.Linear(3, 2))


# %% an observation holds NaN: not-finite
class Ratio(Walk):
    def look(self):
        share = np.float32(self.t - 4) / np.float32(self.t - 4)  # BLAME
        return np.array([self.t, share, 0], np.float32)


reinforce(Ratio(), nn.Linear(3, 2))


# %% an infinite reward ruins the weights: note, then bad-reward
class Logged(Walk):
    def pay(self):
        return float(np.log(abs(self.t - 4)))  # BLAME


reinforce(Logged(), nn.Linear(3, 2))

# %% a network is built for another env: model-mismatch
policy = nn.Sequential(
    nn.Linear(4, 16),  # BLAME
    nn.Tanh(),
    nn.Linear(16, 3),
)
reinforce(gym.make("Acrobot-v1"), policy)


# %% a convolution gets the channels last: model-mismatch
class Camera(Walk):
    observation_space = spaces.Box(0, 255, (12, 12, 3), np.uint8)

    def look(self):
        return np.zeros((12, 12, 3), np.uint8)


eyes = nn.Conv2d(3, 8, 3)  # BLAME
env = Camera()
frame, info = env.reset()
eyes(torch.as_tensor(frame).float().unsqueeze(0) / 255)

# %% saved weights are for another env: model-mismatch
saved = nn.Sequential(nn.Linear(4, 16), nn.Linear(16, 2)).state_dict()
env = gym.make("MountainCar-v0")
policy = nn.Sequential(nn.Linear(env.observation_space.shape[0], 16), nn.Linear(16, 2))
policy.load_state_dict(saved)  # BLAME

# %% a tensor is made of the pair from reset: reset-pair-as-observation
env = gym.make("CartPole-v1")
state = env.reset()  # BLAME
torch.from_numpy(state).float()


# %% a rollout's storage gets a column: wrong-shape
class Column(Walk):
    def look(self):
        return np.zeros((3, 1), np.float32)  # BLAME


env = Column()
storage = torch.zeros((8, *env.observation_space.shape))
obs, info = env.reset()
obs = torch.Tensor(obs)
storage[0] = obs


# %% optree stacks a tuple with a list: wrong-structure
class Pair(Walk):
    observation_space = spaces.Tuple((spaces.Discrete(11), spaces.Discrete(2)))

    def look(self):
        return (self.t, 0) if self.t < 3 else (self.t, 0, 1)  # BLAME


env = Pair()
first, info = env.reset()
later = [env.step(0)[0] for _ in range(4)]
optree.tree_map(lambda *leaves: np.array(leaves), first, *later)

# %% a discrete state is not made one-hot: model-mismatch
lake = gym.make("FrozenLake-v1")
table = nn.Linear(16, 4)  # BLAME
square, _ = lake.reset()
table(torch.tensor([float(square)]))

# %% two hidden layers disagree: unrelated
reinforce(Walk(), nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(32, 2)))

# %% training diverges on a stock env: unrelated
reinforce(gym.make("CartPole-v1"), nn.Sequential(nn.Linear(4, 8), nn.Linear(8, 2)), rate=1e30)

# %% a loss is given tensors of two lengths: unrelated
env = Walk()
obs, info = env.reset()
nn.functional.mse_loss(nn.Linear(3, 2)(torch.as_tensor(obs)), torch.zeros(5))

# %% saved weights have another hidden width: unrelated
env = gym.make("CartPole-v1")
nn.Sequential(nn.Linear(4, 16)).load_state_dict(nn.Sequential(nn.Linear(4, 32)).state_dict())


# %% a short observation is made a batch of one: wrong-shape
class Short(Walk):
    def look(self):
        return np.zeros(2, np.float32)  # BLAME


env = Short()
state, _ = env.reset()
state = torch.tensor(state).unsqueeze(0)
nn.Linear(3, 2)(state)


# %% optree meets None for a leaf: wrong-type goal
class Aimless(Walk):
    observation_space = spaces.Dict({"goal": Walk.observation_space})

    def look(self):
        return {"goal": None if self.t else np.zeros(3, np.float32)}  # BLAME


env = Aimless()
before, _ = env.reset()
after, *_ = env.step(0)
optree.tree_map(np.subtract, after, before)

# %% the pair from a vector env is cast where it is made: reset-pair-as-observation
envs = gym.vector.SyncVectorEnv([Walk, Walk])
first = torch.Tensor(envs.reset(seed=1)).to("cpu")  # BLAME

# %% a reset inside a cast refuses its argument: unrelated
envs = gym.vector.SyncVectorEnv([Walk, Walk])
torch.Tensor(envs.reset(sed=1))

# %% a spread is negative: unrelated
env = Walk()
obs, info = env.reset()
torch.distributions.Normal(torch.as_tensor(obs), -1.0)
