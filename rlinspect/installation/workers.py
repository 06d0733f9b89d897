"""Snapshots of a Ray worker on each node."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from rlinspect.installation import probe
from rlinspect.installation.interpreters import Snapshot, Unknown

_SECONDS = 30


def ask_workers() -> dict[str, Snapshot | Unknown]:
    """Keyed by a short node id. It uses the connection that there is, and never makes one."""
    ray: Any = sys.modules.get("ray")
    if not getattr(ray, "is_initialized", bool)():
        raise Unknown("Ray is not connected in this process. Call `ray.init` first")
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    # Defined in here, it is sent whole, so that the nodes need no rlinspect.
    def describe(source: str) -> Any:
        scope: dict[str, Any] = {"__name__": "probe"}
        exec(source, scope)
        return scope["describe"]()

    source = Path(probe.__file__).read_text(encoding="utf-8")
    task = ray.remote(num_cpus=0, max_retries=0)(describe)
    pending = {
        node[:8]: task.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node, soft=False)).remote(
            source
        )
        for node in sorted(node["NodeID"] for node in ray.nodes() if node["Alive"])
    }
    ray.wait(list(pending.values()), num_returns=len(pending), timeout=_SECONDS)
    return {node: _answer(ray, reference) for node, reference in pending.items()}


def _answer(ray: Any, reference: object) -> Snapshot | Unknown:
    if not ray.wait([reference], timeout=0)[0]:
        ray.cancel(reference)
        return Unknown(f"no worker answered within {_SECONDS} seconds")
    try:
        return Snapshot.of(ray.get(reference))
    except ray.exceptions.RayError as error:
        # Only the type: the message can quote a runtime_env, with its secrets.
        return Unknown(f"its worker failed with {type(error).__name__}")
