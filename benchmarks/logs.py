"""How long `explain` takes over a log, by its size and by what it holds."""

from functools import partial

from timing import best_times, print_table

from rlinspect.crashes.logs import explain_text

CRASH = """Traceback (most recent call last):
  File "/home/me/train.py", line 41, in <module>
    model.learn(256)
  File "/venv/site-packages/stable_baselines3/common/vec_env/dummy_vec_env.py", line 111, in _save_obs
    self.buf_obs[key][env_idx] = obs[key]
                                 ~~~^^^^^
KeyError: 'battery'
"""
FROM_A_WORKER = "".join(f"\x1b[36m(RolloutWorker pid=27)\x1b[0m {line}\n" for line in CRASH.splitlines())
NESTING = (
    "ValueError: The two structures don't have the same nested structure.\nFirst structure: type=list str=["
)

# Each log is its start, then its filler over and over.
LOGS = {
    "progress, after a crash": (CRASH, "2025-03-04 05:06:07,890 INFO train.py:12 -- mean return 21.5\n"),
    "a worker's tracebacks": ("", FROM_A_WORKER),
    "the same on one line": ("", FROM_A_WORKER.replace("\n", " ")),
    "one huge structure": (NESTING, "{'place': array([0.5, 1.5], dtype=float32)}, "),
    "open brackets": (NESTING, "(["),
    "one-letter lines": ("", "x\n"),
}
MEGABYTES = (1, 10)


def main():
    rows = []
    for name, (start, filler) in LOGS.items():
        texts = [start + filler * (size * 10**6 // len(filler)) for size in MEGABYTES]
        small, large = best_times(*(partial(explain_text, text) for text in texts), rounds=3)
        rows.append((name, f"{small:.2f} s", f"{large:.2f} s", f"{large / small:.1f}"))
    print_table(("log", *(f"{size} MB" for size in MEGABYTES), "ratio"), rows)


if __name__ == "__main__":
    main()
