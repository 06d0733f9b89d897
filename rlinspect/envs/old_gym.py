"""Envs of the old `gym` package, and those with no base class, in the protocol before or after 0.26."""

from __future__ import annotations

import sys
from typing import Any

from rlinspect.envs.adapter import Adapter, Step
from rlinspect.envs.declarations import signature_faults
from rlinspect.envs.families import DUCK, family
from rlinspect.envs.faults import Fault, Site, breach

OLD_SUBJECTS = {"reset": ("observation",), "step": ("observation", "reward", "terminated", "info")}


class EitherProtocol(Adapter):
    """The first `reset` shows which protocol the env keeps to. From then on it is held to that one."""

    methods = ("reset", "step", "seed")
    is_old: bool | None = None

    def faults(self, method: str, result: Any, action: Any = None) -> list[Fault]:
        if method == "seed":
            return []
        if method == "reset" and self.is_old is None and result is not None:
            return self._settle(result) + super().faults(method, result, action)
        return super().faults(method, result, action)

    def _settle(self, result: Any) -> list[Fault]:
        self.is_old = self.is_bare("reset", result) or not (isinstance(result, tuple) and len(result) == 2)
        if not self.is_old:
            return list(signature_faults(self.env))
        self.subjects, self.step_form = OLD_SUBJECTS, "(observation, reward, done, info)"
        self.compile()
        problem = "follows the protocol of gym before 0.26, which today's trainers do not take"
        advice = "To use them, move it to gymnasium, or wrap it with `shimmy`."
        return [
            breach(
                "reset-return", "The env", problem, advice, Site("reset", (), "definition"), severity="note"
            )
        ]

    def compile(self) -> None:
        super().compile()
        if self.is_old:
            self.step_fits = lambda result: False

    def read(self, method: str, result: Any, found: list[Fault]) -> Step:
        if self.is_old and method == "reset" and result is not None:
            return Step(result)
        if self.is_old and isinstance(result, tuple) and len(result) == 5:
            if not getattr(sys.modules.get("gym"), "__version__", "").startswith(
                "0.25"
            ):  # `new_step_api=True`
                problem = "returns only the observation, as before gym 0.26, while step() returns five values"
                advice = "Return `(observation, info)`."
                found.append(
                    breach("reset-return", "reset()", problem, advice, Site("reset"), repair="{x}, {{}}")
                )
            return Step(*result)
        return super().read(method, result, found)

    def site(self, method: str, subject: str, result: Any) -> Site:
        if self.is_old and method == "reset":
            return Site(method)
        if method == "step" and len(result) == 5:
            return Site(method, (Step._fields.index(subject),))
        return super().site(method, subject, result)

    def _seeds_by_method(self, seed: int | None) -> bool:
        return seed is not None and not self.takes_seed and callable(getattr(self.env, "seed", None))

    def reset(self, seed: int | None) -> Any:
        if self._seeds_by_method(seed):
            self.env.seed(seed)
        return super().reset(seed)

    def reset_code(self, seed: int | None) -> list[str]:
        return [f"env.seed({seed})"] * self._seeds_by_method(seed) + super().reset_code(seed)


@family("gym.Env", DUCK)
class GymEnv(EitherProtocol):
    pass
