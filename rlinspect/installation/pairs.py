"""Versions that break together, whatever their packages declare. docs/doctor.md gives the evidence."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from rlinspect.installation.findings import RESTART, found, pip
from rlinspect.installation.versions import allows, is_installable
from rlinspect.report import Finding, Fix


@dataclass(frozen=True)
class KnownPair:
    """`package`, in `versions`, breaks when `other` is in `other_versions`."""

    package: str
    versions: str
    other: str
    other_versions: str
    reason: str
    symptom: str
    """A pattern for the message of the error that it ends in."""
    requirement: str
    """What to install so that `package` works as it is."""
    alternative: str

    def breaks(self, versions: Mapping[str, str]) -> bool:
        """Whether these versions, keyed by the name to install, are such a pair."""
        sides = (self.package, self.versions), (self.other, self.other_versions)
        return all(name in versions and allows(specifier, versions[name]) for name, specifier in sides)

    def finding(self, versions: Mapping[str, str]) -> Finding:
        """The conflict as the cause of a failure, with a command for this interpreter."""
        one, other = (f"{name} {versions[name]}" for name in (self.package, self.other))
        fix = Fix(f"{self.alternative[0].upper()}{self.alternative[1:]}. {RESTART}")
        if is_installable(self.requirement):
            advice = f"Install `{self.requirement}`, or {self.alternative}. {RESTART}"
            fix = Fix(advice, command=pip("install", self.requirement))
        return found(
            "version-conflict", f"{one} does not work with {other}: {self.reason}.", fix, is_cause=True
        )


RAY_WITH_NEW_GYM = KnownPair(
    "ray",
    "<2.3",
    "gym",
    ">=0.26",
    reason="gym's `reset` returns `(observation, info)`, and RLlib takes the pair for the observation",
    symptom=r"\}\)\s+Second structure: type=(?!tuple)",
    requirement="gym==0.23.1",
    alternative="move to Ray 2.3 or later and gymnasium",
)

KNOWN_PAIRS = (
    RAY_WITH_NEW_GYM,
    KnownPair(
        "gym",
        ">=0.25",
        "numpy",
        ">=2",
        reason="an env from `gym.make` fails at its first step, because `np.bool8` is gone",
        symptom=r"module 'numpy' has no attribute 'bool8'",
        requirement="numpy<2",
        alternative="move from gym to gymnasium",
    ),
    KnownPair(
        "torch",
        "<2.3",
        "numpy",
        ">=2",
        reason="it was built for numpy 1, and cannot turn arrays into tensors or back",
        symptom=r"Numpy is not available|Could not infer dtype of numpy\.",
        requirement="numpy<2",
        alternative="upgrade torch to 2.3 or later",
    ),
)
