"""dm_env's Environment, whose results are TimeSteps and whose specs are methods."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from rlinspect.envs.adapter import Adapter, Step
from rlinspect.envs.families import family
from rlinspect.envs.faults import Fault, Site, breach, value_faults
from rlinspect.envs.signals import ANYTHING
from rlinspect.structure import ABSENT, Spec, compile_space, is_a
from rlinspect.structure.paths import Field
from rlinspect.structure.summary import described, short_repr


@family("dm_env.Environment")
class DmEnv(Adapter):
    space_members = ("observation_spec", "action_spec")
    repeats_with_seed = False
    _is_between_episodes = True
    _resets_badly = False

    def _spec(self, member: str) -> Spec:
        try:
            declared = getattr(self.env, member)()
        except Exception:
            declared = None
        return compile_space(declared)

    def make_specs(self) -> tuple[Step, Spec]:
        observations, actions = map(self._spec, self.space_members)
        self._discounts = self._spec("discount_spec")
        return Step(observations, self._spec("reward_spec"), ANYTHING, ANYTHING, ANYTHING), actions

    def compile(self) -> None:
        super().compile()
        self.step_fits = lambda result: False

    def read(self, method: str, result: Any, found: list[Fault]) -> Step:
        if not is_a(result, "dm_env.TimeStep") or not is_a(result.step_type, "dm_env.StepType"):
            got = (
                f"the step type {short_repr(result.step_type)}"
                if hasattr(result, "step_type")
                else described(result)
            )
            problem = f"returns {got}, but must return a TimeStep with a StepType"
            advice = "Build it with `dm_env.restart`, `transition`, `termination` or `truncation`."
            found.append(breach(f"{method}-return", f"{method}()", problem, advice, Site(method)))
            return Step()
        starts, self._is_between_episodes = method == "reset" or self._is_between_episodes, result.last()
        faults = list(self._order_faults(method, result, starts))
        if method == "reset":
            self._resets_badly = bool(faults)
        if method == "reset" or not (starts and self._resets_badly):  # `step` restarts by calling `reset`
            found += faults
        if starts or result.first():
            return Step(result.observation, terminated=result.last())
        found += value_faults(
            "reward", "discount", result.discount, self._discounts, Site(method, (Field("discount"),))
        )
        return Step(result.observation, result.reward, result.last())

    def _order_faults(self, method: str, result: Any, starts: bool) -> Iterator[Fault]:
        code, name, site = f"{method}-return", f"{method}()", Site(method)
        if starts and not result.first():
            if method == "reset":
                yield breach(
                    code, name, "does not give a FIRST step", "Return `dm_env.restart(observation)`.", site
                )
            else:
                advice = "After a LAST step, and before any `reset`, make `step` return `self.reset()`."
                yield breach(
                    code,
                    name,
                    "does not start an episode when none is running",
                    advice,
                    Site(method, (), "definition"),
                )
        elif result.first() and not starts:
            advice = "End the episode with a LAST step first."
            yield breach(code, name, "gives a FIRST step in the middle of an episode", advice, site)
        elif starts and not (result.reward is None and result.discount is None):
            advice = "Return `dm_env.restart(observation)`, whose reward and discount are None."
            yield breach(code, name, "gives a FIRST step with a reward or a discount", advice, site)

    def site(self, method: str, subject: str, result: Any) -> Site:
        return Site(method, (Field(subject),))

    def reset(self, seed: int | None) -> Any:
        # Stepping after the last step is a way to reset too, which the episodes that have no seed take.
        if seed is None and self.last[2] is True:
            return self.env.step(self.action_spec.sample())
        return self.env.reset()

    def is_over(self) -> bool:
        return self.last[0] is ABSENT or self.last[2] is True

    def reset_code(self, seed: int | None) -> list[str]:
        return ["result = env.reset()" if seed is not None else "result = env.step(action)"]
