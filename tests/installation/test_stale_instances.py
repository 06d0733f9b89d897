import pytest

from rlinspect.installation import diagnose, ride_along

MAZE = """
import gymnasium
class Maze(gymnasium.Env):
    size = 3
    action_space = gymnasium.spaces.Discrete(2)
    def __init__(self, walls=1):
        self.walls = walls
    def step(self, action):
        return 1 / action
    @property
    def area(self):
        return self.size * 2
"""
IN_A_FUNCTION = """
def make():
    class Maze:
        def step(self): return 2
    return Maze()
env = make(); make()
"""
IN_A_LOOP = """
envs = []
for n in 1, 2:
    class Row:
        size = n
        def step(self): ...
    envs.append(Row())
"""


def stale(*envs, error=None):
    return [finding for finding in ride_along(envs, error) if finding.code == "stale-instance"]


def after(shell, *cells):
    for cell in cells:
        shell.run_cell(cell).raise_error()
    return shell.user_ns["env"]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("1 / action", "1 + action", "`step`"),
        ("1 / action", "1.0 / action", "`step`"),
        ("size = 3", "size = 4", "`size`"),
        ("Discrete(2)", "Discrete(3)", "`action_space`"),
        ("walls=1", "walls=2", "`__init__`"),
        ("* 2", "** 2", "`area`"),
        ("def step", "def move", "`step` and `move`"),
    ],
)
def test_a_changed_class_makes_its_envs_stale(shell, old, new, named):
    (finding,) = stale(after(shell, MAZE, "env = Maze()", MAZE.replace(old, new)))
    assert (
        finding.message
        == f"`env` was made from an older version of `Maze`, from before your change to {named}."
    )
    assert (finding.severity, finding.aside, finding.fix.text) == ("warning", True, "Make the env again.")
    assert stale(after(shell, "env = Maze()")) == []


@pytest.mark.parametrize(
    "cells",
    [
        ["import copy; env = copy.deepcopy(Maze())", MAZE],
        ["env = Maze()", "# a comment\n\n" + MAZE.replace("return 1", "# why\n        return 1")],
        ["env = Maze(); Maze.size += 1", MAZE],
        ["env = Maze()", "Maze = 3"],
        ["env = Maze()", "del Maze"],
        ["class Maze(Maze):\n    def step(self, action): return 2\nenv = Maze()"],
        [IN_A_FUNCTION],
        [IN_A_LOOP, "env = envs[0]"],
        [
            f"scope = {{'__name__': '__main__'}}; exec({MAZE.replace('1 /', '2 /')!r}, scope)",
            "env = scope['Maze']()",
        ],
    ],
    ids=[
        "same cell",
        "comments",
        "attribute set",
        "rebound",
        "deleted",
        "extended",
        "local",
        "loop",
        "other namespace",
    ],
)
def test_what_only_looks_like_a_changed_class(shell, cells):
    assert stale(after(shell, MAZE, *cells)) == []


def test_a_changed_base_names_the_subclass_to_run_again(shell):
    env = after(shell, MAZE, "class Big(Maze): pass\nenv = Big()", MAZE.replace("= 3", "= 4"))
    assert stale(env)[0].fix.text == "Run the cell that defines `Big` again, then make the env again."


def test_it_leads_only_when_the_old_code_failed(shell):
    env = after(shell, MAZE, "env = Maze()", MAZE.replace("1 / action", "action") + "    def show(self): ...")
    for cell, aside in [
        ("env.step(0)", False),
        ("env.show()", False),
        ("env.shwo()", True),
        ("int('x')", True),
    ]:
        assert stale(env, error=shell.run_cell(cell).error_in_exec)[0].aside is aside, cell


def test_the_doctor_finds_wrapped_envs_and_registered_ids(shell):
    def messages():
        return [finding.message for finding in diagnose().findings if finding.code == "stale-instance"]

    after(shell, MAZE, "env = gymnasium.Wrapper(Maze())", MAZE.replace("= 3", "= 4"))
    assert "was made from an older version of `Maze`" in messages()[0]
    after(shell, "env = None; gymnasium.register('Maze-v7', Maze)")
    try:
        assert messages() == []
        after(shell, MAZE)
        assert messages()[0].startswith("The id `Maze-v7` still points at an older version of `Maze`")
    finally:
        after(shell, "del gymnasium.envs.registry['Maze-v7']")


def test_odd_objects_are_left_alone(shell):
    class Touchy:
        def __getattribute__(self, name):
            touched.append(name)
            raise RuntimeError

    touched = []
    env = after(shell, MAZE, "env = Maze()", MAZE.replace("= 3", "= 4"))
    shell.user_ns["touchy"] = Touchy()
    assert len(stale(env, shell.user_ns["touchy"], None, 3)) == 1
    assert touched == []
    del shell.user_ns["touchy"]
