import sys
from textwrap import dedent

import pytest

pytest.register_assert_rewrite("tests.crashes.script")


@pytest.fixture(autouse=True)
def no_earlier_error():
    sys.last_value = None  # pytest deletes it before each test, so there is nothing to restore


@pytest.fixture
def run(shell, capsys):
    """Runs a cell in this process, and gives all that it printed."""

    def output_of(cell):
        capsys.readouterr()
        shell.run_cell(dedent(cell), store_history=True)
        return "".join(capsys.readouterr())

    return output_of
