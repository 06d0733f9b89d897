"""Triage dismisses unrelated errors unread, and none on which the reader has something to say."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlinspect.crashes.columns import mixed_columns
from rlinspect.crashes.explaining import pop_up_for
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.symptoms import codes_behind
from rlinspect.crashes.triage import is_worth_a_look
from rlinspect.crashes.triage.glances import plainly_fits
from rlinspect.structure import compile_space
from tests.crashes.script import read
from tests.structure.strategies import breakages, leaves_of, nested_spaces, variations
from tests.support import needs

pytestmark = pytest.mark.filterwarnings("ignore")
ENV = """
import gymnasium as gym, numpy as np

class Belt(gym.Env):
    observation_space = gym.spaces.Box(0, 9, (3,), np.float32)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, first=3, later=3):
        self.first, self.later = first, later

    def reset(self, *, seed=None, options=None):
        return np.zeros(self.first, np.float32), {}

    def step(self, action):
        return np.zeros(self.later, np.float32), 0.0, False, False, {}
"""
# Each way to keep an observation. Form feeds part the cells, and the last fails whatever its length is.
STYLES = {
    "a global": "obs, info = env.reset()\nobs.reshape(7)",
    "an earlier cell": "obs, info = env.reset()\fscale = 2\f(scale * obs).reshape(7)",
    "no spaces": "obs,info=env.reset()\nobs.reshape(7)",
    "an index": "obs = env.reset()[0]\nobs.reshape(7)",
    "an alias": "obs, _ = env.reset()\nold = obs\nobs, *_ = env.step(0)\nold.reshape(7)",
    "two aliases at once": "obs, _ = env.reset()\nold, turn = obs, 0\nobs, *_ = env.step(0)\nold.reshape(7)",
    "a cast": "obs, _ = env.reset()\nobs = np.array(obs, dtype=float)\nobs.reshape(7)",
    "a call over lines": "obs, info = env.reset(  # (first\n    seed=1,\n)\nobs.reshape(\n    7,\n)",
    "targets over lines": "(\n    obs,\n    info,\n) = env.reset()\nobs.reshape(7)",
    "a keyword of its name": "obs, _ = env.reset()\nkept = dict(\n    obs=obs + 1,\n)\nobs.reshape(7)",
    "a spaced keyword": "obs, _ = env.reset()\nkept = dict(\n    obs = obs + 1\n)\nobs.reshape(7)",
    "a call on the next line": "obs, _ = (\n    env.reset()\n)\nobs.reshape(7)",
    "a backslash": "obs, _ = \\\n    env.reset()  #gives (obs,\nobs.reshape(7)",
    "old code in a string": "obs, _ = env.reset()\n'''\nobs = obs / 2\n'''\nobs.reshape(7)",
    "an else on one line": "if not env: pass\nelse: obs, _ = env.reset()\nobs.reshape(7)",
    "a nested function": """
def play():
    def half(obs):
        obs = obs / 2

    obs, _ = env.reset()
    obs.reshape(7)\fplay()""",
    "an agent's buffer": """
class Agent:
    def __init__(self):
        self._world = Belt(env.first)

    def play(self):
        kept = [self._world.step(0)[0], self._world.reset()[0]]
        np.stack(kept[-2:]).reshape(7)\fagent, env = Agent(), None\fagent.play()""",
    "a branch on one line": "if env: obs, _ = env.reset()\nif obs.reshape(7).any():\n    pass",
    "a loop over _": "obs, _ = env.reset()\nfor _ in range(2):\n    obs.reshape(7)",
    "an env in a list": "envs = [env]\nobs, _ = envs[0].reset()\nobs.reshape(7)",
    "a local": "def play(env):\n    obs, _ = env.reset()\n    obs.reshape(7)\fplay(env)",
    "a local of a global's name": "def half(obs):\n    obs = obs / 2\nobs, _ = env.reset()\nobs.reshape(7)",
    "an attribute": """
class Camera:
    def __init__(self):
        self.obs = None

