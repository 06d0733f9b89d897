"""What the magics share: one Python expression, then options, and one clear message for bad input."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from IPython.core.error import UsageError
from IPython.core.getipython import get_ipython
from IPython.core.magic import needs_local_scope, no_var_expand

Namespace = dict[str, Any]


def magic(function: Callable[..., None]) -> Callable[..., None]:
    """Make a magic of `function(line, namespace)`, or of `function(line, namespace, cell)`."""

    @wraps(function)
    def run(line: str, *cell: str, local_ns: Namespace) -> None:
        from rlinspect.report import InputError

        # In a function, the names are its own and the notebook's. At the top they stay live, for a rerun.
        outer = getattr(get_ipython(), "user_ns", local_ns)
        try:
            function(line.strip(), local_ns if local_ns is outer else {**outer, **local_ns}, *cell)
        except InputError as error:
            raise UsageError(str(error)) from None

    marked: Callable[..., None] = no_var_expand(needs_local_scope(run))
    return marked


def split(line: str, known: Collection[str]) -> tuple[str, dict[str, str]]:
    """The expression, and the text of each `--option` after it, which is empty for a bare flag."""
    pieces = [""]
    for piece in re.split(r"(?:^|(?<=\s))(?=--[a-z])", _without_comment(line)):
        # Dashes inside a string or brackets belong to the expression around them.
        if piece.startswith("--") and not _is_open(pieces[-1]):
            pieces.append(piece)
        else:
            pieces[-1] += piece
    options = {}
    for piece in pieces[1:]:
        name, text = re.split(r"\s*=\s*|\s+|$", piece[2:], maxsplit=1)
        if name not in known:
            offered = ", ".join(f"--{option}" for option in known) or "none"
            raise UsageError(f"There is no option --{name}. The options are: {offered}.")
        options[name] = text.strip()
    return pieces[0].strip(), options


def evaluate(expression: str, namespace: Namespace) -> Any:
    try:
        return eval(compile(ast.parse(expression, mode="eval"), "<rlinspect>", "eval"), namespace)
    except SyntaxError as error:
        raise UsageError(f"`{expression}` is not a Python expression: {error.msg}.") from None
    except Exception as error:
        from difflib import get_close_matches

        close = get_close_matches(error.name or "", namespace, 1) if isinstance(error, NameError) else []
        hint = f" Did you mean `{close[0]}`?" if close else ""
        raise UsageError(f"`{expression}` raised {type(error).__name__}: {error}.{hint}") from None


_STRING = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""


def _without_comment(line: str) -> str:
    return re.sub(f"({_STRING})|#.*", lambda match: match[1] or "", line)


def _is_open(text: str) -> bool:
    bare = re.sub(_STRING, "", text)
    return "'" in bare or '"' in bare or sum(map(bare.count, "([{")) > sum(map(bare.count, ")]}"))
