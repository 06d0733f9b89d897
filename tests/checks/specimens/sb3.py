"""Stable-Baselines3's VecEnvs."""

import numpy as np
from gymnasium import spaces
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from tests.checks.specimens import faulty, healthy
from tests.checks.specimens.protocol import Corridor, MaskInInfo, MaskMethod


class PastTheEnd(Corridor):
    def observe(self):
        return np.array([self.t * 1.05], np.float32)  # blamed


class Doubled(vec_env.VecEnvWrapper):
    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return np.tile(observations, 2), rewards, dones, infos  # blamed


@healthy
def normalised_and_stacked():
    return vec_env.VecFrameStack(
        vec_env.VecNormalize(vec_env.DummyVecEnv([lambda: Monitor(Corridor())] * 2)), 3
    )


@healthy
def masks_by_method():
    return vec_env.DummyVecEnv([MaskMethod] * 2)


@healthy
def in_subprocesses():
    return vec_env.SubprocVecEnv([Corridor] * 2, "fork")


@faulty("out-of-bounds")
def bad_final_observation():
    return vec_env.VecMonitor(vec_env.DummyVecEnv([PastTheEnd] * 2))


@faulty("wrong-shape")
def own_wrapper():
    return Doubled(vec_env.DummyVecEnv([Corridor] * 2))


class Blind(vec_env.VecEnvWrapper):
    def __init__(self, venv):
        super().__init__(venv, spaces.Box(0, 0, (3,)))

    def reset(self):
        self.venv.reset()
        return np.zeros((self.num_envs, 3), np.float32)

    def step_wait(self):
        _, rewards, dones, infos = self.venv.step_wait()  # blamed
        return np.zeros((self.num_envs, 3), np.float32), rewards, dones, infos


@faulty("wrong-shape", edit=False, made=False)
def wrapper_forgets_the_final_observation():
    return vec_env.VecMonitor(Blind(vec_env.DummyVecEnv([Corridor] * 2)))


@healthy
def masks_in_the_info_under_a_wrapper():
    return vec_env.VecMonitor(vec_env.DummyVecEnv([FirstSquareTaken] * 2))


class FirstSquareTaken(MaskInInfo):
    def reset(self, *, seed=None, options=None):
        observation, _ = super().reset(seed=seed)
        self.free[:5] = 0
        return observation, self.info()

    def is_done(self):
        return self.t >= 3


class Counter(Corridor):
    observation_space = spaces.Dict(count=spaces.Box(0, 10, (1,), np.int32))

    def observe(self):
        return {"count": np.int32([self.t])}


@healthy
def normalised_integers():
    return vec_env.VecNormalize(vec_env.DummyVecEnv([Counter]))
