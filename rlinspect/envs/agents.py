"""What the multi-agent families share: a space for each agent, and the roster of who is in the episode."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any

from rlinspect.envs.adapter import Adapter, Chooser, Step, is_set
from rlinspect.envs.declarations import read_space, signature_faults
from rlinspect.envs.faults import Fault, Site, breach
from rlinspect.envs.signals import ANYTHING, FLAG, INFO, REWARD, PerAgent
from rlinspect.report import Severity
from rlinspect.structure import ABSENT, Spec, compile_space
from rlinspect.structure.actions import action_spec
from rlinspect.structure.containers import keys_text
from rlinspect.structure.paths import Path
from rlinspect.structure.summary import short_repr

PLURALS = Step("observations", "rewards", "terminations", "truncations", "infos")


def entries(part: Any) -> dict[Hashable, Any]:
    """A part of a step as a dict. If it is none, its spec has said so."""
    return part if isinstance(part, dict) else {}


def raised(step: tuple[Any, ...]) -> list[Hashable]:
    """The keys whose terminated or truncated flag is set."""
    flags = entries(step[2]), entries(step[3])
    try:
        if not any(flags[0].values()) and not any(flags[1].values()):
            return []
    except Exception:  # a flag that is an array; its spec has said so
        pass
    return list(dict.fromkeys(agent for part in flags for agent, flag in part.items() if is_set(flag)))


def agent_fault(
    agent: Hashable, problem: str, advice: str, site: Site, subject: str = "env", severity: Severity = "error"
) -> Fault:
    """`problem` follows the agent's name."""
    fault = breach(
        "agent-mismatch",
        f"Agent {short_repr(agent)}",
        problem,
        advice,
        site,
        subject=subject,
        severity=severity,
    )
    fault.agent = agent
    return fault


class MultiAgent(Adapter):
    reset_form = "(observations, infos)"
    step_form = "(observations, rewards, terminations, truncations, infos)"

    def __init__(self, env: Any) -> None:
        self.env = env
        self.possible = self.read_possible()
        self._lists_possible = bool(self.listed("possible_agents"))
        self.finished: set[Hashable] = set()
        super().__init__(env)

    def listed(self, member: str) -> list[Hashable]:
        agents = read_space(self.env, member)
        return list(agents) if isinstance(agents, Collection) else []

    def read_possible(self) -> dict[Hashable, None]:
        """Every id that may occur, in order. Empty if the env does not say."""
        return dict.fromkeys(self.listed("possible_agents"))

    def space_of(self, member: str, agent: Hashable) -> Any:
        return getattr(self.env, member)(agent)

    def space_site(self, member: str, agent: Hashable) -> Site:
        return Site(f"{member}s", (agent,)) if f"{member}s" in dir(self.env) else Site(member)

    def declaring_site(self, subject: str, path: Path) -> Site:
        site = self.space_site(self.space_members[subject == "action"], path[0])
        return site._replace(path=site.path + path[1:])

    def make_specs(self) -> tuple[Step, Spec]:
        compiled: dict[int, Spec] = {}  # agents often share one space

        def per_agent(member: str) -> PerAgent:
            def spec_of(agent: Hashable) -> Spec:
                if self.possible and agent not in self.possible:
                    return ANYTHING
                try:
                    with warnings.catch_warnings():
                        warnings.simplefilter("ignore")
                        space = self.space_of(member, agent)
                except Exception:
                    space = None
                return compiled.get(id(space)) or compiled.setdefault(id(space), compile_space(space))

            return PerAgent(spec_of)

        observations, actions = map(per_agent, self.space_members)
        rewards, flags, infos = map(PerAgent.alike_for_all, (REWARD, FLAG, INFO))
        return Step(observations, rewards, flags, flags, infos), actions

    @cached_property
    def sent_spec(self) -> Spec:
        return PerAgent(lambda agent: action_spec(self.action_spec.children[agent]))

    def declared(self) -> Iterator[tuple[str, Spec, Site]]:
        for member, specs in zip(self.space_members, (self.observation_spec, self.action_spec)):
            for agent in self.possible or self.listed("agents"):
                name = f"{member}({short_repr(agent)})"
                yield name, specs.children[agent], self.space_site(member, agent)

    def declaration_faults(self) -> Iterator[Fault]:
        yield from super().declaration_faults()
        yield from self.signature_faults()

    def signature_faults(self) -> Iterable[Fault]:
        return signature_faults(self.env)

    def is_bare(self, method: str, result: Any) -> bool:
        return method == "reset" and isinstance(result, dict)

    def undeclared(self, agents: Iterable[Hashable], site: Site, subject: str) -> Iterator[Fault]:
        """`site` is that of the dict or list that holds `agents`."""
        for agent in agents:
            if self.possible and agent not in self.possible:
                joined = agent in self.listed("agents")
                yield agent_fault(
                    agent,
                    f"appears, but the declared agents are {keys_text(self.possible)}",
                    "Use a declared id, in its type and spelling, or add this one to `possible_agents`.",
                    Site("agents") if joined else site._replace(path=(*site.path, agent), look_for="key"),
                    subject,
                )

    def roster_changes(self) -> Iterator[Fault]:
        """`possible_agents` is fixed, so nothing may leave it."""
        now = self.listed("possible_agents")
        if len(now) < len(self.possible) and self._lists_possible:
            shared = self.env.possible_agents is read_space(self.env, "agents")
            fault = agent_fault(
                next(agent for agent in self.possible if agent not in now),
                "has gone from `possible_agents`"
                + (", which is the same list as `agents`" if shared else ""),
                "Leave `possible_agents` as it is, and give `agents` a copy of it.",
                Site("agents" if shared else "possible_agents"),
            )
            if shared:
                fault.first.rule, fault.first.repair = "shared-list", "list({x})"
            yield fault

    def actors(self) -> Iterable[Hashable]:
        """The agents that act next."""
        return self.listed("agents")

    def choose(self, chooser: Chooser) -> Any:
        observations, infos, specs = entries(self.last[0]), entries(self.last[4]), self.action_spec.children
        return {a: chooser(specs[a], observations.get(a, ABSENT), infos.get(a), a) for a in self.actors()}
