"""Stable-Baselines3's VecEnv, whose spaces describe one env while its values are stacked."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

from rlinspect.envs.adapter import Chooser, Step
from rlinspect.envs.families import family, layers
from rlinspect.envs.faults import Fault, Site, breach
from rlinspect.envs.signals import ANYTHING, INFO, Column
from rlinspect.envs.vector import Batch
from rlinspect.lineage import library
from rlinspect.structure import Spec, is_a
from rlinspect.structure.containers import BatchSpec


@family("stable_baselines3.VecEnv")
class VecEnv(Batch):
    methods = ("reset", "step_wait")  # wrappers call the two halves of `step`
    takes_action = "step_async"
    step_form = "(observations, rewards, dones, infos)"
    subjects = dict.fromkeys(("step", "step_wait"), ("observation", "reward", "terminated", "info"))
    repeats_with_seed = False

    def make_specs(self) -> tuple[Step, Spec]:
        specs, self.single_action_spec = super().make_specs()
        self.single_observation_spec = specs.observation
        rewards, dones = Column(self.count, of_flags=False), Column(self.count, of_flags=True)
        batched = Step(
            specs.observation.batched(self.count), rewards, dones, ANYTHING, BatchSpec(INFO, self.count)
        )
        return batched, self.single_action_spec.batched(self.count)

    def compile(self) -> None:
        super().compile()
        self.step_fits = lambda result: False

    def declared(self) -> Iterator[tuple[str, Spec, Site]]:
        for member, spec in zip(self.space_members, (self.single_observation_spec, self.single_action_spec)):
            yield member, spec, Site(member)

    def read(self, method: str, result: Any, found: list[Fault]) -> Step:
        if method == "reset":
            is_pair = isinstance(result, tuple) and len(result) == 2 and self.observation_spec.fits(result[0])
            if is_pair or result is None:
                problem = (
                    f"returns {'a pair' if is_pair else 'None'}, but a VecEnv returns only the observations"
                )
                advice = "Return the observations, and keep the infos in `self.reset_infos`."
                found.append(breach("reset-return", "reset()", problem, advice, Site("reset")))
                return Step(result[0]) if is_pair else Step()
            return Step(result)
        if isinstance(result, tuple) and len(result) == 4:
            return Step(result[0], result[1], result[2], info=result[3])
        fault = self.wrong_form("step", result)
        fault.site = Site(method)
        found.append(fault)
        return Step()

    def site(self, method: str, subject: str, result: Any) -> Site:
        return Site(method) if method == "reset" else super().site(method, subject, result)

    def sequel_faults(self, method: str, step: tuple[Any, ...], action: Any) -> list[Fault]:
        ended = self.ended(step)
        self.episodes_ended += len(ended)
        is_librarys_wrapper = self.wraps_a_batch and library(type(self.env)) == "stable_baselines3"
        if not ended or is_librarys_wrapper or self.specs.info.mismatches(step[4]):
            return []
        found, key = [], "terminal_observation"
        for index in map(int, ended):
            if key in step[4][index]:
                found += self.final_faults(
                    step[4][index][key], f"infos[{index}][{key!r}]", Site(method, (3, index, key))
                )
        for fault in found if self.wraps_a_batch else ():
            fault.first.repair = None
            fault.first.advice = f"Change each `info[{key!r}]` as you change the observations."
        return found

    def reset(self, seed: int | None) -> Any:
        if seed is not None:
            self.env.seed(seed)
        return self.env.reset()

    @cached_property
    def _base(self) -> Any:
        """The VecEnv under all wrappers, which alone fills its `reset_infos`."""
        return [layer for layer in layers(self.env) if is_a(layer, "stable_baselines3.VecEnv")][-1]

    def choose(self, chooser: Chooser) -> Any:
        # After an episode's end, the info that goes with the observation is the one from its reset.
        infos: dict[Hashable, Any] = dict(enumerate(getattr(self._base, "reset_infos", ())))
        if isinstance(self.last[4], list | tuple):
            ended = self.ended(self.last)
            infos |= {index: info for index, info in enumerate(self.last[4]) if index not in ended}
        masks = [info.get("action_mask") for info in infos.values() if isinstance(info, dict)]
        has_masks = len(masks) == self.count and all(mask is not None for mask in masks)
        return chooser(self.action_spec, self.last[0], {"action_mask": masks} if has_masks else {})

    def reset_code(self, seed: int | None) -> list[str]:
        return [f"env.seed({seed})"] * (seed is not None) + ["result = env.reset()"]
