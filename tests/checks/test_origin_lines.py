"""Where several lines look alike, the report names the one that made the value, or none of them."""

import numpy as np
import pytest

from rlinspect import check
from tests.support import needs
from tests.support.envs import BaseEnv, get_codes, import_source


@pytest.mark.parametrize(
    "expression",
    [
        'self.table[["close", "mean"]].iloc[0].to_numpy(np.float32)',
        'np.array([row["close"], row["mean"]], np.float32)',
        'np.array([0, self.table.loc[0, "mean"]], np.float32)',
        'np.array([0, self.table["mean"].iloc[0]], np.float32)',
    ],
)
def test_nan_is_traced_to_its_own_column(expression, tmp_path):
    needs("pandas")
    source = f"""
        import pandas as pd

        class Env(BaseEnv):
            def __init__(self):
                table = pd.DataFrame({{"close": np.linspace(0, 1, 20)}})
                table["mean"] = table["close"].rolling(3).mean()
                table["deviation"] = table["close"].rolling(5).std()
                self.table = table

            def get_observation(self):
                row = self.table.iloc[0]
                return {expression}
    """
    assert "rolling(3)" in check(import_source(tmp_path, source).Env, steps=10).findings[0].source.text


def test_invalid_graph_link_is_not_blamed_on_the_last_append(tmp_path):
    source = """
        class Env(BaseEnv):
            observation_space = spaces.Graph(spaces.Box(0, 1, (1,)), spaces.Discrete(2))

            def get_observation(self):
                links = [[0, 5]]
                links.append([0, 1])
                return spaces.GraphInstance(np.zeros((2, 1), np.float32), np.zeros(2, int), np.array(links))
    """
    assert "np.array(links)" in check(import_source(tmp_path, source).Env, steps=10).findings[0].source.text


def test_list_of_both_actions_is_not_read_as_a_mask():
    class ListingEnv(BaseEnv):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed)[0], {"legal_actions": [0, 1]}

        def step(self, action):
            return self.get_observation(), 1.0 if action else np.nan, True, False, {"legal_actions": [0, 1]}

    assert get_codes(check(ListingEnv, steps=40)) == ["bad-reward"]


def test_legal_actions_that_proved_to_be_flags_are_followed():
    class FlagEnv(BaseEnv):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=seed)[0], {"legal_actions": [1, 1]}

        def step(self, action):
            assert action == 1 or not self.step_count
            return *super().step(action)[:4], {"legal_actions": [0, 1]}

    assert check(FlagEnv, steps=40).ok
