"""An edit compiles, changes only the faulty leaves and keeps distinct values distinct."""

from pathlib import Path
from textwrap import indent

import numpy as np
import pytest

from rlinspect import check
from rlinspect.source.splices import apply_edits
from tests.support import needs
from tests.support.envs import get_codes, import_source

MIXED_SPACE = "spaces.Dict(counts=spaces.Box(0, 9, (2,), int), prices=spaces.Box(0, 9, (2,), float))"
VALUES = 'values = {"counts": [1.0, 2.0], "prices": [0.5, 0.25]}\n'


def format_env(body, space="spaces.Box(-np.inf, np.inf, (2,))"):
    header = f"class Env(BaseEnv):\n    observation_space = {space}\n\n    def get_observation(self):\n"
    return header + indent(body, " " * 8) + "\n"


@pytest.fixture
def fix_env(tmp_path):
    """Return the class `Env` of `source` with all offered edits applied, or None if there are none."""

    def apply_offered_edits(source):
        module = import_source(tmp_path, source)
        report = check(module.Env, steps=40)
        assert get_codes(report)
        edits = [finding.fix.edit for finding in report.findings if finding.fix.edit]
        text, skipped = apply_edits(Path(module.__file__).read_text(), edits, module.__file__)
        assert not skipped
        return import_source(tmp_path, text, imports="").Env if edits else None

    return apply_offered_edits


@pytest.mark.parametrize(
    "body",
    [
        "return {key: np.array(value) for key, value in values.items()}",
        "result = {}\nfor key in values:\n    result[key] = np.array(values[key])\nreturn result",
        "return dict((key, np.array(value)) for key, value in values.items())",
    ],
)
def test_expression_shared_with_another_dtype_gets_no_edit(body, fix_env):
    assert fix_env(format_env(VALUES + body, MIXED_SPACE)) is None


def test_leaf_beside_a_comprehension_gets_an_edit(fix_env):
    body = 'result = {key: np.array(values[key]) for key in ["counts"]}\nresult["prices"] = np.ones(2) / 4\n'
    observation, _ = fix_env(format_env(f"{VALUES}{body}return result", MIXED_SPACE))().reset()
    assert observation["counts"].dtype == int and observation["prices"].tolist() == [0.25, 0.25]


def test_helper_shared_with_another_dtype_keeps_values(fix_env):
    space = "spaces.Tuple([spaces.Box(0, 9, (2,), int), spaces.Box(0, 9, (2,), float)])"
    source = format_env("return convert([1.0, 2.0]), convert([0.5, 0.25])", space)
    env_class = fix_env(f"{source}\ndef convert(values):\n    return np.array(values)\n")
    assert env_class is None or env_class().reset()[0][1].tolist() == [0.5, 0.25]


def test_agents_with_different_dtypes_get_no_edit(fix_env):
    needs("pettingzoo")
    source = """
        from pettingzoo import ParallelEnv

        class Env(ParallelEnv):
            possible_agents = ["counter", "trader"]
            dtypes = {"counter": int, "trader": float}
            observation_spaces = {name: spaces.Box(0, 9, (1,), dtype) for name, dtype in dtypes.items()}
            action_spaces = dict.fromkeys(possible_agents, spaces.Discrete(2))

            def observe(self, agent):
                return np.array([1.0 if agent == "counter" else 0.5])

            def reset(self, seed=None, options=None):
                self.agents = list(self.possible_agents)
                return {a: self.observe(a) for a in self.agents}, {a: {} for a in self.agents}

            def step(self, actions):
                observations, infos = self.reset()
                flags = dict.fromkeys(self.agents, False)
                return observations, dict.fromkeys(self.agents, 0.0), flags, flags, infos
    """
    assert fix_env(source) is None


@pytest.mark.parametrize(
    "expression",
    [
        "np.array([1.7e9 + self.step_count, 0])",
        "np.array([1_700_000_000 + self.step_count, 0])",
        "np.array([48.85 + self.step_count * 1e-7, 0])",
        "np.array([1 + 1e-9, 1])",
        "[1e6 + self.step_count / 100, 0]",
    ],
)
def test_cast_that_merges_values_gets_advice_and_no_edit(expression, tmp_path):
    fix = check(import_source(tmp_path, format_env(f"return {expression}")).Env, steps=40).findings[0].fix
    assert fix.edit is None and "would make distinct values equal" in fix.text


@pytest.mark.parametrize(
    "body",
    [
        "args = ([0.5, 0.5], float)\nreturn np.array(*args)",
        'options = {"dtype": float}\nreturn np.array([0.5, 0.5], **options)',
        "return np.array(([0.5, 0.5]))",
        "return np.array([0.1 + 0.2, 0.3]) / 0.6",
    ],
)
def test_dtype_edit_runs(body, fix_env):
    observation, _ = fix_env(format_env(body))().reset()
    assert (observation.tolist(), observation.dtype) == ([0.5, 0.5], np.float32)


@pytest.mark.parametrize(
    ("body", "space"),
    [
        ("np = 2\nreturn self.np_random.random(2) * np", "spaces.Box(0, 2, (2,))"),
        ("int = 1.0\nreturn int", "spaces.Discrete(2)"),
    ],
)
def test_shadowed_name_gets_no_edit(body, space, fix_env):
    assert fix_env(format_env(body, space)) is None


@pytest.mark.parametrize("parameter", ["seed: int = (None)", "seed=((None))", "seed=int(0)", "seed=None,"])
def test_signature_edit_adds_options(parameter, fix_env):
    source = (
        f"class Env(BaseEnv):\n    def reset(self, {parameter}):\n        return super().reset(seed=seed)"
    )
    assert fix_env(source)().reset(seed=0, options=None)[1] == {}


