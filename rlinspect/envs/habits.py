"""What library wrappers are known to do, and is no fault."""

from __future__ import annotations

from typing import Any

from rlinspect.envs.families import layers
from rlinspect.envs.faults import Fault
from rlinspect.lineage import full_name, is_device_array
from rlinspect.structure import is_a


def of_both(*names: str) -> set[str]:
    return {f"{library}.{name}" for library in ("gymnasium", "gym") for name in names}


_HANDS_ON = of_both("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics") | {
    "stable_baselines3.Monitor",
    "pettingzoo.OrderEnforcingWrapper",
    "pettingzoo.AssertOutOfBoundsWrapper",
    "rlinspect.WatchedEnv",
}
_NORMALISES = {*of_both("NormalizeObservation"), "stable_baselines3.VecNormalize"}
_KEEPS_OLD_SPACE = {
    *_NORMALISES,
    *of_both("FrameStack", "FrameStackObservation", "DelayObservation"),
    "stable_baselines3.VecFrameStack",
}
_CONVERTS_ARRAYS = of_both("ArrayConversion", "NumpyToTorch", "JaxToTorch")


def hands_on_unchanged(env: Any) -> bool:
    """True for a wrapper that changes no observation, reward, action or space, so it needs no check."""
    own_spaces = (vars(env).get(name) for name in ("_observation_space", "_action_space"))
    kind: type = type(env)
    return full_name(kind) in _HANDS_ON and all(space is None for space in own_spaces)


def excused(env: Any, fault: Fault) -> bool:
    mismatch = fault.first
    if is_device_array(mismatch.value) and (mismatch.rule or mismatch.code) == "wrong-type":
        return any(_declares_arrays(layer) for layer in layers(env))
    if fault.subject == "observation" and (
        mismatch.code == "out-of-bounds" or type(mismatch.value).__name__ == "LazyFrames"
    ):
        return any(is_a(layer, *_KEEPS_OLD_SPACE) for layer in layers(env))
    if fault.subject == "observation" and mismatch.code == "wrong-dtype":
        return any(is_a(layer, *_NORMALISES) for layer in layers(env))
    if fault.subject == "info" and isinstance(fault.value, list):
        return any(is_a(layer, *of_both("DictInfoToList", "VectorListInfo")) for layer in layers(env))
    return False


def _declares_arrays(env: Any) -> bool:
    metadata = getattr(env, "metadata", None)
    declared = isinstance(metadata, dict) and bool(metadata.get("jax") or metadata.get("torch"))
    return declared or is_a(env, *_CONVERTS_ARRAYS)
