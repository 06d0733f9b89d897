"""Shows where a reinforcement-learning env breaks its contract, which line did it, and what to change."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlinspect.api import check, compare, doctor, explain, watch
    from rlinspect.ipython import load_ipython_extension, unload_ipython_extension
    from rlinspect.ipython.session import last_report
    from rlinspect.report import Finding, InputError, MismatchError, Report

__version__ = "0.1.0"
__all__ = [
    "Finding",
    "InputError",
    "MismatchError",
    "Report",
    "check",
    "compare",
    "doctor",
    "explain",
    "last_report",
    "load_ipython_extension",
    "unload_ipython_extension",
    "watch",
]

# Names load on first use, so that `%load_ext rlinspect` imports next to nothing.
_HOMES = {
    **dict.fromkeys(["check", "compare", "doctor", "explain", "watch"], "rlinspect.api"),
    **dict.fromkeys(["Finding", "InputError", "MismatchError", "Report"], "rlinspect.report"),
    **dict.fromkeys(["load_ipython_extension", "unload_ipython_extension"], "rlinspect.ipython"),
    "last_report": "rlinspect.ipython.session",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rlinspect' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
