"""`%load_ext rlinspect` against importing its dependencies, and each command against Python doing as much."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import best_times, print_table

ROUNDS = 7
IN_A_FRESH_SHELL = """
import sys, time
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_cell("pass")
start = time.perf_counter()
shell.run_cell(sys.argv[1]).raise_error()
print(time.perf_counter() - start)
"""
FILES = {
    "steps.py": """
import gymnasium
env = gymnasium.make("CartPole-v1", disable_env_checker=True)
env.reset(seed=0)
for _ in range(10_000):
    if any(env.step(env.action_space.sample())[2:4]):
        env.reset()
""",
    "crash.py": """
import gymnasium
env = gymnasium.make("CartPole-v1")
env.reset()
obs, reward, done, info = env.step(0)
""",
}
# A command, its exit status, and what Python is given to compare with.
COMMANDS = [
    ("--version", 0, "-c pass"),
    ("check CartPole-v1 --steps 10000", 0, "steps.py"),
    ("explain crash.log", 1, "crash.py"),
    ("explain 10MB.log", 1, "crash.py"),
    ("doctor", None, "-m pip check"),
    ("run steps.py", 0, "steps.py"),
    ("run crash.py", 1, "crash.py"),
]


def python(folder, *words, status=None):
    ran = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    assert status in (None, ran.returncode), ran.stderr
    return ran


def loading(folder):
    cells = "%load_ext rlinspect", "import gymnasium, anywidget"
    runs = [[python(folder, "-c", IN_A_FRESH_SHELL, cell, status=0) for cell in cells] for _ in range(ROUNDS)]
    ours, theirs = (min(float(ran.stdout) for ran in column) for column in zip(*runs))
    return row(cells[0], ours, cells[1], theirs)


def commands(folder):
    for name, text in FILES.items():
        Path(folder, name).write_text(text)
    log = python(folder, "crash.py", status=1).stderr
    Path(folder, "crash.log").write_text(log)
    progress = "".join(f"iteration {count:9}  mean reward {count % 997:9}\n" for count in range(233_000))
    Path(folder, "10MB.log").write_text(progress + log)
    for words, status, peer in COMMANDS:
        command = partial(python, folder, "-m", "rlinspect", *words.split(), status=status)
        ours, theirs = best_times(command, partial(python, folder, *peer.split()), rounds=ROUNDS)
        yield row(f"rlinspect {words}", ours, f"python {peer}", theirs)


def row(name, seconds, peer, peer_seconds):
    return name, f"{seconds * 1000:.0f}", peer, f"{peer_seconds * 1000:.0f}", f"{seconds / peer_seconds:.2f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["", "ms", "against", "ms", "ratio"], [loading(scratch), *commands(scratch)])
