"""Lines and edits in the cells of a real kernel."""

import time
from textwrap import dedent

IMPORTS = "import gymnasium\nimport numpy as np\nfrom gymnasium import spaces"
ENV = dedent("""\
    %config InteractiveShell.cache_size = 1000
    class Café(gymnasium.Env):
        observation_space = spaces.Dict(queue=spaces.Box(0, 9, (2,)))
        action_space = spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return self._get_obs(), {}

        def _get_obs(self):
            entrées = np.zeros(2)  # naïve
            return {"queue": entrées}

        def step(self, action):
            return self._get_obs(), 0.0, True, False, {}
    """)


def test_the_line_counts_within_its_cell_and_rlfix_gives_a_cell_that_mends_it(kernel):
    kernel.run(IMPORTS)
    number = kernel.run(ENV).reply["execution_count"]
    kernel.run("%rlcheck Café --steps 20")
    source = kernel.last_report()["findings"][0]["source"]
    assert (source["cell"], source["line"]) == (f"Cell {number}", 11)

    (new_cell,) = kernel.run("%rlfix").reply["payload"]
    assert not new_cell["replace"]
    assert new_cell["text"] == ENV.replace("np.zeros(2)", "np.zeros(2, dtype=np.float32)").rstrip()
    kernel.run(new_cell["text"])
    kernel.run("%rlcheck Café --steps 20")
    assert kernel.last_report()["ok"]
    assert "nothing to fix" in kernel.run("%rlfix").text


def test_rlfix_prints_a_diff_for_a_file_and_leaves_it_alone(kernel, tmp_path):
    file, text = tmp_path / "cafe.py", f"{IMPORTS}\n{ENV.partition(chr(10))[2]}"
    file.write_text(text, encoding="utf-8")
    assert "no report yet" in kernel.run("%rlfix").text
    kernel.run("import cafe\n%rlcheck cafe.Café --steps 20")
    assert "\n+        entrées = np.zeros(2, dtype=np.float32)  # naïve\n" in kernel.run("%rlfix").text
    assert file.read_text(encoding="utf-8") == text

    file.write_text(f"\n{text}", encoding="utf-8")
    assert "has changed since the report" in kernel.run("%rlfix").text


def test_a_long_run_shows_progress_and_an_interrupt_gives_the_report_so_far(kernel):
    kernel.run(f"{IMPORTS}\n{ENV}")
    kernel.client.execute("%rlcheck Café --seconds 200")
    deadline = time.monotonic() + 100
    while "Checking Café" not in str(
        kernel.client.get_iopub_msg(timeout=deadline - time.monotonic())["content"]
    ):
        pass
    kernel.manager.interrupt_kernel()
    assert kernel.client.get_shell_msg(timeout=100)["content"]["status"] == "ok"
    report = kernel.last_report()
    assert report["findings"][0]["code"] == "wrong-dtype" and "interrupted" in report["notices"][0]
