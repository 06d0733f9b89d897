"""From a trainer's limits to findings, each with the line that declared its space."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from typing import Any, NamedTuple

from packaging.version import Version

from rlinspect.checks.trainers.limits import VECTOR_ENVS, Limit, Trainer, is_kind
from rlinspect.envs import Site, adapter_for, layers
from rlinspect.envs.agents import MultiAgent
from rlinspect.envs.declarations import read_space
from rlinspect.envs.families import family_of, wrapped_by
from rlinspect.lineage import library
from rlinspect.report import Finding, Fix, Source
from rlinspect.source.files import is_user_class
from rlinspect.source.locating import class_definition, declaration, method_definition
from rlinspect.source.search import culprit
from rlinspect.structure import Mismatch, Spec, compile_space, is_a
from rlinspect.structure.findings import MAX_FINDINGS, SEVERITY_ORDER, finding
from rlinspect.structure.paths import Path
from rlinspect.structure.summary import with_article


class _Hit(NamedTuple):
    """One place in one layer's spaces that meets a limit."""

    limit: Limit
    subject: str
    agent: Path
    spec: Spec

    @property
    def path(self) -> Path:
        return self.agent + self.limit.path

    @property
    def fault(self) -> Hashable:
        """The same for the agents and the sibling keys that meet one limit."""
        return self.subject, self.limit.path[:-1], self.limit.advice


def limit_findings(env: Any, trainer: Trainer, from_class: bool) -> list[Finding]:
    if version := _older_version(trainer):
        message = f"The limits of {trainer.name} were left out, since {version} is too old."
        return [Finding("unsupported-space", "note", "env", message, Fix(""), blame="library")]
    env = _as_handed_over(env)
    faults: dict[Hashable, list[_Hit]] = {}
    for hit in _hits(env, trainer):
        faults.setdefault(hit.fault, []).append(hit)
    found = [about_env(env, limit) for limit in trainer.env_limits(env)]
    found += filter(None, [trainer.class_finding(env, from_class)])
    found += (_about_space(env, trainer, same) for same in list(faults.values())[:MAX_FINDINGS])
    return sorted(found, key=lambda each: SEVERITY_ORDER.index(each.severity))


def _as_handed_over(env: Any) -> Any:
    """RLlib puts a MultiAgentEnv into gymnasium's wrappers, whose spaces then look like one agent's."""
    for layer in layers(env):
        if is_a(layer, "ray.MultiAgentEnv"):
            return layer
        if is_user_class(type(layer)):
            break
    return env


def _older_version(trainer: Trainer) -> str | None:
    loaded = getattr(sys.modules.get(trainer.distribution), "__version__", None)
    with suppress(metadata.PackageNotFoundError):
        if Version(version := loaded or metadata.version(trainer.distribution)) < Version(trainer.since):
            return version
    return None


def _hits(env: Any, trainer: Trainer) -> Iterator[_Hit]:
    for subject, limits in (("observation", trainer.observation_limits), ("action", trainer.action_limits)):
        for agent, spec in _spaces(env, subject):
            parts = dict(spec.walk())
            if all(is_kind(part, "Space") for part in parts.values() if part.space is not None):
                yield from (_Hit(limit, subject, agent, parts[limit.path]) for limit in limits(spec))


def _spaces(env: Any, subject: str) -> list[tuple[Path, Spec]]:
    """The spaces of one env, or of each agent under its id."""
    if (family := family_of(env)) and issubclass(family, MultiAgent):
        adapter = family(env)
        specs = adapter.observation_spec if subject == "observation" else adapter.action_spec
        spaces: list[tuple[Path, Spec]] = [
            ((agent,), specs.children[agent]) for agent in adapter.possible or adapter.listed("agents")
        ]
    else:
        spaces = [((), compile_space(read_space(env, _member(env, subject))))]
    return [(agent, spec) for agent, spec in spaces if spec.space is not None]


def _member(env: Any, subject: str) -> str:
    return f"{'single_' * is_a(env, *VECTOR_ENVS)}{subject}_space"


def _about_space(env: Any, trainer: Trainer, same: list[_Hit]) -> Finding:
    layer, first = _origin(env, trainer, same[0])
    limit = first.limit
    label = with_article(first.spec.kind) if first.spec.children else first.spec.label
    problem = f"is {label}, {limit.problem}"
    places = [Mismatch(limit.code, problem, limit.advice, limit.severity, path=hit.path) for hit in same]
    is_wrapper = bool(wrapped_by(layer))
    return replace(
        finding(places, "space", f"{first.subject}_space"),
        blame="library" if library(type(first.spec.space)) == trainer.distribution else "env",
        source=_declaring_line(layer, first),
        layer=f"The wrapper `{type(layer).__name__}` makes the space so." if is_wrapper else None,
        error_pattern=limit.raises,
    )


def _origin(env: Any, trainer: Trainer, hit: _Hit) -> tuple[Any, _Hit]:
    """The innermost layer from which the limit comes all the way out, and how it shows there."""
    for inner in wrapped_by(env)[:1]:
        for each in _hits(inner, trainer):
            if (each.fault, each.path) == (hit.fault, hit.path):
                return _origin(inner, trainer, each)
    return env, hit


def _declaring_line(layer: Any, hit: _Hit) -> Source | None:
    with suppress(Exception):  # code that the search cannot read costs the line, not the report
        if hit.agent:
            return declaration(layer, adapter_for(layer).declaring_site(hit.subject, hit.path))
        return declaration(layer, Site(_member(layer, hit.subject), hit.path))
    return None


def about_env(env: Any, limit: Limit) -> Finding:
    shown = next((layer for layer in layers(env) if is_user_class(type(layer))), env)
    if is_a(env, *VECTOR_ENVS, "stable_baselines3.VecEnv"):
        shown = env
    source = None
    with suppress(Exception):
        if limit.site is None:
            source = class_definition(type(shown))
        elif limit.site.look_for == "definition":
            source = culprit(method_definition(shown, limit.site.member))
        else:
            source = declaration(shown, limit.site)
    message = f"`{type(shown).__name__}` {limit.problem}."
    return Finding(
        limit.code,
        limit.severity,
        "env",
        message,
        Fix(limit.advice),
        source=source,
        error_pattern=limit.raises,
    )
