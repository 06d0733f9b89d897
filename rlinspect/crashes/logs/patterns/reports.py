"""rlinspect's own report, as a worker prints it in a `MismatchError` or as someone pastes it."""

from __future__ import annotations

import re

from rlinspect.crashes.logs.literals import keys_only
from rlinspect.crashes.logs.patterns.registry import likely, pattern
from rlinspect.crashes.logs.records import Log, Traceback
from rlinspect.report import CATALOGUE, Finding, Source
from rlinspect.report.catalogue import INSTALLATION_CODES

# The sign is "?" where the terminal could not print it.
_FINDING = re.compile(
    r"(?:^|\s)[✗!?] (?P<severity>error|warning) (?P<code>[a-z-]{1,40}) +(?P<message>.{1,1000})"
)
_SOURCE = re.compile(
    r"^ {0,20}(?P<handled>Last handled at )?(?!The space is)(?P<place>\S.{0,400}?), line (?P<line>\d{1,7}): +"
    r"(?P<text>.{0,400})",
    re.M,
)
_FIX = re.compile(r"^ *Fix: (.{1,1000})", re.M)
_INDICES = re.compile(r"`?\w{1,40}((?:\[[^\]]{1,200}\]){1,20})")


@pattern
def own_report(error: Traceback, log: Log) -> Finding | None:
    head = error.says(_FINDING.pattern)
    if not head or head["code"] not in CATALOGUE:
        return None
    # What rode along with a report is about the machine that made it, and is not the cause.
    if "\nInstallation\n" in error.message[: head.start()]:
        return None
    particulars = error.message[head.end() : head.end() + 5000].split("\n\n")[0]
    fix, indices = _FIX.search(particulars), _INDICES.match(head["message"])
    path = (
        tuple(key for index in re.findall(r"\[.+?\]", indices[1]) for key in keys_only(index).children)
        if indices
        else ()
    )
    return likely(
        head["code"],
        head["message"],
        fix[1] if fix else "",
        severity=head["severity"],
        path=path,
        blame="installation" if head["code"] in INSTALLATION_CODES else "env",
        source=_source(particulars),
    )


def _source(particulars: str) -> Source | None:
    match = _SOURCE.search(particulars)
    if not match:
        return None
    cell = match["place"] if match["place"].startswith("Cell ") else None
    return Source(match["place"], int(match["line"]), match["text"], cell, made=not match["handled"])
