"""Writes the way to a fault as Python that needs no rlinspect."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from rlinspect.checks.ledger import Script
from rlinspect.checks.snapshots import weight
from rlinspect.checks.targets import Target
from rlinspect.envs import Adapter
from rlinspect.lineage import is_device_array
from rlinspect.report import Replay
from rlinspect.report.redaction import redact_text
from rlinspect.structure.conversion import as_numbers
from rlinspect.structure.paths import Path, expression

_LONGEST = 60_000
_HEAVIEST = 4_000_000  # bytes of actions, which are not even tried
_RUN = 4  # this many equal actions in a row are written as one, multiplied


def replay_of(
    script: Script, target: Target, adapter: Adapter, shown: Path, message: str, is_reproduced: bool
) -> Replay | None:
    """`shown` is the part of the last result to print. None if the actions are too many to write down."""
    if sum(weight(actions) for _, actions in script) > _HEAVIEST:
        return None
    lines = list(target.code)
    texts: list[str] = []
    for seed, actions in script:
        own = [literal(action) for action in actions]
        texts += own
        lines += adapter.reset_code(seed)
        if own:
            listed = _listed_scalars(actions) or _listed(own)
            lines += [f"for action in {listed}:", *(f"    {line}" for line in adapter.step_code())]
    if sum(map(len, texts)) > _LONGEST:
        return None
    remark = textwrap.wrap(redact_text(message), 100, initial_indent="# ", subsequent_indent="# ")
    imports = ["import numpy as np"] if any("np." in text for text in texts) else []
    snippet = "\n".join([*imports, *lines, *remark, f"print({expression('result', shown)})"])
    return Replay(script[0].seed, tuple(texts), snippet, is_reproduced)


def _listed_scalars(actions: Sequence[Any]) -> str | None:
    """Numpy integers of one type name it once."""
    kind, *others = set(map(type, actions))
    if others or len(actions) < _RUN or not issubclass(kind, np.integer):
        return None
    return f"map(np.{kind.__name__}, {_listed(list(map(str, actions)))})"


def _listed(texts: list[str]) -> str:
    items = []
    for text, run in groupby(texts):
        length = len(list(run))
        items += [f"*[{text}] * {length}"] if length >= _RUN and "array" not in text else [text] * length
    if len(one_line := ", ".join(items)) < 80:
        return f"[{one_line}]"
    rows = [""]
    for item in items:
        if rows[-1] and len(rows[-1]) + len(item) > 100:
            rows.append("")
        rows[-1] += f"{item}, "
    return "\n".join(["[", *(f"    {row.rstrip()}" for row in rows), "]"])


def literal(value: Any) -> str:
    """Python that gives this very value, dtype included, since promotion can hang on it."""
    if is_device_array(value):
        value = as_numbers(value)
    if isinstance(value, np.ndarray):
        return f"np.array({_numbers(value)}, np.{value.dtype.type.__name__})"
    if isinstance(value, np.number | np.bool_):
        return f"np.{type(value).__name__}({_numbers(value)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(literal, value)) + "," * (len(value) == 1) + ")"
    return f"[{', '.join(map(literal, value))}]" if isinstance(value, list) else repr(value)


def _numbers(array: Any) -> str:
    if np.ndim(array):
        return f"[{', '.join(map(_numbers, array))}]"
    text = str(array[()])
    return text if np.isfinite(array) else f"float({text!r})"
