"""The borderline calls, space by space, on the real libraries' spaces."""

import enum
import importlib

import numpy as np
import pytest
from gymnasium import spaces

from rlinspect import compare
from tests.support import needs

BOX = spaces.Box(0, 1, (2,))
GOOD = np.zeros(2, np.float32)


def verdicts(value, space):
    return [(f.severity, f.code, *f.path) for f in compare(value, space).findings]


class Even(spaces.Space):
    def contains(self, x):
        return x % 2 == 0


@pytest.mark.parametrize(
    ("value", "space", "expected"),
    [
        (GOOD, BOX, []),
        (np.zeros(2), BOX, [("error", "wrong-dtype")]),
        (GOOD, spaces.Box(0, 1, (2,), np.float64), [("note", "wrong-dtype")]),
        ([0.0, 0.5], BOX, [("warning", "wrong-type")]),
        (None, BOX, [("error", "wrong-type")]),
        ((GOOD, {}), BOX, [("error", "wrong-structure")]),
        (np.float32([0, np.nan]), BOX, [("error", "not-finite")]),
        (np.float32([0, np.inf]), spaces.Box(0, np.inf, (2,)), [("note", "not-finite")]),
        (np.array(-1), spaces.Discrete(3, start=-1), []),
        (2, spaces.Discrete(3, start=-1), [("error", "out-of-bounds")]),
        (np.array([0, 3]), spaces.MultiDiscrete([2, 3]), [("error", "out-of-bounds")]),
        (np.int8([0, 2]), spaces.MultiBinary(2), [("error", "out-of-bounds")]),
        ("a!", spaces.Text(5), [("error", "out-of-bounds")]),
        ("abcdef", spaces.Text(5), [("error", "too-long")]),
        ({"speeed": GOOD}, spaces.Dict(speed=BOX), [("error", "missing-key", "speed")]),
        ({"a": GOOD, (1, 2): 0}, spaces.Dict(a=BOX), [("error", "extra-key", "(1, 2)")]),
        ((GOOD,), spaces.Tuple([BOX, BOX]), [("error", "wrong-structure")]),
        ((GOOD, GOOD[:1], GOOD[:1]), spaces.Sequence(BOX), [("error", "wrong-shape", 1)]),
        (
            spaces.GraphInstance(GOOD[None], np.array([0]), np.array([[0, 1]])),
            spaces.Graph(BOX, spaces.Discrete(2)),
            [("error", "out-of-bounds", "edge_links")],
        ),
        (2, Even(), []),
    ],
)
def test_gymnasium(value, space, expected):
    assert verdicts(value, space) == expected


def test_a_space_of_the_users_falls_back_on_its_contains():
    assert not compare({"n": 3}, spaces.Dict(n=Even())).ok


def test_old_gym():
    needs("gym")
    old = importlib.import_module("gym.spaces")
    space = old.Dict(a=old.Box(0, 1, (2,)), b=old.Discrete(2))
    assert verdicts({"a": GOOD, "b": 2}, space) == [("error", "out-of-bounds", "b")]


def test_rllib():
    needs("ray")
    from ray.rllib.utils.spaces.flexdict import FlexDict
    from ray.rllib.utils.spaces.repeated import Repeated
    from ray.rllib.utils.spaces.simplex import Simplex

    assert verdicts([GOOD] * 2, Repeated(BOX, 3)) == []
    assert verdicts([GOOD] * 4, Repeated(BOX, 3)) == [("error", "too-long")]
    assert verdicts(np.float32([0.5, 0.5]), Simplex((2,))) == []
    assert verdicts(GOOD, Simplex((2,))) == [("error", "out-of-bounds")]
    assert verdicts({"a": None}, FlexDict(a=BOX)) == [("error", "wrong-type", "a")]


def test_dm_env():
    needs("dm_env")
    from dm_env import specs

    spec = {"a": specs.Array((2,), np.float64), "b": [specs.DiscreteArray(2)]}
    assert verdicts({"a": np.zeros(2), "b": [np.int32(1)]}, spec) == []
    assert verdicts({"a": GOOD, "b": [np.int32(2)]}, spec) == [
        ("error", "wrong-dtype", "a"),
        ("error", "out-of-bounds", "b", 0),
    ]


def test_a_member_of_an_enum_is_no_sequence():
    member = enum.IntEnum("Gear", "LOW HIGH").LOW
    assert verdicts([member, member], BOX) == [("warning", "wrong-type")]


def test_a_list_says_which_item_is_no_number():
    assert "at index 1" in compare([0.5, "1"], BOX).findings[0].message
