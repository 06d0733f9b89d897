"""Keeps an env that rlinspect builds from changing existing files.

Python's file functions are rebound to versions that use a `FileOverlay`. An audit hook rejects any change
that bypasses them. Only the calling thread, and the threads and forks that it starts, are affected.
"""

from __future__ import annotations

import atexit  # noqa: F401  Like sqlite3, it must be loaded before its function can be rebound.
import gc
import logging
import sqlite3  # noqa: F401
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial, update_wrapper
from tempfile import TemporaryDirectory
from typing import Any

from rlinspect.envs import is_env
from rlinspect.isolation.file_overlay import WRITE_FLAGS, FileOverlay, Function, create_refusal
from rlinspect.isolation.open_files import discard_writes_to_open_files


def _register_exit_handler(
    overlay: FileOverlay, register: Function, handler: Function, *args: Any, **kwargs: Any
) -> Function:
    """A guarded env's own method, such as one that saves its log, is guarded at exit too."""
    is_env_method = is_env(getattr(handler, "__self__", None))
    register(protect_files()(handler) if is_env_method else handler, *args, **kwargs)
    return handler


_REDIRECTS: tuple[tuple[str, str, Function], ...] = (
    ("io", "open", FileOverlay.redirect_open),
    ("os", "open", FileOverlay.redirect_os_open),
    ("os", "stat", FileOverlay.redirect_stat),
    ("os", "lstat", FileOverlay.redirect_stat),
    ("os", "listdir", FileOverlay.redirect_listdir),
    ("os", "scandir", FileOverlay.redirect_scandir),
    ("os", "truncate", FileOverlay.redirect_truncate),
    ("os", "remove", FileOverlay.redirect_remove),
    ("os", "unlink", FileOverlay.redirect_remove),
    ("os", "symlink", FileOverlay.redirect_link),
    ("os", "rename", FileOverlay.redirect_rename),
    ("os", "replace", FileOverlay.redirect_rename),
    ("os", "mkdir", FileOverlay.redirect_make_directory),
    ("os", "rmdir", FileOverlay.redirect_rmdir),
    ("shutil", "rmtree", FileOverlay.redirect_remove_directory),
    ("sqlite3", "connect", FileOverlay.redirect_sqlite_connect),
    ("torch.serialization", "save", FileOverlay.redirect_torch_save),
    ("atexit", "register", _register_exit_handler),
)
_PATH_COUNTS = {"open": 1, "os.remove": 1, "os.truncate": 1, "os.rename": 2}
"""For each audit event that can change a file, how many of its leading arguments are paths."""
_PROGRAM_EVENTS = ("subprocess.Popen", "os.system", "os.posix_spawn")

_overlays: dict[threading.Thread, FileOverlay] = {}
_bindings = ExitStack()
_lock = threading.Lock()


@contextmanager
def protect_files(*, is_strict: bool = False) -> Iterator[FileOverlay]:
    """Redirect changes to existing files to temporary copies, which are deleted on exit.

    `is_strict` is for an env that the user did not ask to build. It also discards writes through file
    objects that are already open, and runs the finalizers of unreferenced objects before the block ends.
    A nested block uses the overlay of the enclosing one.
    """
    if overlay := _get_overlay():
        yield overlay
        return
    with (
        TemporaryDirectory(prefix="rlinspect-", ignore_cleanup_errors=True) as directory,
        ExitStack() as stack,
    ):
        overlay = FileOverlay(directory)
        stack.callback(overlay.reconnect_output_streams)
        stack.callback(_deactivate_overlay, overlay)
        if is_strict:
            gc.collect()  # The user's own finalizers must run unguarded.
            stack.enter_context(discard_writes_to_open_files(_get_overlay))
            stack.callback(_remove_new_log_handlers, {handler for _, handler in _iter_log_handlers()})
        stack.callback(lambda: (is_strict or overlay.has_open_streams) and gc.collect())
        with _lock:
            if not _overlays:
                _install_audit_hook()
                _rebind_file_functions()
                _rebind_thread_functions()
            _overlays[threading.current_thread()] = overlay
        yield overlay


class _RedirectedFunction:
    """A file function that uses the current thread's overlay, if there is one."""

    calls = threading.local()

    def __init__(self, function: Function, redirect: Function) -> None:
        update_wrapper(self, function)
        self._arguments = redirect, function  # In a tuple, `_rebind_file_functions` does not replace it.

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        redirect, function = self._arguments
        overlay = _get_overlay()
        # An `opener` chooses the path itself, and passes it to `os.open`.
        if overlay is None or self.is_running() or kwargs.get("opener"):
            return function(*args, **kwargs)
        return self.run_unguarded(partial(redirect, overlay, function, *args, **kwargs))

    def __reduce__(self) -> str:
        return self._arguments[1].__qualname__

    @classmethod
    def run_unguarded(cls, function: Callable[[], Any]) -> Any:
        """The overlay itself uses the file functions, and must see the real file system."""
        try:
            cls.calls.is_running = True
            return function()
        finally:
            cls.calls.is_running = False

    @classmethod
    def is_running(cls) -> bool:
        return getattr(cls.calls, "is_running", False)


