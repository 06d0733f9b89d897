"""gymnasium's vector envs. Before 1.1 they have one autoreset mode."""

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from tests.checks.specimens import faulty, healthy
from tests.checks.specimens.protocol import Corridor, MaskInInfo, MaskMethod


class PastTheEnd(Corridor):
    observation_space = spaces.Dict(place=spaces.Box(0, 9, (1,)))

    def observe(self):
        return {"place": np.array([self.t], np.float32)}  # blamed


class Narrowed(Corridor):
    def observe(self):
        return np.array([self.t / 3])  # blamed


def _mode(name):
    modes = getattr(gymnasium.vector, "AutoresetMode", None)
    return {"autoreset_mode": modes[name]} if modes else {}


def _specimens():
    for kind in (SyncVectorEnv, AsyncVectorEnv):
        for mode in ("NEXT_STEP", "SAME_STEP", "DISABLED"):
            for mark, env in ((healthy, Corridor), (faulty("out-of-bounds", "place"), PastTheEnd)):
                make = mark(lambda kind=kind, env=env, mode=mode: kind([env] * 2, **_mode(mode)))
                yield f"{env.__name__}_{kind.__name__}_{mode}", make


globals().update(_specimens())


@faulty("wrong-dtype")
def stacking_hides_the_dtype():
    return SyncVectorEnv([Narrowed] * 3)


@healthy
def masks_for_each_sub_env():
    return SyncVectorEnv([MaskInInfo] * 3, **_mode("NEXT_STEP"))


@healthy
def mask_method_in_other_processes():
    return AsyncVectorEnv([MaskMethod] * 2)


@healthy
def normalised_batch():
    return getattr(gymnasium.wrappers, "vector", gymnasium.wrappers).NormalizeReward(
        SyncVectorEnv([Corridor] * 2)
    )
