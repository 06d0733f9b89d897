"""The spaces that both real trainers are given. Whether each is fine is for the trainer to say."""

import numpy as np
from gymnasium.spaces import (
    Dict,
    Discrete,
    Graph,
    MultiBinary,
    MultiDiscrete,
    OneOf,
    Sequence,
    Text,
    Tuple,
)

from tests.trainers.envs import box, image, with_spaces

OBSERVATIONS = {
    "vector": box(3),
    "unbounded float64": box(3, low=-np.inf, high=np.inf, dtype=np.float64),
    "whole numbers": box(3, low=0, high=9, dtype=np.int64),
    "float16": box(3, dtype=np.float16),
    "scalar": box(),
    "table": box(3, 4),
    "Discrete": Discrete(3),
    "Discrete from 1": Discrete(3, start=1),
    "Discrete from -1": Discrete(3, start=-1),
    "Discrete from -9": Discrete(3, start=-9),
    "MultiDiscrete from 1": MultiDiscrete([2, 3], start=[1, 0]),
    "MultiDiscrete grid": MultiDiscrete([[2, 3], [2, 2]]),
    "Text": Text(4),
    "Sequence": Sequence(box(2)),
    "Graph": Graph(box(2), None),
    "OneOf": OneOf([box(2), Discrete(2)]),
    "Tuple": Tuple([box(2), Discrete(3)]),
    "Dict": Dict(a=box(2, 3), b=Discrete(3), c=MultiDiscrete([2, 3]), d=MultiBinary([2, 2]), e=box(8, 8, 3)),
    "Dict in a Dict": Dict(a=Dict(b=box(2))),
    "Tuple in a Dict": Dict(a=Tuple([box(2)])),
    "Text in a Dict": Dict(a=Text(3)),
    "Sequence in a Dict": Dict(a=Sequence(box(2)), b=box(2)),
    "tiny image": image(8, 8, 3),
    "image of bytes": image(10, 10, 3),
    "image of floats": box(42, 42, 1),
    "image with channels first": box(3, 10, 10),
    "image of an odd size": box(20, 20, 3),
}
OBSERVATIONS_FOR_SB3 = {
    "scalar in a Dict": Dict(a=box()),
    "Discrete from 1 in a Dict": Dict(a=Discrete(3, start=1)),
    "number as a key": Dict({1: box(2)}),
    "dot in a key": Dict({"arm.angle": box(2)}),
    "taken key": Dict(type=box(2)),
    "smallest image in a Dict": Dict(a=image(36, 36, 3), b=image(40, 36, 1)),
    "channels first in a Dict": Dict(a=image(3, 36, 36)),
    "small image in a Dict": Dict(a=image(35, 40, 3)),
    "channels in the middle in a Dict": Dict(a=image(40, 3, 40)),
    "both layouts in a Dict": Dict(a=image(36, 36, 3), b=image(3, 36, 36)),
}
ACTIONS = {
    "vector": box(2, low=0, high=5),
    "float64": box(2, dtype=np.float64),
    "float16": box(2, dtype=np.float16),
    "scalar": box(),
    "table": box(2, 2),
    "whole numbers": box(2, low=0, high=5, dtype=np.int64),
    "unbounded": box(2, low=-np.inf, high=np.inf),
    "half bounded": box(2, low=0, high=np.inf),
    "Discrete from 1": Discrete(3, start=1),
    "MultiDiscrete": MultiDiscrete([2, 3]),
    "MultiDiscrete from 1": MultiDiscrete([2, 3], start=[1, 0]),
    "MultiDiscrete grid": MultiDiscrete([[2, 3], [2, 2]]),
    "MultiBinary": MultiBinary(3),
    "MultiBinary with a shape": MultiBinary([2, 3]),
    "Text": Text(3),
    "nested": Dict(a=Tuple([box(2), Discrete(2)]), b=MultiDiscrete([2, 2])),
    "MultiBinary in a Dict": Dict(a=MultiBinary(2)),
    "Discrete from -1 in a Tuple": Tuple([Discrete(3, start=-1)]),
}


def env_classes(observations, actions):
    return {f"observes {name}": with_spaces(observations=space) for name, space in observations.items()} | {
        f"acts by {name}": with_spaces(actions=space) for name, space in actions.items()
    }
