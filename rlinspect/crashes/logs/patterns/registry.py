"""How a pattern is registered, and how it words what it finds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rlinspect.crashes.logs.records import Log, Traceback
from rlinspect.report import Finding, Fix

Pattern = Callable[[Traceback, Log], Finding | None]

_FIND_OUT = "Run `%rlwhy` in the notebook where it crashed, or `rlinspect check` on the env."

# Each code's usual subject, and what to change where a pattern knows no better.
_ADVICE = {
    "wrong-structure": ("observation", "Nest the observation as the space is nested, or change the space."),
    "missing-key": (
        "observation",
        "Return every key of the space from `reset()` and from each path through `step()`.",
    ),
    "extra-key": ("observation", "Add the key to the space, or move it to `info`."),
    "wrong-type": ("observation", "Return a numpy array for a `Box` and an int for a `Discrete`."),
    "wrong-shape": (
        "observation",
        "Return the space's shape at every step, or declare the shape that you return.",
    ),
    "wrong-dtype": (
        "observation",
        "Make the array with the space's dtype, or declare the dtype that you return.",
    ),
    "out-of-bounds": (
        "observation",
        "Keep the value within the space, or declare the range that it really has.",
    ),
    "not-finite": (
        "observation",
        "Look for a division by zero, or the log or root of a number that is too small.",
    ),
    "too-long": ("observation", "Return fewer items, or raise `max_len`."),
    "reset-signature": ("env", "Define `def reset(self, *, seed=None, options=None)`."),
    "reset-return": ("env", "End `reset()` with `return observation, info`."),
    "step-return": (
        "env",
        "End each path through `step()` with `return observation, reward, terminated, truncated, info`.",
    ),
    "bad-reward": ("reward", "Return one finite float as the reward."),
    "bad-flag": ("terminated", "Return one `bool` each for `terminated` and `truncated`."),
    "bad-info": ("info", "Return a dict as the info, if only `{}`."),
    "bad-space": (
        "space",
        "Set `observation_space` and `action_space` in `__init__`, from `gymnasium.spaces`.",
    ),
    "bad-action": ("action", "Pass one action from `env.action_space`, without a batch dimension."),
    "env-raised": ("env", "Mend this error in the env."),
    "not-reproducible": (
        "env",
        "Call `super().reset(seed=seed)`, draw from `self.np_random`, and clear all state in `reset()`.",
    ),
    "agent-mismatch": (
        "env",
        "Key each result by the env's declared agents, and leave out those that are done.",
    ),
    "bad-agent-id": ("env", "Use only strings, or only integers, as agent ids."),
    "unsupported-space": (
        "space",
        "Wrap the env so that it has a space that the trainer takes, as `FlattenObservation` does.",
    ),
    "model-mismatch": (
        "observation",
        "Build the env with the same wrappers and settings as the model was made for.",
    ),
    "reset-pair-as-observation": ("observation", "Write `obs, info = env.reset()`, and pass on only `obs`."),
    "compared-with-sample": (
        "observation",
        f"Leave the lengths alone and find the leaf that fails. {_FIND_OUT}",
    ),
}

_patterns: list[Pattern] = []
_fallbacks: list[Pattern] = []


def pattern(function: Pattern) -> Pattern:
    """Register a function that recognises one kind of error, and gives None for any other."""
    _patterns.append(function)
    return function


def fallback(function: Pattern) -> Pattern:
    """Register a broad pattern, which is asked only after all the others."""
    _fallbacks.append(function)
    return function


def recognise(error: Traceback, log: Log) -> Finding | None:
    return next(filter(None, (function(error, log) for function in (*_patterns, *_fallbacks))), None)


def likely(code: str, message: str, fix: str = "", **details: Any) -> Finding:
    """An error that the text shows. `details` are further fields of the finding."""
    subject, advice = _ADVICE.get(code, ("env", _FIND_OUT))
    return replace(
        Finding(code, "error", subject, message, Fix(fix or advice), confidence="likely"), **details
    )


def unsettled(code: str, message: str, **details: Any) -> Finding:
    """A note for an error that has several possible causes. `code` is the commonest."""
    return likely(code, f"{message} The text alone cannot settle it.", _FIND_OUT, severity="note", **details)
