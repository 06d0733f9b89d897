import json
import re
import shlex
import subprocess
import sys

import pytest

import rlinspect
from rlinspect.cli.parser import parse
from tests.cli.shell import COMMAND, LOG, codes


def test_the_command_and_the_module_tell_the_version(cli):
    as_module = cli.run(sys.executable, "-m", "rlinspect", "--version")
    assert cli("--version").stdout == as_module.stdout == f"rlinspect {rlinspect.__version__}\n"


@pytest.mark.parametrize("command", [[], ["check"], ["explain"], ["doctor"], ["run"]])
def test_help_has_examples_that_parse(cli, command):
    examples = re.findall(r"^  (?:.*\| )?rlinspect (.*)", cli(*command, "--help").stdout, re.M)
    assert len(examples) >= 2
    for words in map(shlex.split, examples):
        assert parse(words).command == (command or words)[0]


def test_no_command_is_an_error(cli):
    assert "usage: rlinspect" in cli.refusal()


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_declines(cli, no_color, coloured):
    cli.write("train.log", LOG)
    screen = cli.on_terminal("explain", "train.log", NO_COLOR=no_color).read()
    assert "step-return" in screen
    assert ("\x1b[" in screen) == coloured


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_reader_that_leaves_early_causes_no_complaint(options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([COMMAND, "explain", *options], **pipes) as process:
        process.stdout.close()
        process.stdin.write(LOG.encode())
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_the_doctor_sees_the_working_folder(cli):
    cli.write("gymnasium.py", "")
    ran = cli("doctor", "--json", "--python", sys.executable)
    assert "shadowed-module" in codes(json.loads(ran.stdout))
    assert ran.returncode == 1
