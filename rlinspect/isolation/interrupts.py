"""Turns Ctrl-C into an inconclusive report.

Inside `defer_interrupts`, SIGINT raises `KeyboardInterrupt` only in a `run_interruptible` call. Anywhere else
it is recorded, so that restoring the env and building the report always run to completion.
"""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from types import FrameType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rlinspect.report import Report

Result = TypeVar("Result")

_MAX_DEFERRAL_SECONDS = 2.0
"""A repeated SIGINT raises this long after the first one, in case deferred code calls a hanging `repr`."""


class _State(threading.local):
    is_active = False
    is_deferring = False
    interrupt_time: float | None = None
    exception: KeyboardInterrupt | None = None
    """The first one raised. Its traceback has the running line, even if the env caught it."""


_state = _State()


def is_interrupted() -> bool:
    """Return whether an interrupt has occurred in the enclosing `defer_interrupts` block."""
    return _state.interrupt_time is not None


def raise_if_interrupted() -> None:
    """Raise `KeyboardInterrupt` for a recorded interrupt, such as one that the env caught itself."""
    if is_interrupted():
        raise KeyboardInterrupt


@contextmanager
def defer_interrupts() -> Iterator[None]:
    """Record SIGINT instead of raising. Nested blocks share one record. A custom SIGINT handler is kept."""
    was_active, was_deferring = _state.is_active, _state.is_deferring
    _state.is_active = _state.is_deferring = True
    is_main_thread = threading.current_thread() is threading.main_thread()
    installs_handler = is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if installs_handler:
        signal.signal(signal.SIGINT, _handle_sigint)
    try:
        yield
    finally:
        if installs_handler and signal.getsignal(signal.SIGINT) is _handle_sigint:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        _state.is_active, _state.is_deferring = was_active, was_deferring
        if not was_active:
            _state.interrupt_time = _state.exception = None


def run_interruptible(function: Callable[[], Result], *, is_cleanup: bool = False) -> Result | None:
    """Return the result of `function`, or None if it is interrupted. Call it inside `defer_interrupts`.

    After an earlier interrupt, `function` is skipped unless `is_cleanup` is True.
    """
    was_deferring = _state.is_deferring
    try:
        _state.is_deferring = False
        return function() if is_cleanup or not is_interrupted() else None
    except KeyboardInterrupt as interrupt:
        _state.is_deferring = True
        _record_interrupt()
        _state.exception = _state.exception or interrupt
        return None
    finally:
        _state.is_deferring = was_deferring


def run_with_interrupt_status(create_report: Callable[[], Report]) -> Report:
    """Call `create_report` with interrupts deferred, and mark its report as incomplete if one occurred."""
    with defer_interrupts():
        from dataclasses import replace  # This module loads with the extension.

        report = create_report()
        if not is_interrupted():
            return report
        from rlinspect.source.files import last_user_line

        source = last_user_line(_state.exception.__traceback__) if _state.exception else None
        location = f" while running `{source.text}` ({source.place})" if source else ""
        notice = f"The check was interrupted{location}. This is the report so far."
        return replace(report, notices=tuple(dict.fromkeys((notice, *report.notices))), is_complete=False)


def _record_interrupt() -> float:
    """Return the seconds since the first interrupt."""
    if _state.interrupt_time is None:
        _state.interrupt_time = monotonic()
    return monotonic() - _state.interrupt_time


def _handle_sigint(signal_number: int, frame: FrameType | None) -> None:
    is_overdue = _state.is_active and _record_interrupt() > _MAX_DEFERRAL_SECONDS
    if is_overdue or not _state.is_deferring:
        interrupt = KeyboardInterrupt()
        if _state.is_active:
            _state.exception = _state.exception or interrupt
        raise interrupt