@pytest.mark.parametrize("alternative", ["[0.5, 0.25]", "[0.5] * 2", "{'a': [0.5, 0.25]}['a'].copy()"])
def test_attribute_edit_runs_under_another_option(alternative, fix_env):
    env_class = fix_env(f"""
        class Env(BaseEnv):
            def __init__(self, as_list=False):
                self.state = {alternative} if as_list else np.array([0.5, 0.25])

            def get_observation(self):
                return self.state
    """)
    assert check(env_class, steps=10).ok and check(env_class(as_list=True), steps=10).ok


@pytest.mark.parametrize(
    ("declaration", "has_edit"),
    [
        ("if as_image: self.observation_space = spaces.Box(0, 255, (2,), np.uint8)", False),
        ("self.observation_space = self.create_space(as_image)", False),
        ("self.observation_space = spaces.Box(0, 1, (2,), np.uint8 if as_image else np.float32)", False),
        ("self.observation_space = spaces.Box(0, 255, (2,)) if as_image else spaces.Box(0, 1, (2,))", True),
    ],
)
def test_cast_is_offered_only_if_no_option_changes_the_dtype(declaration, has_edit, fix_env):
    source = f"""
        class Env(BaseEnv):
            def __init__(self, as_image=False):
                {declaration}
                self.state = np.zeros(2, np.uint8 if as_image else float)

            def create_space(self, as_image):
                if as_image:
                    return spaces.Box(0, 255, (2,), np.uint8)
                return spaces.Box(0, 1, (2,))

            def get_observation(self):
                return self.state
    """
    assert (fix_env(source) is not None) == has_edit


def test_converging_value_gets_an_edit(tmp_path):
    source = format_env("return np.array([1 - np.exp(-0.2 * self.step_count), 0])")
    source += "\n    def step(self, action):\n        return super().step(action)[0], 0.0, False, False, {}\n"
    assert check(import_source(tmp_path, source).Env, steps=400).findings[0].fix.edit


@pytest.mark.parametrize(
    ("actual", "expected"),
    [("1, n", "n,"), ("n,", "n, 1"), ("n, n", "n, n, 1"), ("1, n, 1, n", "n, n"), ("n, n, 1", "1, n, n")],
)
def test_reshape_edit_runs_with_another_size(actual, expected, fix_env):
    env_class = fix_env(f"""
        class Env(BaseEnv):
            def __init__(self, n=3):
                self.n, self.observation_space = n, spaces.Box(0, 1, ({expected}))

            def get_observation(self):
                n = self.n
                return np.zeros(({actual}), np.float32)
    """)
    assert check(env_class, steps=10).ok and check(env_class(n=5), steps=10).ok


@pytest.mark.parametrize("leaf_count", [3, 30])
@pytest.mark.parametrize("is_literal", [True, False])
def test_edits_fix_all_leaves_of_a_statement(leaf_count, is_literal, fix_env):
    keys = [f"leaf_{index}" for index in range(leaf_count)]
    items = ", ".join(f"{key!r}: np.zeros(2)" for key in keys)
    body = f"return {{{items}}}" if is_literal else f"return {{key: np.zeros(2) for key in {keys}}}"
    space = f"spaces.Dict({{key: spaces.Box(0, 1, (2,)) for key in {keys}}})"
    assert check(fix_env(format_env(body, space)), steps=10).ok


CELL = format_env("return np.zeros(2)")


@pytest.mark.parametrize(
    "cell",
    [
        pytest.param(f"%%time\n{CELL}", id="time"),
        pytest.param(f"\n%%time\n\n{CELL}Env()", id="time_with_result"),
        pytest.param(f"%%capture\n{CELL}", id="capture"),
        pytest.param(f"!echo \\\n  installed\n{CELL}", id="continued_magic"),
        pytest.param(indent(CELL, "    "), id="indented"),
        pytest.param(f"\n{CELL}".replace("\n", "\r\n"), id="crlf"),
    ],
)
def test_rlfix_edits_the_cell_as_typed(cell, env_kernel):
    def run_verbatim(text):
        return env_kernel.client.execute_interactive(text, output_hook=lambda message: None)["content"]

    run_verbatim(f"%%time\n{CELL.replace('zeros', 'ones')}")
    number = run_verbatim(cell)["execution_count"]
    run_verbatim(f"%%time\n{CELL.replace('class Env', 'class Other').replace('zeros(2)', 'zeros(2) + 0')}")
    env_kernel.run("%rlcheck Env --steps 10")
    source = env_kernel.last_report()["findings"][0]["source"]
    assert "np.zeros(2)" in cell.split("\n")[source["line"] - 1] and source["cell"] == f"Cell {number}"
    (payload,) = env_kernel.run("%rlfix").reply["payload"]
    assert (
        payload["text"] == cell.replace("\r", "").replace("zeros(2)", "zeros(2, dtype=np.float32)").rstrip()
    )
    run_verbatim(payload["text"])
    env_kernel.run("%rlcheck Env --steps 10")
    assert env_kernel.last_report()["ok"]


def test_rlfix_also_prints_the_edit_in_colab(env_kernel):
    env_kernel.run("sys.modules['google.colab'] = type(sys)('google.colab')")
    for header in ("", "password = 'swordfish'\n"):
        env_kernel.run(header + CELL)
        text = env_kernel.run("%rlcheck Env --steps 10\n%rlfix").text.partition("edited.")[2]
        assert "np.zeros(2, dtype=np.float32)" in text and "swordfish" not in text
