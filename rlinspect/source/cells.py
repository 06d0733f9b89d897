"""Maps the file names under which IPython compiles cells to the cells as the user typed them."""

from __future__ import annotations

import ast
import linecache
import sys
import warnings
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import takewhile
from types import CodeType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

MAX_CELL_COUNT = 40
_TIMED_FILE_NAME = "<timed exec>"


class SourceText(NamedTuple):
    """A cell or a script that IPython's compiler does not know, as in a worker process."""

    lines: list[str]
    cell_number: int | None
    raw_cell: str | None


_registered_texts: dict[str, SourceText] = {}


def get_cell_number(file_name: str) -> int | None:
    """Return the execution count of the cell that was compiled as `file_name`, or None for other files."""
    if file_name in _registered_texts:
        return _registered_texts[file_name].cell_number
    if (shell := _get_shell()) is None:
        return None
    numbers: dict[str, int] | None = getattr(shell.compile, "_filename_map", None)
    if numbers is None:  # IPython 7 records only the text.
        entry = getattr(linecache, "_ipython_cache", {}).get(file_name)
        return entry and _index_history(_get_history(shell)).get(_normalize_code("".join(entry[2])))
    number = numbers.get(file_name)
    # The body of `%%capture` runs as a cell of its own, which IPython 9 gives the next number.
    previous_cell = "".join(_get_history(shell)[number - 1 : number]) if number else ""
    if number and _is_cell_magic(previous_cell):
        code = _normalize_code("".join(linecache.getlines(file_name)))
        return number - 1 if code == _normalize_code(_transform_cell(previous_cell)) else number
    return number


def get_file_name(code: CodeType) -> str:
    """Return the name under which `linecache` has the source of `code`.

    `%%time` compiles every cell under one name and keeps no source, so the history is searched for it.
    """
    if code.co_filename != _TIMED_FILE_NAME or (shell := _get_shell()) is None:
        return code.co_filename
    for number, raw_cell in reversed(list(enumerate(_get_history(shell)))):
        if raw_cell.lstrip().startswith("%%time"):
            text = _transform_cell(raw_cell)
            if _get_fingerprint(code) in _collect_fingerprints(text):
                file_name = f"<ipython-input-{number}-timed>"
                register_texts({file_name: SourceText(text.splitlines(keepends=True), number, raw_cell)})
                return file_name
    return code.co_filename


def list_recent_cells() -> list[str]:
    """Return the file names of the last `MAX_CELL_COUNT` cells, the latest first."""
    numbers = {name: number for name in list(linecache.cache) if (number := get_cell_number(name))}
    return sorted(numbers, key=numbers.__getitem__, reverse=True)[:MAX_CELL_COUNT]


def export_texts() -> dict[str, SourceText]:
    """Return the source of `__main__`, whose classes reach a worker as bytecode."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    names = [*filter(get_cell_number, list(linecache.cache)), *filter(None, [script])]
    return {n: SourceText(linecache.getlines(n), get_cell_number(n), _get_raw_cell(n)) for n in names}


def register_texts(texts: dict[str, SourceText]) -> None:
    """Make `texts` known to this module and to `linecache`, by file name."""
    _registered_texts.update(texts)
    linecache.cache.update({name: (0, None, text.lines, name) for name, text in texts.items()})


def read_raw_text(file_name: str) -> str:
    """Return a file, or a cell with the magics and indentation that IPython removes, with LF line ends."""
    linecache.checkcache(file_name)
    text = _get_raw_cell(file_name) or "".join(linecache.getlines(file_name))
    return text.replace("\r\n", "\n").removesuffix("\r")  # The history drops a cell's final LF.


def get_line_offset(file_name: str, line: int) -> int:
    """Return what to add to `line` of the compiled code to get its number in the cell as typed.

    IPython drops leading blank lines and cell magics, and joins the continuation lines of other magics.
    """
    raw_cell = _get_raw_cell(file_name)
    blocks = _align_lines("".join(linecache.getlines(file_name)), raw_cell) if raw_cell else ()
    return next((offset for first_line, offset in reversed(blocks) if first_line <= line), 0)


@lru_cache(maxsize=64)
def _align_lines(code: str, raw_cell: str) -> tuple[tuple[int, int], ...]:
    """Return the first line and the offset of each block of `code` that is also in `raw_cell`."""
    from difflib import SequenceMatcher

    code_lines, raw_lines = (
        [line.strip(" \t\r>.") for line in text.split("\n")] for text in (code, raw_cell)
    )
    blocks = SequenceMatcher(None, code_lines, raw_lines, autojunk=False).get_matching_blocks()
    return tuple((block.a + 1, block.b - block.a) for block in blocks if block.size)


def _get_shell() -> InteractiveShell | None:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _get_history(shell: InteractiveShell) -> tuple[str, ...]:
    return tuple(shell.history_manager.input_hist_raw) if shell.history_manager else ()


def _get_raw_cell(file_name: str) -> str | None:
    if file_name in _registered_texts:
        return _registered_texts[file_name].raw_cell
    number, shell = get_cell_number(file_name), _get_shell()
    if not (number and shell):
        return None
    compiled_lines = [line for line in map(str.rstrip, linecache.getlines(file_name)) if line]
    raw_cell = "".join(_get_history(shell)[number : number + 1])
    # A cell that ran without history has the number of the next one.
    is_same = sum(line in raw_cell for line in compiled_lines) * 2 >= len(compiled_lines)
    return raw_cell if raw_cell and is_same else None


def _normalize_code(text: str) -> str:
    return "\n".join(text.splitlines()).strip()


def _is_cell_magic(text: str) -> bool:
    return text.lstrip().startswith("%%")


def _count_header_lines(lines: list[str]) -> int:
    return len(list(takewhile(lambda line: not line.strip() or _is_cell_magic(line), lines)))


@lru_cache(maxsize=1)
def _index_history(history: tuple[str, ...]) -> dict[str, int]:
    return {
        _normalize_code(_transform_cell(raw_cell)): number
        for number, raw_cell in enumerate(history)
        if number
    }


@lru_cache(maxsize=1024)
def _transform_cell(raw_cell: str) -> str:
    """Return the Python code that IPython compiles for `raw_cell`, or for the body of its cell magic."""
    from IPython.core.inputtransformer2 import TransformerManager

    lines = raw_cell.splitlines()
    body = "\n".join(lines[_count_header_lines(lines) :])
    try:
        return str(TransformerManager().transform_cell(body))  # type: ignore[no-untyped-call]
    except (SyntaxError, RuntimeError):
        return body


@lru_cache(maxsize=64)
def _collect_fingerprints(text: str) -> frozenset[Hashable]:
    def walk_functions(code: CodeType) -> Iterator[CodeType]:
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                yield from (constant, *walk_functions(constant))

    module = compile_text(text)
    return frozenset(map(_get_fingerprint, walk_functions(module) if module else ()))


def _get_fingerprint(code: CodeType) -> Hashable:
    constants = tuple(repr(value) for value in code.co_consts if isinstance(value, int | float | str))
    return (
        getattr(code, "co_qualname", code.co_name),
        code.co_firstlineno,
        code.co_code,
        code.co_names,
        constants,
    )


def compile_text(text: str) -> CodeType | None:
    """Return the code of a module or a cell, or None if `text` does not compile."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            code: CodeType = compile(
                text, "<text>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True
            )
            return code
    except (SyntaxError, ValueError):
        return None
