"""`check` beside the loop that people write by hand, and how its time grows with the env."""

from functools import partial

import gymnasium
import numpy as np
from gymnasium import spaces
from timing import best_times, print_table

import rlinspect


class Constant(gymnasium.Env):
    """Costs next to nothing itself, so the time is the checker's."""

    action_space = spaces.Discrete(2)

    def __init__(self, space):
        self.observation_space, self.observation = space, space.sample()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observation, {}

    def step(self, action):
        self.steps += 1
        return self.observation, 0.0, False, self.steps >= 200, {}


def by_hand(env, steps):
    env.reset(seed=0)
    for _ in range(steps):
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        assert env.observation_space.contains(observation)
        if terminated or truncated:
            env.reset()


def leaves(count):
    return Constant(spaces.Dict({f"leaf{i}": spaces.Box(-1, 1, (4,)) for i in range(count)}))


def main():
    runs = [
        *(
            (name, gymnasium.make(name), steps)
            for name in ("CartPole-v1", "Pendulum-v1")
            for steps in (10_000, 100_000)
        ),
        ("210×160×3 image", Constant(spaces.Box(0, 255, (210, 160, 3), np.uint8)), 10_000),
        ("Dict of 100 leaves", leaves(100), 2_000),
        ("Dict of 1,000 leaves", leaves(1_000), 2_000),
    ]
    rows = []
    for name, env, steps in runs:
        theirs, ours = best_times(
            partial(by_hand, env, steps), partial(rlinspect.check, env, steps=steps), rounds=5
        )
        rows.append(
            [name, f"{steps:,}", f"{steps / theirs:,.0f}", f"{steps / ours:,.0f}", f"{theirs / ours:.2f}"]
        )
    print_table(["env", "steps", "by hand, steps/s", "check, steps/s", "ratio"], rows)


if __name__ == "__main__":
    main()
