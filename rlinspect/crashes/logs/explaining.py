"""From a log to a report: the cause first, then what followed from it, then what is only noise."""

from __future__ import annotations

from dataclasses import replace

from rlinspect.crashes.logs.noise import hints, noise
from rlinspect.crashes.logs.parsing import read_log
from rlinspect.crashes.logs.patterns import recognise
from rlinspect.crashes.logs.records import Log, Traceback, quoted
from rlinspect.installation import abi_finding
from rlinspect.report import Finding, Report

_MOST_ERRORS = 200
_MOST_FINDINGS = 5
_MOST_ECHOES = 3


def explain_text(text: str) -> Report:
    """Explain the crash that a log shows. A log that has nothing to do with an env gives no finding."""
    log = read_log(text)
    findings = _findings(log)
    numpy_matter = _numpy_matter(log, is_alone=not findings)
    notices = hints(log)
    if any(finding.is_alarm for finding in findings):
        notices += noise(log)
    if findings and findings[0].is_alarm and findings[0].blame == "env" and not _says_where(findings[0]):
        notices.append("The log does not show the line to blame. `%rlwhy` looks for it by running the env.")
    if log.errors and not log.errors[-1].type and not findings:
        notices.append("The text stops before the error's message. Paste the log up to its end.")
    if len(log.errors) > _MOST_ERRORS:
        notices.append(
            f"Only the first {_MOST_ERRORS} of {len(log.errors):,} different errors were examined."
        )
    findings += numpy_matter
    return Report(tuple(findings), _summary(log, findings), tuple(notices))


def _says_where(finding: Finding) -> bool:
    return finding.source is not None or "%rlwhy" in finding.fix.text


def _findings(log: Log) -> list[Finding]:
    errors = list(log.errors[:_MOST_ERRORS])
    if all(error.is_echo or not error.frames for error in errors):
        errors.insert(0, Traceback("", log.loose))
    found: list[Finding] = []
    echoes = []
    for error in errors:
        if len(found) < _MOST_FINDINGS and (finding := recognise(error, log)):
            found.append(finding)
        elif error.is_echo and not error.message.startswith("Traceback"):
            echoes.append(f"`{quoted(error.headline, 60)}` only follows from this.")
    # A library often raises a second error about the same fault.
    alarms: dict[str, Finding] = {}
    for finding in found:
        if finding.is_alarm:
            alarms.setdefault(finding.code, finding)
    findings = list(alarms.values()) or found[:1]
    if findings:
        findings[0] = replace(findings[0], effects=(*findings[0].effects, *echoes[:_MOST_ECHOES]))
    return findings


def _numpy_matter(log: Log, is_alone: bool) -> list[Finding]:
    """Imports often survive numpy's C API error, so it is the cause only if no other error comes after it."""
    finding = abi_finding(log.text)
    if finding is None:
        return []
    last = next((error for error in reversed(log.errors) if not error.is_echo), None)
    if is_alone and (last is None or abi_finding(last.message)):
        return [finding]
    message = f"{finding.message} That is a separate matter, and not the cause of this crash."
    return [replace(finding, message=message, severity="note", aside=True)]


def _summary(log: Log, findings: list[Finding]) -> str:
    if any(not finding.aside for finding in findings):
        return "Read from the text of the log alone."
    if not log.errors:
        return "This text holds no traceback, and no error that rlinspect knows."
    return f"Nothing in this log ties `{quoted(log.errors[0].headline or 'its error', 100)}` to an env."
