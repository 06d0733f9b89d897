"""The words and the order that all views share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from rlinspect.report import Cell, Comparison, Edit, Finding, Fix, Occurrence, Replay, Report, Row, Source
from rlinspect.report.tree import MISMATCHES, Status

SIGNS: dict[Status, str] = {"error": "✗", "warning": "!", "note": "i", "match": "✓", "unchecked": "?"}
ASIDE_HEADING = "Installation"
GAP = "absent"
BLAMES = {
    "env": "in the env",
    "caller": "in the calling code",
    "library": "in a library",
    "installation": "in the installation",
}
LIKELY = "Likely: inferred, not checked against live values."


def printable(text: str) -> str:
    """The text with control codes and invisible characters spelt out. Line breaks and tabs stay."""
    if text.isprintable() or text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    if text.isprintable():
        return text
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def code_spans(prose: str) -> Iterator[tuple[str, bool]]:
    """The pieces of a sentence, each with whether backticks marked it as code."""
    for index, piece in enumerate(re.split(r"`([^`\n]+)`", prose)):
        if piece:
            yield piece, index % 2 == 1


def marked_spans(cell: Cell) -> list[tuple[str, bool]]:
    """The pieces of a cell's text, each with whether it differs from the other side."""
    pieces: list[tuple[str, bool]] = []
    done = 0
    for start, end in sorted(cell.marks):
        pieces += (cell.text[done:start], False), (cell.text[max(start, done) : end], True)
        done = max(done, end)
    pieces.append((cell.text[done:], False))
    return [(one_line(text), is_marked) for text, is_marked in pieces if text]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def verdict(report: Report) -> tuple[Status, str]:
    """The report's worst severity, and a count of its findings, if any, such as "2 errors, 1 note"."""
    counts = Counter[str](finding.severity for finding in report.findings)
    present = [severity for severity in MISMATCHES if counts[severity]]
    tally = ", ".join(counted(counts[severity], severity) for severity in present)
    if report.status == "inconclusive":
        return "unchecked", ", ".join(filter(None, ["Inconclusive", tally]))
    # An unsettled crash has only a note, and must not look like a pass.
    is_settled = all(finding.aside or finding.confidence == "verified" for finding in report.findings)
    return "match" if report.ok and is_settled else present[0], tally


def headline(report: Report) -> str:
    return report.summary or ("" if report.findings else "No problem found.")


def with_trees(report: Report, *, aside: bool) -> Iterator[tuple[Finding, Comparison | None]]:
    """The main findings or those that ride along. A tree that several share comes with the first alone."""
    shown = [report.comparison]
    for finding in report.findings:
        if finding.aside == aside:
            yield finding, None if finding.comparison in shown else finding.comparison
            shown.append(finding.comparison)


def is_calm(report: Report) -> bool:
    """Whether this is a run in which nothing went wrong, so that its pictures can wait until asked for."""
    return report.timeline is not None and all(f.aside or not f.is_alarm for f in report.findings)


def starts_open(row: Row) -> bool:
    """Paths to mismatches are open. A row that stands for many alike is not, as it says what they share."""
    if not row.cells and row.status in MISMATCHES:
        return False
    return row.worst in MISMATCHES


def moment(episode: int, step: int) -> str:
    return f"episode {episode:,}, " + (f"step {step:,}" if step else "reset")


def when(occurrence: Occurrence) -> str:
    first = moment(occurrence.episode, occurrence.step)
    if occurrence.count <= 1:
        return f"At {first}."
    # Resets count as occurrences but not as steps.
    if occurrence.count > occurrence.steps:
        return f"First at {first}; {occurrence.count:,} times in all."
    return f"First at {first}; {occurrence.count:,} of {occurrence.steps:,} steps."


def place(source: Source) -> str:
    return source.place if source.made else f"Last handled at {source.place}"


def declaration(source: Source) -> str:
    return f"The space is declared at {source.place}"


def format_advice(fix: Fix) -> str:
    """Return the text of `fix`, with a pointer to its edit if the views omit that."""
    if fix.edit and not fix.public_edit:
        return f"{fix.text} `%rlfix` has an edit, which is not shown because its lines hold a credential."
    return fix.text


def diff(edit: Edit) -> list[str]:
    """The edit's lines, each after "- ", "+ " or two spaces."""
    old, new = edit.original.splitlines(), edit.replacement.splitlines()
    from difflib import SequenceMatcher

    lines = []
    for change, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        lines += [f"{' ' if change == 'equal' else '-'} {line}" for line in old[old_start:old_end]]
        lines += [f"+ {line}" for line in new[new_start:new_end] if change != "equal"]
    return lines


def replay_title(replay: Replay) -> str:
    seed = "no seed" if replay.seed is None else f"seed {replay.seed}"
    doubt = "" if replay.reproduced else "; the fault did not come back when this was tried"
    return f"Replay ({seed}, {counted(len(replay.actions), 'action')}{doubt})"
