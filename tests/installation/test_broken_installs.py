"""Each fault is made with a real installer, and each command is run to see that it mends it."""

import json
import sys
import sysconfig

import pytest

from tests.installation.environments import (
    NUMPY_1,
    NUMPY_2,
    PROJECT,
    Environment,
    alarms,
    mend,
    only_alarm,
    program,
    run,
    wheel,
)
from tests.support import legacy_python

pytestmark = pytest.mark.slow

EXTENSION = """
#include <Python.h>
#include <numpy/arrayobject.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "engine", NULL, -1, NULL};
PyMODINIT_FUNC PyInit_engine(void) { import_array(); return PyModule_Create(&definition); }
"""
RIDE_ALONG = """
import json
from rlinspect.installation import ride_along
error = None
try:
    {}
except Exception as raised:
    error = raised
print(json.dumps([(f.code, f.severity, f.aside) for f in ride_along(error=error)]))
"""


def riding_with(statement, python, folder):
    return json.loads(run(python, "-c", RIDE_ALONG.format(statement), cwd=folder).splitlines()[-1])


def mend_and_recheck(env, finding, **variables):
    mend(finding, **variables)
    assert alarms(env.doctor()) == []


def install_extension(env, tag, *flags):
    """A wheel compiled against the numpy that is installed now."""
    (env.home / "engine.c").write_text(EXTENSION)
    headers = run(env.python, "-c", "import numpy; print(numpy.get_include())").strip()
    includes = f"-I{headers}", f"-I{sysconfig.get_path('include')}"
    run(program("cc"), "-shared", "-fPIC", *includes, *flags, "engine.c", "-o", "engine.so", cwd=env.home)
    files = {"engine.so": (env.home / "engine.so").read_bytes()}
    tag = f"py3-none-{sysconfig.get_platform().replace('linux', tag).replace('-', '_')}"
    env.install(wheel(env.home, "engine", "1.0", files, ["numpy"], tag))


def test_a_declared_requirement_is_not_met(env):
    sails = {"sails.py": "from numpy import concat"}
    env.install("--no-deps", wheel(env.home, "sails", "1.0", sails, ["gymnasium", "numpy>=2,<2.3"]))
    finding = only_alarm(env.doctor(), "version-conflict")
    assert finding["message"] == f"sails 1.0 requires `numpy<2.3,>=2`, but numpy {NUMPY_1} is installed."
    assert riding_with("import gymnasium", env.python, env.work) == []
    assert riding_with("import sails", env.python, env.work) == [["version-conflict", "error", False]]
    mend_and_recheck(env, finding)


def test_an_extra_counts_once_another_package_asks_for_it(env):
    requires = ["gymnasium", "numpy>=2; extra == 'fast'", "numpy<1; sys_platform == 'vms'"]
    env.install("--no-deps", wheel(env.home, "sails", "1.0", {"sails.py": ""}, requires))
    assert alarms(env.doctor()) == []
    env.install(
        "--no-deps", wheel(env.home, "regatta", "1.0", {"regatta.py": ""}, ["gymnasium", "sails[fast]"])
    )
    assert only_alarm(env.doctor(), "version-conflict")["message"].startswith("sails[fast] 1.0 requires")


def test_a_conflict_outside_the_work_is_a_note(env):
    env.install("--no-deps", wheel(env.home, "ledger", "1.0", {"ledger.py": ""}, ["numpy>=2"]))
    assert [(f["code"], f["severity"]) for f in env.doctor()["findings"]] == [("version-conflict", "note")]


def test_gym_with_numpy_2_counts_only_where_gym_is_used(env):
    env.install("gym==0.26.2", f"numpy=={NUMPY_2}")
    step = "import gym; env = gym.make('CartPole-v1'); env.reset(); env.step(0)"
    assert alarms(env.doctor()) == []
    assert riding_with("__import__('gym')", env.python, env.work) == []
    assert riding_with("import gym", env.python, env.work) == [["version-conflict", "note", True]]
    assert riding_with(step, env.python, env.work) == [["version-conflict", "error", False]]
    mend(env.doctor()["findings"][0])
    run(env.python, "-c", step)


def test_ray_2_0_with_gym_0_26(tmp_path):
    python = legacy_python()
    code = "import json, rlinspect; print(json.dumps(rlinspect.doctor().to_dict()))"
    first = json.loads(run(python, "-c", code, cwd=tmp_path))["findings"][0]
    assert (first["code"], first["severity"]) == ("version-conflict", "error")
    assert first["message"].startswith("ray 2.0.0 does not work with gym 0.26.2")
    assert first["effects"] == [
        "ray[rllib] 2.0.0 requires `gym<0.24.0,>=0.21.0`, but gym 0.26.2 is installed."
    ]
    assert first["fix"]["command"].endswith("python -m pip install gym==0.23.1")
    check = "import gym, ray.rllib.utils; ray.rllib.utils.check_env(gym.make('Taxi-v3'))"
    assert riding_with(check, python, tmp_path) == [["version-conflict", "error", False]]


