"""Reports of every kind that the views must show well."""

from dataclasses import replace

import numpy as np
from gymnasium import spaces

from rlinspect import compare
from rlinspect.checks.history import History
from rlinspect.report import Cell, Comparison, Edit, Finding, Fix, Occurrence, Replay, Report, Row, Source
from rlinspect.structure import compile_space, value_findings
from rlinspect.structure.picture import picture

HOSTILE = "</script><img src=x onerror=window.hacked=1> **bold** $x$ [a](b) ``` \x1b[31m"
ROBOT = spaces.Dict(
    pose=spaces.Dict(xy=spaces.Box(-10, 10, (2,)), heading=spaces.Box(-3.2, 3.2, (1,))),
    sensors=spaces.Dict(bumper=spaces.Discrete(2), lidar=spaces.Box(0, 5, (16,))),
)
STALE = Finding(
    "stale-import",
    "warning",
    "installation",
    "numpy 1.26.4 is loaded, but 2.2.6 is on disk.",
    Fix("Restart the kernel, or put the loaded version back.", command="pip install numpy==1.26.4"),
    blame="installation",
    aside=True,
)


def sample(space):
    space.seed(0)
    return space.sample()


def run(space, observe, steps=600, length=150):
    """The timeline of a run, and its last good and first bad observations."""
    spec, history, good, bad = compile_space(space), History(), None, None
    for index in range(steps):
        episode, step = divmod(index, length)
        observation = observe(episode + 1, step)
        mismatches = spec.mismatches(observation)
        history.record(episode + 1, step, spec, observation, mismatches, bool(mismatches))
        if bad is None:
            good, bad = (good, observation) if mismatches else (observation, None)
    return history.timeline(), good, bad


def every_field():
    def observe(episode, step):
        observation = sample(ROBOT)
        reach = 2 + step * episode / 90
        observation["sensors"]["lidar"] = np.float32(reach * np.abs(np.sin(np.arange(16) / 3 + 0.3)))
        return observation

    timeline, good, bad = run(ROBOT, observe)
    spec = compile_space(ROBOT)
    (finding,) = value_findings(bad, spec, columns=("Your value (step 136)", "The space, with a sample"))
    lines = (
        "    def scan(self):",
        "        ranges = self.world.cast(self.pose)",
        "        return ranges",
        "",
    )
    finding = replace(
        finding,
        fix=replace(finding.fix, edit=Edit(41, 41, "        return ranges.copy()", lines[2])),
        source=Source("<cell>", 41, lines[2], "Cell 4", context=lines, context_start=39),
        declared=Source("robot.py", 12, "lidar = spaces.Box(0, 5, (16,))"),
        layer="The env itself made the value; `TimeLimit` passed it on.",
        occurrence=Occurrence(2, 136, 155, 596),
        effects=("The reward of those steps is NaN.",),
        replay=Replay(0, ("1", "0"), "env.reset(seed=0)\nfor action in [1, 0]:\n    env.step(action)"),
        last_good=picture(good, spec, (), name="obs", columns=("Step 135", "The space")),
    )
    notices = ("`render` was not checked.",)
    return Report((finding, STALE), "Robot: checked 596 steps in 4 episodes.", notices, timeline=timeline)


def calm():
    space = spaces.Box(np.float32([-4.8, -np.inf]), np.float32([4.8, np.inf]))
    timeline, _, _ = run(space, lambda episode, step: np.float32([np.sin(step / 30) * episode, step]))
    return Report((), "Cart: checked 596 steps in 4 episodes.", timeline=timeline)


def keys():
    value = sample(ROBOT)
    value["sensors"] = {"bumper": 2, "lidar": np.zeros(14, np.float32)}
    value["pose"] = {"xy": np.zeros(2), "headnig": value["pose"]["heading"]}
    return compare(value, ROBOT, names=("obs", "space"))


def agents():
    space = spaces.Dict({f"agent_{index:02}": ROBOT for index in range(100)})
    value = sample(space)
    value["agent_07"]["sensors"]["lidar"][[3, 9]] = np.nan, -1
    value["agent_42"]["pose"]["xy"] = [0.5, 1.5]
    return compare(value, space, names=("obs", "space"))


def scene():
    y, x = np.mgrid[:64, :80]
    image = np.dstack([60 + y, 130 + y, 250 - y]).astype(np.uint8)
    image[y > 46 + 4 * np.sin(x / 9)] = 50, 150, 70
    image[(x - 58) ** 2 + (y - 16) ** 2 < 70] = 255, 200, 30
    image[34:50, 14:30] = 210, 50, 40
    return image


def image():
    return compare(
        scene().transpose(2, 0, 1), spaces.Box(0, 255, (64, 80, 3), np.uint8), names=("obs", "space")
    )


def matrix():
    prices = np.float32(np.outer(np.linspace(0.1, 1, 14), np.abs(np.sin(np.arange(30) / 4))))
    prices[3, 5:9], prices[10:12, 22] = np.nan, 4
    return compare({"window": prices}, spaces.Dict(window=spaces.Box(0, 1, (14, 30))), names=("obs", "space"))


def pair():
    return compare((sample(ROBOT), {"seed": 1}), ROBOT, names=("obs", "space"))


def two_values():
    first = {"frame": scene(), "stats": (1.0, 2.0, 3.0)}
    second = {"frame": scene()[..., ::-1].astype(np.float32), "stats": (1.0, 2.0)}
    return compare(first, second, names=("mine", "theirs"))


def interpreters():
    rows = (
        Row("Python", (Cell("3.11.7"), Cell("3.11.7"), Cell("3.12.1", marks=((2, 6),))), "note"),
        Row("numpy", (Cell("1.26.4", marks=((0, 6),)), Cell("2.2.6"), None), "warning"),
        Row("gymnasium", (Cell("1.1.0"),) * 3),
    )
    tree = Comparison(("Kernel", "Disk", "Terminal"), Row("packages", (Cell(""),) * 3, children=rows))
    return Report(
        (replace(STALE, aside=False, confidence="likely"),), "Compared 3 interpreters.", comparison=tree
    )


def hostile():
    space = spaces.Dict({HOSTILE: spaces.Box(0, 1, (2,)), "text": spaces.Text(5)})
    report = compare({HOSTILE: np.float32([2, 0]), "text": HOSTILE}, space)
    source = Source(HOSTILE, 1, HOSTILE)
    finding = replace(
        report.findings[0],
        message=HOSTILE,
        fix=Fix(HOSTILE, Edit(1, 1, HOSTILE, "x"), HOSTILE),
        source=source,
        declared=source,
        layer=HOSTILE,
        effects=(HOSTILE,),
        replay=Replay(None, (HOSTILE,), HOSTILE),
    )
    return Report((finding,), HOSTILE, (HOSTILE,))


GALLERY = (every_field, calm, keys, agents, image, matrix, pair, two_values, interpreters, hostile)
