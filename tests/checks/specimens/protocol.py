"""gymnasium envs that break the protocol, wrappers, and action masks."""

import copy
import time

import gymnasium
import numpy as np
from gymnasium import spaces

from tests.checks.specimens import faulty, healthy


@healthy
class Corridor(gymnasium.Env):
    observation_space = spaces.Box(0, 10, (1,))
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.observe(), {}

    def step(self, action):
        self.t += 1
        return self.observe(), self.reward(action), self.is_done(), False, self.info()

    def observe(self):
        return np.array([self.t], np.float32)

    def reward(self, action):
        return 1.0

    def is_done(self):
        return self.t >= 10

    def info(self):
        return {}


@faulty("reset-return", edit=True)
class NoInfo(Corridor):
    def reset(self, *, seed=None, options=None):
        self.t = 0
        return self.observe()  # blamed


@faulty("reset-signature", edit=True)
class NoSeed(gymnasium.Env):
    observation_space = action_space = spaces.Discrete(2)

    def reset(self):  # blamed
        return 0, {}

    def step(self, action):
        return 1, 0.0, True, False, {}


@faulty("step-return", edit=False)
class FourValues(Corridor):
    def step(self, action):
        self.t += 1
        return self.observe(), 0.0, self.is_done(), {}  # blamed


@faulty("step-return")
class BareReturn(Corridor):
    def step(self, action):
        if self.t == 5:
            return None  # blamed
        return super().step(action)


@faulty("bad-reward", edit=True)
class RewardInAnArray(Corridor):
    def reward(self, action):
        return -abs(self.observe() - 5)  # blamed


@faulty("bad-reward", edit=False)
class InfiniteReward(Corridor):
    def reward(self, action):
        with np.errstate(divide="ignore"):
            bonus = np.log(10 - self.t)  # blamed
        return float(bonus)


@faulty("bad-flag")
class FlagInAnArray(Corridor):
    def is_done(self):
        return np.array([self.t, 0]) >= 10  # blamed


@faulty("bad-info")
class NoneForInfo(Corridor):
    def info(self):
        return None  # blamed


@faulty("env-raised")
class OneActionTooMany(Corridor):
    action_space = spaces.Discrete(3)

    def reward(self, action):
        return [0.0, 1.0][action]  # blamed


@faulty("env-raised")
class Exits(Corridor):
    def reward(self, action):
        raise SystemExit(3)  # blamed


@faulty("bad-space", edit=True)
class PlainDictForSpace(Corridor):
    def __init__(self):
        self.observation_space = {"place": spaces.Box(0, 10, (1,))}  # blamed

    def observe(self):
        return {"place": super().observe()}


@faulty("bad-render", edit=True)
class FloatFrames(Corridor):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}
    render_mode = "rgb_array"

    def render(self):
        return np.full((8, 8, 3), 200.0)  # blamed


@healthy
class WindowIsNeverOpened(Corridor):
    metadata = {"render_modes": ["human"], "render_fps": 4}
    render_mode = "human"

    def render(self):
        raise AssertionError


@healthy
class NumpyScalars(Corridor):
    def reward(self, action):
        return np.float32(1)

    def is_done(self):
        return np.bool_(self.t >= 10)


@healthy
class ClockInInfo(Corridor):
    def info(self):
        return {"wall_time": time.perf_counter()}


class Board(Corridor):
    """Each square can be taken once."""

    action_space = spaces.Discrete(10)

    def reset(self, *, seed=None, options=None):
        self.free = np.ones(10, np.int8)
        return super().reset(seed=seed)[0], self.info()

    def reward(self, action):
        assert self.free[action], "illegal move"
        self.free[action] = 0
        return 0.0


@healthy
class MaskInInfo(Board):
    def info(self):
        return {"action_mask": self.free.copy()}


@healthy
class ListOfLegalMoves(Board):
    def info(self):
        return {"legal_actions": np.flatnonzero(self.free).tolist()}


@healthy
class MaskMethod(Board):
    def action_masks(self):
        return self.free.astype(bool)


@healthy
class MaskInObservation(Board):
    observation_space = spaces.Dict(action_mask=spaces.Box(0, 1, (10,)))

    def observe(self):
        return {"action_mask": self.free.astype(np.float32)}

    def step(self, action):
        _, *rest = super().step(action)
        return self.observe(), *rest


class WithClock(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return np.append(observation, np.float32(0))  # blamed


class ShiftedActions(gymnasium.ActionWrapper):
    def action(self, action):
        return action + 1  # blamed


class Cast(gymnasium.ObservationWrapper):
    def observation(self, observation):
        return observation.astype(np.float32)


class Float64(Corridor):
    def observe(self):
        return np.array([self.t], np.float64)  # blamed


@faulty("wrong-shape")
def wrapper_keeps_the_old_space():
    return gymnasium.wrappers.TimeLimit(WithClock(Corridor()), 7)


@faulty("bad-action")
def wrapper_sends_a_bad_action():
    return ShiftedActions(Corridor())


@faulty("wrong-dtype", edit=True)
def fault_under_library_wrappers():
    return gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.wrappers.TimeLimit(Float64(), 7))


@healthy
def wrapper_mends_the_value():
    return Cast(Float64())


@healthy
def running_statistics():
    return gymnasium.wrappers.NormalizeReward(gymnasium.wrappers.NormalizeObservation(Corridor()))


class RandomStart(Corridor):
    def observe(self):
        return self.np_random.random(1, np.float32)


class KeepsTheSeed(gymnasium.Wrapper):
    def reset(self, seed=None, **others):  # blamed
        return self.env.reset(**others)


@faulty("not-reproducible", severity="warning")
def wrapper_swallows_the_seed():
    return KeepsTheSeed(RandomStart())


@healthy
def swallowed_seed_that_nothing_needs():
    return KeepsTheSeed(Corridor())


class Smoothed(gymnasium.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.mean = np.zeros(1, np.float32)

    def observation(self, observation):
        self.mean += (observation - self.mean) / 2
        return self.mean  # blamed


@faulty("aliased-observation", severity="warning", edit=True)
def reused_array_passes_through_a_library_wrapper():
    return gymnasium.wrappers.TransformReward(Smoothed(Corridor()), float)


@faulty("wrong-shape", made=False)
class HoldsASoundEnv(gymnasium.Env):
    observation_space, action_space = spaces.Box(0, 10, (2,)), spaces.Discrete(2)

    def __init__(self):
        self.inner = Corridor()

    def reset(self, *, seed=None, options=None):
        return np.repeat(self.inner.reset(seed=seed)[0], 2), {}

    def step(self, action):
        return self.inner.step(action)  # blamed


# fmt: off
@faulty("bad-space", edit=True)
class CommaAfterTheSpace(Corridor):
    def __init__(self):
        self.action_space = spaces.Discrete(2),  # blamed


@faulty("bad-reward", edit=True)
class CommaAfterTheReward(Corridor):
    def reward(self, action):
        return 1.0,  # blamed
# fmt: on


@healthy
class MaskInAnAttribute(Board):
    def __init__(self):
        self.action_masks = lambda: self.free


@healthy
def mask_under_a_flattening_wrapper():
    return gymnasium.wrappers.FlattenObservation(MaskInObservation())


class LooksAhead(gymnasium.Wrapper):
    def step(self, action):
        now = self.env.t
        copy.copy(self.env).step(action)
        assert self.env.t == now
        return self.env.step(action)


@healthy
def wrapper_steps_a_shallow_copy():
    return LooksAhead(Corridor())
