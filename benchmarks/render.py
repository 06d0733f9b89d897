"""Comparing a nested value with its space and showing it, beside treescope showing the value alone.

Name sizes to run only those, as in `render.py 10 1000`. With --no-paint it starts no browser.
"""

import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import treescope
from gymnasium import spaces
from timing import best_times, print_table

from rlinspect import compare
from rlinspect.render.display import forms

ROUNDS = {10: 300, 1_000: 7, 10_000: 2}
"""How often to time each number of leaves."""
PAINT = Path(__file__).with_name("paint.js").read_text(encoding="utf-8")


def robot():
    """Ten leaves."""
    return spaces.Dict(
        pose=spaces.Dict(xy=spaces.Box(-9, 9, (2,)), speed=spaces.Box(-1, 1, (2,)), floor=spaces.Discrete(4)),
        sensors=spaces.Dict(
            lidar=spaces.Box(0, 5, (16,)), grid=spaces.Box(0, 1, (8, 8)), bumpers=spaces.MultiBinary(4)
        ),
        arm=spaces.Tuple([spaces.Box(-3, 3, (6,)), spaces.Box(-1, 1, (6,)), spaces.Discrete(2)]),
        battery=spaces.Box(0, 1, (1,)),
    )


def case(leaves, broken):
    """A value and its space, in which the lidars of the last `broken` robots are too short."""
    space = spaces.Dict({f"robot_{index:04}": robot() for index in range(leaves // 10)}, seed=0)
    value = space.sample()
    for each in list(value.values())[::-1][:broken]:
        each["sensors"]["lidar"] = np.ones(14, np.float32)
    return value, space


def ours(value, space):
    return forms(compare(value, space), "benchmark")


def paint_times(outputs, rounds):
    """Each output's least seconds from entering a blank page to the first frame that shows its content."""
    from playwright.sync_api import sync_playwright

    best = [float("inf")] * len(outputs)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(rounds):
            for index, html in enumerate(outputs):
                with browser.new_page() as page:
                    best[index] = min(best[index], page.evaluate(PAINT, html) / 1000)
    return best


def beside(mine, theirs):
    return f"{mine * 1000:,.1f} ms", f"{theirs * 1000:,.1f} ms", f"{theirs / mine:.1f}"


def main():
    paints = "--no-paint" not in sys.argv
    rows = []
    for leaves in [int(word) for word in sys.argv[1:] if word.isdigit()] or ROUNDS:
        for broken in sorted({0, 1, leaves // 10}):
            value, space = case(leaves, broken)
            contenders = partial(ours, value, space), partial(treescope.render_to_html, value)
            shown, theirs = (contender() for contender in contenders)
            times = best_times(*contenders, rounds=ROUNDS[leaves])
            sizes = (f"{len(output.encode()) / 1000:,.0f} KB" for output in ("".join(shown.values()), theirs))
            painted = (
                beside(*paint_times([shown["text/html"], theirs], min(ROUNDS[leaves], 5))) if paints else ()
            )
            rows.append((f"{leaves:,}", f"{broken:,}", *beside(*times), *sizes, *painted))
    columns = ["leaves", "broken", "compare and render", "treescope", "ratio", "output", "treescope"]
    print_table(columns + ["paint", "treescope", "ratio"] * paints, rows)


if __name__ == "__main__":
    main()
