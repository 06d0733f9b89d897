"""NaN in a policy. It may come from an observation, a reward or plain divergence."""

from __future__ import annotations

import re

from rlinspect.crashes.logs.patterns.registry import likely, pattern, unsettled
from rlinspect.crashes.logs.records import Log, Traceback, Warned, quoted
from rlinspect.report import Finding

_NAN_IN_POLICY = (
    r"Expected parameter \w+ \(Tensor|The parameter \w+ has invalid values"
    r"|probability tensor contains either|normal expects all elements of std"
)
_ARITHMETIC = re.compile(r"(?:invalid value|divide by zero|overflow) encountered|Mean of empty slice")
_REWARD = re.compile(r"(?i)reward|\brew\b")


@pattern
def nan_in_the_policy(error: Traceback, log: Log) -> Finding | None:
    if not error.says(_NAN_IN_POLICY) or (error.says("^Expected parameter") and not error.says(r"\bnan\b")):
        return None
    if not any(frame.is_rl_library or frame.names_an_observation for frame in error.frames):
        return None
    arithmetic = [warning for warning in log.warnings if _ARITHMETIC.match(warning.message)]
    lines = {(w.frame.file, w.frame.line): w for w in arithmetic if w.frame.is_users}
    origin = next(iter(lines.values())) if len(lines) == 1 else None
    # Each of a rollout's observations has been through the policy before its update starts.
    in_update = error.through(r"(?:ppo|a2c|trpo)\w*\.py:train$|ppo_torch_\w+.py:(?:compute_)?loss")
    bad_returns = any(warning.frame.module.endswith("common/buffers.py") for warning in arithmetic)
    if origin and (in_update or bad_returns or _REWARD.search(origin.frame.text)):
        return _from_line("bad-reward", "a reward that ruined the weights", origin)
    if log.warned("The reward is an? (?:NaN|inf) value") or (bad_returns and in_update):
        return likely(
            "bad-reward", "A reward was NaN or infinite, and the update turned the policy's weights into NaN."
        )
    if origin:
        return _from_line("not-finite", "a value that reached the policy", origin)
    if error.through(":collect_rollouts$|:predict$") and _weights_are_sound(error):
        return likely(
            "not-finite",
            "The policy gave NaN although its weights seem sound, so an observation most likely holds "
            "NaN, `None` or an infinity.",
        )
    suspects = tuple(
        f"numpy warned at {w.frame.file}, line {w.frame.line}." for w in list(lines.values())[:3]
    )
    return unsettled(
        "not-finite",
        "The policy gave NaN. "
        "That can come from an observation, from a reward, or from training that diverged.",
        effects=suspects,
    )


def _from_line(code: str, what: str, warning: Warned) -> Finding:
    message = (
        f"The policy gave NaN. Before that, numpy warned of `{quoted(warning.message)}` on this line, "
        f"which most likely made {what}."
    )
    return likely(
        code,
        message,
        "Handle the case in which this line gives NaN or an infinity.",
        source=warning.frame.source(),
    )


def _weights_are_sound(error: Traceback) -> bool:
    """A ruined update reaches every weight, so it spares neither a Normal's scale nor any row of a batch."""
    return bool(error.says(r"scale: tensor\(\[\[\d\.(?!0000)\d*[,\]]|(?m:^(?:tensor\(\[| *)\[ *-?\d\.\d)"))


@pattern
def vec_check_nan(error: Traceback, log: Log) -> Finding | None:
    found = error.says(r"found (nan|inf) in (observations|rewards?|actions)\b(?:\.([^\s.,]{1,200}))?")
    if not found or not error.says("Originated from the"):
        return None
    what = "NaN" if found[1] == "nan" else "an infinity"
    if found[2] == "actions":
        return unsettled(
            "not-finite",
            f"The policy chose an action that holds {what}. Training may have diverged.",
            subject="action",
        )
    if found[2] == "observations":
        return likely("not-finite", f"An observation holds {what}.", path=(found[3],) if found[3] else ())
    return likely("bad-reward", f"A reward is {what}.")