def _get_overlay() -> FileOverlay | None:
    return _overlays.get(threading.current_thread()) if _overlays else None


def _deactivate_overlay(overlay: FileOverlay) -> None:
    with _lock:
        for thread, other in list(_overlays.items()):
            if other is overlay:
                del _overlays[thread]
        if not _overlays:
            _bindings.close()


def _rebind_file_functions() -> None:
    """Replace the functions in every namespace, since IPython, numpy and pathlib hold their own aliases."""
    functions = [
        (getattr(sys.modules[module], name), redirect)
        for module, name, redirect in _REDIRECTS
        if module in sys.modules
    ]
    replacements = {id(function): _RedirectedFunction(function, redirect) for function, redirect in functions}
    referrers = gc.get_referrers(*(function for function, _ in functions))
    for method in referrers:
        if type(method) is staticmethod:  # As in the `glob` of Python 3.13.
            _bindings.callback(staticmethod.__init__, method, method.__func__)
            staticmethod.__init__(method, replacements[id(method.__func__)])
    namespaces = [referrer for referrer in referrers if type(referrer) is dict]
    # An instance, such as a log handler, may store its attributes inline.
    instances = (r for r in referrers if type(r).__dictoffset__ and not issubclass(type(r), type))
    namespaces += (object.__getattribute__(instance, "__dict__") for instance in instances)
    # A class must be changed with `setattr`, which invalidates the interpreter's attribute cache.
    class_namespaces = [names for names in namespaces if "__module__" in names and "__name__" not in names]
    owners = gc.get_referrers(*class_namespaces) if class_namespaces else []
    classes = [owner for owner in owners if issubclass(type(owner), type)]
    targets: list[tuple[Any, Function, Any]] = [(vars(cls), type.__setattr__, cls) for cls in classes]
    targets += ((names, dict.__setitem__, names) for names in namespaces)
    for names, assign, target in targets:
        for name, value in list(names.items()):
            if id(value) in replacements and name != "__wrapped__":
                _bindings.callback(assign, target, name, value)
                assign(target, name, replacements[id(value)])


def _rebind_thread_functions() -> None:
    """Make a new thread, and a task in a thread pool, inherit the overlay of the thread that starts it."""
    start_thread, submit_task = threading.Thread.start, ThreadPoolExecutor.submit

    def start_with_overlay(thread: threading.Thread) -> None:
        if overlay := _get_overlay():
            _overlays[thread] = overlay
        start_thread(thread)

    def submit_with_overlay(pool: ThreadPoolExecutor, task: Function, /, *args: Any, **kwargs: Any) -> Any:
        return submit_task(pool, partial(_run_with_overlay, _get_overlay(), task), *args, **kwargs)

    for cls, name, function in (
        (threading.Thread, "start", start_with_overlay),
        (ThreadPoolExecutor, "submit", submit_with_overlay),
    ):
        _bindings.callback(setattr, cls, name, getattr(cls, name))
        setattr(cls, name, function)


def _run_with_overlay(overlay: FileOverlay | None, task: Function, /, *args: Any, **kwargs: Any) -> Any:
    thread = threading.current_thread()
    _overlays.pop(thread, None)
    with _lock:
        if overlay in _overlays.values() and overlay:
            _overlays[thread] = overlay
    try:
        return task(*args, **kwargs)
    finally:
        _overlays.pop(thread, None)


@cache
def _install_audit_hook() -> None:
    """Python cannot remove an audit hook, so there is one, which returns at once while no guard is active."""
    sys.addaudithook(_audit_event)


def _audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _overlays or (event not in _PATH_COUNTS and event not in _PROGRAM_EVENTS):
        return
    overlay = _get_overlay()
    if overlay is None or _RedirectedFunction.is_running():
        return
    if event in _PROGRAM_EVENTS:
        _RedirectedFunction.run_unguarded(overlay.record_program_start)
    elif event != "open" or arguments[2] & WRITE_FLAGS:
        for file in arguments[: _PATH_COUNTS[event]]:
            if not isinstance(file, int) and _RedirectedFunction.run_unguarded(
                partial(overlay.is_protected_file, file)
            ):
                raise create_refusal(file, "it is accessed through `io.FileIO` or a stored function")


def _iter_log_handlers() -> Iterator[tuple[logging.Logger, logging.Handler]]:
    for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
        if isinstance(logger, logging.Logger):
            yield from ((logger, handler) for handler in list(logger.handlers))


def _remove_new_log_handlers(existing_handlers: set[logging.Handler]) -> None:
    """Otherwise the handler that a rebuilt env adds would write the user's later records a second time."""
    for logger, handler in _iter_log_handlers():
        if isinstance(handler, logging.FileHandler) and handler not in existing_handlers:
            logger.removeHandler(handler)
            handler.close()
