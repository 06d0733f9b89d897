"""Keeps a check out of the statistics, logs and videos that library wrappers make."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any

from rlinspect.envs.families import layers
from rlinspect.envs.habits import of_both
from rlinspect.structure import is_a

_STATISTICS = ("obs_rms", "ret_rms", "return_rms", "returns", "discounted_reward", "accumulated_reward")
_EPISODE_LOGS = (
    *("episode_returns", "episode_lengths", "episode_times", "total_steps"),
    *("episode_count", "return_queue", "length_queue", "time_queue"),
)
_KEEPS_STATISTICS = {
    **dict.fromkeys(
        (*of_both("NormalizeObservation", "NormalizeReward"), "stable_baselines3.VecNormalize"), _STATISTICS
    ),
    **dict.fromkeys(
        (*of_both("RecordEpisodeStatistics"), "stable_baselines3.Monitor", "stable_baselines3.VecMonitor"),
        _EPISODE_LOGS,
    ),
}
_RECORDERS = (*of_both("RecordVideo"), "stable_baselines3.VecVideoRecorder")
_TRIGGERS = ("episode_trigger", "step_trigger", "record_video_trigger")


@contextmanager
def left_as_found(env: Any) -> Iterator[None]:
    """While a check runs, wrappers work on copies of their statistics, write no files and check nothing."""
    with ExitStack() as undo:
        for layer in layers(env):
            state, loans = getattr(layer, "__dict__", {}), _loans(layer)
            if is_a(layer, "rlinspect.WatchedEnv"):
                state, loans = vars(layer._watcher), {"is_on": False}
            if is_a(layer, "stable_baselines3.Monitor"):  # else it may refuse the next reset as early
                undo.callback(state.update, needs_reset=True)
            undo.callback(state.update, {name: state.get(name) for name in loans})
            state.update(loans)
        yield


def _loans(layer: Any) -> dict[str, Any]:
    """The attributes that the layer has for the time being."""
    state = getattr(layer, "__dict__", {})
    names = next((names for kind, names in _KEEPS_STATISTICS.items() if is_a(layer, kind)), ())
    loans = {name: deepcopy(state[name]) for name in names if name in state}
    if is_a(layer, "stable_baselines3.Monitor", "stable_baselines3.VecMonitor"):
        loans["results_writer"] = None
    if is_a(layer, "stable_baselines3.Monitor"):
        loans["allow_early_resets"] = True
    if is_a(layer, *_RECORDERS):
        loans |= {name: lambda number: False for name in _TRIGGERS if name in state}
        loans |= {name: state[name] for name in ("step_id", "episode_id") if name in state}
        loans["recording"] = False
    if is_a(layer, *of_both("PassiveEnvChecker")):  # it stops at the first fault, and says less
        loans = {name: True for name in state if name.startswith("checked_")}
    return loans
