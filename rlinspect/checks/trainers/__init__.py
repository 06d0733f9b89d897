"""Each trainer's own limits, known without importing it. A new trainer is one file with a `Trainer`."""

from __future__ import annotations

from typing import Any

from rlinspect.checks.trainers.constructors import constructor_finding
from rlinspect.checks.trainers.findings import about_env, limit_findings
from rlinspect.checks.trainers.rllib import RLlib
from rlinspect.checks.trainers.sb3 import StableBaselines3
from rlinspect.envs import layers
from rlinspect.report import Finding

__all__ = ["TRAINERS", "constructor_finding", "probed_findings", "trainer_findings"]

TRAINERS = {"sb3": StableBaselines3(), "rllib": RLlib()}


def trainer_findings(env: Any, trainer: str, from_class: bool = False) -> list[Finding]:
    """Worst first. This only reads the env. `from_class` says that the user named its class."""
    return limit_findings(env, TRAINERS[trainer], from_class)


def probed_findings(env: Any, trainer: str) -> list[Finding]:
    """This runs the env's code, so it is only for a check."""
    *_, innermost = layers(env)
    return [about_env(innermost, limit) for limit in TRAINERS[trainer].probed_limits(innermost)]
