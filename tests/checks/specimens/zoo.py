"""PettingZoo's Parallel and AEC envs."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

from tests.checks.specimens import faulty, healthy

PLACE, MOVE = spaces.Box(0, 10, (1,)), spaces.Discrete(2)


@healthy
class Race(ParallelEnv):
    metadata = {"name": "race"}
    render_mode = None

    def __init__(self):
        self.possible_agents = ["hare", "snail"]

    def observation_space(self, agent):
        return PLACE

    def action_space(self, agent):
        return MOVE

    def reset(self, seed=None, options=None):
        self.line_up()
        self.t = 0
        return {agent: self.see(agent) for agent in self.agents}, {agent: {} for agent in self.agents}

    def line_up(self):
        self.agents = list(self.possible_agents)

    def see(self, agent):
        return np.array([self.t], np.float32)

    def pay(self, racers):
        return dict.fromkeys(racers, 1.0)

    def retire(self, finished):
        self.agents = [agent for agent in self.agents if not finished[agent]]

    def step(self, actions):
        self.t += 1
        racers = list(self.agents)
        finished = {agent: self.t >= (4 if agent == "hare" else 8) for agent in racers}
        self.retire(finished)
        observations = {agent: self.see(agent) for agent in racers}
        return observations, self.pay(racers), finished, dict.fromkeys(racers, False), {a: {} for a in racers}


@healthy
def race_in_turns():
    return parallel_to_aec(Race())


@faulty("wrong-dtype", "snail", edit=True)
class OneAgentsDtype(Race):
    def see(self, agent):
        if agent == "snail":
            return np.array([self.t / 2])  # blamed
        return super().see(agent)


@faulty("agent-mismatch", "hare")
class UnpaidWinner(Race):
    def pay(self, racers):
        return dict.fromkeys(self.agents, 1.0)  # blamed


@faulty("agent-mismatch", "hare", edit=True)
class OneListForBoth(Race):
    def line_up(self):
        self.agents = self.possible_agents  # blamed

    def retire(self, finished):
        for agent in filter(finished.get, finished):
            self.agents.remove(agent)


@healthy
class Nim(AECEnv):
    """Take one to three sticks, but no more than there are."""

    metadata = {"name": "nim"}
    view = spaces.Dict(observation=spaces.Discrete(10), action_mask=spaces.MultiBinary(3))
    takes = spaces.Discrete(3)

    def __init__(self):
        self.possible_agents = ["north", "south"]

    def observation_space(self, agent):
        return self.view

    def action_space(self, agent):
        return self.takes

    def reset(self, seed=None, options=None):
        self.agents, self.sticks, self.agent_selection = list(self.possible_agents), 9, "north"
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return {"observation": self.count(), "action_mask": (np.arange(3) < self.sticks).astype(np.int8)}

    def count(self):
        return self.sticks

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        assert action < self.sticks, "illegal move"
        self.sticks -= int(action) + 1
        self._cumulative_rewards[mover] = 0.0
        self.rewards = {agent: float(agent == mover) for agent in self.agents}
        self.terminations = dict.fromkeys(self.agents, not self.sticks)
        self.agent_selection = "south" if mover == "north" else "north"
        return self._accumulate_rewards()


@faulty("out-of-bounds", "*", "observation")
class BadLastLook(Nim):
    def count(self):
        return self.sticks - 1  # blamed


@faulty("bad-flag")
class OwnLast(Nim):
    def last(self, observe=True):  # blamed
        observation, reward, terminated, _, info = super().last(observe)
        return observation, reward, terminated, terminated, info


@healthy
class BoolMask(Nim):
    def observe(self, agent):
        return {"observation": self.sticks, "action_mask": np.arange(3) < self.sticks}


@faulty("agent-mismatch", "hare")
class SecondLife(Race):
    def step(self, actions):
        if self.t == 5:
            self.agents.append("hare")  # blamed
        return super().step(actions)

    def retire(self, finished):
        if self.t > 4 and "hare" in finished:
            finished["hare"] = self.t == 8
        super().retire(finished)
