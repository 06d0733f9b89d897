"""The tour runs top to bottom, and shows what its text says."""

from pathlib import Path

import nbformat

from tests.cli.shell import codes
from tests.support import Kernel

TOUR = Path(__file__).parents[2] / "notebooks/tour.ipynb"
CELLS = {cell.id: cell for cell in nbformat.read(TOUR, as_version=4).cells}
REPORTS = {
    "check-correct": set(),
    "check-faulty": {"wrong-shape"},
    "diff": {"out-of-bounds", "missing-key"},
    "crash": {"wrong-shape"},
    "why": {"wrong-shape"},
    "log": {"step-return"},
    "check-fixable": {"wrong-dtype"},
    "watch": {"wrong-shape"},
}
FAULTY_LINE, MENDED_LINE = "lidar = ranges[ranges < self.reach]", "lidar = np.minimum(ranges, self.reach)"


def test_the_tour(tmp_path):
    runs, reports = {}, {}
    with Kernel(tmp_path, env={"SHELL": ""}) as kernel:  # so that the doctor runs nobody's profile
        for name, cell in CELLS.items():
            if cell.cell_type == "code":
                ran = runs[name] = kernel.run(cell.source)
                assert ran.ok != ("raises-exception" in cell.metadata.get("tags", [])), ran.tracebacks
                if any("text/html" in output.get("data", {}) for output in ran.outputs):
                    reports[name] = kernel.last_report()

        assert reports.pop("doctor")["comparison"]  # what it finds depends on the machine
        assert {name: set(codes(report)) for name, report in reports.items()} == REPORTS
        for name in ("check-faulty", "crash", "why", "watch"):
            assert reports[name]["findings"][0]["source"]["text"] == FAULTY_LINE

        assert MENDED_LINE in CELLS["about-report"].source
        assert kernel.run(CELLS["vacuum"].source.replace(FAULTY_LINE, MENDED_LINE)).ok
        assert kernel.run(runs["fix"].reply["payload"][0]["text"]).ok
        for env in ("Vacuum", "Thermostat"):
            assert kernel.value(f"rlinspect.check({env}, steps=500).ok")


def test_the_tour_is_saved_without_outputs():
    assert not [name for name, cell in CELLS.items() if cell.get("outputs")]
