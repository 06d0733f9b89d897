"""Lines that look alarming and explain nothing, and warnings that are worth a second look."""

from __future__ import annotations

import re

from rlinspect.crashes.logs.records import Log, quoted
from rlinspect.installation.findings import listed

_NOISE = {
    "`evaluation_interval` is None": "`evaluation_interval`",
    "lz4 not available": "the missing lz4",
    "is over 95% full": "the disk that is over 95% full",
    "Install gputil": "gputil",
    "Gym has been unmaintained": "gym being unmaintained",
    "on the new API stack!": "the new API stack",
    "has been deprecated. Use": "deprecated RLlib names",
    ".spec.max_episode_steps attribute": "`max_episode_steps`",
    "_space_sample() has not been implemented": "`observation_space_sample()`",
    "Could not load dynamic library": "CUDA libraries",
    "No samples returned from remote workers": "`sample_timeout_s`",
}
_CHECKER_WARNING = re.compile(
    r"WARN: (The obs returned|The reward|The result returned|Expects `\w+` signal|Core env)"
)
_MOST_HINTS = 3


def noise(log: Log) -> list[str]:
    """For a log whose cause is known, a sentence on what the reader can pass over."""
    topics = [topic for text, topic in _NOISE.items() if text in log.text]
    if not topics:
        return []
    return [f"Noise, and not the cause: the lines about {listed(topics)}."]


def hints(log: Log) -> list[str]:
    """gymnasium only warns of most faults, often long before a trainer trips over them."""
    warnings = dict.fromkeys(w.message for w in log.warnings if _CHECKER_WARNING.match(w.message))
    return [
        f"gymnasium warned: `{quoted(text.removeprefix('WARN: '))}`" for text in list(warnings)[:_MOST_HINTS]
    ]
