"""Tells whether a loaded module's file has been edited since it was imported."""

from __future__ import annotations

import marshal
import os
import sys
import warnings
from collections.abc import Iterator
from functools import lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType

from rlinspect.installation.live import (
    attributes,
    functions_in,
    is_a,
    namespace,
    nested,
    same_code,
    started_at,
)

_BYTECODE_HEADER = 16

# Kept from first sight, since another process that imports the module replaces its bytecode file.
_as_imported: dict[str, tuple[ModuleSpec, bytes, CodeType | None]] = {}


def changed_functions(module: str) -> list[CodeType]:
    """The code of the live functions and methods that the file now defines otherwise."""
    spec = _source_spec(module)
    now = _on_disk(spec) if spec and os.stat(str(spec.origin)).st_ctime > started_at() else None
    if now is None:
        return []
    defined = list(_definitions(now))
    changed = []
    for qualname, code in _live_functions(module):
        namesakes = [other for name, other in defined if name == qualname]
        if namesakes and not any(same_code(code, other) for other in namesakes):
            changed.append(code)
    return changed


def body_changed(module: str) -> bool:
    """Whether anything in the file differs from what was imported, constants and new names included."""
    spec = _source_spec(module)
    if spec is None:
        return False
    file = str(spec.origin)
    source = Path(file).read_bytes()
    # Each import and each reload makes a new spec.
    if module not in _as_imported or _as_imported[module][0] is not spec:
        # An import refreshes the bytecode, so bytecode older than the file is from before an edit.
        telling = not sys.dont_write_bytecode and os.access(spec.cached or "", os.W_OK)
        _as_imported[module] = spec, source, _bytecode(spec) if telling and not _is_cached(spec) else None
    _, first_source, older_bytecode = _as_imported[module]
    if source == first_source and older_bytecode is None:
        return False
    then, now = older_bytecode or _compiled(first_source, file), _compiled(source, file)
    return then is None or now is None or not same_code(then, now)


def _source_spec(module: str) -> ModuleSpec | None:
    """Other loaders, such as pytest's, change the code as they load it."""
    spec = namespace(module).get("__spec__")
    plain = isinstance(spec, ModuleSpec) and type(spec.loader) is SourceFileLoader
    return spec if spec and plain and os.path.isfile(spec.origin) else None


def _on_disk(spec: ModuleSpec) -> CodeType | None:
    """None when the file does not compile."""
    file = str(spec.origin)
    return (_bytecode(spec) if _is_cached(spec) else None) or _compiled(Path(file).read_bytes(), file)


def _is_cached(spec: ModuleSpec) -> bool:
    cached = spec.cached or ""
    return os.path.exists(cached) and os.stat(cached).st_mtime_ns > os.stat(str(spec.origin)).st_ctime_ns


@lru_cache(maxsize=256)
def _compiled(source: bytes, file: str) -> CodeType | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return compile(source, file, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return None


def _bytecode(spec: ModuleSpec) -> CodeType | None:
    try:
        data = Path(spec.cached or "").read_bytes()
        return marshal.loads(data[_BYTECODE_HEADER:]) if data.startswith(MAGIC_NUMBER) else None
    except (OSError, EOFError, ValueError):
        return None


def _definitions(code: CodeType, prefix: str = "") -> Iterator[tuple[str, CodeType]]:
    for inner in nested(code):
        # Python 3.12 wraps a generic definition in a scope that is no part of its name.
        is_scope = inner.co_name.startswith("<generic")
        yield prefix + inner.co_name, inner
        yield from _definitions(inner, prefix if is_scope else f"{prefix}{inner.co_name}.")


def _live_functions(module: str) -> Iterator[tuple[str, CodeType]]:
    scope = namespace(module)
    members = list(scope.values())
    classes = [member for member in members if is_a(member, type) and member.__module__ == module]
    for function in functions_in([*members, *(m for kind in classes for m in attributes(kind).values())]):
        code, qualname = function.__code__, function.__qualname__
        as_defined = code.co_filename == scope.get("__file__") and qualname.split(".")[-1] == code.co_name
        if as_defined and "<" not in qualname:
            yield qualname, code
