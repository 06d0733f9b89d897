"""A copy-on-write view of the file system: changes to existing files go to temporary copies."""

from __future__ import annotations

import errno
import filecmp
import os
import re
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit
from weakref import WeakKeyDictionary

from rlinspect.report import InputError

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC
MAX_COPY_BYTES = 2**30
_REPLACE_FLAGS = os.O_WRONLY | os.O_TRUNC
_PSEUDO_FILE_SYSTEMS = ("/proc/", "/sys/")
_MAX_LISTED_PATHS = 3
_INSTANCE_ADVICE = "If another program must read them, build the env yourself and check that instance."

Function = Callable[..., Any]


def create_refusal(path: object, reason: str) -> InputError:
    """Return the error for a change to `path` that cannot be redirected to a copy."""
    return InputError(
        f"The env would modify the existing file {path}, which cannot be redirected to a copy: {reason}. "
        "The file is unchanged. To allow this, build the env yourself and check that instance."
    )


class FileOverlay:
    """Each `redirect_*` method takes a file function and its arguments, and calls it on the copies.

    Paths that the env creates are real, since a simulator in another process may have to read them.
    """

    def __init__(self, copy_directory: str) -> None:
        self.copy_directory = Path(copy_directory).resolve()
        self.redirected_paths: set[Path] = set()
        self.has_stale_reader = False
        """Whether the env rewrote a file and then started a program, which may have read the original."""
        self._copies: dict[Path, Path] = {}
        self._created_paths = {self.copy_directory}
        self._removed_directories: set[Path] = set()
        self._recreated_directories: set[Path] = set()
        self._output_streams: WeakKeyDictionary[IO[Any], Path] = WeakKeyDictionary()

    def pop_notices(self) -> tuple[str, ...]:
        """Return a notice that names the paths redirected since the last call, if there are any."""
        paths, self.redirected_paths = sorted(self.redirected_paths), set()
        if not paths:
            return ()
        names = ", ".join(f"`{path}`" for path in paths[:_MAX_LISTED_PATHS])
        names += ", …" * (len(paths) > _MAX_LISTED_PATHS)
        return (f"The env's changes to existing files were discarded: {names}. {_INSTANCE_ADVICE}",)

    @property
    def has_open_streams(self) -> bool:
        with suppress(ValueError):  # A detached stream has no `closed`.
            return any(not stream.closed for stream in self._output_streams)
        return True

    def is_protected(self, path: Path) -> bool:
        """Return whether the resolved `path` is a file, link or directory that the env did not create."""
        if "__pycache__" in path.parts or str(path).startswith(_PSEUDO_FILE_SYSTEMS):
            return False
        is_stored = os.path.isfile(path) or os.path.isdir(path) or os.path.islink(path)
        return is_stored and self._created_paths.isdisjoint((path, *path.parents))

    def is_protected_file(self, file: Any) -> bool:
        """Return whether the unresolved path `file` is a protected regular file."""
        return os.path.isfile(file) and self.is_protected(resolve_path(file))

    def record_program_start(self) -> None:
        """Set `has_stale_reader` if a closed copy differs from its original. An open one is a log."""
        logs = {path for stream, path in list(self._output_streams.items()) if not stream.closed}
        self.has_stale_reader |= any(
            path not in logs
            and path.is_file()
            and copy.is_file()
            and not filecmp.cmp(path, copy, shallow=False)
            for path, copy in list(self._copies.items())
        )

    def redirect_open(self, function: Function, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        flags = _REPLACE_FLAGS if "w" in mode else os.O_RDONLY if {*mode}.isdisjoint("ax+") else os.O_RDWR
        mapped_file = self._map_path(file, flags)
        stream = function(mapped_file, mode, *args, **kwargs)
        if mapped_file is not file and flags and "+" not in mode:
            self._output_streams[stream] = resolve_path(file)
        return stream

    def redirect_stat(self, function: Function, path: Any, *args: Any, **kwargs: Any) -> Any:
        is_mapped = kwargs.get("dir_fd") is None
        return function(
            self._map_path(path, os.O_RDONLY, follow_link=False) if is_mapped else path, *args, **kwargs
        )

    def redirect_listdir(self, function: Function, path: Any = ".") -> list[Any]:
        return [name for name in function(path) if not self._is_deleted(path, name)]

    def redirect_scandir(self, function: Function, path: Any = ".") -> Any:
        if not (self._copies or self._removed_directories):
            return function(path)
        with function(path) as entries:
            return _DirectoryEntries([entry for entry in entries if not self._is_deleted(path, entry.name)])

    def redirect_torch_save(self, function: Function, obj: Any, f: Any, *args: Any, **kwargs: Any) -> None:
        is_path = isinstance(f, str | os.PathLike)
        function(obj, self._map_path(f, _REPLACE_FLAGS) if is_path else f, *args, **kwargs)

    def redirect_os_open(self, function: Function, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("dir_fd") is None or flags & WRITE_FLAGS:
            _reject_directory_descriptors(path, kwargs)
            path = self._map_path(path, flags)
        return function(path, flags, *args, **kwargs)

    def redirect_truncate(self, function: Function, path: Any, length: int) -> None:
        function(self._map_path(path, os.O_RDWR), length)

    def redirect_remove(self, function: Function, path: Any, **kwargs: Any) -> None:
        _reject_directory_descriptors(path, kwargs)
        function(self._map_path(path, _REPLACE_FLAGS, follow_link=False))

    def redirect_link(self, function: Function, src: Any, dst: Any, *args: Any, **kwargs: Any) -> None:
        _reject_directory_descriptors(dst, kwargs)
        function(src, self._map_path(dst, _REPLACE_FLAGS, follow_link=False), *args, **kwargs)

    def redirect_rename(self, function: Function, src: Any, dst: Any, **kwargs: Any) -> None:
        _reject_directory_descriptors(src, kwargs)
        if self._mark_directory_removed(src):
            return
        source = self._map_path(src, os.O_RDWR, follow_link=False)
        destination = self._map_path(dst, _REPLACE_FLAGS, follow_link=False)
        if (source is src and destination is dst) or os.path.isdir(destination):
            function(source, destination)
        else:
            shutil.move(source, destination)  # The copies may be on another file system.

    def redirect_remove_directory(self, function: Function, path: Any, *args: Any, **kwargs: Any) -> None:
        _reject_directory_descriptors(path, kwargs)
        if not self._mark_directory_removed(path):
            function(path, *args, **kwargs)

    def redirect_rmdir(self, function: Function, path: Any, **kwargs: Any) -> None:
        _reject_directory_descriptors(path, kwargs)
        if self.redirect_listdir(os.listdir, path):  # `os.removedirs` stops at this error.
            raise OSError(errno.ENOTEMPTY, os.strerror(errno.ENOTEMPTY), path)
        self.redirect_remove_directory(function, path)

    def redirect_make_directory(self, function: Function, path: Any, *args: Any, **kwargs: Any) -> None:
        resolved = resolve_path(path)
        if resolved.is_dir() and self._is_in_removed_directory(resolved):
            self._recreated_directories.add(resolved)
        else:
            function(path, *args, **kwargs)
            self._created_paths.add(resolved)

    def redirect_sqlite_connect(self, function: Function, database: Any, *args: Any, **kwargs: Any) -> Any:
        uri = urlsplit(os.fsdecode(database)) if kwargs.get("uri") else None
        if uri and uri.scheme == "file" and re.search(r"mode=(ro|memory)", uri.query):
            return function(database, *args, **kwargs)
        file = unquote(uri.path) if uri and uri.scheme == "file" else database
        path = resolve_path(file)
        if path not in self._copies and path.is_file() and self._is_visible_original(path):
            _reject_large_file(path)
            # A copy of the file alone would lack the transactions in its write-ahead log.
            with closing(function(path)) as source, closing(function(self._add_copy(path))) as copy:
                source.backup(copy)
        mapped_file = self._map_path(file, os.O_RDWR)
        return function(database if mapped_file is file else mapped_file, *args, **kwargs)

    def reconnect_output_streams(self) -> None:
        """Make each stream that outlives the env, such as a module's log, append to the original file."""
        for stream, path in list(self._output_streams.items()):
            with suppress(OSError, ValueError):  # `flush` raises ValueError if `stream` is closed.
                stream.flush()
                with open(path, "ab") as original:
                    os.dup2(original.fileno(), stream.fileno(), inheritable=False)

    def _map_path(self, file: Any, flags: int, follow_link: bool = True) -> Any:
        """Return the path of the copy that replaces `file` for an access with `flags`, or `file` itself."""
        if isinstance(file, int) or not (flags & WRITE_FLAGS or self._copies or self._removed_directories):
            return file
        path = resolve_path(file, follow_link)
        if path in self._copies:
            return str(self._copies[path])
        if self._is_in_removed_directory(path):
            return str(self.copy_directory / "removed" if path.is_dir() else self._add_copy(path))
        if flags & WRITE_FLAGS and not os.path.lexists(path):
            self._created_paths.add(path)
        elif flags & WRITE_FLAGS and self.is_protected(path) and (path.is_symlink() or path.is_file()):
            if flags & os.O_TRUNC:
                self._add_copy(path).touch()
            else:
                _reject_large_file(path)
                shutil.copy(path, self._add_copy(path))
            return str(self._copies[path])
        return file

    def _is_visible_original(self, path: Path) -> bool:
        return self.is_protected(path) and not self._is_in_removed_directory(path)

    def _is_in_removed_directory(self, path: Path) -> bool:
        is_inside = not self._removed_directories.isdisjoint((path, *path.parents))
        return is_inside and path not in self._recreated_directories and self.is_protected(path)

    def _is_deleted(self, directory: Any, name: str | bytes) -> bool:
        if isinstance(directory, int) or not (self._copies or self._removed_directories):
            return False
        path = resolve_path(directory or ".") / os.fsdecode(name)
        return (
            not os.path.lexists(self._copies[path])
            if path in self._copies
            else self._is_in_removed_directory(path)
        )

    def _add_copy(self, path: Path) -> Path:
        self.redirected_paths.add(path)
        # Forked workers share `copy_directory`.
        self._copies[path] = self.copy_directory / f"{os.getpid()}-{len(self._copies)}{path.suffix}"
        return self._copies[path]

    def _mark_directory_removed(self, directory: Any) -> bool:
        """Record `directory` as removed and return True, if it is a protected directory."""
        path = resolve_path(directory)
        if is_protected := path.is_dir() and self.is_protected(path):
            self._removed_directories.add(path)
            self._recreated_directories.discard(path)
            for file in (*self._created_paths, *self._copies):
                if path in file.parents and (stored := self._copies.get(file, file)).is_file():
                    stored.unlink()
            self.redirected_paths.add(path)
        return is_protected


class _DirectoryEntries(AbstractContextManager["_DirectoryEntries"]):
    """A filtered result of `os.scandir`."""

    def __init__(self, entries: list[os.DirEntry[Any]]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> _DirectoryEntries:
        return self

    def __next__(self) -> os.DirEntry[Any]:
        return next(self._entries)

    def __exit__(self, *exception_info: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


def resolve_path(file: str | bytes | os.PathLike[str], follow_link: bool = True) -> Path:
    """Return the absolute path of `file`. With `follow_link` False, a final symbolic link is kept."""
    path = Path(os.fsdecode(file))
    return Path(os.path.realpath(path)) if follow_link else Path(os.path.realpath(path.parent), path.name)


def _reject_large_file(path: Path) -> None:
    if path.stat().st_size > MAX_COPY_BYTES:
        raise create_refusal(path, f"it is opened for writing and has more than {MAX_COPY_BYTES:,} bytes")


def _reject_directory_descriptors(path: object, kwargs: dict[str, Any]) -> None:
    if any(name.endswith("dir_fd") and value is not None for name, value in kwargs.items()):
        raise create_refusal(path, "the path is relative to a `dir_fd`")
