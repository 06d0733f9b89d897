"""What the env checkers of gymnasium, Stable-Baselines3 and RLlib say outright."""

from __future__ import annotations

from rlinspect.crashes.logs.patterns.registry import fallback, likely, pattern, unsettled
from rlinspect.crashes.logs.records import Log, Traceback, quoted
from rlinspect.report import Finding

_OBS = r"(?:obs|observation) returned by (?:the )?`?\w+\(\)`? (?:method )?"
_KEY = r"Error while checking key=([^:\n]{1,200}):"
# The first code with a match counts.
_COMPLAINTS = {
    "wrong-type": (
        rf"{_OBS}must be (?:a numpy array|an int|a dict, actual type: <class 'NoneType'>)",
        r"should be an np\.array, not a Python list",
        r"must be np\.array, float or int",
    ),
    "wrong-structure": (rf"{_OBS}(?:must be a dict|length is not same|should be a single value)",),
    "wrong-shape": (rf"{_OBS}does not match the shape",),
    "wrong-dtype": (rf"{_OBS}does not match the data type",),
    "out-of-bounds": (rf"{_OBS}does not match the (?:bounds|given observation space Discrete)",),
    "reset-signature": (r"reset`?(?:\(\))? method (?:does not provide|must accept) an? `?(?:seed|options)",),
    "bad-info": (
        r"second element (?:returned by `?env|of the tuple return by `?reset)",
        r"info`? returned by `?step",
        r"Info should be a dict",
        r"step function must return (?:a info|infos) that",
    ),
    "reset-return": (
        r"reset\(\)`? (?:must return a tuple|was not a tuple)",
        r"reset method did not return a 2-tuple",
    ),
    "step-return": (
        r"Expects step result to be a tuple",
        r"to return a four or five element tuple",
        r"step\(\)`? method must return f",
    ),
    "bad-reward": (
        r"reward returned by `?step\(\)`? must be",
        r"step function must return (?:a reward|rewards) that",
    ),
    "bad-flag": (
        r"(?:terminated|truncated|done)`? signal must be a boolean",
        r"step function must return (?:a )?`?(?:done|truncated)",
    ),
    "bad-space": (
        r"must specify an (?:observation|action) space",
        r"space (?:does not inherit from|must inherit from|must be a) `?gym",
        r"Env must have \w+_space",
        r"is not a gymnasium Space instance",
        r"please update the environment \w+_space",
        r"An empty (?:Tuple|Dict) \w+ space",
    ),
}
_UNREPEATABLE = (
    r"is non-deterministic as the observations|Deterministic step \w+ are not equivalent"
    r"|does not call `?super\(\)\.reset\(seed"
)


@pattern
def checker_complaint(error: Traceback, log: Log) -> Finding | None:
    for code, complaints in _COMPLAINTS.items():
        if match := next(filter(None, map(error.says, complaints)), None):
            start = error.message.rfind("\n", 0, match.start()) + 1
            # Stable-Baselines3 lists the numbers that are out of bounds on the lines that follow.
            lines = error.message[start : start + 2000].split("\n")[: 3 if code == "out-of-bounds" else 1]
            # Stable-Baselines3 names the key in a second error, which wraps this one.
            key = next(filter(None, (other.says(_KEY) for other in log.errors)), None)
            message = f"The env fails a check: `{quoted(' '.join(lines), 300)}`"
            return likely(code, message, path=(key[1],) if key else ())
    return None


@pattern
def unrepeatable(error: Traceback, log: Log) -> Finding | None:
    if not error.says(_UNREPEATABLE):
        return None
    message = "The same seed and actions gave a different run."
    if log.warned(r"NaN value|not within the observation space|invalid value encountered"):
        return unsettled(
            "not-reproducible", f"{message} A NaN gives the same error, as it never equals itself."
        )
    return likely("not-reproducible", message)


@pattern
def outside_the_space(error: Traceback, log: Log) -> Finding | None:
    if not error.says(
        r"`?env\.reset\([\w=]{0,12}\)`? is not within the observation space"
        r"|does not match the given observation space"
    ):
        return None
    if dtypes := log.warned(r"dtype to be (\w{1,20}), actual type: (float64|int64)"):
        return likely(
            "wrong-dtype", f"The observation has dtype {dtypes[2]}, but the space says {dtypes[1]}."
        )
    return unsettled(
        "out-of-bounds", "An observation is not in its space. Its bounds, shape or dtype may be wrong."
    )


@fallback
def old_protocol_in_rllib(error: Traceback, log: Log) -> Finding | None:
    """RLlib raises this for any error in its first `reset` or `step`, so the error before it knows better."""
    if len(log.errors) > 1 or not error.says("does not abide to the new gymnasium-style API"):
        return None
    code = "step-return" if error.says(r"step\(\)`? method seems to be faulty") else "reset-return"
    return unsettled(
        code,
        "RLlib could not reset or step the env. It may use the old gym protocol, or have raised an error.",
    )
