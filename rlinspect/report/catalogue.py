"""Every code's title, default severity, explanation and examples, read from `catalogue.md`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

Severity = Literal["error", "warning", "note"]

_ENTRY = re.compile(r"^### (\S+)\n\n\*\*(.+?)\*\* \((error|warning|note)\)\n\n(.*?)(?=^##+ |\Z)", re.M | re.S)
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.M | re.S)


@dataclass(frozen=True)
class Entry:
    code: str
    title: str
    severity: Severity
    explanation: str
    examples: tuple[str, ...]
    """A faulty notebook cell, then the same one fixed."""


def _entry(code: str, title: str, severity: str, body: str) -> Entry:
    explanation = " ".join(body.split("\n\n")[0].split())
    return Entry(code, title, cast(Severity, severity), explanation, tuple(EXAMPLE.findall(body)))


TEXT = Path(__file__).with_suffix(".md").read_text(encoding="utf-8")
CATALOGUE = {parts[0]: _entry(*parts) for parts in _ENTRY.findall(TEXT)}
INSTALLATION_CODES = frozenset(
    parts[0] for parts in _ENTRY.findall(TEXT.partition("\n## The installation\n")[2])
)
