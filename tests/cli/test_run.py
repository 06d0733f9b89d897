import json
import signal
import sys

import pytest

from tests.cli.shell import codes
from tests.support import needs

LIKE_PYTHON = {
    "surroundings": """
        import sys, neighbour
        print(__name__, __file__, __spec__, __package__, sys.argv, sys.path[0], input())
        print(vars(sys.modules["__main__"]) is globals(), "numpy" in sys.modules, file=sys.stderr)""",
    "status": "raise SystemExit(7)",
    "last words": "raise SystemExit('no data')",
    "hard exit": "import os; os.write(2, b'gone'); os._exit(9)",
    "signal": "import os; os.write(2, b'gone'); os.kill(os.getpid(), 15)",
    "interrupt": "raise KeyboardInterrupt",
    "much output": "import sys; sys.stderr.write('é' * 500_000)",
    "exit handler": """
        import atexit, pickle, sys
        class Model: pass
        atexit.register(lambda: print(pickle.dumps(Model()), file=sys.stderr))""",
    "spawn": """
        import multiprocessing
        def double(number): return 2 * number
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(double, [1, 2]))""",
    "fork": """
        import os
        if child := os.fork():
            print(os.waitpid(child, 0)[1])""",
}
OLD_LOOP = """
import os
from maze import Maze
os.chdir("/")
env = Maze()
env.reset()
print("training")
obs, reward, done, info = env.step(0)
"""


@pytest.mark.parametrize("script", LIKE_PYTHON.values(), ids=LIKE_PYTHON)
def test_a_script_runs_as_under_python(cli, script):
    cli.write("jobs/train.py", script)
    cli.write("jobs/neighbour.py", "")
    words = "jobs/train.py", "--json", "-h", "--", "two words", "--ver"
    ours, pythons = cli("run", *words, input="hi"), cli.run(sys.executable, *words, input="hi")
    assert (ours.returncode, ours.stdout, ours.stderr) == (pythons.returncode, pythons.stdout, pythons.stderr)


@pytest.mark.parametrize("module", ["jobs.train", "jobs", "gone"])
def test_a_module_runs_as_under_python(cli, module):
    script = "import sys; from . import RATE; print(__name__, __spec__.name, sys.argv, sys.path[0], RATE)"
    cli.write("jobs/__init__.py", "RATE = 3")
    cli.write("jobs/train.py", script)
    cli.write("jobs/__main__.py", script)
    ours, pythons = cli("run", "-m", module, "-m"), cli.run(sys.executable, "-m", module, "-m")
    assert (ours.returncode, ours.stdout) == (pythons.returncode, pythons.stdout)
    assert ours.stderr.partition(": ")[2] == pythons.stderr.partition(": ")[2]


def test_a_modules_crash_is_explained(cli):
    cli.write("train.py", OLD_LOOP)
    assert codes(cli.report("run", "-m", "train", status=1)) == ["step-return"]


@pytest.mark.parametrize("script", ["int('x')", "def broken(:"])
def test_an_unrelated_crash_keeps_its_traceback_and_gets_no_culprit(cli, script):
    cli.write("train.py", script)
    ran = cli("run", "--json", "train.py")
    assert ran.returncode == 1
    assert ran.stderr.startswith(cli.run(sys.executable, "train.py").stderr)
    assert codes(json.loads(ran.stdout)) == []


def test_a_crash_is_explained_under_its_traceback(cli):
    cli.write("train.py", OLD_LOOP)
    ran = cli("run", "--html", "crash.html", "train.py")
    assert (ran.returncode, ran.stdout) == (1, "training\n")
    assert ran.stderr.index("ValueError: too many values") < ran.stderr.index("step-return")
    assert "step-return" in (cli.folder / "crash.html").read_text(encoding="utf-8")


def test_json_after_a_run_without_a_crash(cli):
    cli.write("train.py", "print('training')")
    assert cli.report("run", "train.py", status=0)["summary"] == "train.py ended without a crash."


def test_a_workers_crash_is_read_from_its_output(cli):
    script = """
        import multiprocessing
        from maze import Maze
        def work():
            env = Maze()
            obs, reward, done, info = env.step(0)
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start()
        worker.join()"""
    cli.write("train.py", script)
    assert codes(cli.report("run", "train.py", status=0)) == ["step-return"]


def test_a_script_keeps_its_terminal_and_its_ctrl_c(cli):
    script = """
        import os, sys, time
        try:
            print("columns:", os.get_terminal_size(2).columns, file=sys.stderr)
            for _ in range(2000):
                time.sleep(0.1)
        finally:
            print("saving", file=sys.stderr)"""
    cli.write("train.py", script)
    terminal = cli.on_terminal("run", "train.py")
    terminal.expect_exact("columns: 97\r\n")
    terminal.sendintr()
    assert "saving" in terminal.read()
    terminal.wait()
    assert terminal.signalstatus == signal.SIGINT


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Name a script"),
        (["gone.py"], "No such file"),
        (["python", "maze.py"], "Leave out `python`"),
        (["train.ipynb"], "is a notebook"),
    ],
)
def test_what_is_no_script_is_refused(cli, words, cause):
    assert cause in cli.refusal("run", *words)


@pytest.mark.slow
def test_sb3_in_spawned_workers(cli):
    needs("stable_baselines3")
    script = """
        from stable_baselines3 import PPO
        from stable_baselines3.common.vec_env import SubprocVecEnv
        from maze import Maze
        class Old(Maze):
            def step(self, action):
                return super().step(action)[:4]
        if __name__ == "__main__":
            PPO("MlpPolicy", SubprocVecEnv([Old], start_method="spawn"), n_steps=64).learn(64)"""
    cli.write("train.py", script)
    assert codes(cli.report("run", "train.py", status=1)) == ["step-return"]
