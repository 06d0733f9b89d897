"""Trains with the real RLlib, and prints each trial as JSON. Run it only where there is no network."""

import gc
import json
from functools import partial

import ray
import torch
from gymnasium import spaces
from ray import tune
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import FlattenObservations
from ray.rllib.env import ParallelPettingZooEnv
from ray.rllib.utils.spaces.repeated import Repeated
from ray.rllib.utils.spaces.simplex import Simplex

from rlinspect.checks.trainers import trainer_findings
from rlinspect.checks.trainers.rllib import FLATTEN, IMAGE_SIDES, SHARED_POLICY
from tests.trainers import envs
from tests.trainers.agreement import Trial
from tests.trainers.spaces import ACTIONS, OBSERVATIONS, env_classes

CLASSES = env_classes(
    OBSERVATIONS
    | {"Repeated in a Dict": spaces.Dict(a=Repeated(envs.box(2), 3))}
    | {f"side of {side}": envs.box(side, side, 1) for side in IMAGE_SIDES},
    ACTIONS | {"Simplex": Simplex((3,))},
) | {kind.__name__: kind for kind in (envs.Bare, envs.Unconfigured, envs.Sized)}
FACTORIES = {
    "no base class": envs.Duck,
    "old gym": envs.old_gym_env,
    "dm_env": envs.dm_env,
    "VecEnv": envs.sb3_vec_env,
    "registered with no config": envs.Unconfigured,
}
TEAMS = {
    "PettingZoo": envs.pettingzoo_env,
    "wrapped PettingZoo": lambda: ParallelPettingZooEnv(envs.pettingzoo_env()),
    "team": envs.rllib_team,
    "team with a shared space": partial(envs.rllib_team, is_shared=True),
    "team with a shared Discrete": partial(envs.rllib_team, spaces.Discrete(3), is_shared=True),
    "team that observes bytes": partial(envs.rllib_team, envs.image(3)),
}


def train(env, *settings):
    """`settings` are lines of Python, as advice gives them."""
    config = PPOConfig().environment(env).env_runners(num_env_runners=0).debugging(seed=0)
    config.training(train_batch_size_per_learner=32, minibatch_size=32, num_epochs=1)
    for line in settings:
        exec(line, {"config": config, "FlattenObservations": FlattenObservations})
    algorithm = config.build_algo()
    try:
        algorithm.train()
        layers = algorithm.get_module().modules() if algorithm.get_module() else ()
        first = next((layer for layer in layers if isinstance(layer, torch.nn.Conv2d)), None)
        return "takes a side for the channels" if first and first.in_channels > 3 else ""
    finally:
        algorithm.stop()


def trials():
    for name, kind in CLASSES.items():
        findings = trainer_findings(kind(), "rllib", from_class=True)
        yield name, Trial.of(partial(train, kind), findings)
        for setting in (FLATTEN, 'config.rl_module(model_config={"conv_filters": [[16, 4, 2], [32, 4, 2]]})'):
            left = [finding for finding in findings if setting not in finding.fix.text]
            if left != findings:
                yield f"{name}, as advised", Trial.of(partial(train, kind, setting), left)
    for name, make in (FACTORIES | TEAMS).items():
        tune.register_env(name, lambda config, make=make: make())
        settings = [SHARED_POLICY] if name in TEAMS else []
        yield name, Trial.of(partial(train, name, *settings), trainer_findings(make(), "rllib"))


if __name__ == "__main__":
    torch.set_num_threads(1)
    ray.init(num_cpus=1, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=10**8)
    gc.freeze()  # collecting what was imported takes most of each trial
    print(json.dumps(dict(trials())))
