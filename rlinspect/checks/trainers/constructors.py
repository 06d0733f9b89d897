"""Given a class, RLlib calls it with `env_config` as its one argument."""

from __future__ import annotations

import inspect
from typing import Any

from rlinspect.checks.targets import names_a_config
from rlinspect.report import Finding, Fix
from rlinspect.source.cells import get_file_name
from rlinspect.source.files import is_user_class, is_user_file, source_at
from rlinspect.source.locating import class_definition
from rlinspect.structure.summary import short_repr


def constructor_finding(kind: Any, is_handed_over: bool) -> Finding | None:
    """A note, unless the class itself `is_handed_over`: a registered function may build it instead."""
    if not is_user_class(kind):
        return None
    signature = inspect.signature(kind)
    try:
        signature.bind({})
    except TypeError:
        problem, fails = f"cannot be built by RLlib, which calls `{kind.__name__}(env_config)`", True
    else:
        first = next(iter(signature.parameters.values()))
        if first.kind is first.VAR_POSITIONAL or names_a_config(first.name):
            return None
        fails = isinstance(first.default, int | float | str | tuple)
        problem = f"gets RLlib's `env_config`, a dict, as its `{first.name}`"
        problem += f", in place of {short_repr(first.default)}" if fails else ""
    advice = (
        "Define `__init__(self, config=None)` and read the settings from `config`, or give RLlib the name "
        f'from `tune.register_env("name", lambda config: {kind.__name__}(…))`.'
    )
    code = getattr(kind.__init__, "__code__", None)
    is_own = code and is_user_file(get_file_name(code))
    return Finding(
        "unsupported-space",
        "warning" if is_handed_over and fails else "note",
        "env",
        f"`{kind.__name__}` {problem}.",
        Fix(advice),
        source=source_at(get_file_name(code), code.co_firstlineno)
        if code and is_own
        else class_definition(kind),
    )
