"""Real installs under a running kernel, and real terminals beside it."""

import json

import pytest

from tests.installation.environments import (
    NUMPY_1,
    NUMPY_2,
    SYSTEM_PATH,
    Environment,
    alarms,
    doctor_in,
    mend,
    only_alarm,
    row,
    run,
    wheel,
)

pytestmark = pytest.mark.slow

REPLACED = f"numpy {NUMPY_1} is loaded, but {NUMPY_2} is on disk."
BOAT = """
import gymnasium, hull
class Boat(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}
    def step(self, action):
        return 0, hull.drag(), True, False, {}
"""


def rlcheck(kernel, what="CartPole-v1"):
    ran = kernel.run(f"%load_ext rlinspect\n%rlcheck {what} --steps 50")
    assert ran.ok and not ran.tracebacks, ran.text
    return kernel.last_report(), ran.text


def install_toy(env, name, version, text):
    env.install(wheel(env.home, name, version, {f"{name}/__init__.py": text}))


def test_a_clean_venv_with_an_editable_install_is_quiet(env):
    with env.kernel() as kernel:
        assert rlcheck(kernel)[0]["findings"] == []
        report = doctor_in(kernel)
    assert alarms(report) == []
    assert row(report, "packages", "numpy")[1][:2] == [NUMPY_1, NUMPY_1]


def test_numpy_replaced_between_two_reports(env):
    with env.kernel() as kernel:
        assert rlcheck(kernel)[0]["ok"]
        env.install(f"numpy=={NUMPY_2}")
        report, text = rlcheck(kernel)
        assert only_alarm(report, "stale-import")["aside"]
        assert REPLACED in text and "Restart the kernel" in text
        status, versions = row(doctor_in(kernel), "packages", "numpy")
        assert (status, versions[:2]) == ("warning", [NUMPY_1, NUMPY_2])
    with env.kernel() as restarted:
        assert rlcheck(restarted)[0]["ok"]


@pytest.mark.parametrize(
    ("loaded", "installed", "first_cell"),
    [
        (NUMPY_1, NUMPY_2, "import numpy"),
        (NUMPY_2, NUMPY_1, "import numpy"),
        (NUMPY_2, NUMPY_1, "%load_ext rlinspect\nimport gymnasium"),
    ],
    ids=["upgrade", "downgrade", "after gymnasium"],
)
def test_numpy_replaced_before_the_first_report(env, loaded, installed, first_cell):
    env.install(f"numpy=={loaded}")
    with env.kernel() as kernel:
        assert kernel.run(first_cell).ok
        env.install(f"numpy=={installed}")
        for _ in range(2):  # a failed import leaves other traces than no import
            report, text = rlcheck(kernel)
            assert only_alarm(report, "stale-import")
            assert f"numpy {loaded} is loaded, but {installed} is on disk." in text
            assert "Restart the kernel" in text
        assert only_alarm(doctor_in(kernel), "stale-import")


def test_a_failed_import_of_the_replaced_package_is_the_cause(env):
    with env.kernel() as kernel:
        kernel.run("import numpy, sys\nfrom rlinspect.installation import ride_along")
        env.install(f"numpy=={NUMPY_2}")
        for cell, aside in [("import numpy.testing", False), ("numpy.zeros(3).reshape(2)", True)]:
            assert not kernel.run(cell).ok
            assert kernel.value("[(f.message, f.aside) for f in ride_along(error=sys.last_value)]") == [
                [REPLACED, aside]
            ]


def test_packages_ride_along_only_if_the_env_uses_them(env):
    install_toy(env, "hull", "1.0", "def drag(): return 1.0")
    install_toy(env, "charts", "1.0", "__version__ = '1.0'")
    with env.kernel() as kernel:
        assert kernel.run(BOAT + "import charts").ok
        install_toy(env, "charts", "2.0", "__version__ = '2.0'")
        assert rlcheck(kernel, "Boat")[0]["findings"] == []
        assert (
            only_alarm(doctor_in(kernel), "stale-import")["message"]
            == "charts 1.0 is loaded, but 2.0 is on disk."
        )
        install_toy(env, "hull", "2.0", "def drag(): return 2.0")
        assert (
            "hull 2.0 was installed after"
            in only_alarm(rlcheck(kernel, "Boat")[0], "stale-import")["message"]
        )
        env.uninstall("hull")
        assert "has been removed" in only_alarm(rlcheck(kernel, "Boat")[0], "stale-import")["message"]


