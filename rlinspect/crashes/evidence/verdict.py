"""What a look at one kind of evidence gives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from rlinspect.report import Finding


class Verdict(NamedTuple):
    """With no findings, the evidence shows that the crash has nothing to do with an env."""

    findings: Sequence[Finding] = ()
    env: Any = None
    """The env at fault, where it is in this process."""
    notices: tuple[str, ...] = ()
    value: Any = None
    """The value at fault."""
