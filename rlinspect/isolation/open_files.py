"""Discards an env's writes through file objects that the user had already opened."""

from __future__ import annotations

import gc
import io
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, Any

from rlinspect.isolation.file_overlay import FileOverlay, Function, resolve_path

_STREAM_TYPES = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom, io.FileIO}
_ARCHIVE_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".npz", ".tar")
"""The writers of these formats track the bytes that they wrote, so discarding some would corrupt the file."""
_STANDARD_STREAM_COUNT = 3


@contextmanager
def discard_writes_to_open_files(get_overlay: Callable[[], FileOverlay | None]) -> Iterator[None]:
    """Disable `write`, `truncate` and `close` of open files, in threads where `get_overlay` returns one."""
    streams = [value for value in gc.get_objects() if type(value) in _STREAM_TYPES and _is_output_file(value)]
    seek_positions: dict[io.FileIO, int] = {}

    def override_method(stream: IO[Any], name: str, replacement: Function) -> None:
        method = getattr(stream, name)
        vars(stream)[name] = lambda *args: (replacement if get_overlay() else method)(*args)
        overrides.callback(vars(stream).pop, name)

    def discard_write(file: io.FileIO, data: Any) -> int:
        if (overlay := get_overlay()) and isinstance(file.name, str | os.PathLike):
            overlay.redirected_paths.add(resolve_path(file.name))
        return memoryview(data).nbytes

    def record_seek(file: io.FileIO, *args: int) -> int:
        seek_positions.setdefault(file, file.tell())
        return io.FileIO.seek(file, *args)

    with ExitStack() as overrides:
        _flush_streams(streams)
        for stream in streams:
            override_method(stream, "close", lambda: None)
            if isinstance(stream, io.FileIO):
                override_method(stream, "write", partial(discard_write, stream))
                override_method(stream, "truncate", lambda size=0: size or 0)
                override_method(stream, "seek", partial(record_seek, stream))
        try:
            yield
        finally:
            _flush_streams(streams)
            for file, position in seek_positions.items():
                with suppress(ValueError):  # Another thread has closed it.
                    io.FileIO.seek(file, position)


def _is_output_file(stream: IO[Any]) -> bool:
    try:
        descriptor, name = stream.fileno(), str(stream.name)
        status = os.fstat(descriptor)
        is_named_file = stat.S_ISREG(status.st_mode) and status.st_nlink > 0
        is_standard_stream = descriptor < _STANDARD_STREAM_COUNT
        return (
            stream.writable()
            and is_named_file
            and not (is_standard_stream or name.endswith(_ARCHIVE_SUFFIXES))
        )
    except (OSError, ValueError, AttributeError):  # It is closed, detached or in memory.
        return False


def _flush_streams(streams: list[IO[Any]]) -> None:
    for stream in streams:
        with suppress(OSError, ValueError):
            stream.flush()
