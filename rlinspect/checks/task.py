"""What one Ray task of `check` does: it runs its seeds, and tells the driver that it is alive."""

from __future__ import annotations

import pickle
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple

from gymnasium.envs.registration import registry

from rlinspect.checks.options import Options
from rlinspect.checks.running import run_check
from rlinspect.isolation.interrupts import run_with_interrupt_status
from rlinspect.report import InputError, Report, Source
from rlinspect.source.cells import export_texts, get_file_name, register_texts
from rlinspect.source.files import is_user_file, source_at

BETWEEN_BEATS = 0.25


class Beat(NamedTuple):
    seed: int
    steps: int
    call: int
    """It stays the same for as long as the worker is in one call into the env."""
    source: Source | None
    """The user's line that is running, if the previous beat found it in the same call."""


def packed(env: Any, policy: Any) -> bytes:
    """With what only this process knows: the notebook's text, and an id that was registered here."""
    from ray import cloudpickle

    registered = {env: registry[env]} if isinstance(env, str) and env in registry else {}
    try:
        return bytes(cloudpickle.dumps((env, policy, registered, export_texts())))
    except Exception as error:
        raise InputError(
            f"The factory or the policy cannot be sent to a worker ({type(error).__name__}: {error!s:.300}). "
            "Open files, locks and sockets inside the factory."
        ) from error


def run_task(job: bytes, options: Options, beats: Any) -> Report:
    beats.put_nowait(Beat(options.seed, 0, 0, None))  # an env that hangs in C may never let the thread run
    pulse = _Pulse(options.seed, beats, sys._getframe())
    pulse.start()
    try:
        env, policy, registered, texts = pickle.loads(job)
        registry.update(registered)
        register_texts(texts)
        options = replace(options, policy=policy, on_progress=pulse.count)
        return run_with_interrupt_status(lambda: run_check(env, options))
    finally:
        pulse.is_over.set()


class _Pulse(threading.Thread):
    def __init__(self, seed: int, beats: Any, task: FrameType) -> None:
        super().__init__(daemon=True)
        self.is_over = threading.Event()
        self._seed, self._beats, self._task = seed, beats, task
        self._task_thread = threading.get_ident()
        self._steps = 0

    def count(self, steps: int) -> None:
        self._steps = steps
        if self.is_over.is_set():
            raise KeyboardInterrupt

    def run(self) -> None:
        from ray.exceptions import RayError

        number, call = 0, None
        with suppress(RayError):
            while not self.is_over.is_set():
                stack = self._foreign_frames()
                before, call = call, stack[-1][0] if stack else None
                number += call is None or call is not before
                users = (
                    (get_file_name(f.f_code), n) for f, n in stack if is_user_file(get_file_name(f.f_code))
                )
                source = next((source_at(file, n) for file, n in users if n and call is before), None)
                self._beats.put_nowait(Beat(self._seed, self._steps, number, source))
                self.is_over.wait(BETWEEN_BEATS)
        self.is_over.set()

    def _foreign_frames(self) -> list[tuple[FrameType, int]]:
        """The frames that the task is in, apart from rlinspect's own. Innermost first."""
        frames = []
        for frame, line in walk_stack(sys._current_frames()[self._task_thread]):
            if frame is self._task:
                break
            if not str(frame.f_globals.get("__name__")).startswith("rlinspect."):
                frames.append((frame, line))
        return frames
