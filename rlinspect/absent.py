"""The mark for a value that is not there."""

from __future__ import annotations

from enum import Enum
from typing import Any


class _Absent(Enum):
    ABSENT = "absent"


ABSENT: Any = _Absent.ABSENT
"""Stands where there is no value. None will not do, since envs return that."""
