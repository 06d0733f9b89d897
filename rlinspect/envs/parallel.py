"""PettingZoo's Parallel API."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any

from rlinspect.envs.adapter import Step
from rlinspect.envs.agents import PLURALS, agent_fault, raised
from rlinspect.envs.families import family
from rlinspect.envs.faults import Fault
from rlinspect.envs.zoo import PettingZooEnv
from rlinspect.structure import ABSENT


@family("pettingzoo.ParallelEnv")
class ParallelEnv(PettingZooEnv):
    how_to_leave = "Take an agent out of `agents` on the very step that terminates or truncates it."
    left_early = "has left `env.agents`, but is neither terminated nor truncated"

    def missing_info_repair(self) -> str:
        return "{x}, {{agent: {{}} for agent in self.agents}}"

    def sequel_faults(self, method: str, step: tuple[Any, ...], action: Any) -> list[Fault]:
        before, gone = self.live, self.finished
        if method == "reset":
            found, due = list(self.start_episode()), self.live
        elif step[2] is ABSENT or step[3] is ABSENT:
            self.live = dict.fromkeys(self.listed("agents"))
            return []
        else:
            leaving = [
                agent
                for agent in raised(step)
                if agent not in gone and (agent in before or agent in self.possible)
            ]
            gone = set(gone) if leaving else gone
            found = list(self.departures(leaving))
            due = (
                before if not leaving and before == self.live else before | self.live | dict.fromkeys(leaving)
            )
        keyed = [
            fault
            for subject, part in zip(Step._fields, step)
            for fault in self._keys(method, subject, part, due, gone)
        ]
        # A flag that is missing explains a departure that looks early.
        return (
            keyed + found
            if any(fault.subject in ("terminated", "truncated") and fault.agent in due for fault in keyed)
            else found + keyed
        )

    def _keys(
        self, method: str, subject: str, part: Any, due: dict[Hashable, None], gone: set[Hashable]
    ) -> Iterator[Fault]:
        if not isinstance(part, dict) or part.keys() == due.keys():
            return
        name = getattr(PLURALS, subject)
        site = self.site(method, subject, None)
        advice = "Key each dict by the agents that were alive before the call, and by those that join in it."
        for agent in due:
            if agent not in part:
                at = site._replace(path=(*site.path, agent), look_for="gap")
                yield agent_fault(agent, f"is in play, but has no entry in the {name}", advice, at, subject)
        for agent in part:
            at = site._replace(path=(*site.path, agent), look_for="key")
            if agent in due:
                continue
            if method == "step" and agent in gone:
                yield agent_fault(agent, f"finished earlier, but is still in the {name}", advice, at, subject)
            elif method == "step":
                harmless = subject in ("observation", "info") and agent not in self.possible
                problem = f"is in the {name}, but not in `env.agents`"
                yield agent_fault(agent, problem, advice, at, subject, "note" if harmless else "error")

    def is_over(self) -> bool:
        return self.last[0] is ABSENT or super().is_over()
