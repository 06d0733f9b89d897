"""gymnasium envs whose observations go wrong, by the many routes that a value takes through code."""

from collections import deque
from dataclasses import dataclass

import gymnasium
import numpy as np
from gymnasium import spaces

from tests.checks.specimens import faulty, healthy


@healthy
class Rover(gymnasium.Env):
    def __init__(self):
        self.observation_space = spaces.Dict(
            pose=spaces.Box(-5, 5, (2,)),
            sensors=spaces.Dict(lidar=spaces.Box(0, 1, (6,)), bumper=spaces.Discrete(2)),
        )
        self.action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.position = 0, np.zeros(2, np.float32)
        return self.observe(), {}

    def step(self, action):
        self.t += 1
        self.move(action)
        return self.observe(), 1.0, False, self.t >= 20, {}

    def move(self, action):
        self.position = np.clip(self.position + np.float32(action - 1), -5, 5)

    def scan(self):
        return self.np_random.random(6, np.float32)

    def observe(self):
        return {"pose": self.position.copy(), "sensors": {"lidar": self.scan(), "bumper": 0}}


@faulty("wrong-shape", "sensors", "lidar", edit=False)
class FilteredBeams(Rover):
    def scan(self):
        ranges = super().scan()
        hits = ranges[ranges < 0.95]  # blamed
        return hits


@faulty("wrong-dtype", "sensors", "lidar", edit=True)
class DefaultDtype(Rover):
    def scan(self):
        return np.zeros(6)  # blamed


@faulty("wrong-shape", "sensors", "lidar", edit=True)
class SpareAxis(Rover):
    def scan(self):
        beams = np.zeros((1, 6), np.float32)  # blamed
        return beams


@faulty("wrong-type", "sensors", "lidar", severity="warning", edit=True)
class ListForBox(Rover):
    def scan(self):
        return [0.5] * 6  # blamed


@faulty("wrong-type", "sensors", "lidar", edit=False)
class NoneOnOneBranch(Rover):
    def scan(self):
        if self.t == 13:
            return None  # blamed
        return super().scan()


@faulty("not-finite", "sensors", "lidar", edit=False)
class ZeroOverZero(Rover):
    def scan(self):
        distances = np.full(6, abs(self.t - 17), np.float32)
        with np.errstate(invalid="ignore"):
            scaled = distances / distances.max()  # blamed
        return scaled


@faulty("out-of-bounds", "pose", edit=False)
class NoWall(Rover):
    def move(self, action):
        self.position = self.position + np.float32(action - 1)  # blamed


@faulty("out-of-bounds", "pose", steps=3000)
class NeedsOneActionHeld(Rover):
    def move(self, action):
        self.position = (self.position + np.float32(0.26)) * (action == 2).astype(np.float32)  # blamed


@faulty("wrong-dtype", "pose", edit=True)
class PromotedInStep(Rover):
    def move(self, action):
        self.position = np.clip(self.position + np.array([0.1, 0.2]), -5, 5)  # blamed


@faulty("wrong-dtype", "sensors", "lidar", edit=True)
class MadeBeforeWeCame(Rover):
    def __init__(self):
        super().__init__()
        self.table = np.linspace(0, 1, 6)  # blamed

    def scan(self):
        return self.table.copy()


@faulty("missing-key", "sensors", "bumper")
class MisspeltKey(Rover):
    def observe(self):
        sensors = {"lidar": self.scan(), "bumpr": 0}  # blamed
        return {"pose": self.position.copy(), "sensors": sensors}


@faulty("extra-key", "score", edit=False)
class KeyOnTheLastStep(Rover):
    def observe(self):
        observation = super().observe()
        if self.t == 20:
            observation["score"] = 3  # blamed
        return observation


@faulty("wrong-structure", "sensors")
class TupleForDict(Rover):
    def observe(self):
        sensors = self.scan(), 0  # blamed
        return {"pose": self.position.copy(), "sensors": sensors}


