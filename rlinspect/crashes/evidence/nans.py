"""NaN in a model. It may come from an observation, from a reward, or from training that diverged."""

from __future__ import annotations

from collections import deque
from itertools import islice
from typing import Any

import numpy as np

from rlinspect.crashes.evidence.judging import blame_env, is_users_env
from rlinspect.crashes.evidence.libraries import row_at, rows_of
from rlinspect.crashes.evidence.loops import subject_of
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.stops import held
from rlinspect.crashes.wording import unsettled
from rlinspect.envs import adapter_for, layers
from rlinspect.envs.signals import REWARD
from rlinspect.structure import compile_space, is_a

_MOST_NUMBERS = 4_000_000  # of each array, so that a huge replay buffer takes no longer
_MOST_ITEMS = 5_000
_DIVERGED = (
    "The model holds NaN, but the observations and rewards that it learnt from are finite, so training most "
    "likely diverged. Try a smaller learning rate, or smaller rewards and observations."
)
_UNKNOWN = (
    "The model gave NaN. That can come from an observation, from a reward, or from training that diverged."
)


def nan_in_a_model(scene: Scene) -> Verdict | None:
    if "nan" not in scene.symptoms or scene.remote_errors:
        return None
    if scene.trainer == "sb3":
        return _in_sb3(scene, scene.models[0]) if scene.models else None
    envs = scene.flow.observed_envs(scene.flow.feeding)
    if not envs:
        return None
    # The envs that libraries ship give finite numbers.
    return _in_lists(scene) or Verdict([unsettled("not-finite", _UNKNOWN)] * any(map(is_users_env, envs)))


def _in_sb3(scene: Scene, model: Any) -> Verdict | None:
    import tree

    buffer = held(model, "rollout_buffer") or held(model, "replay_buffer")
    if buffer is None or model.env is None or scene.through("vec_check_nan.py"):
        return None
    if scene.causes and not scene.through(":learn$"):
        return None  # the buffer says nothing of what the user gave to `predict`
    count = (buffer.buffer_size if buffer.full else buffer.pos) * buffer.n_envs
    # A flat view of each part has its rows in the order of time, or after an update's shuffle, of the envs.
    rows = tree.map_structure_up_to(
        buffer.observations,
        lambda kept, shape: kept.reshape(-1, *shape)[:count],
        buffer.observations,
        buffer.obs_shape,
    )
    env, spec = next(rows_of(model._last_obs, model)).env, compile_space(model.observation_space)
    # The earliest, since a ruined policy's actions may ruin later observations.
    for index in sorted(index for part in tree.flatten(rows) for index in _first_not_finite(part))[:1]:
        if verdict := blame_env(scene, row_at(rows, index), spec, env):
            return verdict
    monitored = _monitored_rewards(model)
    for rewards in (buffer.rewards.reshape(-1)[:count], *map(np.array, monitored)):
        for index in _first_not_finite(rewards):
            return blame_env(scene, float(rewards[index]), REWARD, env, "reward")
    # A rollout buffer is emptied after each update, and then only the monitors remember the rewards.
    has_rewards = buffer.full or monitored or held(model, "replay_buffer") is not None
    if has_rewards and all(
        part.size <= _MOST_NUMBERS or part.dtype.kind != "f" for part in tree.flatten(rows)
    ):
        return Verdict(notices=(_DIVERGED,))
    return Verdict([unsettled("not-finite", _UNKNOWN)])


def _first_not_finite(rows: Any) -> list[int]:
    """The index of the first row that holds NaN or an infinity, if there is one."""
    if rows.dtype.kind != "f" or not rows.size:
        return []
    width = rows.size // len(rows)
    finite = np.isfinite(rows[: 1 + _MOST_NUMBERS // width])
    return [] if finite.all() else [int(finite.argmin()) // width]


def _monitored_rewards(model: Any) -> list[Any]:
    monitors = [layer for layer in layers(model.env) if is_a(layer, "stable_baselines3.Monitor")]
    return [
        kept[-_MOST_ITEMS:] for monitor in monitors for kept in (monitor.rewards, monitor.episode_returns)
    ]


def _in_lists(scene: Scene) -> Verdict | None:
    """Rewards and observations that a hand-written loop appended to a list."""
    flow = scene.flow
    for variable in flow.feeding:
        if not isinstance(items := variable.value, list | deque):
            continue
        calls = [
            call
            for store in flow.stores(variable)
            if not store.is_whole
            for call in flow.results(store.given)
        ]
        if subject := subject_of(calls):
            spec = getattr(adapter_for(calls[0].env).specs, subject)
            misfits = (item for item in islice(items, _MOST_ITEMS) if not spec.fits(item))
            for item in islice(misfits, 20):
                if verdict := blame_env(scene, item, spec, calls[0].env, subject):
                    return verdict
    return None
