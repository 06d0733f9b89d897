"""How `%rlcheck` and `%rldiff` read their line."""

import pytest
from IPython.core.error import UsageError

import rlinspect

SETUP = """
import numpy as np
from gymnasium import spaces
from tests.checks.specimens.protocol import Corridor, Float64
env, envs = Corridor(), {"--odd {key} $name": Corridor}
"""


@pytest.fixture
def run(shell):
    shell.run_cell(SETUP).raise_error()

    def run(line):
        shell.run_line_magic(*line.partition(" ")[::2])
        return rlinspect.last_report()

    return run


@pytest.mark.parametrize(
    "line",
    [
        "env --steps 20",
        "Corridor --steps=20  # a comment",
        "lambda: Corridor() --steps 2 * 10 --seed 3",
        "envs['--odd {key} $name'] --steps 20",
        "CartPole-v1 --steps 20",
        "'CartPole-v1' --policy lambda obs: 0 --steps 20",
        "Float64 --ignore wrong-dtype,bad-info --steps 20 --seconds 60",
    ],
)
def test_rlcheck_takes_an_expression_and_then_options(run, line):
    report = run(f"rlcheck {line}")
    assert report.ok and "checked 20 steps" in report.summary


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rlcheck", "Name an env"),
        ("rlcheck evn", "Did you mean `env`"),
        ("rlcheck 3", "not an env"),
        ("rlcheck env(", "not a Python expression"),
        ("rlcheck Nowhere-v0", "Nowhere"),
        ("rlcheck env --step 3", "no option --step"),
        ("rlcheck env --steps", "needs a value"),
        ("rldiff", "Give a value and a space"),
        ("rldiff env", "Give a value and a space"),
        ("rlfix env", "no argument"),
    ],
)
def test_bad_input_gets_one_message(run, line, cause):
    with pytest.raises(UsageError, match=cause):
        run(line)


def test_rldiff_finds_every_mismatch_against_a_space(run):
    space = "spaces.Dict(a=spaces.Box(0, 1, (2,)), b=spaces.Tuple([spaces.Discrete(2, start=5)]))"
    report = run(f"rldiff {{'a': np.zeros(3, np.float32), 'b': (0,)}}, {space}")
    assert [(f.code, f.path) for f in report.findings] == [
        ("wrong-shape", ("a",)),
        ("out-of-bounds", ("b", 0)),
    ]


def test_rldiff_compares_two_nested_values(run):
    assert run("rldiff {'a': (1, 2)}, {'a': (3, 4)}").ok
    assert run("rldiff {'a': (1, 2)}, {'a': (1, 2, 3)}").findings[0].path == ("a",)


def test_reloading_keeps_one_set_of_magics_and_unloading_leaves_none(shell):
    hooks = sum(map(len, shell.events.callbacks.values()))
    shell.run_line_magic("reload_ext", "rlinspect")
    assert sum(map(len, shell.events.callbacks.values())) == hooks
    shell.run_line_magic("unload_ext", "rlinspect")
    assert not [name for name in shell.magics_manager.magics["line"] if name.startswith("rl")]
    assert sum(map(len, shell.events.callbacks.values())) < hooks