@faulty("out-of-bounds", "sensors", "bumper")
class CountForFlag(Rover):
    def observe(self):
        observation = super().observe()
        observation["sensors"].update(bumper=self.t // 8)  # blamed
        return observation


@dataclass
class Scanner:
    beams: int = 6

    @property
    def reading(self):
        return np.zeros(self.beams + 1, np.float32)  # blamed


@faulty("wrong-shape", "sensors", "lidar")
class ThroughAProperty(Rover):
    def __init__(self):
        super().__init__()
        self.scanner = Scanner()

    def scan(self):
        return self.scanner.reading


@faulty("wrong-shape", "sensors", "lidar")
class WindowNotYetFull(Rover):
    def scan(self):
        if not self.t:
            self.recent = deque(maxlen=6)
        self.recent.append(0.5)
        return np.array(self.recent, np.float32)  # blamed


@faulty("too-long")
class TooLongText(Rover):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Text(10)

    def observe(self):
        return "a" * (self.t + 1)  # blamed


@faulty("aliased-observation", "pose", severity="warning", edit=True)
class SharedBuffer(Rover):
    def move(self, action):
        self.position += np.float32(0.01)

    def observe(self):
        return {"pose": self.position, "sensors": {"lidar": self.scan(), "bumper": 0}}  # blamed


@faulty("not-reproducible", "sensors", "lidar", severity="warning")
class GlobalGenerator(Rover):
    def scan(self):
        return np.random.rand(6).astype(np.float32)  # blamed


@faulty("not-reproducible", "pose", severity="warning")
class StateThatSurvivesReset(Rover):
    wear = np.float32(0)

    def reset(self, *, seed=None, options=None):  # blamed
        return super().reset(seed=seed)

    def move(self, action):
        self.wear += np.float32(0.001)
        self.position = np.full(2, self.wear % 1, np.float32)


@faulty("not-reproducible", "sensors", "lidar", severity="warning")
class StartThatWearsOut(Rover):
    def __init__(self):
        super().__init__()
        self.full = np.ones(6, np.float32)

    def reset(self, *, seed=None, options=None):
        self.charge = self.full  # blamed
        return super().reset(seed=seed)

    def scan(self):
        self.charge[0] = max(0, self.charge[0] - 0.1)
        return self.charge.copy()


MAP = {"charge": [1.0] * 6}


@faulty("not-reproducible", "sensors", "lidar", severity="warning")
class ShallowCopy(Rover):
    def reset(self, *, seed=None, options=None):
        self.world = MAP.copy()  # blamed
        return super().reset(seed=seed)

    def scan(self):
        self.world["charge"][0] = (self.world["charge"][0] + 0.0137) % 1
        return np.float32(self.world["charge"])


@faulty("wrong-structure")
class GrownTuple(Rover):
    def __init__(self):
        super().__init__()
        self.observation_space = spaces.Tuple([spaces.Discrete(2)] * 2)

    def observe(self):
        observation = (0, 1)
        observation += (1,)  # blamed
        return observation


@faulty("space-changed")
class GrowingSpace(Rover):
    def move(self, action):
        self.action_space = spaces.Discrete(3 + self.t)  # blamed


@healthy
class OneConstantArray(Rover):
    beams = np.zeros(6, np.float32)

    def scan(self):
        return self.beams


@healthy
class OwnSeededGenerator(Rover):
    def reset(self, *, seed=None, options=None):
        if seed is not None or not hasattr(self, "rng"):
            self.rng = np.random.RandomState(seed)
        return super().reset(seed=seed)

    def scan(self):
        return self.rng.rand(6).astype(np.float32)


@healthy
class NarrowerDtype(Rover):
    def scan(self):
        return np.zeros(6, np.uint8)


@healthy
class WritesIntoItsAction(Rover):
    def __init__(self):
        super().__init__()
        self.action_space = spaces.Box(-1, 1, (2,))

    def move(self, action):
        action *= 5
        self.position = action.astype(np.float32)
