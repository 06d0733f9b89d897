"""An exception that an env raised, as a fault with advice."""

from __future__ import annotations

from numbers import Integral
from traceback import walk_tb

from rlinspect.envs.faults import Fault, breach
from rlinspect.report.redaction import redact_text
from rlinspect.source.cells import get_file_name
from rlinspect.source.files import is_user_file
from rlinspect.structure import is_a

_MASK = "If some moves are illegal at times, publish an `action_mask`."
_IN_RANGE = "Keep the index in range: limit it, or end the episode before it runs past the data."
_BY_POSITION = (
    "pandas looks a number up as a label, and labels stop matching positions once rows are dropped or "
    "sliced off. Use `.iloc[…]`, or call `reset_index(drop=True)` on the table."
)


def exception_fault(method: str, error: BaseException) -> Fault:
    text = " ".join(redact_text(str(error)[:1000]).split())[:300].rstrip(".")
    usual = f"Make `{method}` work every time that it is called."
    if method == "step":
        usual = f"Handle every action of the action space in every state. {_MASK}"
    fault = breach(
        "env-raised",
        f"{method}()",
        f"raised {type(error).__name__}{f': {text}' if text else ''}",
        lookup_advice(method, error) or usual,
        None,
        value=error,
    )
    frames = [(get_file_name(frame.f_code), line) for frame, line in walk_tb(error.__traceback__)]
    users = [frame for frame in frames if is_user_file(frame[0])]
    fault.key = "env", "env-raised", type(error).__name__, (users or frames)[-1]
    return fault


def lookup_advice(method: str, error: BaseException) -> str | None:
    """For a number that was looked up and not found."""
    key = error.args[0] if isinstance(error, KeyError) and error.args else None
    if isinstance(key, Integral) and not isinstance(key, bool):
        for frame, _ in walk_tb(error.__traceback__):
            labels = frame.f_locals.get("self", ())
            if is_a(labels, "pandas.Index"):
                return _BY_POSITION if -len(labels) <= int(key) < len(labels) else _IN_RANGE
    elif not isinstance(error, IndexError):
        return None
    return f"{_IN_RANGE} {_MASK}" if method == "step" else None