class Agent:
    def __init__(self, env):
        self.env = env
        self.obs, _ = self.env.reset()

    def act(self):
        return self.obs.reshape(7)\fAgent(env).act()""",
    "a buffer": "kept = [env.step(0)[0], env.reset()[0]]\fnp.stack(kept).reshape(7)",
}


def fail(run, cells):
    for cell in cells.split("\f"):
        run(cell)
    return sys.last_value


@pytest.mark.parametrize("cells", STYLES.values(), ids=STYLES)
@pytest.mark.parametrize("length", [3, 2])
def test_an_error_on_an_observation_is_read_only_if_that_is_unsound(shell, run, cells, length):
    error = fail(run, f"{ENV}\nenv = Belt(first={length})\f{cells}")
    report = pop_up_for(Scene(error, namespace=shell.user_ns))
    assert is_worth_a_look(error) == bool(report) == (length == 2)


@pytest.mark.parametrize(
    "cells",
    [
        "state, _ = env.reset()\nstate = tuple(state > 0)\fstate + 1",
        "obs, reward, _, _, _ = env.step(0)\n'reward: ' + reward",
        "_ = env.reset()\n[][0]",
        "env.reset()\nnp.array([[1.0], [1.0, 2.0]], dtype=float)",
        "env.reset()\ncurves = [[1.0], [1.0, 2.0]]\nnp.array(curves, dtype=float)",
        "envs = gym.vector.SyncVectorEnv([Belt, Belt])\nobs, _ = envs.reset()\nobs[5]",
        "obs, _ = Belt(first=2).reset()\fsettings = {}\fsettings['rate']",
        "gym.utils.seeding.np_random(-1)",
        "gym.spaces.Discrete(0)",
        "gym.wrappers.TimeLimit(env, steps=3)",
    ],
)
def test_it_dismisses(run, cells):
    assert not is_worth_a_look(fail(run, f"{ENV}\nenv = Belt()\f{cells}"))


def test_an_error_far_from_any_env_is_dismissed_unread(run):
    run(f"{ENV}\nenv = Belt(first=2)\nobs, info = env.reset()")
    run("kept = [obs, [1]]")
    run("settings = {}")
    for cell, is_near in (("settings['rate']", False), ("np.stack(kept)", True)):
        assert is_worth_a_look(fail(run, cell)) == is_near


def test_a_librarys_error_is_read_if_it_shows_a_symptom(run):
    assert is_worth_a_look(fail(run, f"{ENV}\fgym.utils.colorize('text', 'mauve')"))


# These show something that an env could have caused, so only the reader can clear them.
WITH_A_LEAD = (
    "a reward is misused beside a faulty observation",
    "a reset inside a cast refuses its argument",
)


def unrelated(name, *marks):
    crashes = (crash for crash in read(name) if crash.code is None and crash.name not in WITH_A_LEAD)
    return [pytest.param(crash, id=crash.name, marks=marks) for crash in crashes]


@pytest.mark.parametrize(
    "crash",
    [
        *unrelated("gymnasium_loops"),
        *unrelated("torch_loops", pytest.mark.slow),
        *unrelated("sb3", pytest.mark.slow),
    ],
)
def test_it_dismisses_the_unrelated_crashes(run, crash):
    needs(*(name for name in ("torch", "optree", "stable_baselines3") if name in crash.preamble))
    assert not is_worth_a_look(fail(run, f"{crash.preamble}\f{crash.cell}"))


def test_an_unrelated_error_on_an_observation_does_not_load_the_reader(kernel):
    ran = kernel.run(f"""{ENV}
import sys
env = Belt()
obs, info = env.reset()
get_ipython().events.register("post_run_cell", lambda _: print("rlinspect.report" in sys.modules))
obs.reshape(7)""")
    assert not ran.ok
    assert ran.text.endswith("False\n")


@given(nested_spaces, st.sampled_from(["shape", "key", "index", "type", "dtype", "refusal"]))
def test_a_value_that_plainly_fits_has_no_fault_that_gives_the_symptom(space, symptom):
    space.seed(0)
    codes, spec = codes_behind({symptom}), compile_space(space)
    for _, _, leaf, rebuild in leaves_of(space, space.sample()):
        for value in map(rebuild, [leaf, *variations(leaf), *breakages(leaf)]):
            if plainly_fits(value, space, codes):
                assert not [
                    m.code for m in spec.mismatches(value) if m.severity != "note" and m.code in codes
                ]


@pytest.mark.slow
@pytest.mark.parametrize("call", ["PPO('CnnPolicy', Belt())", "PPO('CnnPolicy', 'Thumbnail-v0')"])
def test_it_passes_on_a_space_that_a_trainer_refuses(shell, run, call):
    needs("stable_baselines3")
    run(ENV)
    run("""
        from stable_baselines3 import PPO
        class Thumbnail(Belt):
            observation_space = gym.spaces.Box(0, 255, (8, 8, 3), np.uint8)
        gym.register("Thumbnail-v0", Thumbnail)
    """)
    assert "unsupported-space" in run(call)


def test_it_sees_the_pair_in_an_f_string(run):
    run(ENV)
    assert "reset-pair" in run("env = Belt()\nobs = env.reset()\nprint(f'shape: {obs.shape}')")


def test_it_runs_no_property_of_an_env(shell, run):
    run(ENV)
    run("""
        class Lazy(Belt):
            observation_space = property(lambda self: asked.append(1) or Belt.observation_space)
        asked, env = [], Lazy()
        %rlpopup off
    """)
    assert is_worth_a_look(fail(run, "obs, _ = env.reset()\nobs[9]"))
    assert not shell.user_ns["asked"]


def test_a_cast_of_an_envs_own_reset_is_not_taken_for_the_pair(run):
    run(ENV)
    run("class Old(Belt):\n    reset = lambda self, **_: [[1], [1, 2]]")
    run("env = gym.wrappers.TransformReward(Old(), abs)")
    output = run("np.array(env.reset(), dtype=float)")
    assert "ValueError" in output
    assert "reset-pair" not in output


def test_a_short_leaf_is_found_among_states_of_which_some_are_none():
    whole, short = {"a": np.zeros(3)}, {"a": np.zeros(2)}
    groups = next(mixed_columns([whole, whole, whole, short, short, None]))
    assert [len(group) for group in groups] == [3, 2, 1]
