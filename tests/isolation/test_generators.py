"""After a check, every generator continues as if no check had run."""

import random
from contextlib import closing
from functools import partial

import gymnasium
import numpy as np
import pytest

from rlinspect import check
from tests.support import needs
from tests.support.envs import BaseEnv

module_generator = np.random.default_rng(0)


class Demand:
    __slots__ = ("generator",)

    def __init__(self, seed):
        self.generator = random.Random(seed)


class ManyGeneratorsEnv(BaseEnv):
    class_generator = np.random.RandomState(0)

    def reset(self, *, seed=None, options=None):
        global module_generator
        if seed is not None:
            module_generator = np.random.default_rng(seed)
            self.class_generator.seed(seed)
            np.random.seed(seed)
            random.seed(seed)
            self.action_space = gymnasium.spaces.Discrete(2, seed=seed)
            self.demand = Demand(seed)
            self.by_name = {"wind": [np.random.default_rng(seed)]}
            self.pair = (np.random.default_rng(seed), None)
            self.base_seed = seed
            self.config = {"seed": seed}
        return super().reset(seed=seed)

    def compute_reward(self, action):
        return sum(self.draw_samples())

    def draw_samples(self):
        generators = [module_generator, self.class_generator, np.random, random, self.action_space.np_random]
        generators += [self.demand.generator, self.by_name["wind"][0], self.pair[0], self.np_random]
        return [generator.random() for generator in generators] + [self.base_seed, self.config["seed"]]


def test_check_restores_all_reachable_generators():
    def draw_samples(is_checked):
        env = gymnasium.wrappers.TimeLimit(ManyGeneratorsEnv(), 5)
        env.reset(seed=7)
        if is_checked:
            assert check(env, steps=50).ok
        return env.unwrapped.draw_samples()

    assert draw_samples(is_checked=True) == draw_samples(is_checked=False)


def test_check_of_a_class_restores_global_generators():
    def draw_samples(is_checked):
        ManyGeneratorsEnv().reset(seed=7)
        if is_checked:
            check(ManyGeneratorsEnv, steps=50)
        generators = module_generator, ManyGeneratorsEnv.class_generator, np.random, random
        return [generator.random() for generator in generators]

    assert draw_samples(is_checked=True) == draw_samples(is_checked=False)


def test_check_restores_torch_generators():
    needs("torch")
    import torch

    class TorchEnv(BaseEnv):
        def __init__(self):
            self.generator = torch.Generator()

        def reset(self, *, seed=None, options=None):
            if seed is not None:
                torch.manual_seed(seed)
                self.generator.manual_seed(seed)
            return super().reset(seed=seed)

    def draw_samples(is_checked):
        env = TorchEnv()
        env.reset(seed=7)
        if is_checked:
            check(env, steps=20)
        return torch.rand(1).item(), torch.rand(1, generator=env.generator).item()

    assert draw_samples(is_checked=True) == draw_samples(is_checked=False)


def test_unseeded_env_stays_unseeded():
    env = BaseEnv()
    check(env, steps=20)
    assert not any("random" in name for name in vars(env))


def test_lazily_created_generator_is_unset_only_if_the_env_tests_for_it():
    class LazyEnv(BaseEnv):
        is_loaded = False

        def __init__(self):
            self.noise_rng = None

        def compute_reward(self, action):
            if not self.is_loaded:
                self.level_rng, self.is_loaded = np.random.default_rng(1), True
            if self.noise_rng is None:
                self.noise_rng = np.random.default_rng(2)
            return self.noise_rng.random() + 0 * self.level_rng.random()

    env = LazyEnv()
    check(env, steps=20)
    assert env.compute_reward(0) == LazyEnv().compute_reward(0)


def test_spawn_counter_is_restored_beside_a_large_table():
    class SpawningEnv(BaseEnv):
        def __init__(self):
            self.rows = [{"prices": [index]} for index in range(60_000)]
            self.sources = {"demand": [np.random.SeedSequence(1)]}

        def compute_reward(self, action):
            return np.random.default_rng(self.sources["demand"][0].spawn(1)[0]).random()

    env = SpawningEnv()
    check(env, steps=20)
    assert env.compute_reward(0) == SpawningEnv().compute_reward(0)


def test_unreachable_generator_differs_between_checked_envs():
    generators = {}

    class NativeEnv(BaseEnv):
        def reset(self, *, seed=None, options=None):
            if seed is not None:
                generators[id(self)] = str(seed)  # Stands for state in a C library.
            return super().reset(seed=seed)

    envs = [NativeEnv() for _ in range(3)]
    for env in envs:
        check(env, steps=20)
    assert len(set(generators.values())) == len(envs)


@pytest.mark.parametrize(
    "create_vector_env",
    [gymnasium.vector.SyncVectorEnv, partial(gymnasium.vector.AsyncVectorEnv, context="fork")],
)
def test_check_restores_generators_of_sub_envs(create_vector_env):
    def get_observations(is_checked):
        with closing(create_vector_env([BaseEnv] * 2)) as env:
            env.reset(seed=7)
            if is_checked:
                assert check(env, steps=40).ok
            return env.reset()[0].tolist()

    assert get_observations(is_checked=True) == get_observations(is_checked=False)


@pytest.mark.parametrize("start_method", ["fork", pytest.param("forkserver", marks=pytest.mark.slow)])
def test_check_keeps_pending_seeds_and_monitor_logs_of_workers(start_method, tmp_path):
    needs("stable_baselines3")
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import SubprocVecEnv

    def run_episode(is_checked):
        path = tmp_path / f"{is_checked}.monitor.csv"
        with closing(SubprocVecEnv([lambda: Monitor(BaseEnv(), str(path))], start_method)) as env:
            env.seed(7)
            if is_checked:
                assert check(env, steps=40).ok
            observations = [env.reset(), *(env.step(np.array([0]))[0] for _ in range(8))]
        return np.array(observations).tolist(), path.read_text().count("\n")

    assert run_episode(is_checked=True) == run_episode(is_checked=False)
