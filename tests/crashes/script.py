"""Reads the scripts in cells/, each of which is a preamble and then one crash to a cell.

A cell starts with `# %% name: code path…`, or with `# %% name: unrelated`. `note, then code` stands for a
crash whose evidence is gone, so that only `%rlwhy` can tell. `# BLAME` marks each line that may be blamed.
"""

import re
from pathlib import Path
from typing import NamedTuple

import pytest


class Crash(NamedTuple):
    name: str
    preamble: str
    cell: str
    code: str | None
    path: list[str]
    is_only_noted: bool
    lines: set[int]


def read(name):
    text = Path(__file__).with_name("cells").joinpath(f"{name}.py").read_text()
    preamble, *rest = re.split(r"^# %% (.+): (note, then )?(.+)\n", text, flags=re.M)
    for title, noted, answer, cell in zip(*[iter(rest)] * 4):
        code, *path = answer.split()
        lines = {number for number, line in enumerate(cell.splitlines(), 1) if line.endswith("# BLAME")}
        code = None if code == "unrelated" else code
        yield Crash(title, preamble, cell.replace("  # BLAME", ""), code, path, bool(noted), lines)


def each_crash(*names):
    crashes = [crash for name in names for crash in read(name)]
    return pytest.mark.parametrize("crash", crashes, ids=[crash.name for crash in crashes])


def alarms(report):
    return [finding for finding in report["findings"] if finding["severity"] != "note"]


def assert_explained(crash, popped, why):
    """`popped` and `why` are the reports of the pop-up and of `%rlwhy`, as dicts."""
    if crash.code is None:
        assert popped is None
        assert not alarms(why)
        return
    assert popped is not None
    assert [finding["code"] for finding in alarms(popped)[:1]] == (
        [] if crash.is_only_noted else [crash.code]
    )
    cause = alarms(why)[0]
    assert (cause["code"], list(map(str, cause["path"]))) == (crash.code, crash.path)
    for finding in (*alarms(popped)[:1], cause):
        assert finding["source"] is None or finding["source"]["line"] in crash.lines
    assert bool(cause["source"]) == bool(crash.lines)
