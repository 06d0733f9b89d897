"""The example notebooks run top to bottom, and show what their text says."""

from pathlib import Path

import nbformat
import pytest

from tests.crashes.script import alarms
from tests.support import Kernel, needs

pytestmark = pytest.mark.slow
NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


def reports_of(name, folder, isolated=False):
    """The report that each cell showed, by the cell's id."""
    reports = {}
    with Kernel(folder, isolated=isolated, env={"OMP_NUM_THREADS": "1"}) as kernel:
        for cell in nbformat.read(NOTEBOOKS / name, as_version=4).cells:
            if cell.cell_type == "code":
                assert not cell.outputs
                ran = kernel.run(cell.source)
                assert ran.ok != ("raises-exception" in cell.metadata.get("tags", [])), ran.tracebacks
                if any("text/html" in output.get("data", {}) for output in ran.outputs):
                    reports[cell.id] = kernel.last_report()
    return reports


def cause(report):
    first = alarms(report)[0]
    return first["code"], first["source"]["text"]


def test_stable_baselines3(tmp_path):
    needs("stable_baselines3")
    reports = reports_of("crashes_sb3.ipynb", tmp_path)
    assert cause(reports["crash-nan"]) == ("bad-reward", "return self.distance / self.charge")
    assert reports["crash-worker"]["findings"][0]["code"] == "env-raised"
    assert cause(reports["why-worker"]) == ("env-raised", "return -self.tolls[int(self.distance) // 3]")
    assert cause(reports["crash-caller"]) == ("reset-pair-as-observation", "obs = env.reset()")


def test_rllib(tmp_path):
    needs("ray", "torch")
    reports = reports_of("crashes_rllib.ipynb", tmp_path, isolated=True)
    assert reports["crash-remote"]["findings"]
    for name in ("crash-local", "why-remote", "why-tune"):
        assert cause(reports[name]) == (
            "wrong-shape",
            "return self.temperatures[self.hour : self.hour + 4].copy()",
        )
