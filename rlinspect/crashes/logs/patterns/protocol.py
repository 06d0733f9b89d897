"""Errors from what `reset` and `step` take and return, apart from the observation."""

from __future__ import annotations

import re
from itertools import pairwise

from rlinspect.crashes.logs.patterns.registry import fallback, likely, pattern, unsettled
from rlinspect.crashes.logs.records import Log, Traceback, quoted
from rlinspect.report import Finding

_DRIVES_ENVS = re.compile(
    r"gym(?:nasium)?/|pettingzoo/|shimmy/|rlinspect/watching/|ray/rllib/(?:env|evaluation|utils/pre_checks)/"
    r"|stable_baselines3/common/(?:vec_env|monitor|env_checker|buffers)"
)
_UNPACKING = r"values to unpack \(expected (\d+)(?:, got (\d+))?\)|cannot unpack non-iterable ([\w.]+) object"
_LENGTHS = {"reset": ("2",), "step": ("4", "5")}
_NOT_A_NUMBER = (
    r"setting an array element|can be converted to Python scalars|must be a string or a"
    r"|unsupported operand type\(s\) for \+(?:=|: 'NoneType')|convert string to float"
    r"|could not broadcast input|truth value of an array|arrays must have the same shape"
)
_NOT_A_DICT = (
    r"^'([\w.]+)' object (?:has no attribute '(?:items|keys|get|copy)'|does not support item assignment)"
    r"|^(list|tuple) indices must be"
)
_EITHER_SIDE = {
    "reset": (
        "Have `reset()` return `observation, info`. A Stable-Baselines3 `VecEnv` rightly returns the "
        "observation alone, so with one of those change the call."
    ),
    "step": (
        "Have `step()` return `observation, reward, terminated, truncated, info`. "
        "A Stable-Baselines3 `VecEnv` rightly returns four values, so with one of those change the call."
    ),
}


@pattern
def unpacking(error: Traceback, log: Log) -> Finding | None:
    counts = error.says(_UNPACKING)
    method = counts and _unpacked_call(error, counts[1])
    if not counts or not method or error.is_echo:
        return None
    expected, got, lone_type = counts.groups()
    if lone_type:
        what = "`None`" if lone_type == "NoneType" else f"one `{lone_type}`"
        return likely(f"{method}-return", f"`{method}()` returned {what}, not a tuple.")
    if method == "step" and expected == "4" and "too many" in error.message:
        return _old_caller(error)
    fix = _EITHER_SIDE[method] if error.last.is_users else ""
    if method == "reset":
        return likely("reset-return", "`reset()` did not return the pair `(observation, info)`.", fix)
    old = " That is the old gym protocol, with one `done` flag." if got == "4" else ""
    return likely(
        "step-return",
        f"`step()` returned {got or 'too many'} values where {expected} are expected.{old}",
        fix,
    )


def _unpacked_call(error: Traceback, expected: str | None) -> str | None:
    """The env's method whose result the failing line unpacks."""
    line = error.last
    calls: list[str] = re.findall(r"\.(step|reset)(?:_at)?\(", line.text)
    if calls and (line.is_rl_library or re.search(r"(?i)env|super\(\)|\breward\b", line.text)):
        return calls[-1] if expected is None or expected in _LENGTHS[calls[-1]] else None
    if not line.is_rl_library:
        return None
    # A traceback may show only the opening bracket of a long assignment.
    if error.at(r"(?:vec|vector)_env.py:|gym(?:nasium)?/wrappers/|pre_checks/env.py|multi_agent_env.py"):
        if expected in _LENGTHS["step"] or (expected is None and error.at(r"step|worker")):
            return "step"
        if error.through(r":(?:\w+_)?reset(?:_wait)?$"):
            return "reset"
    return None


def _old_caller(error: Traceback) -> Finding:
    message = "`step()` returned five values, as it does since gym 0.26, but {} expects the old four."
    if error.last.is_users:
        fix = "Write `obs, reward, terminated, truncated, info = env.step(action)`."
        return likely(
            "step-return", message.format("this line"), fix, blame="caller", source=error.last.source()
        )
    fix = "Move to a release of that library that uses gymnasium, or give it an env with the old protocol."
    return likely("step-return", message.format(f"`{quoted(error.last.module)}`"), fix, blame="installation")


