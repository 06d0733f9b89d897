"""What is left when an env fails in another process."""

from __future__ import annotations

from rlinspect.crashes.logs.patterns.registry import fallback, likely, pattern, unsettled
from rlinspect.crashes.logs.records import Log, Traceback, quoted
from rlinspect.report import Finding

UNKNOWN_ID = (
    r"Environment `?([\w/.:-]{1,100})`? doesn't exist|The env string you provided \('([\w/.:-]{1,100})'\)"
)
_LOST_SAMPLES = ("No samples returned from remote workers", "Trials did not complete")


@pattern
def unregistered_id(error: Traceback, log: Log) -> Finding | None:
    name = error.says(UNKNOWN_ID)
    if not (
        name and error.through(r"subproc_vec_env.py:_worker|async_vector_env.py:_async_worker|^ray/rllib/")
    ):
        return None
    return likely(
        "env-raised",
        f"The id `{name[1] or name[2]}` is not registered in the process that builds the env. "
        "It may be misspelt, or registered only in the main process.",
        "Pass the env's class or a function that builds it. "
        "In RLlib, `ray.tune.register_env` reaches every worker.",
        blame="caller",
        severity="note",
    )


@fallback
def dead_worker(error: Traceback, log: Log) -> Finding | None:
    if not error.is_echo or not all(other.is_echo for other in log.errors):
        return None
    if not error.through(r"vec(?:tor)?_env.py|^ray/rllib/") and not any(
        text in log.text for text in _LOST_SAMPLES
    ):
        return None
    return unsettled(
        "env-raised",
        f"A worker failed, and `{quoted(error.headline, 80)}` only follows from that. The worker's own "
        "traceback is not in this text; it is printed further up, or in the trial's `error.txt`.",
    )
