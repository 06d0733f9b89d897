import json
import subprocess
import sys

import pytest

HEAVY = {"numpy", "gymnasium", "anywidget"}


@pytest.mark.parametrize(
    "code",
    [
        """from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
assert shell.run_cell("%load_ext rlinspect").success and shell.find_line_magic("rlcheck")""",
        "from rlinspect.cli.parser import parse; parse(['doctor'])",
    ],
    ids=["extension", "command line"],
)
def test_loading_imports_nothing_heavy(code, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    listing = "\nimport json, sys; print(json.dumps(list(sys.modules)))"
    loaded = set(json.loads(subprocess.check_output([sys.executable, "-c", code + listing])))
    assert "rlinspect" in loaded
    assert not loaded & HEAVY
