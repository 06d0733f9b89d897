"""Prints, as JSON, the logs of RLlib meeting one faulty env after another. It runs on Ray 2.0 too."""

import contextlib
import io
import json
import traceback
from dataclasses import dataclass

import numpy as np
import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from ray.rllib.utils.spaces.repeated import Repeated

IS_LEGACY = ray.__version__.startswith("2.0.")
if IS_LEGACY:
    from gym import Env, spaces
else:
    from gymnasium import Env, spaces

BOX = spaces.Box(-1, 1, (3,), np.float32)
ZEROS = np.zeros(3, np.float32)


@dataclass(frozen=True)
class Seat:
    number: int


def single(space, obs, reward=0.0):
    class Single(Env):
        observation_space, action_space = space, spaces.Discrete(2)

        def reset(self, **_):
            return obs if IS_LEGACY else (obs, {})

        def step(self, action):
            return (obs, reward, False, {}) if IS_LEGACY else (obs, reward, False, False, {})

    return Single


def table(seats, obs, done):
    class Table(MultiAgentEnv):
        def __init__(self, config=None):
            super().__init__()
            self.observation_space, self.action_space = BOX, spaces.Discrete(2)

        def reset(self):
            return dict.fromkeys(seats, obs)

        def step(self, actions):
            return self.reset(), dict.fromkeys(seats, 0.0), done, {}

    return Table


def crowd(seats, seated, **parts):
    class Crowd(MultiAgentEnv):
        def __init__(self):
            super().__init__()
            self.agents = self.possible_agents = list(seats)
            self.observation_spaces = dict.fromkeys(seats, BOX)
            self.action_spaces = dict.fromkeys(seats, spaces.Discrete(2))

        def reset(self, **_):
            return dict.fromkeys(seats, ZEROS), {}

        def step(self, actions):
            usual = {"obs": dict.fromkeys(seated, ZEROS), "rewards": {}, "terminated": {"__all__": False}}
            return tuple({**usual, "truncated": {"__all__": False}, "infos": {}, **parts}.values())

    return Crowd


def train(env, old_stack=False, checked=True, shared_policy=False):
    if IS_LEGACY:
        config = PPOConfig().rollouts(num_rollout_workers=0).framework("torch")
    else:
        config = PPOConfig().env_runners(num_env_runners=0)
        new = not old_stack
        config.api_stack(enable_rl_module_and_learner=new, enable_env_runner_and_connector_v2=new)
    if shared_policy:
        config.multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
    ray.tune.register_env("faulty", lambda _: env())
    config.environment(env="faulty", disable_env_checking=not checked)
    config.training(train_batch_size=200).build().train()


def legacy_programs():
    import gym

    return {
        "new gym": lambda: train(lambda: gym.make("Taxi-v3")),
        "bounds in the check": lambda: train(single(BOX, ZEROS + 2)),
        "bounds in sampling": lambda: train(single(BOX, ZEROS + 2), checked=False),
        "object ids": lambda: train(table([Seat(1), Seat(2)], ZEROS, {"__all__": True}), checked=False),
        "tuple for box": lambda: train(table("ab", (0.0, 0.0, 0.0), {"__all__": True}), checked=False),
        "no __all__": lambda: train(table("ab", ZEROS, {"a": False}), checked=False),
        "no reward": lambda: train(single(BOX, ZEROS, reward=None), checked=False),
        "uneven rows": lambda: ray.rllib.policy.sample_batch.concat_samples(
            [ray.rllib.SampleBatch(obs=np.zeros((10, width), np.float32)) for width in (14, 12)]
        ),
    }


def current_programs():
    route = spaces.Dict({"fuel": BOX, "route": Repeated(BOX, 50)})
    route.seed(0)
    tokens = [object(), object()]
    return {
        "stranger": lambda: train(crowd("ab", "abc"), shared_policy=True),
        "object ids": lambda: train(crowd(tokens, tokens), shared_policy=True),
        "one reward": lambda: train(crowd("ab", "ab", rewards=1.0), shared_policy=True),
        "one reward, unchecked": lambda: train(
            crowd("ab", "ab", rewards=1.0), checked=False, shared_policy=True
        ),
        "one flag": lambda: train(crowd("ab", "ab", terminated=False), shared_policy=True),
        "no infos": lambda: train(crowd("ab", "ab", infos=None), shared_policy=True),
        "one observation": lambda: train(crowd("ab", "ab", obs=ZEROS), shared_policy=True),
        "short": lambda: train(single(BOX, ZEROS[:2])),
        "grid": lambda: train(single(spaces.Box(0, 1, (3, 3)), np.zeros((3, 3), np.float32))),
        "bounds": lambda: train(single(BOX, ZEROS + 2), old_stack=True),
        "repeated": lambda: train(single(route, {"fuel": ZEROS + 2, "route": []}), old_stack=True),
    }


if __name__ == "__main__":
    ray.init(include_dashboard=False, _node_ip_address="127.0.0.1", num_cpus=1)
    logs = {}
    for name, program in (legacy_programs() if IS_LEGACY else current_programs()).items():
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                program()
        except Exception:
            logs[name] = traceback.format_exc()
    ray.shutdown()
    print(json.dumps(logs))
