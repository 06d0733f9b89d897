"""An env's id that this process knows and a worker does not."""

from __future__ import annotations

import sys

from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.logs.patterns.workers import UNKNOWN_ID
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.terms import Term
from rlinspect.report import Finding, Fix
from rlinspect.source.syntax import called_name

_REGISTRIES = ("gymnasium.envs.registration", "gym.envs.registration")
_ADVICE = (
    "Give the trainer the env's class or a function that builds it, not its id. "
    "In RLlib, `ray.tune.register_env` reaches every worker."
)


def registered_only_here(scene: Scene) -> Verdict | None:
    unknown = next(filter(None, (error.says(UNKNOWN_ID) for error in scene.remote_errors)), None)
    if unknown is None:
        return None
    name = unknown[1] or unknown[2]
    registries = (getattr(sys.modules.get(module), "registry", None) for module in _REGISTRIES)
    ids = [each for registry in registries if isinstance(registry, dict) for each in registry]
    known = next((each for each in ids if name in (each, each.rpartition("-v")[0])), None)
    if known is None:
        return None

    def registers_it(call: Term) -> bool:
        return called_name(call.node) == "register" and repr(known) in call.text

    source = next((call.source() for call in scene.flow.calls(registers_it)), None)
    message = f"The id `{known}` is registered in this process, but not in the worker that builds the env."
    return Verdict(
        [Finding("env-raised", "error", "env", message, Fix(_ADVICE), blame="caller", source=source)]
    )
