"""What Stable-Baselines3's hindsight replay needs of a goal env."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlinspect.checks.trainers.limits import Limit
from rlinspect.envs import Site, adapter_for
from rlinspect.structure import is_a
from rlinspect.structure.summary import described, short_repr

_GOALS = ("achieved_goal", "desired_goal")
_METHOD = Site("compute_reward", (), "definition")


def goal_limits(env: Any) -> Iterator[Limit]:
    """A method named `compute_reward` alone does not make a goal env."""
    if not (is_a(env, "gymnasium.Env") and callable(getattr(env, "compute_reward", None))):
        return
    adapter = adapter_for(env)
    missing = [key for key in _GOALS if key not in adapter.observation_spec.children]
    if len(missing) == 1:
        problem = f"has no {missing[0]!r} in its observation, which `HerReplayBuffer` needs"
        yield Limit("note", problem, "Add it, if you use that buffer.", site=Site("observation_space"))
    if missing:
        return
    try:
        adapter.reset(0)
        observation, reward, _, _, info = adapter.step(adapter.action_spec.sample())
    except Exception:  # the action may be one that a mask forbids
        return
    yield from _reward_limits(env, [observation[key] for key in _GOALS], reward, info)


def _reward_limits(env: Any, goals: list[Any], reward: float, info: Any) -> Iterator[Limit]:
    count = np.size(goals[0]) + 1  # so that a sum over the wrong axis cannot have the right length
    batches = (np.stack([np.atleast_1d(goal)] * count) for goal in goals)
    try:
        rewards = env.compute_reward(*batches, [info] * count)
    except Exception as error:
        outcome = f"raises {type(error).__name__}"
    else:
        is_batch = isinstance(rewards, np.ndarray) and rewards.size == count
        outcome = "" if is_batch else f"gives {described(rewards)}"
    if outcome:
        problem = f"{outcome} when `compute_reward` gets {count} goals at once, as from `HerReplayBuffer`"
        advice = "Return an array with one reward for each row, as `np.linalg.norm(a - b, axis=-1)` does."
        yield Limit("warning", problem, advice, site=_METHOD, code="bad-reward")
    elif not np.allclose(rewards, reward, atol=1e-5):
        problem = (
            f"rewards a step with {short_repr(float(reward))}, but `compute_reward`, "
            f"which `HerReplayBuffer` uses, gives {short_repr(rewards.item(0))}"
        )
        advice = "Take the reward in `step` from `compute_reward`."
        yield Limit("note", problem, advice, site=_METHOD, code="bad-reward")
