"""Spaces, signatures and base classes that a library fell over before it had a value."""

from __future__ import annotations

from dataclasses import replace

from rlinspect.checks.blame import finding_for
from rlinspect.checks.trainers import constructor_finding, trainer_findings
from rlinspect.crashes.evidence.judging import maker
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.logs.patterns.versions import NOT_OF_GYM, ray_without_gymnasium
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.stops import held
from rlinspect.crashes.ties import as_cause, causes_among
from rlinspect.envs import adapter_for
from rlinspect.lineage import full_name
from rlinspect.source.locating import Witness


def declared_wrongly(scene: Scene) -> Verdict | None:
    if not scene.is_in_a_library or scene.remote_errors:
        return None
    for env in scene.envs()[:3]:
        layer = maker(env)
        faults = [] if layer is None else adapter_for(layer).declaration_faults()
        findings = [finding_for(Witness(layer, fault)) for fault in faults if fault.is_alarm]
        if scene.trainer and not findings and not all(error.site.is_users for error in scene.causes):
            findings = trainer_findings(env, scene.trainer)
        if causes := causes_among(findings, scene):
            return Verdict([as_cause(causes[0])], env)
    return None


def built_wrongly(scene: Scene) -> Verdict | None:
    """RLlib called the class with its config. gymnasium adds these words to a TypeError from there."""
    if scene.trainer != "rllib" or "raised from the environment creator" not in scene.text:
        return None
    named = (held(stop.owner, "config.env") for stop in scene.stops)
    kind = next((each for each in named if isinstance(each, type)), None)
    finding = kind and constructor_finding(kind, is_handed_over=True)
    return Verdict([finding]) if finding and finding.is_alarm else None


def too_new_for_rllib(scene: Scene) -> Verdict | None:
    """The error names the env's class, and this process knows its bases."""
    refused = scene.says(NOT_OF_GYM)
    if not refused:
        return None
    name = refused[1].rpartition(".")[2]
    for kind in (*map(type, scene.envs()), scene.globals.get(name)):
        bases = kind.__mro__ if isinstance(kind, type) and kind.__name__ == name else ()
        if "gymnasium.Env" in map(full_name, bases):
            return Verdict([replace(ray_without_gymnasium(name), confidence="verified")])
    return None
