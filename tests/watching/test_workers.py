"""`check(factory, workers=N)`, on a real Ray of two nodes."""

import sys
from dataclasses import replace

import pytest

import rlinspect
from rlinspect.checks.merging import merged
from rlinspect.report import Finding, Fix, Occurrence, Report, Source
from rlinspect.report.timeline import Timeline
from tests.support import Kernel, needs
from tests.watching.envs import Single

CLUSTER = """
import ray
from ray.cluster_utils import Cluster
node = dict(num_cpus=2, object_store_memory=80_000_000, node_ip_address="127.0.0.1", include_dashboard=False)
cluster = Cluster(initialize_head=True, head_node_args=node)
cluster.add_node(**node)
ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
"""

ENV = """
import ctypes, os, pathlib, resource, time
import gymnasium, numpy as np, rlinspect
HERE = pathlib.Path.cwd()

class Mine(gymnasium.Env):
    observation_space = gymnasium.spaces.Dict(depth=gymnasium.spaces.Box(0, 1, (2,)))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, fates="", pause=0):
        self.fates, self.pause, self.fate = fates.split(), pause, None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None and self.fates:
            self.fate = self.fates[seed // 1_000_000]
            (HERE / f"{ray.get_runtime_context().get_node_id()}.node").touch()
        self.age = 0
        return {"depth": np.zeros(2, np.float32)}, {}

    def step(self, action):
        self.age += 1
        time.sleep(self.pause)
        if self.fate == "dies":
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            ctypes.string_at(0)
        while self.fate == "hangs":
            time.sleep(1000)
        depth = np.zeros(2, np.float32)
        if self.fate == "errs" and self.age == 7:
            depth = np.zeros(3, np.float32)
        return {"depth": depth}, 0.0, self.age == 10, False, {}
"""


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    needs("ray")
    with Kernel(tmp_path_factory.mktemp("cluster"), isolated=True) as kernel:
        try:
            assert all(kernel.run(cell).ok for cell in ("%load_ext rlinspect", ENV, CLUSTER))
            yield kernel
        finally:
            kernel.run("ray.shutdown(); cluster.shutdown()")


def checked(notebook, line):
    ran = notebook.run(f"%rlcheck {line}")
    assert ran.ok, (ran.text, ran.tracebacks)
    return notebook.last_report()


@pytest.mark.slow
def test_a_dying_and_a_hanging_worker_are_findings_and_the_others_are_merged(notebook):
    patience = "import rlinspect.checks.workers as workers; workers.PATIENCE = {}".format
    notebook.run(patience(10))
    report = checked(notebook, "lambda: Mine('errs dies hangs errs', 0.01) --workers 4 --steps 800")
    notebook.run(patience(60))
    shape, *lost = (found for found in report["findings"] if not found["aside"])
    hung, died = sorted(lost, key=lambda found: "died" in found["message"])
    assert report["summary"] == "Mine: checked 400 steps on 2 of 4 workers."
    assert (shape["code"], shape["path"], shape["occurrence"]["count"]) == ("wrong-shape", ["depth"], 40)
    assert (shape["source"]["cell"], shape["source"]["line"]) == ("Cell 2", 30)
    assert died["message"].startswith("The worker with seed 1000000 died")
    assert hung["message"].startswith("The worker with seed 2000000 hung")
    assert hung["source"]["text"] == "time.sleep(1000)"
    assert notebook.value("len(list(HERE.glob('*.node')))") == 2


@pytest.mark.slow
def test_an_id_that_only_the_notebook_has_registered(notebook):
    notebook.run("gymnasium.register('Mine-v0', Mine)")
    report = checked(notebook, "Mine-v0 --workers 2 --steps 301")
    assert all(found["aside"] for found in report["findings"])
    assert report["summary"] == "Mine-v0: checked 301 steps on 2 workers."


@pytest.mark.slow
def test_an_interrupt_gives_the_report_so_far(notebook):
    shown = []

    def interrupt_once_under_way(message):
        text = message["content"].get("data", {}).get("text/plain", "")
        if "on 1 worker: " in text and ": 0 steps" not in text and not shown:
            shown.append(text)
            notebook.manager.interrupt_kernel()

    cell = "%rlcheck lambda: Mine('errs') --workers 1 --seconds 200"
    notebook.client.execute_interactive(cell, timeout=150, output_hook=interrupt_once_under_way)
    report = notebook.last_report()
    assert "interrupted" in report["notices"][0]
    assert report["summary"].endswith("steps on 1 worker.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("factory", "words"),
    [
        ("lambda: Mine(1 / 0)", "raised ZeroDivisionError"),
        ("lambda lock=__import__('threading').Lock(): Mine()", "cannot be sent to a worker"),
    ],
)
def test_a_factory_that_cannot_work(notebook, factory, words):
    reply = notebook.run(f"rlinspect.check({factory}, workers=1)").reply
    assert reply["ename"] == "InputError"
    assert words in reply["evalue"]


def test_without_ray_the_message_says_what_to_do(monkeypatch):
    with pytest.raises(rlinspect.InputError, match=r"ray\.init\(\)"):
        rlinspect.check(Single, workers=2)
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(rlinspect.InputError, match="pip install"):
        rlinspect.check(Single, workers=2)


def test_a_built_env_cannot_be_spread():
    with pytest.raises(rlinspect.InputError, match="builds its own env"):
        rlinspect.check(Single(), workers=2)


def seen(path, line, count=1):
    source = line and Source("env.py", line, "")
    found = Finding("wrong-shape", "error", "observation", f"{path} is off.", Fix(""), (path,), source=source)
    return replace(found, occurrence=Occurrence(1, 1, count, 10))


def run(*findings, notices=()):
    return Report(findings, "Env: checked 10 steps in 1 episode.", notices, None, Timeline(10))


def test_one_line_is_one_fault_whichever_agent_showed_it_first():
    report = merged({0: run(seen("red", 5, count=2)), 9: run(seen("blue", 5, count=3), seen("red", 8))})
    assert [(f.source.line, f.occurrence.count, f.occurrence.steps) for f in report.findings] == [
        (5, 5, 20),
        (8, 1, 20),
    ]
    assert "blue is off." in report.findings[0].effects


def test_the_account_that_has_a_line_is_kept():
    (found,) = merged({0: run(seen("red", None)), 9: run(seen("red", 5))}).findings
    assert found.source.line == 5
    assert "seed 9" in found.effects[-1]


def test_a_worker_that_could_not_run_is_named_and_the_others_count():
    report = merged({0: run(notices=("Slow.",)), 9: "Ray lost it."})
    assert report.summary == "Env: checked 10 steps on 1 of 2 workers."
    assert report.notices == ("Seed 0: Slow.", "Seed 9: Not checked. Ray lost it.")
