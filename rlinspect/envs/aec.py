"""PettingZoo's AEC API, in which agents take turns and results are read from the env's attributes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from math import isclose
from typing import Any

from rlinspect.envs.adapter import Chooser, Step, is_set
from rlinspect.envs.agents import PLURALS, agent_fault, entries, raised
from rlinspect.envs.declarations import read_space
from rlinspect.envs.families import family
from rlinspect.envs.faults import Fault, Site, breach, value_faults
from rlinspect.envs.habits import excused
from rlinspect.envs.signals import REWARD
from rlinspect.envs.zoo import PettingZooEnv
from rlinspect.structure import ABSENT
from rlinspect.structure.paths import Path
from rlinspect.structure.summary import described


@family("pettingzoo.AECEnv")
class AECEnv(PettingZooEnv):
    methods = ("reset", "step", "observe")
    how_to_leave = (
        "A finished agent leaves on its next turn, when it is stepped with None. "
        "Start `step` with `if self.terminations[agent] or self.truncations[agent]: "
        "return self._was_dead_step(action)`."
    )
    left_early = "has left `env.agents` before it was finished and stepped with None"

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._mover: Hashable = None
        self._mover_is_done = False
        self._owed: dict[Hashable, float] = defaultdict(float)

    def compile(self) -> None:
        super().compile()
        self.step_fits = lambda result: False

    def faults(self, method: str, result: Any, action: Any = None) -> list[Fault]:
        if method != "observe":
            return super().faults(method, result, action)
        agent = action
        self.last = Step({agent: result}, *self.last[1:])
        if self.observation_spec.fits(self.last[0]) or (
            result is None and (agent != self._mover or self._mover_is_done)
        ):
            return []
        found = value_faults("observation", "obs", self.last[0], self.observation_spec, Site("observe"))
        for fault in found:
            fault.site = self.observation_site(method, result, fault.first.path)
        return [fault for fault in found if not excused(self.env, fault)]

    def observation_site(self, method: str, result: Any, path: Path) -> Site:
        return Site("observe", path[1:])

    def action_faults(self, action: Any) -> list[Fault]:
        if self._mover_is_done:
            return []
        found = super().action_faults({self._mover: action})
        for fault in found:
            fault.site = Site("step", fault.first.path[1:], "sender")
        return found

    def read(self, method: str, result: Any, found: list[Fault]) -> Step:
        if result is not None:
            problem = f"returns {described(result)}, which nothing reads in the AEC API"
            found.append(
                breach(
                    f"{method}-return", f"{method}()", problem, "Return None.", Site(method), severity="note"
                )
            )
        return Step(ABSENT, *(read_space(self.env, member) for member in PLURALS[1:]))

    def site(self, method: str, subject: str, result: Any) -> Site:
        return Site(getattr(PLURALS, subject))

    def sequel_faults(self, method: str, step: tuple[Any, ...], action: Any) -> list[Fault]:
        if method == "reset":
            found = list(self.start_episode())
            self._owed.clear()
            for agent in raised(step)[:1]:
                problem = "leaves an agent terminated or truncated before any step"
                site = Site(
                    "terminations" if is_set(entries(step[2]).get(agent, False)) else "truncations", (agent,)
                )
                found.append(
                    breach("bad-flag", "reset()", problem, "Set every flag to False in `reset`.", site)
                )
        else:
            found = list(self.departures([self._mover] if self._mover_is_done else []))
            self._owed[self._mover] = 0.0
            for agent, reward in entries(step[1]).items():
                self._owed[agent] += float(reward) if REWARD.fits(reward) else float("nan")
        self._mover = read_space(self.env, "agent_selection")
        self._mover_is_done = self._is_done(self._mover)
        return found + list(self._bookkeeping(step)) if self.live else found

    def _is_done(self, agent: Hashable) -> bool:
        return any(is_set(entries(read_space(self.env, member)).get(agent, False)) for member in PLURALS[2:4])

    def _bookkeeping(self, step: tuple[Any, ...]) -> Iterator[Fault]:
        for subject, member, part in list(zip(Step._fields, PLURALS, step))[1:]:
            if isinstance(part, dict) and part.keys() != self.live.keys():
                agent = next(agent for agent in self.live | part if (agent in part) != (agent in self.live))
                problem = f"is in `env.{member if agent in part else 'agents'}`, but not in "
                problem += f"`env.{'agents' if agent in part else member}`"
                advice = (
                    "Keep `rewards`, `terminations`, `truncations` and `infos` keyed by exactly `agents`."
                )
                site = Site(member, (agent,), "key" if agent in part else "gap")
                yield agent_fault(agent, problem, advice, site, subject)
        if self._mover not in self.live:
            advice = "Set `agent_selection` to one of `agents`."
            yield agent_fault(
                self._mover, "is selected, but is not in `env.agents`", advice, Site("agent_selection")
            )
            return
        if not type(self.env).last.__module__.startswith("pettingzoo."):
            yield from self._own_last_faults(step)
        given, owed = (
            entries(read_space(self.env, "_cumulative_rewards")).get(self._mover),
            self._owed[self._mover],
        )
        if REWARD.fits(given) and owed == owed and not isclose(given, owed, rel_tol=1e-4, abs_tol=1e-5):  # type: ignore[arg-type]
            yield breach(
                "bad-reward",
                "last()",
                f"gives the reward {given:.6g}, but the agent's `rewards` since its previous turn "
                f"add up to {owed:.6g}",
                "In each `step`, zero the mover's `_cumulative_rewards`, set `rewards` afresh for every "
                "agent, and then call `self._accumulate_rewards()`.",
                Site("step", (), "definition"),
                subject="reward",
            )

    def _own_last_faults(self, step: tuple[Any, ...]) -> Iterator[Fault]:
        site, advice = Site("last", (), "definition"), "Remove this method: `AECEnv` has the right one."
        try:
            given = Step(*self.env.last(observe=False))
        except Exception:
            given = Step()
        if given.observation is not None:
            problem = "does not give None for the observation"
            yield breach("step-return", "last(observe=False)", problem, advice, site, severity="note")
        for subject, member, mine, part in list(zip(Step._fields, PLURALS, given, step))[2:4]:
            if mine is not ABSENT and is_set(mine) != is_set(entries(part).get(self._mover, mine)):
                problem = f"gives another `{subject}` than `env.{member}` holds"
                yield breach("bad-flag", "last()", problem, advice, site, subject=subject)

    def choose(self, chooser: Chooser) -> Any:
        agent = self.env.agent_selection
        observation, _, terminated, truncated, info = self.env.last()
        if is_set(terminated) or is_set(truncated):
            return None
        return chooser(self.action_spec.children[agent], observation, info, agent)

    def is_over(self) -> bool:
        return super().is_over() or read_space(self.env, "agent_selection") not in self.listed("agents")

    def reset_code(self, seed: int | None) -> list[str]:
        return [super().reset_code(seed)[0].removeprefix("result = "), "result = env.last()"]

    def step_code(self) -> list[str]:
        return ["env.step(action)", "result = env.last() if env.agents else None"]
