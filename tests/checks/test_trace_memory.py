"""Tracing a `step` that allocates in a loop takes bounded memory."""

import copy
import tracemalloc

import numpy as np
import pytest

from rlinspect import check
from tests.support.envs import BaseEnv


class Grid:
    def __init__(self, cells):
        self.cells = cells

    def diffuse(self):
        return Grid(self.cells * 0.99)


class LocalGridEnv(BaseEnv):
    def get_observation(self):
        observation = np.zeros(2)  # blamed
        grid = np.ones((512, 512))
        for _ in range(150):
            grid = grid * 0.99
        return observation


class AttributeGridEnv(BaseEnv):
    def get_observation(self):
        self.grid = Grid(np.ones((512, 512)))
        for _ in range(150):
            self.grid = self.grid.diffuse()
        return np.zeros(2)  # blamed


class NestedGridEnv(BaseEnv):
    def get_observation(self):
        for _ in range(150):
            state = {"rows": [np.ones((512, 512))[:1]]}
        return state["rows"][0][0, :2].copy()  # blamed


class CloningGridEnv(BaseEnv):
    def get_observation(self):
        self.grid = np.ones((512, 512))
        for _ in range(150):
            clone = copy.deepcopy(self)
        return clone.grid[0, :2].copy()  # blamed


@pytest.mark.parametrize("env_class", [LocalGridEnv, AttributeGridEnv, NestedGridEnv, CloningGridEnv])
def test_tracing_keeps_bounded_memory_and_finds_the_line(env_class):
    tracemalloc.start()
    try:
        report = check(env_class, steps=1)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 120_000_000  # Each call allocates 300 MB in all.
    assert report.findings[0].source.text.endswith("# blamed")
