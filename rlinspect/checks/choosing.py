"""Picks actions: in several styles, since some faults need one action held, or from the user's policy."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Hashable, Iterator
from itertools import chain, count, repeat
from typing import Any

import numpy as np

from rlinspect.checks.driver import Driver, Undrawable
from rlinspect.checks.masks import is_flag_vector, mask_method, published_mask, within_mask
from rlinspect.report import InputError
from rlinspect.source.calls import value_at
from rlinspect.source.files import last_user_line
from rlinspect.structure import ABSENT, Spec
from rlinspect.structure.scalars import DiscreteSpec

SHARES = {"random": 10, "high": 2, "low": 2, "held": 3, "runs": 3, "edges": 1}
"""Each style's share of the steps."""
_LARGEST_BATCH, _BATCH_ELEMENTS = 512, 100_000


def elements(spec: Spec) -> int:
    return sum(math.prod(getattr(part, "shape", ())) for _, part in spec.walk())


def _mask_under_wrappers(driver: Driver) -> Callable[[], Any] | None:
    """A wrapper such as FlattenObservation hides the mask, and the env still insists on it."""
    face, inner = driver.face.adapter, driver.layers[-1].adapter
    if face.is_batch or face.action_spec.signature() != inner.action_spec.signature():
        return None
    inside, outside = (published_mask(dict(each.observation_spec.children), None) for each in (inner, face))
    return (lambda: value_at(inner.last[0], inside[:1])) if inside and not outside else None


class Explorer:
    """A `Chooser` whose actions stay within the env's mask."""

    def __init__(self, driver: Driver, seed: int) -> None:
        self.saw_mask = False
        self.is_unsure = False
        """True once this episode has had a move that may be illegal, for want of a usable mask."""
        self.masks: dict[bool, Any] = {}
        """The first `action_mask` that could be followed, and the first that could not."""
        self._rng = np.random.default_rng(seed)
        self._ask_for_mask = mask_method(driver.env) or _mask_under_wrappers(driver)
        self._flag_specs: set[Spec] = set()
        """The action specs whose `legal_actions` have proved to be flags, and not lists of actions."""
        self._style = "random"
        self._streams: dict[Hashable, Iterator[Any]] = {}
        self._draws: dict[tuple[Spec, str], Iterator[Any]] = {}
        self._holds = count(1)

    def begin(self, style: str) -> None:
        self._style, self._streams, self.is_unsure = style, {}, False

    def __call__(self, spec: Spec, observation: Any, info: Any, agent: Hashable = None) -> Any:
        streams, key = self._streams, spec if agent is None else (agent, spec)
        action = next(streams.get(key) or streams.setdefault(key, self._stream(spec)))
        if not (self._ask_for_mask or isinstance(observation, dict) or (isinstance(info, dict) and info)):
            return action
        asks = self._ask_for_mask and agent is None
        mask = ("mask", self._ask_for_mask()) if asks else published_mask(observation, info)  # type: ignore[misc]
        if mask is None:
            return action
        name, entries = mask
        if "mask" not in name and is_flag_vector(entries, spec):
            self._flag_specs.add(spec)
        legal = within_mask(action, spec, "mask" if spec in self._flag_specs else name, entries, self._rng)
        if mask[0] == "action_mask":
            self.masks.setdefault(legal is not ABSENT, mask[1])
        if legal is ABSENT:
            self.is_unsure |= mask[0] not in ("mask", "masks")  # a bare "mask" may be about anything
            return action
        self.saw_mask = True
        return legal

    def _stream(self, spec: Spec) -> Iterator[Any]:
        style, rng = self._style, self._rng
        if style in ("low", "high"):
            return repeat(next(self._drawn(spec, style)))
        if style == "edges":
            return self._drawn(spec, style)
        random = self._drawn(spec, "random")
        if style == "held" and isinstance(spec, DiscreteSpec) and spec.last - spec.first < 20:
            return repeat(spec.dtype.type(spec.first + next(self._holds) % (spec.last - spec.first + 1)))
        if style == "held":
            return repeat(next(random if next(self._holds) % 2 else self._drawn(spec, "edges")))
        if style == "runs":
            return (action for each in random for action in repeat(each, int(64 ** rng.random())))
        return random

    def _drawn(self, spec: Spec, style: str) -> Iterator[Any]:
        if (spec, style) not in self._draws:
            if spec.sample() is ABSENT:
                raise Undrawable(spec)
            self._draws[spec, style] = chain.from_iterable(self._batches(spec, style))
        return self._draws[spec, style]

    def _batches(self, spec: Spec, style: Any) -> Iterator[list[Any]]:
        most, size = min(_LARGEST_BATCH, max(1, _BATCH_ELEMENTS // max(1, elements(spec)))), 4
        while True:
            size = min(4 * size, most)
            yield spec.draw(self._rng, size, style)


class Follower:
    """A `Chooser` that asks the user's policy. One of two arguments gets the agent's id too."""

    saw_mask = True  # what is legal is the policy's secret
    is_unsure = False
    masks: dict[bool, Any] = {}

    def __init__(self, policy: Any) -> None:
        self._predicts = hasattr(policy, "predict")
        self._policy = policy.predict if self._predicts else policy
        self._takes_agent = inspect.isfunction(policy) and (
            policy.__code__.co_argcount - len(policy.__defaults__ or ()) == 2
        )

    def begin(self, style: str) -> None:
        pass

    def __call__(self, spec: Spec, observation: Any, info: Any, agent: Hashable = None) -> Any:
        try:
            action = self._policy(observation, agent) if self._takes_agent else self._policy(observation)
        except Exception as error:
            source = last_user_line(error.__traceback__)
            where = f"\n{source.place}: {source.text}" if source else ""
            raise InputError(f"The policy raised {type(error).__name__}: {error}{where}") from error
        if not self._predicts:
            return action
        action = action[0] if isinstance(action, tuple) else action
        return action[()] if isinstance(spec, DiscreteSpec) and isinstance(action, np.ndarray) else action