@pytest.mark.parametrize("tag", ["linux", "manylinux2014"])
def test_an_extension_built_for_numpy_1(env, tag):
    install_extension(env, tag)
    assert alarms(env.doctor()) == []
    env.install(f"numpy=={NUMPY_2}")
    finding = only_alarm(env.doctor(), "abi-mismatch")
    assert (
        finding["message"] == f"`engine` of engine 1.0 was built for numpy 1, but ran with numpy {NUMPY_2}."
    )
    assert riding_with("import engine", env.python, env.work) == [["abi-mismatch", "error", False]]
    mend_and_recheck(env, finding)


def test_an_extension_built_for_a_newer_api(env):
    env.install(f"numpy=={NUMPY_2}")
    install_extension(env, "manylinux2014", "-DNPY_TARGET_VERSION=NPY_2_1_API_VERSION")
    assert alarms(env.doctor()) == []
    env.install(f"numpy=={NUMPY_1}")
    finding = only_alarm(env.doctor(), "abi-mismatch")
    assert "needs numpy 2.1 or later (C API 0x13), but ran with numpy 1.25 to 1.26" in finding["message"]
    mend_and_recheck(env, finding)


def test_a_file_in_the_working_folder_hides_a_package(env):
    (env.work / "numpy").mkdir()  # without __init__.py it hides nothing
    (env.work / "gym.py").write_text("")  # and neither does this, with no gym installed
    assert alarms(env.doctor()) == []
    (env.work / "gymnasium.py").write_text("")
    finding = only_alarm(env.doctor(), "shadowed-module")
    assert finding["message"].startswith(f"`import gymnasium` finds {env.work}/gymnasium.py, which hides")
    assert riding_with("pass", env.python, env.work) == []
    for statement in [
        "import gymnasium; gymnasium.make",
        "from gymnasium import Env",
        "import gymnasium.spaces",
    ]:
        assert riding_with(statement, env.python, env.work) == [["shadowed-module", "error", False]]
    mend_and_recheck(env, finding)


def test_a_project_that_hides_its_own_install_is_a_note(env):
    (env.work / "harbour").mkdir()
    (env.work / "harbour/__init__.py").write_text("")
    project = "[project]\nname = 'harbour'\nversion = '1.0'\ndependencies = ['gymnasium']\n"
    (env.work / "pyproject.toml").write_text(project)
    env.install(env.work)
    (finding,) = env.doctor()["findings"]
    assert (finding["code"], finding["severity"]) == ("shadowed-module", "note")
    assert finding["fix"]["command"].endswith(f"-e {env.work}")


def test_a_folder_on_pythonpath_hides_the_venvs_copy(env):
    env.install("--target", env.home / "extra", f"numpy=={NUMPY_2}")
    finding = only_alarm(env.doctor(PYTHONPATH=str(env.home / "extra")), "shadowed-module")
    assert (
        finding["message"] == f"numpy {NUMPY_2} in {env.home}/extra hides this environment's numpy {NUMPY_1}."
    )


def test_two_versions_in_one_folder(env):
    run(env.python, "-m", "pip", "install", "--ignore-installed", "--no-compile", f"numpy=={NUMPY_2}")
    finding = only_alarm(env.doctor(), "duplicate-install")
    assert finding["message"].startswith(f"numpy {NUMPY_1} and {NUMPY_2} are installed in the same folder")
    mend_and_recheck(env, finding)
    assert run(env.python, "-c", "import numpy.testing; print(numpy.__version__)").strip() == NUMPY_2


def test_an_editable_package_whose_version_moved_on(env):
    project = env.home / "pettingzoo"
    (project / "src/pettingzoo").mkdir(parents=True)
    (project / "pyproject.toml").write_text("[project]\nname = 'pettingzoo'\nversion = '1.0'\n")
    env.install("-e", project, "--no-deps")
    (project / "src/pettingzoo/__init__.py").write_text("__version__ = '1.' + '1'")
    assert riding_with("import pettingzoo", env.python, env.work) == []
    assert alarms(env.doctor()) == []


def test_a_conda_environment(tmp_path):
    env = Environment(tmp_path)
    python = "python={}.{}".format(*sys.version_info)
    run(program("micromamba"), "create", "-qy", "-p", env.prefix, "-c", "conda-forge", python, "pip", "numpy")
    env.install("-e", PROJECT)
    env.variables["PATH"] += f":{program('micromamba').rpartition('/')[0]}"
    assert alarms(env.doctor()) == []

    user = {"PYTHONUSERBASE": str(env.home / ".local")}
    env.install("--prefix", user["PYTHONUSERBASE"], f"numpy=={NUMPY_1}")
    finding = only_alarm(env.doctor(), "shadowed-module")
    assert "user folder" in finding["fix"]["text"]
    mend_and_recheck(env, finding, **user)

    env.install(f"numpy=={NUMPY_1}")
    finding = only_alarm(env.doctor(), "duplicate-install")
    assert finding["message"].startswith(f"pip has installed numpy {NUMPY_1} over conda's")
    mend_and_recheck(env, finding, MAMBA_ALWAYS_YES="true", CONDA_CHANNELS="conda-forge")
    run(env.python, "-c", "import numpy.testing")
