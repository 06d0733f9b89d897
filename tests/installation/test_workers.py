import sys

import pytest

from tests.installation.environments import doctor_in, row, uv
from tests.support import Kernel, needs

pytestmark = pytest.mark.slow

CLUSTER = """
import os, ray
from ray.cluster_utils import Cluster
node = dict(num_cpus=1, object_store_memory=80_000_000, node_ip_address="127.0.0.1", include_dashboard=False)
cluster = Cluster(initialize_head=True, head_node_args=node)
ray.init(address=cluster.address, _node_ip_address="127.0.0.1")
"""


def about_workers(report):
    return [finding for finding in report["findings"] if "Ray's worker" in finding["message"]]


def test_a_worker_on_each_node(tmp_path):
    needs("ray")
    uv(
        "pip",
        "install",
        "--python",
        sys.executable,
        "--target",
        tmp_path / "old",
        "--no-deps",
        "gymnasium==1.0.0",
    )
    with Kernel(tmp_path, isolated=True) as kernel:
        assert "Ray is not connected" in doctor_in(kernel, "--ray")["notices"][-1]
        assert not kernel.value("'ray' in __import__('sys').modules")
        try:
            assert kernel.run(CLUSTER).ok
            report = doctor_in(kernel, "--ray")
            assert report["comparison"]["columns"][-1].startswith("Ray node")
            assert about_workers(report) == []

            add = "os.environ['PYTHONPATH'] = os.path.abspath('old'); added = cluster.add_node(**node)"
            assert kernel.run(add).ok
            report = doctor_in(kernel, "--ray")
            (finding,) = about_workers(report)
            assert finding["severity"] == "warning"
            assert kernel.value("added.node_id")[:8] in finding["message"]
            assert "It has gymnasium 1.0.0" in finding["message"]
            assert row(report, "packages", "gymnasium")[1][-2:].count("1.0.0") == 1
        finally:
            kernel.run("ray.shutdown(); cluster.shutdown()")
