"""What a trainer declares: the envs and the spaces that it refuses or mishandles."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rlinspect.envs import Site
from rlinspect.report import Finding, Severity
from rlinspect.structure import Spec, is_a
from rlinspect.structure.paths import Path


class Limit(NamedTuple):
    severity: Severity
    problem: str
    """The end of a sentence that names the space, as in "is a Tuple, {problem}", or the env's class."""
    advice: str
    raises: str = ""
    """A pattern for the message of the trainer's error. Empty if it raises none."""
    path: Path = ()
    """Into the space."""
    site: Site | None = None
    """For a limit on the env itself, the member to show, if not its class."""
    code: str = "unsupported-space"


class Trainer(ABC):
    name: str
    distribution: str
    since: str
    """The first version that has these limits."""

    @abstractmethod
    def env_limits(self, env: Any) -> Iterator[Limit]: ...

    @abstractmethod
    def observation_limits(self, spec: Spec) -> Iterator[Limit]: ...

    @abstractmethod
    def action_limits(self, spec: Spec) -> Iterator[Limit]: ...

    @abstractmethod
    def probed_limits(self, env: Any) -> Iterator[Limit]:
        """Those that show only when the methods which this trainer alone uses are called on a layer."""

    def class_finding(self, env: Any, from_class: bool) -> Finding | None:
        """For a trainer that builds the env itself."""
        return None

    def misnumbered_actions(self, spec: Spec, path: Path = ()) -> Iterator[Limit]:
        if has_start(spec):
            problem = f"but {self.name} ignores `start`: it sends actions counted from 0, with no error"
            advice = "Leave `start` out of the space, and add it to the action at the top of `step`."
            yield Limit("error", problem, advice, path=path)


PETTINGZOO = ("pettingzoo.AECEnv", "pettingzoo.ParallelEnv")
VECTOR_ENVS = ("gymnasium.VectorEnv", "gym.VectorEnv")
FLAT_ACTIONS = "Declare it with one axis, and reshape the action at the top of `step`."
WHOLE_ACTIONS = "Declare a `MultiDiscrete` for whole numbers, or a float32 `Box`."
FROM_ZERO = "Leave `start` out of the space, and subtract it from the observation."
ONE_AXIS = "Declare it with `nvec.flatten()`, and flatten the observation too."
FIXED_SIZE = "Describe it with a `Box` of a fixed size. If its length varies, pad it and add a mask."


def is_kind(spec: Spec, *kinds: str) -> bool:
    return is_a(spec.space, *(f"{library}.{kind}" for library in ("gymnasium", "gym") for kind in kinds))


def is_array(spec: Spec) -> bool:
    return is_kind(spec, "Box", "Discrete", "MultiDiscrete", "MultiBinary")


def has_start(spec: Spec) -> bool:
    return is_kind(spec, "Discrete", "MultiDiscrete") and bool(np.any(getattr(spec.space, "start", 0)))


def is_grid_of_choices(spec: Spec) -> bool:
    return is_kind(spec, "MultiDiscrete") and len(spec.space.shape) > 1


def leaves(spec: Spec, path: Path = ()) -> Iterator[tuple[Path, Spec]]:
    """What lies under all Dicts and Tuples."""
    if not is_kind(spec, "Dict", "Tuple"):
        yield path, spec
        return
    for key, child in spec.children.items():
        yield from leaves(child, (*path, key))


def way_to_gymnasium(env: Any) -> str:
    if is_a(env, "dm_env.Environment"):
        return "Wrap it in a `gymnasium.Env`, as the adapters of shimmy do."
    return "Derive it from `gymnasium.Env`, and take its spaces from `gymnasium.spaces`."
