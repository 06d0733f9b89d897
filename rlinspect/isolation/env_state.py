"""Preserves an env's generators and wrapper statistics, also in the worker processes of a vector env."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from traceback import walk_stack
from typing import Any

from rlinspect.envs import is_env, layers
from rlinspect.envs.sparing import left_as_found
from rlinspect.isolation.generators import preserve_generators
from rlinspect.lineage import is_a

_worker_state = ExitStack()
"""In a worker process, what to restore when the check ends."""


@contextmanager
def preserve_env_state(env: Any, is_call_pending: Callable[[], bool] = bool) -> Iterator[None]:
    """Suspend the logging of known wrappers. On exit, restore their statistics and all generators.

    Workers are not contacted if `is_call_pending()`, as after an interrupt: their next reply is that call's.
    """

    def restore_workers(layer: Any) -> None:
        if not is_call_pending():
            _call_in_workers(layer, _restore_worker_state)

    with ExitStack() as stack:
        stack.enter_context(preserve_generators(env))
        stack.enter_context(left_as_found(env))
        for layer in layers(env):
            _call_in_workers(layer, _save_worker_state)
            stack.callback(restore_workers, layer)
        yield


class _CallOnUnpickle:
    """Vector envs can only call a method of a sub-env, so `function` runs when its argument is unpickled."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return self._function, ()


def _call_in_workers(env: Any, function: Callable[[], None]) -> None:
    """Do nothing unless `env` has worker processes, all alive and with no call pending."""
    if is_a(env, "gymnasium.AsyncVectorEnv", "gym.AsyncVectorEnv") and env._state.value == "default":
        call_method = env.call
    elif is_a(env, "stable_baselines3.SubprocVecEnv") and not env.waiting:
        call_method = env.env_method
    else:
        return
    if not env.closed and all(process.is_alive() for process in env.processes):
        with suppress(EOFError, OSError):  # Ctrl-C also reaches the workers, which then exit.
            call_method("__eq__", _CallOnUnpickle(function))


def _save_worker_state() -> None:
    """In each of the three libraries, the worker's command loop holds its env in a local named `env`."""
    candidates = (frame.f_locals.get("env") for frame, _ in walk_stack(sys._getframe()))
    if (env := next(filter(is_env, candidates), None)) is not None:
        _worker_state.enter_context(preserve_env_state(env))


def _restore_worker_state() -> None:
    _worker_state.close()
