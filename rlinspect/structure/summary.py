"""Short descriptions of values, which stay short and never raise whatever the value is."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from rlinspect.report.redaction import redact_text

_MAX_REDACTED_LENGTH, _MIN_CREDENTIAL_LENGTH = 2_000, 16


class _Short(reprlib.Repr):
    """Credentials are redacted before the text is shortened, which could make them unrecognizable."""

    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 2, 60, 60

    def repr_str(self, x: str, level: int) -> str:
        return super().repr_str(_redact_ends(x), level)

    def repr_instance(self, x: Any, level: int) -> str:
        text = _redact_ends(repr(x))
        half = (self.maxother - 3) // 2
        return text if len(text) <= self.maxother else f"{text[:half]}...{text[half + 3 - self.maxother :]}"

    def repr1(self, x: Any, level: int) -> str:
        if isinstance(x, np.ndarray):
            return f"<{x.dtype} {x.shape}>"
        if isinstance(x, np.number | np.bool_):
            return str(x)
        if isinstance(x, tuple) and hasattr(x, "_fields"):  # its own repr prints all that it holds
            pairs = zip(x._fields[: self.maxtuple], x) if level > 0 else ()
            shown = [f"{name}={self.repr1(item, level - 1)}" for name, item in pairs]
            return f"{type(x).__name__}({', '.join(shown + ['...'] * (len(shown) < len(x)))})"
        return super().repr1(str(x) if isinstance(x, np.str_) else x, level)


def _redact_ends(text: str) -> str:
    """Only the two ends of a long text are shown, so its middle is dropped first."""
    limit = _MAX_REDACTED_LENGTH
    return redact_text(text if len(text) <= 2 * limit else f"{text[:limit]} {text[-limit:]}")


_SHORT = _Short()


def short_repr(value: object) -> str:
    if type(value) is str and value.isidentifier() and len(value) < _MIN_CREDENTIAL_LENGTH:  # most keys
        return f"'{value}'"
    try:
        return " ".join(_SHORT.repr(value).splitlines())
    except Exception:
        return f"<{type(value).__name__}>"


@lru_cache(maxsize=64)  # numpy takes longer to name a dtype than to compare two arrays
def dtype_name(dtype: np.dtype[Any]) -> str:
    return str(dtype)[:120]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def with_article(noun: str) -> str:
    return f"{'an' if noun[:1].lower() in 'aeio' else 'a'} {noun}"


def described(value: object) -> str:
    """What a value is, for use in a sentence: "a list of 3 items", "the float 1.5"."""
    kind = type(value).__name__
    if value is None:
        return "None"
    if isinstance(value, np.ndarray):
        return f"{with_article(str(value.dtype))} array of shape {value.shape}"
    if isinstance(value, int | float | complex | str | bytes | np.generic):
        return f"the {kind} {short_repr(value)}"
    if isinstance(value, dict):
        return f"{with_article(kind)} with {counted(dict.__len__(value), 'key')}"
    if isinstance(value, list | tuple | set) and not isinstance(value, Mapping):
        return f"{with_article(kind)} of {counted(len(value), 'item')}"
    return with_article(kind)
