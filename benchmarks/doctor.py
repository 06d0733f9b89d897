"""The checks that ride along, and the whole doctor against `pip check`, in this interpreter's stack."""

import json
import subprocess
import sys

from timing import best_times, print_table

FRESH = "import rlinspect; print(rlinspect.doctor())"
# As in a kernel at work: whichever trainers are installed are loaded, and there is an env.
AT_WORK = """
import contextlib, json, time
import gymnasium, rlinspect.report
for trainer in "stable_baselines3", "ray.rllib":
    with contextlib.suppress(ImportError):
        __import__(trainer)
env = gymnasium.make("CartPole-v1")

def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start

def ride_along():
    from rlinspect.installation import ride_along
    ride_along([env, env.unwrapped])

print(json.dumps([[seconds(call) for _ in range(6)] for call in (ride_along, rlinspect.doctor)]))
"""


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True).stdout


def at_work():
    """The least seconds of the first and of a later call, of the quick checks and of the doctor."""
    runs = [json.loads(python("-c", AT_WORK).splitlines()[-1]) for _ in range(5)]
    for times in zip(*runs):
        yield min(run[0] for run in times)
        yield min(min(run[1:]) for run in times)


def main():
    assert "Checked" in python("-c", FRESH)
    doctor, pip_check = best_times(lambda: python("-c", FRESH), lambda: python("-m", "pip", "check"))
    labels = [
        "ride-along checks, first call with their import",
        "ride-along checks, later calls",
        "doctor in a working process, first call",
        "doctor in a working process, later calls",
        "doctor in a fresh process, with its printing",
        "pip check",
    ]
    times = [*at_work(), doctor, pip_check]
    rows = [(label, f"{time * 1000:.0f}", f"{time / pip_check:.2f}") for label, time in zip(labels, times)]
    print_table(["", "ms", "of pip check"], rows)


if __name__ == "__main__":
    main()
