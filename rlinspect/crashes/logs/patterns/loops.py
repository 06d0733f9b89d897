"""Errors on a line of a hand-written training loop that handles an observation."""

from __future__ import annotations

import re

from rlinspect.crashes.logs.patterns.registry import fallback, likely, unsettled
from rlinspect.crashes.logs.records import Log, Traceback
from rlinspect.report import Finding

_LIKE_A_PAIR = (
    r"expected np\.ndarray \(got tuple\)|must be Tensor, not tuple|unhashable type: 'dict'"
    r"|'tuple' object has no attribute '(?:reshape|shape|astype|flatten|copy)'"
    r"|detected shape was \(2,\) \+|infer dtype of dict|real number, not dict|^only integers, slices"
)
# torch meets an array and then the empty info.
_ENDS_IN_INFO = r"expected sequence of length \d+ at dim 1 \(got 0\)"
# IPython quotes the lines around the failing one.
_KEPT_WHOLE = re.compile(r"^ {0,9}\d{1,7} {1,80}(\w{1,80}) ?= ?[\w.]{0,80}env\.reset\([^()\n]{0,80}\)$", re.M)
_UNEVEN = (
    r"inhomogeneous shape|arrays must have the same shape|each tensor to be equal size"
    r"|expected sequence of length|could not broadcast input array|The expanded size of the tensor"
)


@fallback
def observation_by_hand(error: Traceback, log: Log) -> Finding | None:
    """Only a variable's name ties these errors to an env, so most are no more than notes."""
    if not (error.site.is_users and error.site.names_an_observation) or error.through("^:(?:step|reset)$"):
        return None
    pair = "the whole `(observation, info)` pair from `reset()`"
    is_one = not re.search("states|observations|batch", error.site.text)
    if (is_one and error.says(_ENDS_IN_INFO)) or (
        error.says(_LIKE_A_PAIR) and _uses_result_of_reset(error, log)
    ):
        message = f"The observation on the failing line is {pair}."
        return likely("reset-pair-as-observation", message, blame="caller")
    if error.says(_LIKE_A_PAIR):
        message = f"The observation on the failing line may be {pair}."
        return unsettled("reset-pair-as-observation", message, blame="caller")
    if error.says(_UNEVEN):
        message = f"The observations on the failing line differ in shape. One of them may be {pair}."
        return unsettled("wrong-shape", message)
    return None


def _uses_result_of_reset(error: Traceback, log: Log) -> bool:
    names = {word for frame in error.frames if frame.is_users for word in re.findall(r"\w+", frame.text)}
    return any(assignment[1] in names for assignment in _KEPT_WHOLE.finditer(log.text))
