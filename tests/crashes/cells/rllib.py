"""Crashes in today's RLlib."""

import tempfile

import gymnasium as gym
import numpy as np
import ray
import torch
from gymnasium import spaces
from ray import tune
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import FlattenObservations
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env import MultiAgentEnv

ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", ignore_reinit_error=True)


class Walk(gym.Env):
    observation_space = spaces.Box(-99, 99, (3,), np.float32)
    action_space = spaces.Discrete(2)

    def __init__(self, config=None):
        self.length = (config or {}).get("length", 10)

    def look(self):
        return np.full(3, self.t, np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.look(), {}

    def step(self, action):
        self.t += 1
        return self.look(), 1.0, self.t >= self.length, False, {}


class Duel(MultiAgentEnv):
    def __init__(self, config=None):
        super().__init__()
        self.agents = self.possible_agents = ["red", "blue"]
        self.observation_spaces = dict.fromkeys(self.agents, Walk.observation_space)
        self.action_spaces = dict.fromkeys(self.agents, Walk.action_space)

    def look(self):
        return {agent: np.zeros(3, np.float32) for agent in self.agents}

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.look(), {}

    def step(self, actions):
        self.t += 1
        return self.look(), dict.fromkeys(actions, 0.0), {"__all__": self.t >= 10}, {"__all__": False}, {}


def settings(env, runners=0, **env_config):
    config = PPOConfig().environment(env, env_config=env_config).env_runners(num_env_runners=runners)
    if isinstance(env, type) and issubclass(env, Duel):
        config.multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    return config.training(train_batch_size_per_learner=128, num_epochs=1)


# %% a registered env shrinks in a remote runner, but only with its config: wrong-shape
class Fading(Walk):
    def look(self):
        return np.arange(20, dtype=np.float32)[self.t : self.t + 3]  # BLAME


tune.register_env("fading", lambda config: Fading(config))
remote = settings("fading", runners=1, length=30).fault_tolerance(restart_failed_env_runners=False)
remote.build_algo().train()


# %% a Discrete goes past its end in a connector: out-of-bounds gear
class Gearbox(Walk):
    observation_space = spaces.Dict({"gear": spaces.Discrete(3), "speed": Walk.observation_space})

    def look(self):
        return {"gear": self.t // 2, "speed": np.zeros(3, np.float32)}  # BLAME


flat = settings(Gearbox).env_runners(env_to_module_connector=lambda *_, **__: FlattenObservations())
flat.build_algo().train()


# %% a Dict has no connector: unsupported-space
class Unflattened(Walk):
    observation_space = spaces.Dict({"speed": Walk.observation_space})  # BLAME

    def look(self):
        return {"speed": np.zeros(3, np.float32)}


settings(Unflattened).build_algo()


# %% an undeclared agent joins: agent-mismatch green
class Crowded(Duel):
    def look(self):
        present = self.agents if self.t < 3 else [*self.agents, "green"]  # BLAME
        return {agent: np.zeros(3, np.float32) for agent in present}  # BLAME


settings(Crowded).build_algo().train()


# %% one agent sees less: wrong-shape blue
class Blinkered(Duel):
    def look(self):
        return {"red": np.zeros(3, np.float32), "blue": np.zeros(2, np.float32)}  # BLAME


settings(Blinkered).build_algo().train()


# %% an observation holds NaN: not-finite
class Root(Walk):
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def look(self):
        return np.array([0, np.sqrt(np.float32(6 - self.t)), 0], np.float32)  # BLAME


settings(Root).build_algo().train()


# %% a trial dies and the cell succeeds: env-raised
class Timetable(Walk):
    def look(self):
        return np.eye(6, 3, dtype=np.float32)[self.t]  # BLAME


trial = settings(Timetable)
run = tune.RunConfig(stop={"training_iteration": 1}, storage_path=tempfile.mkdtemp(), verbose=0)
results = tune.Tuner(trial.algo_class, param_space=trial, run_config=run).fit()


# %% NaN ends tune.run: note, then not-finite
class Gap(Walk):
    action_space = spaces.Box(-1, 1, (1,), np.float32)

    def look(self):
        return np.array([0, 0, np.nan if self.t == 5 else 0], np.float32)  # BLAME


launch = {"env": {"OMP_NUM_THREADS": "1"}, "stop": {"training_iteration": 1}}
tune.run("PPO", config=settings(Gap).to_dict(), stop=launch["stop"], storage_path=tempfile.mkdtemp())

# %% a module plays another env: model-mismatch
module = settings(Walk).build_algo().get_module()
pole = gym.make("CartPole-v1")
seen, _ = pole.reset()
module.forward_inference({"obs": torch.from_numpy(seen)[None]})  # BLAME


# %% a served observation lacks a key: missing-key gear
class Geared(Walk):
    observation_space = spaces.Dict({"gear": spaces.Discrete(3), "speed": Walk.observation_space})

    def look(self):
        return {"gear": 0, "speed": np.zeros(3, np.float32)}


def reading(speed):
    return {"speed": np.full(3, speed, np.float32)}  # BLAME


old = settings(Geared).api_stack(enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False)
old.build_algo().compute_single_action(reading(4))


# %% a callback kills a remote runner: unrelated
def tally(episode, **others):
    return np.ones(len(episode)) + np.ones(2)


fragile = settings(Walk, runners=1).fault_tolerance(restart_failed_env_runners=False)
fragile.callbacks(on_episode_end=tally).build_algo().train()


# %% a policy mapping fails in a remote runner: unrelated
def team_of(agent, episode, **others):
    team, _ = agent.split("-")
    return team


mapped = settings(Duel, runners=1).fault_tolerance(restart_failed_env_runners=False)
mapped.multi_agent(policy_mapping_fn=team_of).build_algo().train()


# %% two hidden layers of a module disagree: unrelated
class Mismatched(TorchRLModule):
    def setup(self):
        self.net = torch.nn.Sequential(torch.nn.Linear(3, 128), torch.nn.Linear(64, 2))

    def _forward(self, batch, **others):
        return {"action_dist_inputs": self.net(batch["obs"])}


own = settings(Walk, runners=1).fault_tolerance(restart_failed_env_runners=False)
own.rl_module(rl_module_spec=RLModuleSpec(Mismatched)).build_algo().train()

# %% an id is registered only in the main process: env-raised
gym.register("Walk-v0", Walk)  # BLAME
settings("Walk-v0", runners=1).fault_tolerance(restart_failed_env_runners=False).build_algo().train()

# %% a setting is refused: unrelated
settings(Walk).training(minibatch_size=4096).build_algo()

# %% a metric is misspelt: unrelated
settings(Walk).build_algo().train()["env_runners"]["episode_reward_mean"]


# %% a task that has no env fails: unrelated
@ray.remote
def total():
    return np.zeros(2) + np.zeros(3)


ray.get(total.remote())
