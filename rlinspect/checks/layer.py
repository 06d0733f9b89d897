"""One layer of a stack of wrappers, with hooks on its methods that validate every call."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from math import inf
from typing import Any, NamedTuple

from rlinspect.checks.aliasing import overwritten, reused_info
from rlinspect.checks.method_hooks import intercept_method
from rlinspect.checks.snapshots import difference, snapshot, weight
from rlinspect.envs import Fault, adapter_for
from rlinspect.envs.adapter import get_keyword_action
from rlinspect.envs.families import wrapped_by
from rlinspect.envs.faults import breach
from rlinspect.report import InputError
from rlinspect.source.files import is_user_class
from rlinspect.structure import ABSENT

_WARY_CALLS, _WARY_BYTES, _FEWEST_WARY, _THEN_EVERY = 300, 5_000_000, 6, 13
"""Copying observations costs, so an env that has not overwritten one by then gets only spot checks."""


class Sighting(NamedTuple):
    layer: Layer
    phase: str
    """The method that was called, or "final" for the step that ends an episode."""
    fault: Fault

    @property
    def key(self) -> Hashable:
        """Equal for the same fault on another step, and in another sub-env."""
        return self.layer.depth, self.layer.name, self.fault.key

    @property
    def value_key(self) -> Hashable:
        """Equal for all faults of one value, such as the observation of one layer."""
        return self.layer.depth, self.fault.name


class Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    outcome: tuple[Any, ...]


class Layer:
    def __init__(self, env: Any, outer: Layer | None, sightings: list[Sighting]) -> None:
        self.env, self.outer, self.sightings = env, outer, sightings
        self.adapter = adapter_for(env)
        self.depth: int = outer.depth + 1 if outer else 0
        self.is_users = is_user_class(type(env))
        self.is_innermost = not wrapped_by(env)
        self.judges_actions = bool(outer and outer.is_users)
        self.seen: Any = ABSENT
        self.seen_before: Any = ABSENT
        """The latest two observations, as they were when it gave them."""
        self.log: list[Call] = []
        self.calls_to_log = 0
        self.failed_in: str | None = None
        # A library's vector env may reuse its buffers by design.
        self._owns_values = self.is_users or (self.is_innermost and not self.adapter.is_batch)
        self._calls = 0
        self._wary_until = _WARY_CALLS if self._owns_values or not self.adapter.is_batch else inf
        self._handed_out: tuple[Any, str, Any, Any] = ABSENT, "", None, None
        self._signatures = self._read_signatures()
        self._is_busy = False
        self._memoryless = None if self.adapter.has_sequel_rules else "step"
        """The method whose result has no fault if it fits."""

    @property
    def name(self) -> str:
        return type(self.env).__name__

    @property
    def is_wrapped(self) -> bool:
        """Whether a wrapper can mend its values. A vector env that stacks them only hides their faults."""
        return self.outer is not None and self.outer.adapter.is_batch == self.adapter.is_batch

    def outers(self) -> Iterator[Layer]:
        layer = self
        while layer.outer:
            layer = layer.outer
            yield layer

    def report(self, method: str, faults: Iterable[Fault]) -> None:
        phase = "final" if method == "step" and self.adapter.is_over() else method
        self.sightings += (Sighting(self, phase, fault) for fault in faults)

    @contextmanager
    def install_hooks(self) -> Iterator[None]:
        """Validate each call of the env's methods inside the block."""
        if not hasattr(self.env, "__dict__"):
            raise InputError(f"{self.name} has `__slots__` and no `__dict__`, so it cannot be observed.")
        with ExitStack() as stack:
            for name in {*self.adapter.methods, self.adapter.takes_action}:
                if callable(vars(self.env).get(name, getattr(type(self.env), name, None))):
                    stack.enter_context(intercept_method(self.env, name, self._call))
            yield

    def _call(self, name: str, method: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        if self._is_busy:  # the env calls its own method
            return method(*arguments, **keywords)
        adapter = self.adapter
        action = arguments[0] if arguments else get_keyword_action(keywords)
        if self.judges_actions and name == adapter.takes_action:
            self.report(name, adapter.action_faults(action))
        self._calls = calls = self._calls + 1
        is_wary = calls <= self._wary_until
        # Taken just before the call, lest the env be blamed for a wrapper or a policy that writes into it.
        is_watched = (is_wary or name == "reset" or not calls % _THEN_EVERY) and self._owns_values
        before = snapshot(self._handed_out[0]) if is_watched else ABSENT
        sent = (tuple(map(snapshot, arguments)), snapshot(keywords)) if calls <= self.calls_to_log else None
        self._is_busy = True
        try:
            result = method(*arguments, **keywords)
        except BaseException:
            self.failed_in, self.calls_to_log = name, 0
            raise
        finally:
            self._is_busy = False
        if name not in adapter.methods:
            return result
        try:
            if name == self._memoryless and adapter.step_fits(result):
                adapter.last = result
            elif faults := adapter.faults(name, result, action):
                self.report(name, faults)
        except Exception as error:  # it must not pass for an exception of the env's
            raise InputError(f"What `{self.name}.{name}` returned could not be judged: {error!r}") from error
        if before is not ABSENT:
            self._look_for_overwriting(name, result, before)
        if (observation := adapter.last[0]) is not ABSENT:
            self.seen_before, self.seen = self.seen, snapshot(observation) if is_wary else observation
            if is_wary and _FEWEST_WARY <= calls <= 2 * _FEWEST_WARY and self._wary_until < inf:
                self._wary_until = min(_WARY_CALLS, _WARY_BYTES // weight(observation))
            self._handed_out = observation, name, result, adapter.last[4]
        if sent:
            self.log.append(Call(name, *sent, tuple(map(snapshot, adapter.last))))
        return result

    def _look_for_overwriting(self, method: str, result: Any, before: Any) -> None:
        observation, _, _, _, info = self.adapter.last
        earlier, earlier_method, earlier_result, earlier_info = self._handed_out
        if (changed := difference(earlier, before)) is not None:
            fault, shared = overwritten(earlier, observation, changed, self.adapter.observation_spec)
            fault.site = self.adapter.observation_site(earlier_method, earlier_result, shared)
            self.report(method, [fault])
            self._wary_until = inf
            for outer in takewhile(lambda layer: not layer.adapter.is_batch, self.outers()):
                outer._owns_values, outer._wary_until = True, inf  # to see how far out it reaches
        if info is earlier_info and type(info) is dict and info and method == earlier_method == "step":
            self.report(method, [reused_info(self.adapter.site(method, "info", result))])

    def _read_signatures(self) -> dict[str, tuple[Hashable, str]]:
        return {name: (spec.signature(), spec.label) for name, spec, _ in self.adapter.declared()}

    def space_changes(self) -> list[Fault]:
        """After a change the env is held to its new spaces, so that the one fault gives one finding."""
        faults = []
        for name, spec, site in adapter_for(self.env).declared():
            signature, label = self._signatures.get(name, (None, ""))
            if signature is not None and signature != spec.signature() and label != "NoneType":
                change = f"from {label} to {spec.label}" if label != spec.label else f"inside {label}"
                fault = breach(
                    "space-changed",
                    name,
                    f"changed {change}, but trainers read a space once, before the first reset",
                    "Declare one space in `__init__` that holds every value, and leave it alone.",
                    site._replace(look_for="change"),
                    subject="space",
                )
                fault.key = "space", "space-changed", site.member
                faults.append(fault)
        if faults:
            self.adapter.compile()
            self._signatures = self._read_signatures()
        return faults
