import pytest

from tests.cli.shell import MAZE, Shell


@pytest.fixture
def cli(tmp_path):
    """Runs `rlinspect` in a folder that holds maze.py."""
    shell = Shell(tmp_path)
    shell.write("maze.py", MAZE)
    return shell
