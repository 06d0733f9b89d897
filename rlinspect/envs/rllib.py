"""RLlib's MultiAgentEnv, on gymnasium and, as in Ray 2.0, on gym."""

from __future__ import annotations

import copy
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import Any

from rlinspect.envs.adapter import Step, is_set
from rlinspect.envs.agents import PLURALS, MultiAgent, agent_fault, entries, raised
from rlinspect.envs.declarations import read_space
from rlinspect.envs.families import family
from rlinspect.envs.faults import Fault, Site, breach
from rlinspect.envs.old_gym import EitherProtocol
from rlinspect.structure import ABSENT, is_a
from rlinspect.structure.containers import keys_text

ALL, COMMON = "__all__", "__common__"


def agent_id_faults(agents: Collection[Hashable], site: Site) -> Iterator[Fault]:
    """RLlib sorts ids, and sends copies of them between processes."""
    if all(type(agent) is str for agent in agents):
        return
    try:
        sorted([*agents, *agents])  # type: ignore[type-var]
        defect = (
            None
            if all(copy.deepcopy(agent) == agent for agent in agents)
            else "are unequal to their own copies"
        )
    except Exception:
        defect = "cannot be sorted"
    if defect:
        kinds = " and ".join(sorted({type(agent).__name__ for agent in agents}))
        problem = f"({keys_text(agents)}) are of type {kinds} and {defect}, so RLlib cannot batch by them"
        advice = "Use only strings or only integers as ids, such as `str(agent)`."
        fault = breach("bad-agent-id", "The agent ids", problem, advice, site, subject="observation")
        fault.agent = next((agent for agent in agents if not isinstance(agent, str)), ABSENT)
        yield fault


@family("ray.MultiAgentEnv")
class MultiAgentEnv(MultiAgent, EitherProtocol):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.on_gymnasium = is_a(env, "gymnasium.Env")
        self.is_old = False if self.on_gymnasium else None
        self._known: set[Hashable] = set()
        self._acted: set[Hashable] = set()

    def read_possible(self) -> dict[Hashable, None]:
        return super().read_possible() or dict.fromkeys(sorted(self.listed("_agent_ids"), key=repr))

    def space_of(self, member: str, agent: Hashable) -> Any:
        if getter := getattr(self.env, f"get_{member}", None):
            return getter(agent)
        space = getattr(self.env, member)
        return space[agent] if agent in getattr(space, "spaces", ()) else space

    def space_site(self, member: str, agent: Hashable) -> Site:
        if not getattr(getattr(self.env, f"get_{member}", None), "__module__", "ray.").startswith("ray."):
            return Site(f"get_{member}")
        if read_space(self.env, f"{member}s"):
            return Site(f"{member}s", (agent,))
        by_agent = getattr(read_space(self.env, member), "spaces", None)
        return Site(member, (agent,) if isinstance(by_agent, dict) and agent in by_agent else ())

    def signature_faults(self) -> Iterable[Fault]:
        return super().signature_faults() if self.on_gymnasium else ()

    def declaration_faults(self) -> Iterator[Fault]:
        member = "possible_agents" if self.listed("possible_agents") else "_agent_ids"
        yield from agent_id_faults(self.possible, Site(member, (0,)))
        yield from super().declaration_faults()
        if not hasattr(self.env, "_agent_ids"):
            site = Site("__init__", (), "definition")
            yield breach(
                "agent-mismatch",
                "__init__()",
                "does not call `super().__init__()`",
                "Call it.",
                site,
                severity="note",
            )

    def sequel_faults(self, method: str, step: tuple[Any, ...], action: Any) -> list[Fault]:
        found: list[Fault] = []
        if method == "reset":
            self.finished, self._acted = set(), set()
            found += self.roster_changes()
        for subject, part in zip(Step._fields, step):
            if not self._known.issuperset(entries(part)):
                found += self._newcomers(part, self.site(method, subject, None), subject)
        if method == "step" and isinstance(step[2], dict):
            found += self._turn_faults(step, entries(action))
        return found

    def site(self, method: str, subject: str, result: Any) -> Site:
        if method == "reset" and (self.is_old or isinstance(result, dict)):
            return Site(method)
        return Site(method, (self.subjects[method].index(subject),))

    def _newcomers(self, part: dict[Hashable, Any], site: Site, subject: str) -> list[Fault]:
        agents = [agent for agent in part if agent not in (ALL, COMMON)]
        found = list(self.undeclared(agents, site, subject))
        if not self.possible:
            found += agent_id_faults({*agents, *self._known} - {ALL, COMMON}, site)
        if not found:
            self._known.update(part)
        return found

    def _turn_faults(self, step: tuple[Any, ...], actions: dict[Hashable, Any]) -> Iterator[Fault]:
        observations, rewards, _, truncations, _ = map(entries, step)

        def at(subject: str, agent: Hashable) -> Site:
            index = self.subjects["step"].index(subject)
            is_there = agent in entries(step[Step._fields.index(subject)])
            return Site("step", (index, agent), "key" if is_there else "gap")

        for subject, flags in zip(("terminated", "truncated"), step[2:4]):
            if isinstance(flags, dict) and ALL not in flags:
                yield breach(
                    "bad-flag",
                    subject,
                    "is missing, but RLlib reads it on every step to know whether the episode is over",
                    f'Set `"{ALL}"` in it on every step.',
                    at(subject, ALL),
                    subject=subject,
                    path=(ALL,),
                    severity="error"
                    if subject == "terminated"
                    else "note",  # only the old API stack needs both
                )
        for subject, part in (("observation", observations), ("reward", rewards)):
            for agent in self.finished.intersection(part) if self.finished else ():
                problem = f"finished earlier, but is still in the {getattr(PLURALS, subject)}"
                advice = "Leave an agent out of the observations and rewards after the step that finishes it."
                yield agent_fault(agent, problem, advice, at(subject, agent), subject)
        self._acted.update(actions)
        ending = raised(step)
        if not self.is_old:
            for agent in (
                (actions.keys() & observations.keys()) - rewards.keys() if isinstance(step[1], dict) else ()
            ):
                problem = "acted and is observed, but has no reward, which RLlib's default API stack refuses"
                yield agent_fault(
                    agent, problem, "Give it a reward, if only 0.", at("reward", agent), "reward", "warning"
                )
            for agent in (
                self._acted - self.finished - observations.keys()
                if ending and observations is step[0]
                else ()
            ):
                if is_set(truncations.get(agent, False)) or is_set(truncations.get(ALL, False)):
                    problem = (
                        "is truncated without a last observation, which RLlib's default API stack refuses"
                    )
                    advice = "When truncating, observe all agents that have acted, waiting ones too."
                    yield agent_fault(
                        agent, problem, advice, at("observation", agent), "observation", "warning"
                    )
        self.finished.update(agent for agent in ending if agent != ALL)

    def actors(self) -> Iterable[Hashable]:
        observed = entries(self.last[0])
        return [a for a in observed if a not in self.finished and (not self.possible or a in self.possible)]

    def is_over(self) -> bool:
        if not isinstance(self.last[0], dict) or ALL in raised(self.last):
            return True
        # An agent that is observed but undeclared has no action space, so the episode cannot go on.
        if self.possible and not self.possible.keys() >= self.last[0].keys() - {ALL, COMMON}:
            return True
        return bool(self.finished) and self.finished >= self._acted | self.last[0].keys()