@pattern
def reset_arguments(error: Traceback, log: Log) -> Finding | None:
    argument = error.says(r"reset\(\) got an unexpected keyword argument '(seed|options)'")
    if not argument:
        return None
    if not (error.last.is_rl_library or re.search(r"(?i)env|\bobs", f"{error.headline} {error.last.text}")):
        return None
    if error.says(r"Vec\w{1,30}\.reset"):
        fix = "Call `env.seed(seed)`, then `obs = env.reset()`."
        return likely(
            "reset-signature",
            "The `reset()` of a Stable-Baselines3 `VecEnv` takes no arguments.",
            fix,
            blame="caller",
            source=error.last.source(),
        )
    return likely("reset-signature", f"`reset()` does not take `{argument[1]}`, which its caller passes.")


@pattern
def two_keys_unpacked(error: Traceback, log: Log) -> Finding | None:
    """A bare observation with two parts unpacks without complaint, and fails a moment later."""
    key_as_observation = error.says("^string indices must be") and error.site.is_rl_library
    part_as_info = error.at(":_add_info") and error.says(r"^'(?:str|numpy\.\w+)' object has no")
    if (key_as_observation or part_as_info) and error.through(r":reset(?:_wait)?$|:_async_worker"):
        return likely(
            "reset-return",
            "`reset()` seems to return the observation alone, whose two parts were taken for "
            "`(observation, info)`.",
        )
    return None


@pattern
def reward_flags_and_info(error: Traceback, log: Log) -> Finding | None:
    if not _DRIVES_ENVS.match(error.site.module):
        return None
    line = error.site.text
    if error.says(_NOT_A_NUMBER) and re.search(r"(?i)reward|_rews|\brews\b", line):
        what = "`None`" if error.says("NoneType") else "not a single number"
        return likely("bad-reward", f"The reward from `step()` is {what}.")
    if error.says(_NOT_A_NUMBER) and re.search(r"terminat|truncat|done", line):
        return likely("bad-flag", "`terminated` or `truncated` from `step()` is not one boolean.")
    if (kind := error.says(_NOT_A_DICT)) and "info" in line:
        return likely("bad-info", f"The info is a `{kind[1] or kind[2]}`, not a dict.")
    if error.at(":_add_info") and error.says(_NOT_A_NUMBER):
        message = "A key of the info has another shape or type in one env than in another."
        return likely("bad-info", message, "Give that key one shape and type, or leave it out of the info.")
    return None


@pattern
def refused_action(error: Traceback, log: Log) -> Finding | None:
    in_stock_env = error.at(r"^gym(?:nasium)?/envs/.*:step") and error.says(
        r"\) invalid|[Ii]nvalid [Aa]ction|Action dimension mismatch"
    )
    asserted = error.type == "AssertionError" and "action_space.contains(" in error.last.text
    if not (in_stock_env or asserted):
        return None
    return likely(
        "bad-action",
        f"The env refused an action that is not in its action space: `{error.headline}`.",
        blame="caller",
    )


@fallback
def raised_in_the_env(error: Traceback, log: Log) -> Finding | None:
    methods = ("step", "reset", "observation", "observe", "action", "reward")
    calls = [(caller, frame) for caller, frame in pairwise(error.frames) if frame.function in methods]
    if not calls or error.is_echo or error.type in ("", "KeyboardInterrupt", "SystemExit"):
        return None
    driven = any(_DRIVES_ENVS.match(caller.module) and frame.is_users for caller, frame in calls)
    method = calls[-1][1]
    if not (driven and method.is_users):
        return None
    line = next(frame for frame in reversed(error.frames) if frame.is_users)
    message = f"The env's `{method.function}()` raised `{error.headline}`."
    if "action" in line.text and not error.through("^(?:stable_baselines3|sb3_contrib|ray)/"):
        return unsettled(
            "env-raised", f"{message} The fault may be the env's, or the action may be outside its space."
        )
    return likely("env-raised", message, source=line.source())
