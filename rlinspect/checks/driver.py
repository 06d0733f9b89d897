"""Drives the outermost layer of an env, and gathers what each call shows in any layer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rlinspect.checks.exceptions import exception_fault
from rlinspect.checks.layer import Layer, Sighting
from rlinspect.checks.snapshots import snapshot
from rlinspect.envs import adapter_for
from rlinspect.envs.adapter import Chooser
from rlinspect.envs.families import wrapped_by
from rlinspect.envs.faults import breach
from rlinspect.envs.habits import hands_on_unchanged
from rlinspect.envs.single import GymnasiumEnv
from rlinspect.isolation.env_state import preserve_env_state
from rlinspect.isolation.interrupts import raise_if_interrupted
from rlinspect.report import InputError
from rlinspect.structure import ABSENT


class Undrawable(Exception):
    """Its argument is a spec from which no action can be drawn."""


class Driver:
    """`reset` and `step` give False if the env raised. What they showed gathers in `sightings`."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.sightings: list[Sighting] = []
        self.layers = list(self._layers(env, None))
        self.face = self.layers[0]
        """The layer whose values come out."""
        self._is_bare = self.face.env is env
        self.adapter = self.face.adapter if self._is_bare else adapter_for(env)
        self._shares_state = type(self.adapter) is type(self.face.adapter) is GymnasiumEnv

    def _layers(self, env: Any, outer: Layer | None) -> Iterator[Layer]:
        inside = wrapped_by(env)
        if not (inside and hands_on_unchanged(env)):
            outer = Layer(env, outer, self.sightings)
            yield outer
        for inner in inside:
            yield from self._layers(inner, outer)

    @contextmanager
    def attached(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(
                preserve_env_state(self.env, lambda: any(layer.failed_in for layer in self.layers))
            )
            for layer in self.layers:
                stack.enter_context(layer.install_hooks())
            yield

    def reset(self, seed: int | None) -> bool:
        try:
            result = self.adapter.reset(seed)
        except (Exception, SystemExit) as error:
            return self._raised("reset", error)
        if self._shares_state:
            self.adapter.last = self.face.adapter.last
        elif not self._is_bare:
            self.adapter.faults("reset", result)
        return True

    def choose(self, chooser: Chooser) -> Any:
        """The next action, or ABSENT if the env raised when it was asked for its observation or its mask."""
        try:
            return self.adapter.choose(chooser)
        except Undrawable as error:
            (spec,) = error.args
            problem = "is not set" if spec.space is None else f"is {spec.label}, whose `sample` does not work"
            advice = "Declare one that actions can be drawn from, for every agent that acts."
            self.face.report(
                "declared", [breach("bad-space", "An action space", problem, advice, None, subject="space")]
            )
        except Exception as error:
            self._raised("last" if "observe" in self.adapter.methods else "action_masks", error)
        return ABSENT

    def step(self, action: Any) -> bool:
        try:
            result = self.adapter.step(snapshot(action))  # the env may write into its action
        except (Exception, SystemExit) as error:
            return self._raised("step", error)
        if self._is_bare:
            return True
        if type(result) is tuple and len(result) == 5:
            self.adapter.last = result  # the face has judged it, and the wrappers around it change nothing
        else:
            self.adapter.faults("step", result, action)
        return True

    def take(self) -> list[Sighting]:
        taken = self.sightings.copy()
        self.sightings.clear()
        return taken

    def notice_space_changes(self) -> None:
        """A changed space leads what this call showed, and explains why a value no longer fits."""
        for layer in self.layers:
            if changes := layer.space_changes():
                rest = [s for s in self.take() if s.layer is not layer or s.fault.spec is None]
                layer.report("step", changes)
                self.sightings += rest
                self.adapter.compile()

    def _raised(self, method: str, error: BaseException) -> bool:
        if isinstance(error, InputError):
            raise error
        raise_if_interrupted()  # The env may have converted the interrupt to another exception.
        failed = [layer for layer in self.layers if layer.failed_in]
        layer = failed[-1] if failed else self.face
        name = (layer.failed_in or method).removesuffix("_wait")
        for each in failed:
            each.failed_in = None
        layer.report(name, [exception_fault(name, error)])
        return False
