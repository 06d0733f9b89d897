"""What a log holds, as data."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from rlinspect.report import Source
from rlinspect.report.redaction import redact_text

SHAPE = r"(\([\d, ]{0,80}\))"
"""A pattern for a printed shape, as one group."""

_INSTALLED = re.compile(
    r".*(?:(?:site|dist)-packages|/lib/python[\d.]{0,6}|/Lib|/lib(?=/functools|/multiproc))/"
)
# A checkout or a shortened path shows a library only by its folder.
_CHECKED_OUT = re.compile(
    r"(?:.*/|^)(?=ray/(?:rllib|tune|air|util|_private|_raylet)|stable_baselines3/|sb3_contrib/|optree/ops"
    r"|gym(?:nasium)?/(?:core|spaces|utils|vector|wrappers|envs/registration)|pettingzoo/utils|tree/__init__"
    r"|torch/(?:nn|distributions)|numpy/_?core|rlinspect/(?:watching|report|checks|envs|ipython|api|cli)"
    r"|<frozen |<__array_function__)"
)
_CELL = re.compile(r"(?:Cell|Input) In ?\[(\d+)\]|<ipython-input-(\d+)-")
_OBSERVATION = re.compile(
    r"(?<![A-Za-z])(?:obs|observations?|(?<!hidden_)(?<!cell_)(?<!lstm_)(?<!random_)states?)(?![A-Za-z]|_dict)"
)
_PLUMBING = ("numpy/", "torch/", "functools.py", "<__array_function__")
_COMPREHENSIONS = {"<listcomp>", "<dictcomp>", "<genexpr>", "<lambda>"}
RL_LIBRARIES = (
    "gym/",
    "gymnasium/",
    "pettingzoo/",
    "shimmy/",
    "stable_baselines3/",
    "sb3_contrib/",
    "ray/rllib/",
)
_RAY_WRAPPERS = {"ActorDiedError", "RayActorError", "ActorUnavailableError", "RayTaskError", "TuneError"}
_BROKEN_PIPES = {"EOFError", "BrokenPipeError", "ConnectionResetError"}
_MISSING_METRIC = re.compile(r"'(?:env_runners|episode_(?:return|reward)_mean)'|No best trial found")
# Libraries put what matters at the start of a message; arrays and later output may follow at any length.
_SEARCHED_CHARACTERS = 20_000
# Importing a trainer pushes these patterns out of the cache that `re` shares among all its users.
_compiled = lru_cache(maxsize=512)(re.compile)


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    function: str
    text: str = ""

    @cached_property
    def module(self) -> str:
        """The path within its library, such as "gymnasium/core.py". Empty for the user's own code."""
        path = self.file.replace("\\", "/")
        root = _INSTALLED.match(path) or _CHECKED_OUT.match(path)
        return path[root.end() :] if root else ""

    @property
    def is_users(self) -> bool:
        return bool(self.file) and not self.module

    @property
    def is_rl_library(self) -> bool:
        return self.module.startswith(RL_LIBRARIES)

    @property
    def names_an_observation(self) -> bool:
        return bool(_OBSERVATION.search(self.text))

    @property
    def place(self) -> str:
        """Such as "gymnasium/core.py:step", or ":step" in the user's own code."""
        return f"{self.module}:{self.function}"

    def source(self) -> Source | None:
        if not self.is_users or not self.line:
            return None
        cell = _CELL.match(self.file)
        return Source(self.file, self.line, self.text, cell=f"Cell {cell[1] or cell[2]}" if cell else None)


@dataclass(frozen=True)
class Traceback:
    type: str
    """The exception's name without its module. Empty where the log leaves it out."""
    message: str
    frames: tuple[Frame, ...] = ()
    """The outermost first."""

    @property
    def last(self) -> Frame:
        return self.frames[-1] if self.frames else Frame("", 0, "")

    @cached_property
    def site(self) -> Frame:
        """The frame that failed, short of numpy and torch. A comprehension takes its function's name."""
        frames = [frame for frame in self.frames if not frame.module.startswith(_PLUMBING)]
        named = [frame.function for frame in frames if frame.function not in _COMPREHENSIONS]
        return replace(frames[-1], function=named[-1]) if named else self.last

    @property
    def headline(self) -> str:
        """The start of the error's first line, as Python prints it."""
        return ": ".join(filter(None, (self.type, quoted(self.message))))

    @property
    def missing_key(self) -> str | None:
        """The key of a KeyError, if it is a string."""
        key = self.says(r"^'([^'\n`]{1,200})'") if self.type == "KeyError" else None
        return key[1] if key else None

    @cached_property
    def _places(self) -> str:
        return "\n".join(frame.place for frame in self.frames)

    def says(self, pattern: str) -> re.Match[str] | None:
        return _compiled(pattern).search(self.message, 0, _SEARCHED_CHARACTERS)

    def at(self, place: str) -> bool:
        """Whether the `place` of the site matches this pattern."""
        return bool(_compiled(place).search(self.site.place))

    def through(self, place: str) -> bool:
        """Whether the `place` of any frame matches this pattern."""
        return bool(_compiled(place, re.M).search(self._places))

    @property
    def is_echo(self) -> bool:
        """True for an error that only follows from another one, in a worker or further up the log."""
        return (
            self.type in _RAY_WRAPPERS
            or self.message.startswith("Traceback (most")
            or bool(_MISSING_METRIC.match(self.message))
            or (self.type in _BROKEN_PIPES and self.through("subproc_vec_env|async_vector_env"))
            or (self.type == "RuntimeError" and self.last.function == "_try_env_step")
            or self.through("async_vector_env.py:_raise_if_errors")
            # gymnasium 0.26 unpacks the None that a failed worker sends.
            or (self.at("async_vector_env.py:step_wait") and "non-iterable NoneType" in self.message)
        )


@dataclass(frozen=True)
class Warned:
    """What `warnings.warn` printed."""

    category: str
    message: str
    frame: Frame


@dataclass(frozen=True)
class Log:
    text: str
    """All of it, cleaned."""
    errors: tuple[Traceback, ...]
    warnings: tuple[Warned, ...]
    loose: str
    """The lines that belong to no traceback, warning or logger: prose, or a message pasted alone."""

    def warned(self, pattern: str) -> re.Match[str] | None:
        return next(filter(None, (re.search(pattern, warning.message) for warning in self.warnings)), None)


def quoted(text: str, limit: int = 160) -> str:
    """The first line of a log's text, fit to stand between backticks."""
    line = redact_text(text[: limit + 500].partition("\n")[0]).replace("`", "").strip()
    return line if len(line) <= limit else f"{line[:limit]}…"
