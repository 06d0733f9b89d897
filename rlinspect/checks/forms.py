"""Tries the other forms in which trainers send actions."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from rlinspect.checks.choosing import Explorer
from rlinspect.checks.driver import Driver
from rlinspect.checks.ledger import Ledger
from rlinspect.checks.rollout import Rollout
from rlinspect.structure import Spec
from rlinspect.structure.arrays import ArraySpec
from rlinspect.structure.scalars import DiscreteSpec

_STEPS = 20


class Form(NamedTuple):
    name: str
    sender: str
    suits: Callable[[Spec], bool]
    convert: Callable[[Any], Any]
    trainer: str = ""
    """The trainer that always sends this form."""

    @property
    def remedy(self) -> str:
        return "np.int64(action)" if self.suits is _is_discrete else "np.asarray(action, np.float32)"


def _is_discrete(spec: Spec) -> bool:
    return isinstance(spec, DiscreteSpec) and abs(spec.last) < 2**31


def _is_float32(spec: Spec) -> bool:
    return isinstance(spec, ArraySpec) and spec.dtype == np.float32


FORMS = (
    Form("an `np.int32`", "RLlib", _is_discrete, np.int32, "rllib"),
    Form("a Python `int`", "a hand-written loop", _is_discrete, int),
    Form("a 0-d array", "Stable-Baselines3's `predict`", _is_discrete, np.array),
    Form("a float64 array", "a hand-written policy", _is_float32, lambda action: action.astype(np.float64)),
)


class _Converter(Explorer):
    form: Form

    def __call__(self, spec: Spec, observation: Any, info: Any, agent: Hashable = None) -> Any:
        action = super().__call__(spec, observation, info, agent)
        return self.form.convert(action) if self.form.suits(spec) else action


def try_forms(driver: Driver, ledger: Ledger, seed: int, trainer: str | None, deadline: float) -> None:
    """Each repeats the run's first steps, so a new fault is the form's doing. The space allows no blame."""
    action_spec = driver.adapter.action_spec
    specs = [action_spec] if not hasattr(driver.adapter, "actors") else action_spec.children.values()
    for form in FORMS:
        if any(map(form.suits, specs)):
            chooser = _Converter(driver, seed)
            chooser.form = form
            condition = (
                f"It shows only when the action is {form.name}, as {form.sender} sends it. "
                f"Convert the action at the top of `step`: `action = {form.remedy}`."
            )
            rollout = Rollout(driver, ledger, chooser, "" if form.trainer == trainer else condition)
            rollout.episode(seed, "random", _STEPS, deadline)
