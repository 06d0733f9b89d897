"""Replacements of spans of source text, from which edits are built and by which they are combined."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise

from rlinspect.report import Edit, InputError
from rlinspect.report.finding import Splice


def apply_splices(lines: Sequence[str], splices: Iterable[Splice]) -> list[str] | None:
    """Return `lines` with `splices` applied, or None if two different ones overlap."""
    ordered = sorted(set(splices))
    if any(first.end > second.start or first.start == second.start for first, second in pairwise(ordered)):
        return None
    result = list(lines)
    for (top, left), (bottom, right), text in reversed(ordered):
        joined = (
            result[top - 1].encode()[:left].decode() + text + result[bottom - 1].encode()[right:].decode()
        )
        result[top - 1 : bottom] = joined.split("\n")
    return result


def apply_edits(text: str, edits: Iterable[Edit], file_name: str) -> tuple[str, list[Edit]]:
    """Return `text` with `edits` applied, and the edits that were skipped for overlapping an earlier one.

    Several edits may change one line. `text` may be indented further than the code that was compiled.

    Raises:
        InputError: If `text` no longer has the original lines of an edit.
    """
    lines = edited_lines = text.split("\n")
    accepted: list[Splice] = []
    skipped = []
    for edit in edits:
        prefixes = _find_prefixes(lines, edit)
        if prefixes is None:
            raise InputError(f"{file_name} has changed since the report. Check the env again.")
        splices = [_indent_splice(splice, prefixes) for splice in edit.splices or [_replace_lines(edit)]]
        if result := apply_splices(lines, [*accepted, *splices]):
            accepted, edited_lines = [*accepted, *splices], result
        else:
            skipped.append(edit)
    return "\n".join(edited_lines), skipped


def _find_prefixes(lines: Sequence[str], edit: Edit) -> dict[int, str] | None:
    """Return the indentation or prompt that IPython removed from each line of `edit`, by line number."""
    prefixes = {}
    for number, original in enumerate(edit.original.split("\n"), edit.first_line):
        if number > len(lines) or not lines[number - 1].endswith(original):
            return None
        prefixes[number] = lines[number - 1].removesuffix(original)
    return None if any(prefix.strip(" \t>.") for prefix in prefixes.values()) else prefixes


def _indent_splice(splice: Splice, prefixes: dict[int, str]) -> Splice:
    (top, left), (bottom, right), text = splice
    start, end = (top, left + len(prefixes[top])), (bottom, right + len(prefixes[bottom]))
    return Splice(start, end, text.replace("\n", f"\n{prefixes[top]}"))


def _replace_lines(edit: Edit) -> Splice:
    """An edit that was loaded from JSON has only whole lines."""
    last_line = edit.original.rpartition("\n")[2]
    return Splice((edit.first_line, 0), (edit.last_line, len(last_line.encode())), edit.replacement)
