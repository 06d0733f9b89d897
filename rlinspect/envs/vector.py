"""gymnasium's vector envs, in each autoreset mode."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from rlinspect.envs.adapter import Adapter, Step
from rlinspect.envs.declarations import read_space, signature_faults
from rlinspect.envs.families import family, layers, wrapped_by
from rlinspect.envs.faults import Fault, Site, breach, value_faults
from rlinspect.envs.habits import excused
from rlinspect.envs.signals import INFO, Column
from rlinspect.structure import ABSENT, Spec, compile_space, is_a
from rlinspect.structure.opaque import NotASpace


class Batch(Adapter):
    """Several envs that are stepped together and start their next episodes by themselves."""

    is_batch = True
    single_observation_spec: Spec

    def __init__(self, env: Any) -> None:
        self.count = int(getattr(env, "num_envs", 1))
        self.episodes_ended = 0
        super().__init__(env)

    def ended(self, step: tuple[Any, ...]) -> list[int]:
        """The sub-envs whose episodes this step ended."""
        raised = []
        for flag in step[2:4]:
            if type(flag) is np.ndarray and 1 in flag.tobytes() and self.specs.terminated.fits(flag):
                raised.append(flag)
        return list(np.flatnonzero(np.any(raised, axis=0))) if raised else []

    def final_faults(self, observation: Any, name: str, site: Site) -> list[Fault]:
        """An episode's last observation travels in the info, unbatched and uncast."""
        faults = value_faults("observation", name, observation, self.single_observation_spec, site)
        return [fault for fault in faults if not excused(self.env, fault)]

    @cached_property
    def wraps_a_batch(self) -> bool:
        return any(hasattr(inner, "num_envs") for inner in wrapped_by(self.env))

    def is_over(self) -> bool:
        return self.last[0] is ABSENT


@family("gymnasium.VectorEnv", "gym.VectorEnv")
class VectorEnv(Batch):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.repeats_with_seed = not is_a(env, "gymnasium.AsyncVectorEnv", "gym.AsyncVectorEnv")
        self._ended: list[int] = []
        # The metadata of a class is shared, and any later vector env may have written to it.
        batch = [layer for layer in layers(env) if is_a(layer, "gymnasium.VectorEnv", "gym.VectorEnv")][-1]
        mode = getattr(batch, "autoreset_mode", None) or (getattr(batch, "metadata", None) or {}).get(
            "autoreset_mode"
        )
        self.mode = getattr(mode, "value", mode)

    def make_specs(self) -> tuple[Step, Spec]:
        specs, actions = super().make_specs()
        self.single_observation_spec = compile_space(read_space(self.env, "single_observation_space"))
        observations = specs.observation
        # Spaces that cannot be stacked are declared as a Tuple, whose index is no part of a path.
        if not isinstance(self.single_observation_spec, NotASpace):
            stacked = self.single_observation_spec.batched(self.count)
            if stacked.kind == "tuple" and observations.kind == "Tuple":
                observations = stacked
        flags = Column(self.count, of_flags=True)
        return Step(observations, Column(self.count, of_flags=False), flags, flags, INFO), actions

    def declaration_faults(self) -> Iterator[Fault]:
        yield from super().declaration_faults()
        yield from signature_faults(self.env)

    def sequel_faults(self, method: str, step: tuple[Any, ...], action: Any) -> list[Fault]:
        before, self._ended = self._ended, self.ended(step)
        if method != "step" or not (before or self._ended):
            return []
        self.episodes_ended += len(self._ended)
        if self.wraps_a_batch:  # wrappers may leave the final observations as they were
            return []
        found = []
        info = step[4] if isinstance(step[4], dict) else {}
        for key in ("final_obs", "final_observation"):
            for index in self._ended if key in info and len(info[key]) == self.count else ():
                found += self.final_faults(
                    info[key][index], f"info[{key!r}][{index}]", Site("step", (4, key, int(index)))
                )
        if self.mode == "NextStep" and set(before) & set(self._ended):
            problem = "ends a sub-env's episode again on the step that should only reset it"
            advice = "In the NEXT_STEP mode, that step resets the sub-env and gives false flags."
            found.append(breach("step-return", "step()", problem, advice, Site("step", (), "definition")))
        return found

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        if self.mode == "Disabled" and isinstance(result, tuple) and (ended := self.ended(result)):
            observation, info = self.env.reset(options={"reset_mask": np.isin(np.arange(self.count), ended)})
            return observation, *result[1:4], info
        return result

    def step_code(self) -> list[str]:
        resets = [
            "if (ended := result[2] | result[3]).any():",
            '    result = env.reset(options={"reset_mask": ended})',
        ]
        return super().step_code() + (resets if self.mode == "Disabled" else [])
