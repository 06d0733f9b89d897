"""What a newcomer does first, in JupyterLab: check an env, compare values, and meet a crash."""

import pytest

from tests.support import needs

needs("playwright", "nbformat")
from playwright.sync_api import expect

from tests.browser.lab import Notebook, new_notebook, row

pytestmark = pytest.mark.slow
ENV = """
import gymnasium as gym
import numpy as np
from gymnasium import spaces

class Robot(gym.Env):
    observation_space = spaces.Dict(
        pose=spaces.Dict(xy=spaces.Box(-1, 1, (2,))), lidar=spaces.Box(0, 5, (16,))
    )
    action_space = spaces.Discrete(2)

    def observe(self):
        lidar = np.ones(14 if self.time == 3 else 16, np.float32)
        return {"pose": {"xy": np.zeros(2, np.float32)}, "lidar": lidar}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        self.time += 1
        return self.observe(), 0.0, self.time == 10, False, {}
"""


@pytest.fixture(scope="module")
def notebook(context, server):
    server.write("main.ipynb", new_notebook("%load_ext rlinspect", ENV, "", ""))
    opened = Notebook(context.new_page(), server, "main.ipynb")
    opened.run(0)
    yield opened
    opened.close()


@pytest.fixture
def run(notebook):
    """Runs a cell with the faulty env defined, and gives its card."""

    def ran(cell, index=2):
        notebook.edit(index, cell)
        notebook.run(index)
        return notebook.card(index)

    ran(ENV, 1)
    return ran


def test_check_fold_mend_and_check_again(run):
    card = run("%rlcheck Robot --steps 200")
    expect(card.locator(".rli-message").first).to_contain_text("has shape (14,), but the space says (16,)")
    expect(card.locator(".rli-blamed").first).to_contain_text("np.ones(14")
    expect(row(card, "obs['lidar']").locator("mark")).to_have_text(["14", "16"])
    for is_open in True, False, True:
        row(card, "obs['pose']").click()
        expect(row(card, "obs['pose']['xy']")).to_be_visible(visible=is_open)

    again = card.get_by_role("button", name="Check again")
    run(ENV.replace("14 if", "12 if"), 1)
    again.click()
    expect(row(card, "obs['lidar']").locator("mark")).to_have_text(["12", "16"])
    expect(row(card, "obs['pose']['xy']")).to_be_visible()

    run("del Robot", 3)
    again.click()
    expect(card.get_by_role("alert")).to_contain_text("name 'Robot' is not defined")

    run(ENV.replace("14 if", "16 if"), 1)
    again.click()
    expect(card.locator(".rli-headline")).to_contain_text("checked 200 steps in")
    expect(card.locator(".rli-finding, .rli-failure:visible")).to_have_count(0)
    assert card.bounding_box()["height"] < 150


@pytest.mark.parametrize("target", ["Robot()", "lambda: Robot()", "Robot-v0"])
def test_an_instance_a_factory_and_an_id(run, target):
    run("gym.register('Robot-v0', Robot)", 3)
    expect(run(f"%rlcheck {target} --steps 50")).to_contain_text("has shape (14,)")


def test_a_value_against_a_space_and_against_a_value(run):
    card = run("obs = {'lidar': np.ones(16)}\n%rldiff obs, Robot.observation_space")
    expect(row(card, "obs['lidar']").locator(".rli-cell mark")).to_have_text(["float64", "float32"])
    expect(row(card, "obs['pose']")).to_contain_text("absent")
    card = run("a, b = {'k': [1]}, {'k': (1,)}\n%rldiff a, b")
    expect(row(card, "a['k']").locator("mark")).to_have_text(["list", "tuple"])


@pytest.mark.parametrize(
    ("library", "cell", "columns"),
    [
        (
            "tree",
            "import tree\nold, new = {'k': 1}, {'k': (1, 2)}\ntree.assert_same_structure(old, new)",
            "new",
        ),
        (
            "gymnasium",
            "envs = gym.vector.SyncVectorEnv([Robot])\nenvs.reset()\nfor _ in range(5): envs.step([0])",
            "Your",
        ),
        (
            "stable_baselines3",
            "from stable_baselines3.common.vec_env import DummyVecEnv\n"
            "envs = DummyVecEnv([lambda: gym.wrappers.FilterObservation(Robot(), ['lidar'])])\n"
            "envs.reset()\nfor _ in range(5): envs.step([0])",
            "Your",
        ),
    ],
    ids=["dm-tree", "gymnasium", "sb3"],
)
def test_a_crash_pops_up_under_its_traceback(run, notebook, library, cell, columns):
    needs(library)
    card = run(cell)
    expect(card.locator(".rli-columns .rli-cell").first).to_contain_text(columns)
    expect(card.locator(".rli-is-error").first).to_be_visible()
    traceback = notebook.output(2).locator(".jp-RenderedText", has_text="Traceback")
    assert traceback.bounding_box()["y"] < card.bounding_box()["y"]


def test_an_unrelated_error_gets_nothing(run, notebook):
    card = run("int('x')")
    expect(notebook.output(2)).to_contain_text("invalid literal")
    run("pass", 3)
    expect(card).to_have_count(0)
