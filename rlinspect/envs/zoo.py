"""The rules on `env.agents` that both of PettingZoo's APIs have."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

from rlinspect.envs.agents import MultiAgent, agent_fault
from rlinspect.envs.declarations import read_space
from rlinspect.envs.faults import Fault, Site, breach

AGENTS_CHANGE = Site("agents", (), "change")


class PettingZooEnv(MultiAgent):
    how_to_leave: str
    left_early: str
    live: dict[Hashable, None] = {}
    """`env.agents` after the latest call."""

    def declaration_faults(self) -> Iterator[Fault]:
        yield from super().declaration_faults()
        if not self.possible:
            problem = "has no `possible_agents`, which most trainers need"
            yield breach(
                "agent-mismatch", "The env", problem, "List every id that can occur.", None, severity="note"
            )
            return
        first = next(iter(self.possible))
        for member, specs in zip(self.space_members, (self.observation_spec, self.action_spec)):
            space = specs.children[first].space
            is_own = not getattr(type(self.env), member).__module__.startswith("pettingzoo.")
            if is_own and space is not None and self.space_of(member, first) is not space:
                problem = "builds a new space on each call, so seeding that space has no effect"
                advice = "Build the spaces once, or put `@functools.cache` on the method."
                site = Site(member, (), "definition")
                yield breach(
                    "space-changed", f"{member}()", problem, advice, site, subject="space", severity="note"
                )

    def start_episode(self) -> Iterator[Fault]:
        self.finished = set()
        self.live = dict.fromkeys(self.listed("agents"))
        yield from self.roster_changes()
        yield from self.undeclared(self.live, Site("agents"), "env")
        if not self.live or read_space(self.env, "num_agents") != len(self.live):
            problem = f"leaves {len(self.live)} distinct agents in `agents`, with `num_agents` at "
            problem += str(read_space(self.env, "num_agents"))
            advice = "Fill `agents` in `reset`, with each agent that starts the episode once."
            yield breach("agent-mismatch", "reset()", problem, advice, AGENTS_CHANGE)

    def departures(self, leaving: Any) -> Iterator[Fault]:
        """Exactly the agents in `leaving` must have left `env.agents` in this call, and none may be back."""
        before, self.live = self.live, dict.fromkeys(self.listed("agents"))
        if not leaving and before == self.live:
            return
        yield from self.roster_changes()
        for agent in leaving:
            if agent in self.live:
                yield agent_fault(
                    agent, "has finished, but stays in `env.agents`", self.how_to_leave, AGENTS_CHANGE
                )
        for agent in before:
            if agent not in self.live and agent not in leaving:
                yield agent_fault(agent, self.left_early, self.how_to_leave, AGENTS_CHANGE)
        newcomers = [agent for agent in self.live if agent not in before]
        yield from self.undeclared(newcomers, Site("agents"), "env")
        for agent in self.finished.intersection(newcomers):
            advice = "Give an agent that joins an id that this episode has not used."
            yield agent_fault(
                agent, "is back in `env.agents` after it finished", advice, Site("agents", (agent,), "change")
            )
        self.finished.update(leaving)

    def is_over(self) -> bool:
        agents = self.listed("agents")
        return not agents or not self.finished.isdisjoint(agents)
