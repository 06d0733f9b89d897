"""Whether a fault is the cause of a crash, or only happens to be there as well."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from rlinspect.crashes.scene import Scene
from rlinspect.crashes.symptoms import codes_behind
from rlinspect.envs.adapter import Step
from rlinspect.report import Finding

_FATAL = ("shape", "key", "type", "unpack", "nesting", "agents")
_STAND_INS = r"(?i)list|tuple|deque|tensor"


def causes_among(findings: Iterable[Finding], scene: Scene) -> list[Finding]:
    """The findings that can give this crash's error, the likeliest first."""
    telling = codes_behind(scene.symptoms - {"refusal", "agents"})

    def rank(finding: Finding) -> tuple[bool, ...]:
        names_its_key = bool(finding.path) and _mentions(scene, finding.path[-1])
        is_one_hot = finding.code == "out-of-bounds" and "Discrete" in finding.message
        is_certain = finding.severity == "error" or _is_named(finding, scene)
        return not is_certain, finding.code not in telling, not names_its_key, not is_one_hot

    return sorted((finding for finding in findings if explains(finding, scene)), key=rank)


def as_cause(finding: Finding) -> Finding:
    """What is only advice in a check is an error once it has caused a crash."""
    return finding if finding.is_alarm else replace(finding, severity="error")


def explains(finding: Finding, scene: Scene) -> bool:
    if finding.aside or not _reaches_the_error(finding, scene):
        return False
    if _is_named(finding, scene):
        return True
    if not finding.is_alarm and finding.code == "env-raised":  # as for an action in another form
        return any(f"raised {error.headline.rstrip('.')}" in finding.message for error in scene.causes)
    if not finding.is_alarm:  # an infinity is within infinite bounds, and still ruins a network
        return finding.code == "not-finite" and "nan" in scene.symptoms
    if not (scene.causes or scene.symptoms):  # a worker died and left nothing, so the fault was a fatal one
        return finding.severity == "error" and finding.code in {"env-raised", *codes_behind(_FATAL)}
    if finding.code == "env-raised":
        return any(error.type and error.type in finding.message for error in scene.causes)
    shown = set(scene.symptoms)
    if finding.code in ("missing-key", "extra-key") and _is_about_another_key(finding, scene):
        shown.discard("key")
    if finding.code in ("bad-reward", "wrong-type") and not _can_be_nan(finding):
        shown.discard("nan")
    if finding.severity == "warning" and not (scene.says(_STAND_INS) or shown & {"flattened", "agents"}):
        shown &= {"nesting"}  # `contains` lets a list through, so it explains only an error about a list
    return finding.code in codes_behind(shown)


def _reaches_the_error(finding: Finding, scene: Scene) -> bool:
    """In the user's own loop, an error about the reward says nothing of the observation."""
    if scene.is_in_a_library or finding.subject not in Step._fields or "nan" in scene.symptoms:
        return True
    fed = {term.subject for term in scene.flow.env_results}
    return not fed or None in fed or finding.subject in fed


def _is_named(finding: Finding, scene: Scene) -> bool:
    """Whether this is a trainer's limit, and the error is the one that the trainer gives for it."""
    raised = (error for error in scene.causes if not error.site.is_users)
    return bool(finding.error_pattern) and any(error.says(finding.error_pattern) for error in raised)


def _mentions(scene: Scene, key: str | int) -> bool:
    return any(repr(key) in error.message[:2000] for error in scene.causes)


def _is_about_another_key(finding: Finding, scene: Scene) -> bool:
    keys = [error.message for error in scene.causes if error.type == "KeyError"]
    return bool(keys) and not any(key in finding.message for key in keys)


def _can_be_nan(finding: Finding) -> bool:
    return any(word in finding.message for word in ("NaN", "inf", "None"))
