"""The user's code, parsed a line at a time. Parsing a long cell takes longer than triage may."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from rlinspect.crashes.stops import Stop
from rlinspect.source.syntax import statements, text_in, tree_of

_STRING_OR_COMMENT = re.compile(
    r"""#.*|\'\'\'[\s\S]*?\'\'\'|\"\"\"[\s\S]*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
)
_BRACKETS = str.maketrans("[{]}", "(())")
_FUNCTIONS = ("def ", "async def ")


class Line(NamedTuple):
    """A logical line, which goes on for as long as a bracket is open."""

    last: int
    indent: int
    code: str


@lru_cache(maxsize=64)
def _lines(text: str) -> list[Line]:
    text = _STRING_OR_COMMENT.sub(_harmless, text)
    lines, code, depth = [], "", 0
    for number, (row, bare) in enumerate(zip(text.split("\n"), text.translate(_BRACKETS).split("\n")), 1):
        code += row.removesuffix("\\")
        depth += bare.count("(") - bare.count(")")
        if depth <= 0 and not row.endswith("\\"):
            if stripped := code.lstrip():
                lines.append(Line(number, len(code) - len(stripped), stripped))
            code, depth = "", 0
    return lines


def _harmless(found: re.Match[str]) -> str:
    """A string may name a key or a value, so it stays unless it upsets the count of lines or brackets."""
    if found[0].startswith("#"):
        return ""
    bare = found[0].translate(_BRACKETS)
    is_harmless = "\n" not in bare and bare.count("(") == bare.count(")")
    return found[0] if is_harmless else '""' + "\\\n" * bare.count("\n")


def _own(lines: Sequence[Line]) -> Iterator[Line]:
    """Without those of the functions and classes among them."""
    inner = None
    for line in lines:
        if inner is None or line.indent <= inner:
            inner = line.indent if line.code.startswith((*_FUNCTIONS, "class ")) else None
            yield line


def _index_of(stop: Stop, lines: Sequence[Line]) -> int:
    return next((index for index, line in enumerate(lines) if line.last >= stop.line), len(lines))


def _body_around(stop: Stop, keywords: tuple[str, ...]) -> list[Line]:
    lines = _lines(text_in(stop.file))
    index = _index_of(stop, lines)
    indent = lines[index].indent if index < len(lines) else 0
    for start in reversed(range(index)):
        if lines[start].indent < indent:
            indent = lines[start].indent
            if lines[start].code.startswith(keywords):
                return list(takewhile(lambda line: line.indent > indent, lines[start + 1 :]))  # noqa: B023
    return []


def module_lines(file: str) -> list[Line]:
    return list(_own(_lines(text_in(file))))


def function_lines(stop: Stop) -> list[Line]:
    return list(_own(_body_around(stop, _FUNCTIONS)))


def class_lines(stop: Stop) -> list[Line]:
    """Those of all its methods."""
    return _body_around(stop, ("class ",))


def failing_statements(stop: Stop) -> Sequence[ast.stmt]:
    lines = _lines(text_in(stop.file))
    index = _index_of(stop, lines)
    return statements_on(lines[index].code) if index < len(lines) else ()


@lru_cache(maxsize=256)
def statements_on(code: str) -> Sequence[ast.stmt]:
    """A line that only continues or opens a block is given what it lacks. Raises if that is not enough."""
    for before, after in (("", ""), ("", " pass"), ("if 0: 0\n", ""), ("if 0: 0\n", " pass")):
        if tree := tree_of(before + code + after):
            return statements(tree)
    raise SyntaxError(code)
