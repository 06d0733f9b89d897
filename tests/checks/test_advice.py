"""Advice and lines for the mistakes of a first env."""

import numpy as np
import pytest
from gymnasium import spaces

from rlinspect import check, compare, last_report
from tests.checks.specimens.protocol import Corridor
from tests.support import needs


def only_alarm(env):
    (finding,) = [each for each in check(env, steps=200).findings if each.is_alarm]
    return finding


@pytest.fixture
def prices():
    needs("pandas")
    import pandas as pd

    return pd.DataFrame({"close": [1.0, 2.0], "day": pd.date_range("2020-01-01", periods=2)})


def test_a_data_frame_is_told_which_column_is_no_number(prices):
    report = compare(prices, spaces.Box(0, 9, (2, 2)))
    assert "its column 'day' holds datetime64" in report.findings[0].message
    assert "DataFrame (2, 2)  ['close', 'day']" in str(report)


def test_the_pair_from_reset_is_told_to_unpack():
    (finding,) = compare((np.zeros(2, np.float32), {}), spaces.Box(0, 9, (2,))).findings
    assert "`obs, info = env.reset()`" in finding.fix.text
    assert "reset" not in str(compare((np.zeros(3, np.float32), {}), spaces.Box(0, 9, (2,))))


def test_an_array_of_objects_is_told_which_element_is_no_number():
    (finding,) = compare(np.array([[1.0, 2], [3, None]]), spaces.Box(0, 9, (2, 2))).findings
    assert finding.message.endswith("and it holds None at index (1, 1).")


@pytest.mark.parametrize(
    ("table", "advice"),
    [([0.0], "past the data"), ({0: 0.0}, "past the data"), (None, "Handle every action")],
)
def test_an_index_past_the_data_is_not_put_down_to_the_action(table, advice):
    class Reader(Corridor):
        def reward(self, action):
            return table[3]

    assert advice in only_alarm(Reader).fix.text


def test_an_element_of_a_list_is_followed_to_its_store():
    class Walker(Corridor):
        observation_space = spaces.MultiDiscrete([8, 8])

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.place = [0, 0]
            return np.array(self.place), {}

        def step(self, action):
            self.place[1] = self.place[1] - 1  # blamed
            self.place[0] = 1
            return np.array(self.place), 0.0, True, False, {}

    assert only_alarm(Walker).source.text.endswith("# blamed")


def test_an_env_that_has_no_np_random_is_not_sent_to_it():
    needs("pettingzoo")
    from tests.checks.specimens.zoo import Race

    class Lottery(Race):
        def see(self, agent):
            return np.random.random(1).astype(np.float32)

    assert "default_rng(seed)" in only_alarm(Lottery).fix.text


def test_rlfix_says_which_finding_has_no_edit(shell, capsys):
    shell.user_ns["box"] = spaces.Box(0, 1, (1,))
    shell.run_cell("%rldiff None, box")
    shell.run_cell("%rlfix")
    assert "No edit for wrong-type: " in (printed := capsys.readouterr().out)
    assert "is None" in printed.partition("No edit")[2]


class Lookup(Corridor):
    def reward(self, action):
        return dict.fromkeys(range(9), 0.0)[action]


def test_an_action_form_that_the_env_trips_over_is_mended_by_a_conversion():
    (note,) = [each for each in check(Lookup, steps=20).findings if not each.aside]
    assert note.fix.text.endswith("`action = np.int64(action)`.")


def test_an_action_form_explains_the_crash_that_it_gives(shell):
    shell.user_ns.update(Lookup=Lookup, np=np)
    assert not shell.run_cell(
        "env = Lookup(); env.reset(); env.step(np.array(1))", store_history=True
    ).success
    shell.run_cell("%rlwhy --steps 20")
    cause = last_report().findings[0]
    assert (cause.severity, "0-d array" in cause.fix.text) == ("error", True)


def test_a_long_replay_names_the_type_of_its_actions_once():
    class Short(Corridor):
        def reward(self, action):
            return [0.0] * 8 if self.t == 9 else 0.0

    assert only_alarm(Short).replay.snippet.count("np.int64") == 1


class Ticker(Corridor):
    observation_space = spaces.Box(-99, 99, (2,))

    def __init__(self, table, see):
        self.table, self.see = table, see

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = 0
        return self.see(self), {}

    def step(self, action):
        self.day += 1
        return self.see(self), 0.0, self.day == 5, False, {}


def whole_row(env):
    return env.table.iloc[env.day].values.astype(np.float32)


def two_cells(env):
    row = env.table.iloc[env.day]
    return np.array([row["close"], row["gain"]], np.float32)


def cell_beside_text(env):
    row = env.table.assign(name="ACME").iloc[env.day]
    return np.array([row["close"], row["gain"]], np.float32)


def root_of_a_loss(env):
    close = env.table["close"].iloc[env.day]
    return np.array([close, np.sqrt(-close)], np.float32)


def by_label(env):
    return np.full(2, env.table["close"][env.day], np.float32)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    ("see", "rows", "advice"),
    [
        (whole_row, slice(None), "`env.table` holds NaN in 'gain'."),
        (two_cells, slice(None), "`env.table` holds NaN in 'gain'."),
        (cell_beside_text, slice(None), "`row['gain']` is NaN in the table itself."),
        (root_of_a_loss, slice(None), "Guard the step"),
        (by_label, slice(1, None), "pandas looks a number up as a label"),
        (by_label, slice(3), "Keep the index in range"),
    ],
)
def test_advice_for_a_table(see, rows, advice):
    needs("pandas")
    import pandas as pd

    table = pd.DataFrame({"close": np.arange(1.0, 10)})
    table = table.assign(gain=table["close"].diff())[rows]
    assert only_alarm(Ticker(table, see)).fix.text.startswith(advice)
