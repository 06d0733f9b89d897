"""Takes report.png in JupyterLab. From the project's root: `python -m docs.images.screenshot`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.browser.lab import Notebook, Server, chromium, new_notebook

ENV = """
import gymnasium as gym
import numpy as np
from gymnasium import spaces

class Vacuum(gym.Env):
    action_space = spaces.Discrete(2)
    observation_space = spaces.Dict(
        pose=spaces.Dict(xy=spaces.Box(-9, 9, (2,)), heading=spaces.Box(-np.pi, np.pi, (1,))),
        sensors=spaces.Dict(bumper=spaces.Discrete(2), lidar=spaces.Box(0, 5, (16,))),
    )

    def observe(self):
        beams = np.linspace(0, 2 * np.pi, 16, endpoint=False, dtype=np.float32)
        ranges = 3 + self.x * np.cos(beams)
        lidar = ranges[ranges < 5]
        pose = {"xy": np.float32([self.x, 0.5]), "heading": np.float32([1.57])}
        return {"pose": pose, "sensors": {"bumper": 0, "lidar": lidar}}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.time = 0.0, 0
        return self.observe(), {}

    def step(self, action):
        self.x += 0.05 if action else -0.017
        self.time += 1
        return self.observe(), 0.0, False, self.time == 100, {}
"""


def main():
    with TemporaryDirectory() as folder, Server(folder) as server, chromium() as browser:
        server.write("vacuum.ipynb", new_notebook(ENV, "%load_ext rlinspect\n%rlcheck Vacuum --steps 600"))
        page = browser.new_page(viewport={"width": 1460, "height": 2000}, device_scale_factor=1.5)
        notebook = Notebook(page, server, "vacuum.ipynb")
        notebook.run(0, 1)
        notebook.card(1).get_by_role("button", name="Check again").wait_for()
        notebook.activate(0)
        notebook.cell(1).screenshot(path=Path(__file__).with_name("report.png"))
        notebook.close()


if __name__ == "__main__":
    main()
