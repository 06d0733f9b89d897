"""When the pop-up comes, and what it leaves alone."""

import subprocess
import sys
from textwrap import dedent

import pytest

import rlinspect
from rlinspect.crashes.triage import beneath_callbacks
from rlinspect.ipython import popup
from rlinspect.ipython.stderr import MAX_CHARACTERS, StderrTail
from rlinspect.source import syntax
from tests.support import needs

MISMATCH = "import tree\ntree.assert_same_structure({'a': 1}, {'a': (1, 2)})"
SHOWN = "wrong-structure"
ENV = """
import gymnasium as gym, numpy as np, tree

class Lift(gym.Env):
    observation_space = gym.spaces.Dict({"floors": gym.spaces.Box(0, 9, (2,), np.int64)})
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return {"floors": [1, 2]}, {}

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}

env = Lift()
obs, info = env.reset()
"""
WORKER = """
import sys
print('''(SingleAgentEnvRunner pid=7) Traceback (most recent call last):
(SingleAgentEnvRunner pid=7)   File "/venv/site-packages/gymnasium/core.py", line 327, in step
(SingleAgentEnvRunner pid=7)     return self.env.step(action)
(SingleAgentEnvRunner pid=7)   File "/home/me/lift.py", line 12, in step
(SingleAgentEnvRunner pid=7)     self.floors[self.hour] += 1
(SingleAgentEnvRunner pid=7) IndexError: list index out of range''', file=sys.stderr)
"""


def test_it_comes_once_under_the_traceback(kernel):
    outputs = kernel.run(MISMATCH).outputs
    assert ["traceback" in output for output in outputs] == [True, False]
    assert SHOWN in outputs[1]["data"]["text/html"]
    assert not kernel.run("x = 1").outputs
    assert len(kernel.run("int('x')").outputs) == 1
    assert kernel.run(f"%%capture\n{MISMATCH}").text.count(SHOWN) == 1
    assert SHOWN in kernel.run(f"import asyncio\nawait asyncio.sleep(0)\n{MISMATCH}").text


def test_it_comes_for_a_script_under_run(run, tmp_path):
    (tmp_path / "train.py").write_text(MISMATCH)
    assert SHOWN in run(f"%run {tmp_path / 'train.py'}")
    assert not run("x = 1")


def test_it_leaves_the_error_for_the_debugger(shell):
    error = shell.run_cell(MISMATCH).error_in_exec
    assert sys.last_value is error
    assert sys.last_traceback is error.__traceback__


@pytest.mark.parametrize(
    ("call", "ordinal"),
    [("obs, env.observation_space.sample()", "first"), ("env.observation_space.sample(), obs", "second")],
)
def test_it_says_which_structure_is_the_users(run, call, ordinal):
    run(ENV)
    run(f"tree.assert_same_structure({call})")
    (notice, *_) = rlinspect.last_report().notices
    assert f"the {ordinal} structure is this observation" in notice
    assert "a sample of the space" in notice
    assert rlinspect.last_report().findings[0].source.text == 'return {"floors": [1, 2]}, {}'


def test_without_a_space_the_sides_go_by_their_names(run):
    run("import tree\nsaved, fresh = [1], [1, 2]\ntree.map_structure(max, saved, fresh)")
    (finding,) = rlinspect.last_report().findings
    assert set(finding.comparison.columns) == {"saved", "fresh"}
    assert finding.source is None


def test_it_reads_a_workers_error_in_a_cell_that_succeeds(run):
    assert "env-raised" in run(WORKER)
    assert rlinspect.last_report().findings[0].source.line == 12
    assert "env-raised" not in run("int('x')")


@pytest.mark.parametrize(
    "wrapping",
    [
        "raise RuntimeError from error",
        "raise RuntimeError from None",
        "raise RuntimeError(error)",
        "raise ExceptionGroup('all', [KeyError(), error])",
    ],
)
def test_it_shows_a_report_from_anywhere_in_the_chain(run, wrapping):
    run(ENV)
    if sys.version_info < (3, 11):
        run("from exceptiongroup import ExceptionGroup")
    run(f"""
        import rlinspect
        report = rlinspect.compare({{}}, env.observation_space)
        try:
            report.raise_for_errors()
        except ValueError as error:
            {wrapping}
    """)
    assert rlinspect.last_report().summary == "Compared value with the space."


def test_off_and_on(run):
    assert "off" in run("%rlpopup off")
    assert SHOWN not in run(MISMATCH)
    assert SHOWN in run("%rlwhy")
    assert "on" in run("%rlpopup on")
    assert SHOWN in run(MISMATCH)
    assert "takes `off` or `on`, not `of`" in run("%rlpopup of")


