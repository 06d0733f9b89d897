"""The magic `%rlfix`. It overwrites nothing."""

from __future__ import annotations

import re
import sys
from textwrap import dedent
from typing import TYPE_CHECKING

from IPython.core.error import UsageError
from IPython.core.getipython import get_ipython

from rlinspect.ipython.arguments import Namespace, magic
from rlinspect.ipython.session import last_report

if TYPE_CHECKING:
    from rlinspect.report import Edit


@magic
def rlfix(line: str, namespace: Namespace) -> None:
    """Put the last report's edits in a new cell, or print them as a diff for a file.

    %rlfix
    """
    from rlinspect.report.redaction import has_credential
    from rlinspect.source.cells import get_cell_number, read_raw_text
    from rlinspect.source.splices import apply_edits

    if line and not line.startswith("#"):
        raise UsageError("%rlfix takes no argument: it works on the last report.")
    cells: dict[int, str] = {}
    cell_diffs = []
    for file, edits in _edits_by_file().items():
        before = read_raw_text(file)
        after, skipped = apply_edits(before, edits, file)
        for edit in skipped:
            print(f"Line {edit.first_line} has a second fault. Check again after this edit.")
        if (number := get_cell_number(file)) is not None:
            cells[number] = after.rstrip("\n")
            cell_diffs.append(_format_diff(before, after, f"Cell {number}"))
        else:
            print(_format_diff(before, after, file))
    if cells and (shell := get_ipython()):
        text = _join_cells([cells[number] for number in sorted(cells)])
        shell.set_next_input(text)
        names = " and ".join(f"cell {number}" for number in sorted(cells))
        if "google.colab" in sys.modules:  # Colab may ignore `set_next_input`.
            print(f"This is {names}, edited. Run it, make the env again, and check again.\n")
            print("\n".join(cell_diffs) if has_credential(text) else text)
        else:
            print(f"The new cell below is {names}, edited. Run it, make the env again, and check again.")


def _format_diff(before: str, after: str, file_name: str) -> str:
    """Return a unified diff. It has no context lines if they would put a credential in the cell's output."""
    from difflib import unified_diff

    from rlinspect.report.redaction import has_credential

    def format_with_context(line_count: int) -> str:
        lines = before.splitlines(), after.splitlines()
        return "\n".join(unified_diff(*lines, file_name, file_name, n=line_count, lineterm=""))

    diff = format_with_context(3)
    return format_with_context(0) if has_credential(diff) else diff


def _join_cells(cells: list[str]) -> str:
    """A cell magic must be on the first line, and indentation must be uniform, so joined cells lose both."""
    if len(cells) == 1:
        return cells[0]
    return "\n\n\n".join(dedent(re.sub(r"\A(\s*%%.*\n)+", "", cell)) for cell in cells)


def _edits_by_file() -> dict[str, list[Edit]]:
    report = last_report()
    if report is None:
        raise UsageError("There is no report yet. Run `%rlcheck env` first.")
    edits: dict[str, list[Edit]] = {}
    for finding in report.findings:
        if finding.source and finding.fix.edit:
            edits.setdefault(finding.source.file, []).append(finding.fix.edit)
        elif finding.is_alarm:
            print(f"No edit for {finding.code}: {finding.message}\n  {finding.fix.text}")
    if report.status != "failed" and not edits:
        print("The last report has nothing to fix.")
    return edits
