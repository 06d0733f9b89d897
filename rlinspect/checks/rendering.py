"""The rules on `render`, for the mode that the env was built with. No window is ever opened."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from rlinspect.checks.blame import finding_for
from rlinspect.checks.driver import Driver
from rlinspect.checks.exceptions import exception_fault
from rlinspect.envs import Fault, Site
from rlinspect.envs.declarations import read_space
from rlinspect.envs.faults import breach
from rlinspect.report import Finding, Severity
from rlinspect.source.files import is_user_class, last_user_line
from rlinspect.source.locating import Witness
from rlinspect.source.trace import Trace
from rlinspect.structure.conversion import as_numbers, cast_repair
from rlinspect.structure.summary import described, short_repr

_FRAMES = {
    "rgb_array": "a uint8 array of shape (height, width, 3)",
    "depth_array": "an array of shape (height, width)",
    "ansi": "a str",
    "ascii": "a str",
}


def render_findings(driver: Driver, seed: int) -> Iterator[Finding]:
    if driver.adapter.is_batch:
        return
    envs = [layer.env for layer in driver.layers]
    for fault in _declaration_faults(envs[-1]) if is_user_class(type(envs[-1])) else ():
        yield finding_for(Witness(envs[-1], fault))
    env = next((each for each in envs if not _inherits_render(each)), envs[-1])
    mode = read_space(env, "render_mode")
    if not isinstance(mode, str) or mode.removesuffix("_list") not in _FRAMES or not driver.reset(seed):
        return
    trace = Trace(envs)
    try:
        with trace.recording():
            result = env.render()
    except Exception as error:
        found = finding_for(Witness(env, exception_fault("render", error)))
        # A library's env that lacks its optional drawing package is sound.
        severity: Severity = "error" if last_user_line(error.__traceback__) else "note"
        yield Finding("bad-render", severity, "render", found.message, found.fix, source=found.source)
        return
    is_list = mode.endswith("_list") and isinstance(result, list)
    for frame in result[:1] if is_list else [result]:
        if frame_fault := _frame_fault(frame, mode):
            yield finding_for(Witness(env, frame_fault, trace))


def _inherits_render(env: Any) -> bool:
    owner = next((kind for kind in type(env).__mro__ if "render" in vars(kind)), object)
    return owner.__name__.endswith("Wrapper") and not is_user_class(owner)


def _fault(name: str, problem: str, advice: str, site: Site | None, severity: Severity = "error") -> Fault:
    return breach("bad-render", name, problem, advice, site, subject="render", severity=severity)


def _declaration_faults(env: Any) -> Iterator[Fault]:
    mode, metadata = read_space(env, "render_mode"), read_space(env, "metadata")
    if mode is None or not isinstance(metadata, dict):
        return
    modes, fps = metadata.get("render_modes"), metadata.get("render_fps")
    if not modes or not isinstance(modes, list | tuple):
        advice = f'Declare `metadata = {{"render_modes": [{short_repr(mode)}]}}`.'
        yield _fault("metadata", "lists no `render_modes`", advice, Site("metadata"), "note")
    elif mode not in modes:
        problem = f"is {short_repr(mode)}, but `metadata` lists only {short_repr(list(modes))}"
        yield _fault("render_mode", problem, "Use a declared mode, or declare this one.", Site("render_mode"))
    advice = "Set `metadata['render_fps']` to a positive number, which video recorders read."
    if isinstance(fps, Real) and fps <= 0:
        yield _fault("metadata['render_fps']", f"is {fps}", advice, Site("metadata", ("render_fps",)))
    elif not isinstance(fps, Real) and mode in ("human", "rgb_array"):
        yield _fault("metadata['render_fps']", "is no number", advice, Site("metadata"), "note")


def _frame_fault(frame: Any, mode: str) -> Fault | None:
    kind, repair = mode.removesuffix("_list"), None
    advice = f"Return {_FRAMES[kind]}."
    if kind in ("ansi", "ascii"):
        rule = "" if isinstance(frame, str) or hasattr(frame, "getvalue") else "wrong-type"
    elif not isinstance(frame, np.ndarray) or as_numbers(frame) is None:
        rule = "wrong-type"
    elif frame.shape[2:] != ((3,) if kind == "rgb_array" else ()) or frame.ndim < 2:
        rule = "wrong-shape"
    else:
        rule = "wrong-dtype" if kind == "rgb_array" and frame.dtype != np.uint8 else ""
        if rule and frame.max(initial=0) <= 1:
            advice = "Scale it to 0..255, and cast it to uint8."
        elif rule:
            repair = cast_repair(frame, np.dtype(np.uint8))
    if not rule:
        return None
    problem = f"returns {described(frame)}, but the mode {mode!r} wants {_FRAMES[kind]}"
    fault = _fault("render()", problem, advice, Site("render"))
    fault.first.rule, fault.first.value, fault.first.repair = rule, frame, repair
    return fault