def test_unloading_and_reloading_are_clean(shell, run):
    for _ in range(3):
        run("%reload_ext rlinspect")
    assert run(MISMATCH).count(SHOWN) == 1
    run("%unload_ext rlinspect")
    assert SHOWN not in run(MISMATCH)
    hooks = [hook for hooks in shell.events.callbacks.values() for hook in hooks]
    magics = [name for names in shell.magics_manager.magics.values() for name in names]
    assert not [hook for hook in hooks if hook.__module__.startswith("rlinspect")]
    assert not [name for name in magics if name.startswith("rl")]
    assert not isinstance(getattr(sys.stderr.write, "__self__", None), StderrTail)
    run("%load_ext rlinspect")
    assert SHOWN in run("%rlwhy"), "an error from before the loading can be explained"


def test_its_own_failure_is_one_line(run, monkeypatch):
    monkeypatch.setattr(popup, "is_worth_a_look", lambda error: 1 / 0)
    output = run("int('x')")
    assert output.count("Traceback") == 1
    assert output.endswith(
        "rlinspect could not look into this error (ZeroDivisionError: division by zero).\n"
    )


def test_the_tail_of_stderr_is_bounded(capsys):
    tail = StderrTail()
    for number in range(1000):
        print(number, "x" * 1000, file=sys.stderr)
    text = tail.close()
    assert len(text) == MAX_CHARACTERS
    assert capsys.readouterr().err.endswith(text)


def test_loading_and_an_unrelated_error_import_nothing_heavy():
    program = """
        import sys
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        before = set(sys.modules)
        shell.run_cell("%load_ext rlinspect")
        assert "asyncio" not in sys.modules.keys() - before
        shell.run_cell("{}['x']")
        assert "rlinspect.ipython.popup" in sys.modules
        assert not {"numpy", "gymnasium", "anywidget", "rlinspect.report"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", dedent(program)], check=True, capture_output=True)


def test_only_a_trainers_callbacks_end_its_part_in_an_error():
    learning = ["__main__", "stable_baselines3.ppo.ppo"]
    assert beneath_callbacks([*learning, "stable_baselines3.common.callbacks", "__main__"]) == ["__main__"]
    assert len(beneath_callbacks([*learning, "envs_and_callbacks"])) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell",
    [
        "asked = {'a': zeros, 'b': zeros}\ndel asked['b']\nmodel.predict(asked, deterministic=True)",
        "model.policy.features_extractor.forward = lambda seen: seen['a'].repeat(1, 2)\n"
        "model.policy.pi_features_extractor = model.policy.features_extractor\n"
        "model.predict({'a': zeros * np.nan})",
    ],
    ids=["it was changed since", "it cannot give the error"],
)
def test_a_dict_written_for_a_model_is_not_blamed_if(run, cell):
    needs("stable_baselines3")
    run(ENV)
    run("""
        from stable_baselines3 import PPO
        zeros, box = np.zeros(2, np.float32), gym.spaces.Box(0, 1, (2,))
        env.observation_space = gym.spaces.Dict({"a": box, "b": box})
        model = PPO("MultiInputPolicy", env)
    """)
    output = run(cell)
    assert "Traceback" in output
    assert "Build the observation as" not in output


@pytest.mark.slow
def test_the_advice_on_one_hot_runs_as_given(shell, run):
    needs("torch")
    run("""
        import gymnasium as gym, torch
        lake, table = gym.make("FrozenLake-v1"), torch.nn.Linear(16, 4)
        obs, _ = lake.reset()
        table(torch.tensor([float(obs)]))
    """)
    code = rlinspect.last_report().findings[0].fix.text.split("`")[1]
    assert shell.ev(f"table({code})").shape == (4,)


def test_only_cells_that_name_a_variable_are_parsed_for_it(run, monkeypatch):
    run(ENV)
    run("unrelated = np.ones(3)")
    texts, parse = [], syntax._parse
    monkeypatch.setattr(syntax, "_parse", lambda name, text: texts.append(text) or parse(name, text))
    assert SHOWN not in run("np.reshape(obs['floors'], len('seven'))")
    assert any("class Lift" in text for text in texts)
    assert not any("unrelated" in text for text in texts)


def test_explain_works_outside_ipython(tmp_path):
    script = tmp_path / "train.py"
    script.write_text(
        ENV
        + dedent("""
        import json, sys, rlinspect
        try:
            tree.assert_same_structure(obs, env.observation_space.sample())
        except ValueError as error:
            (finding,) = (each for each in rlinspect.explain(error).findings if not each.aside)
            print(finding.path, finding.source.line, "IPython" in sys.modules)
        """)
    )
    printed = subprocess.run([sys.executable, script], check=True, capture_output=True, text=True).stdout
    assert printed == "('floors',) 9 False\n"


def test_explain_says_so_when_an_error_is_unrelated():
    report = rlinspect.explain(ValueError("no such colour"))
    assert report.ok
    assert report.summary == "Nothing ties `ValueError: no such colour` to an env."
