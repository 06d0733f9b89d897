"""The pair from `reset()` among printed structures, and who took it for the observation."""

from __future__ import annotations

from rlinspect.crashes.logs.literals import Node
from rlinspect.crashes.logs.patterns.registry import likely
from rlinspect.crashes.logs.records import Log, Traceback
from rlinspect.installation import RAY_WITH_NEW_GYM
from rlinspect.report import Comparison, Finding

_CODE = "reset-pair-as-observation"
_OLD_RAY_FIX = (
    f"Install `{RAY_WITH_NEW_GYM.requirement}`, or {RAY_WITH_NEW_GYM.alternative}. "
    "With the older gym, `reset()` in an env of your own returns the observation alone. "
    "If the same code works in a terminal, that has other versions, which `%rldoctor` shows."
)
_NOT_THE_ENV = "RLlib says that the error is in your environment, but an env that follows gym 0.26 is right."


def is_reset_pair(value: Node, other: Node) -> bool:
    return _ends_in_a_dict(value) and not _ends_in_a_dict(other) and other.form != "unknown"


def reset_pair_finding(error: Traceback, log: Log, comparison: Comparison) -> Finding:
    if not _old_rllib_called_reset(error, log):
        message = "The whole `(observation, info)` pair from `reset()` is used as the observation."
        return likely(_CODE, message, blame="caller", comparison=comparison)
    return likely(
        _CODE,
        f"Ray before 2.3 does not work with gym 0.26: {RAY_WITH_NEW_GYM.reason}.",
        _OLD_RAY_FIX,
        blame="installation",
        comparison=comparison,
        effects=(_NOT_THE_ENV,) if "error has been found in your environment" in log.text else (),
    )


def _ends_in_a_dict(node: Node) -> bool:
    is_pair = node.kind.lower() == "tuple" and list(node.children) == [0, 1]
    return is_pair and node.children[1].form == "mapping"


def _old_rllib_called_reset(error: Traceback, log: Log) -> bool:
    if error.through(r"pre_checks/env.py:check_gym|evaluation/sampler.py:_process_obs"):
        return True
    return "appears to take 'seed' or 'return_info'" in log.text and not error.through(":compute_")
