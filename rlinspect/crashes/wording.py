"""Words that several kinds of evidence share."""

from __future__ import annotations

from rlinspect.crashes.logs.records import Traceback, quoted
from rlinspect.crashes.scene import Scene
from rlinspect.report import Finding, Fix

FIND_OUT = "Run `%rlwhy`, which runs the env and looks for the cause. Outside IPython, use `rlinspect check`."


def the_error(scene: Scene) -> str:
    if not scene.failures:
        return _without_one(scene)
    first = next((error for error in scene.failures if not _is_internal(error)), scene.failures[0])
    return f"`{quoted(first.headline, 100)}`"


def _is_internal(error: Traceback) -> bool:
    """Whether a library caught it itself and raised another, as pandas does on its way to a KeyError."""
    catcher = error.frames[0] if error.frames else None
    return catcher is not None and catcher.module.startswith(("pandas/", "numpy/", "torch/"))


def _without_one(scene: Scene) -> str:
    return "the NaN in the model's weights" if "nan" in scene.symptoms else "the interrupt"


def offers_rlwhy(finding: Finding) -> bool:
    return "%rlwhy" in finding.fix.text


def unsettled(code: str, message: str) -> Finding:
    """A note for a crash whose evidence is gone. `code` is the commonest cause of its kind."""
    return Finding(code, "note", "env", message, Fix(FIND_OUT), confidence="likely")
