import json

import pytest

from tests.cli.shell import FAULTY_LINE, MAZE, codes


def test_a_correct_env_is_calm(cli):
    ran = cli("check", "CartPole-v1", "--steps", "40")
    assert ran.returncode == 0
    assert "checked 40 steps" in ran.stdout


def test_a_fault_is_printed_with_its_line_and_saved_as_a_page(cli):
    ran = cli("check", "maze.py:Narrow", "--steps", "40", "--html", "report.html")
    assert ran.returncode == 1
    assert "wrong-shape" in ran.stdout
    assert f"maze.py, line 17:  {FAULTY_LINE}" in ran.stdout
    assert "\x1b" not in ran.stdout
    assert "wrong-shape" in (cli.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name",
    ["maze:Narrow", "maze.py:Maze(**{'size':4})", "my games/v1.2.py::make", "games/mazes/ids.py:Thin-v0"],
)
def test_ways_to_name_an_env(cli, name):
    cli.write("my games/neighbour.py", MAZE)
    cli.write("my games/v1.2.py", "from neighbour import Narrow\ndef make(): return Narrow()")
    cli.write("games/__init__.py", "")
    cli.write("games/mazes/__init__.py", "")
    cli.write("games/base.py", MAZE)
    cli.write("games/mazes/ids.py", "from ..base import Narrow, gym\ngym.register('Thin-v0', Narrow)")
    report = cli.report("check", name, "--steps", "40", status=1)
    assert codes(report) == ["wrong-shape"]
    assert report["findings"][0]["source"]["text"] == FAULTY_LINE


def test_a_file_saved_on_windows(cli):
    line = f"{FAULTY_LINE}  # côté"
    (cli.folder / "OLD.PY").write_text(MAZE.replace(FAULTY_LINE, line), "utf-8-sig", newline="\r\n")
    report = cli.report("check", "OLD.PY:Narrow", "--steps", "40", status=1)
    assert report["findings"][0]["source"]["text"] == line


def test_a_policy_chooses_the_actions(cli):
    cli.write("agent.py", "def stay(observation): return 0")
    assert cli.report("check", "maze:Narrow", "--steps", "40", "--policy", "agent.py:stay", status=0)["ok"]


def test_ignored_codes_do_not_fail_the_run(cli):
    ignored = "--ignore", "bad-info,wrong-shape", "--ignore", "bad-flag"
    assert cli.report("check", "maze:Narrow", "--steps", "40", *ignored, status=0)["ok"]


def test_json_stands_alone_whoever_prints(cli):
    noise = """
import atexit, os
print("on import")
atexit.register(print, "on exit")
def make():
    os.write(1, b"from C\\n")
    os.system("echo from a child")
    return Maze()
"""
    cli.write("loud.py", MAZE + noise)
    ran = cli("check", "loud.py:make", "--steps", "40", "--json")
    assert json.loads(ran.stdout)["ok"]
    assert {"on import", "on exit", "from C", "from a child"} <= set(ran.stderr.splitlines())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["maze.py:Maez"], "defines no `Maez` when it is imported. Did you mean `Maze`?"),
        (["maze.py"], "`maze.py:Maze` or `maze.py:Narrow`"),
        (["gone.py:Maze"], "There is no file gone.py."),
        (["my work/maze.ipynb:Maze"], "maze.ipynb is a notebook"),
        (["gone:Maze"], "No module named 'gone'"),
        (["Nowhere-v0"], "Nowhere"),
        (["Maze"], "Name your own env as `file.py:name`"),
        (["broken.py:Maze"], "broken.py, line 2: 1 / 0"),
        (["script.py:Maze"], 'if __name__ == "__main__"'),
        (["maze:Maze", "--steps", "0"], "`steps` must be a whole number from 1 up"),
        (["maze:Maze", "--policy", "stay"], "neither `file.py:name` nor `module:name`"),
        (["maze:Maze", "--html", "gone/report.html"], "there is no folder"),
        (["maze:Maze", "--html", "maze.py"], "would write a web page to maze.py"),
    ],
)
def test_bad_input_gets_its_cause(cli, words, cause):
    cli.write("broken.py", "pass\n1 / 0")
    cli.write("script.py", "raise SystemExit(0)")
    assert cause in cli.refusal("check", *words)


def test_an_env_that_exits_is_not_taken_for_correct(cli):
    cli.write("quits.py", "def make(): raise SystemExit(0)")
    assert cli("check", "quits.py:make").returncode == 2
