"""`stale-import` for the user's own modules."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator

from rlinspect.installation import probe
from rlinspect.installation.edits import body_changed, changed_functions
from rlinspect.installation.findings import found, listed
from rlinspect.installation.live import file_of, is_own, namespace, shell, top
from rlinspect.installation.work import Work
from rlinspect.report import Finding, Fix

_CONSTANTS = (bool, int, float, str, tuple, list, dict)
_ADVICE = (
    "Restart the kernel. To have edits take effect as you make them, "
    "start the notebook with `%load_ext autoreload` and `%autoreload 2`."
)


def edited_modules(work: Work) -> Iterator[Finding]:
    for module in filter(is_own, list(sys.modules)):
        if not (work.thorough or _is_used(module, work)) or not _is_importable(module):
            continue
        changed = changed_functions(module)
        if changed or (body_changed(module) and not _autoreload_has_seen(module)):
            names = sorted({f"`{code.co_name}`" for code in changed})[:3]
            message = (
                f"{file_of(module)} was edited after it was imported, "
                f"so this process still runs the old {listed(names) or 'code'}."
            )
            is_cause = work.failure.failed_to_load(module) or any(map(work.failure.ran, changed))
            yield found("stale-import", message, Fix(_ADVICE), is_cause=is_cause)


def _is_used(module: str, work: Work) -> bool:
    if module in work.modules:
        return True
    # A constant, as in `from settings import SIZE`, does not say where it came from.
    scope = namespace(module)
    constants = ((name, value) for name, value in work.uses if type(value) in _CONSTANTS)
    return any(name in scope and scope[name] is value for name, value in constants)


def _is_importable(module: str) -> bool:
    """False for a file loaded by its path, which its loader reads anew each time."""
    if "." in module and file_of(top(module)) is None:
        return top(module) in sys.modules  # a folder without __init__.py
    return probe.origin(top(module)) == file_of(top(module))


def _autoreload_has_seen(module: str) -> bool:
    """Autoreload patches functions in place, which leaves no other trace."""
    magics = shell() and shell().magics_manager.registry.get("AutoreloadMagics")
    file = str(file_of(module))
    if magics is None or file in magics._reloader.failed:
        return False
    return bool(magics._reloader.modules_mtimes.get(module) == os.stat(file).st_mtime)
