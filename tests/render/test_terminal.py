import os
import sys

from tests.support import needs


def test_terminal_ipython_shows_the_tree_in_colour(tmp_path):
    needs("pexpect", "IPython>=8")  # IPython 7 in a terminal prints the `repr`.
    import pexpect

    cell = "import rlinspect; display(rlinspect.compare({'a': [1]}, {'a': 1}))"
    variables = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "IPYTHONDIR": str(tmp_path)}
    screen = pexpect.run(f'{sys.executable} -m IPython -c "{cell}"', env=variables, timeout=120).decode()
    assert "\x1b[31m✗\x1b[0m a" in screen
    assert "\x1b[1;4mlist\x1b[0m, 1 item" in screen
