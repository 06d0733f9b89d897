"""The commands, their options and their help."""

from __future__ import annotations

import argparse
from textwrap import dedent

from rlinspect import __version__

_STATUS = "exit status: 0 ok, 1 an error or a warning was found, 2 could not run, 3 inconclusive"
_EXAMPLES = {
    "rlinspect": """
        rlinspect check maze.py:Maze
        rlinspect run train.py --lr 3e-4
        rlinspect explain train.log
        rlinspect doctor""",
    "check": """
        rlinspect check CartPole-v1
        rlinspect check maze.py:Maze --for sb3 --seconds 30
        rlinspect check 'maze.py:Maze(size=9)' --policy agent.py:act
        rlinspect check games.mazes:make_env --json""",
    "explain": """
        rlinspect explain train.log
        python train.py 2>&1 | rlinspect explain""",
    "doctor": """
        rlinspect doctor
        rlinspect doctor --python ~/envs/old/bin/python""",
    "run": """
        rlinspect run train.py --lr 3e-4
        rlinspect run --html crash.html train.py
        rlinspect run -m agents.train""",
}


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="rlinspect")
    _describe(
        parser, "rlinspect", "Shows where an RL env breaks its contract, which line did it, and the fix."
    )
    parser.add_argument("--version", action="version", version=f"rlinspect {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, status: str = _STATUS) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary)
        _describe(added, name, f"{summary[0].upper()}{summary[1:]}.", status)
        added.add_argument("--json", action="store_true", help="print JSON, and all other output to stderr")
        added.add_argument("--html", metavar="FILE", help="also write the report as a web page")
        return added

    check = command("check", "run an env against its contract")
    check.add_argument("env", metavar="ENV", help="a registered id, module:name or file.py:name")
    check.add_argument("--steps", type=int, metavar="N", help="stop after N steps")
    check.add_argument(
        "--seconds", type=float, metavar="S", help="stop after S seconds (with neither: 10,000 steps or 3 s)"
    )
    check.add_argument("--seed", type=int, default=0, metavar="N", help="the first seed (default: 0)")
    check.add_argument(
        "--policy", metavar="NAME", help="a function or a model, as module:name or file.py:name"
    )
    check.add_argument("--for", dest="trainer", choices=("sb3", "rllib"), help="add this trainer's limits")
    check.add_argument(
        "--ignore",
        action="extend",
        type=lambda codes: codes.replace(",", " ").split(),
        default=[],
        metavar="CODES",
        help="leave out these codes, separated by commas",
    )

    explain = command("explain", "explain the crash in a log")
    explain.add_argument(
        "log", metavar="LOG", nargs="?", default="-", help="a file (default: standard input)"
    )

    doctor = command("doctor", "look for faults in the installation")
    doctor.add_argument("--python", metavar="PATH", help="the interpreter to compare this one with")

    run = command("run", "run a script, and explain its crash", "exit status: that of the script")
    run.usage = "%(prog)s [-h] [--json] [--html FILE] [-m] SCRIPT [ARGUMENT ...]"
    run.add_argument("-m", dest="is_module", action="store_true", help="SCRIPT is a module, as for python -m")
    run.add_argument(
        "script",
        metavar="SCRIPT",
        nargs=argparse.REMAINDER,
        help="a Python file; all that follows goes to it",
    )
    return parser.parse_args(words)


def _describe(parser: argparse.ArgumentParser, name: str, description: str, status: str = _STATUS) -> None:
    examples = dedent(_EXAMPLES[name]).replace("\n", "\n  ")
    parser.description, parser.epilog = description, f"examples:{examples}\n\n{status}"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.allow_abbrev = False