def test_a_package_installed_before_its_import_is_not_stale(env):
    with env.kernel() as kernel:
        install_toy(env, "hull", "1.1", "__version__ = '1.0'\ndef drag(): return 1.0")
        assert kernel.run(BOAT).ok
        assert rlcheck(kernel, "Boat")[0]["findings"] == []
        assert alarms(doctor_in(kernel)) == []


def test_the_terminal_opens_on_another_venv(env, tmp_path):
    other = Environment.venv(tmp_path / "other", f"numpy=={NUMPY_2}", "pip")
    (env.home / ".bashrc").write_text(f". {other.prefix}/bin/activate\nexport OMP_NUM_THREADS=7\n")
    with env.kernel() as kernel:
        report = doctor_in(kernel)
    finding = only_alarm(report, "other-interpreter")
    assert str(other.python) in finding["message"]
    assert f"has numpy {NUMPY_2} ({NUMPY_1} here), and lacks gymnasium and dm-tree." in finding["message"]
    assert report["comparison"]["columns"][:3] == ["Loaded in the kernel", "On disk", "A new terminal"]
    assert row(report, "packages", "numpy")[1][:3] == ["not imported", NUMPY_1, NUMPY_2]
    assert row(report, "variables", "OMP_NUM_THREADS")[1][2] == "7"
    assert row(report, "working folder")[0] == "match"
    mend(finding, JUPYTER_DATA_DIR=str(tmp_path / "jupyter"))
    (spec,) = tmp_path.glob("jupyter/kernels/*/kernel.json")
    assert json.loads(spec.read_text())["argv"][0] == str(other.python)


def test_the_terminal_has_the_same_python_but_another_path(env):
    env.install("--target", env.home / "extra", f"numpy=={NUMPY_2}")
    profile = f". {env.prefix}/bin/activate\n"
    (env.home / ".profile").write_text(". ~/.bashrc\n")
    with env.kernel() as kernel:
        (env.home / ".bashrc").write_text(profile)
        report = doctor_in(kernel)
        assert (report["findings"], len(report["comparison"]["columns"])) == ([], 3)
        (env.home / ".bashrc").write_text(profile + "export PYTHONPATH=~/extra\n")
        report = doctor_in(kernel)
        assert "finds other packages" in only_alarm(report, "other-interpreter")["message"]
        assert row(report, "sys.path", "1")[1][1:] == ["its own site-packages", str(env.home / "extra")]
        (env.home / ".bashrc").write_text("sleep 60\n")
        (notice,) = doctor_in(kernel)["notices"]
        assert notice.startswith("A new terminal's `python` is unknown, because")


def test_the_pip_of_the_notebook_belongs_to_another_venv(env, tmp_path):
    other = Environment.venv(tmp_path / "other", f"numpy=={NUMPY_2}", "pip")
    with env.kernel(PATH=f"{other.prefix}/bin:{SYSTEM_PATH}") as kernel:
        assert str(other.prefix) in kernel.run("!pip --version").text
        finding = only_alarm(doctor_in(kernel), "other-interpreter")
    assert finding["message"].startswith(f"The Python behind `!pip` is {other.python}")
    assert "%pip install" in finding["fix"]["text"]


def test_no_secret_reaches_the_report(env, tmp_path):
    index = "https://me:SECRET-1@packages.invalid/simple"
    secrets = {"HF_TOKEN": "SECRET-2", "PIP_INDEX_URL": index, "UV_INDEX_URL": index, "PYTHONPATH": index}
    (env.home / ".bashrc").write_text(
        f"export API_KEY=SECRET-3 PIP_EXTRA_INDEX_URL={index}\necho SECRET-4 >&2\n"
    )
    private = wheel(
        tmp_path, "private", "1.0", {"private.py": ""}, ["gymnasium", f"engine @ {index}/engine.whl"]
    )
    env.install("--no-deps", private)
    with env.kernel(**secrets) as kernel:
        shown = kernel.run(f"%load_ext rlinspect\n%rldoctor --python {env.python}").outputs
        forms = kernel.value(
            "[(r := __import__('rlinspect').last_report()).to_dict(), r.to_html(), r.to_markdown()]"
        )
    everything = json.dumps([shown, forms])
    assert "requires `engine`" in everything and "PYTHONPATH" in everything
    assert "SECRET" not in everything


def test_the_checks_import_neither_numpy_nor_gymnasium(env):
    code = "import sys, rlinspect.installation as i; i.ride_along(); i.diagnose(); print(*sys.modules)"
    assert not {"numpy", "gymnasium"} & set(run(env.python, "-c", code).split())
