"""The errors that rlinspect knows by their text. Importing a module registers its patterns."""

from rlinspect.crashes.logs.patterns import (  # noqa: F401
    agents,
    batching,
    checkers,
    loops,
    models,
    nans,
    protocol,
    reports,
    spaces,
    structures,
    versions,
    workers,
)
from rlinspect.crashes.logs.patterns.registry import recognise

__all__ = ["recognise"]
