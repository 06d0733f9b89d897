"""One fault: what is wrong, where in the value, which line, and what to change."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from rlinspect.report.catalogue import CATALOGUE, Severity
from rlinspect.report.redaction import has_credential, redact_code
from rlinspect.report.tree import Comparison

Blame = Literal["env", "caller", "library", "installation"]


@dataclass(frozen=True)
class Source:
    """A line of the user's code. In a notebook, `line` counts within the cell."""

    file: str
    line: int
    text: str
    cell: str | None = None
    """The cell's name, such as "Cell 4", when the code is not in a file."""
    made: bool = True
    """False when this is only the last line known to have handled the value."""
    context: tuple[str, ...] = ()
    """A few lines around this one, the first of them numbered `context_start`."""
    context_start: int = 0

    @property
    def place(self) -> str:
        return f"{self.cell or self.file}, line {self.line}"


class Splice(NamedTuple):
    """New text between two positions, each a line number and a column in UTF-8 bytes."""

    start: tuple[int, int]
    end: tuple[int, int]
    text: str


@dataclass(frozen=True)
class Edit:
    """New text for whole lines of the finding's source file."""

    first_line: int
    last_line: int
    replacement: str
    original: str = ""
    splices: tuple[Splice, ...] = field(default=(), compare=False, metadata={"live": True})
    """The same change as spans within the lines, so that several edits of one line can be combined."""

    def __repr__(self) -> str:
        texts = f"replacement={redact_code(self.replacement)!r}, original={redact_code(self.original)!r}"
        return f"Edit(first_line={self.first_line}, last_line={self.last_line}, {texts})"

    @property
    def has_credential(self) -> bool:
        return has_credential(self.replacement) or has_credential(self.original)

    def apply(self, text: str) -> str:
        lines = text.split("\n")
        lines[self.first_line - 1 : self.last_line] = self.replacement.split("\n")
        return "\n".join(lines)


@dataclass(frozen=True)
class Fix:
    text: str
    edit: Edit | None = None
    command: str | None = None
    """A shell command that mends it."""

    @property
    def public_edit(self) -> Edit | None:
        """The edit, unless its lines hold a credential. A redacted copy would break the user's code."""
        return None if self.edit is None or self.edit.has_credential else self.edit


@dataclass(frozen=True)
class Occurrence:
    """When a fault first showed, and how often. Episodes count from 1; step 0 is the reset."""

    episode: int
    step: int
    count: int = 1
    steps: int = 0
    """How many steps ran in all, or 0 if that is unknown."""


@dataclass(frozen=True)
class Replay:
    """How to reach a fault again. `snippet` does it without rlinspect."""

    seed: int | None
    actions: tuple[str, ...]
    snippet: str
    reproduced: bool = True


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    subject: str
    """What it is about: observation, action, reward, terminated, truncated, info, space, env, …"""
    message: str
    fix: Fix
    path: tuple[str | int, ...] = ()
    blame: Blame = "env"
    confidence: Literal["verified", "likely"] = "verified"
    source: Source | None = None
    declared: Source | None = None
    """The line that declared the space."""
    layer: str | None = None
    """In a stack of wrappers, a sentence that names the layer at fault."""
    occurrence: Occurrence | None = None
    effects: tuple[str, ...] = ()
    """Repeats and after-effects of the same fault, a sentence each."""
    replay: Replay | None = None
    comparison: Comparison | None = None
    last_good: Comparison | None = None
    """The last value that fitted, beside the first that did not."""
    aside: bool = False
    """True for what only rides along: it is shown after the rest, under its own heading."""
    error_pattern: str = field(default="", metadata={"live": True})
    """For a trainer's limit, what the message of that trainer's error matches."""

    @property
    def title(self) -> str:
        return CATALOGUE[self.code].title

    @property
    def is_alarm(self) -> bool:
        return self.severity != "note"
