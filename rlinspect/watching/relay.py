"""Carries a report out of a worker process as one line on stderr, which every library passes on.

The pop-up loads this file with the extension, so each function imports what it needs.
"""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rlinspect.report import Finding, Report

MARK = "rlinspect-report:"
_LINE = re.escape(MARK) + r"([A-Za-z0-9+/=]+)"
_MOST_BYTES = 5_000_000
_MOST_READ = 20


def is_in_a_worker() -> bool:
    import multiprocessing

    ray = getattr(sys.modules.get("ray._private.worker"), "global_worker", None)
    is_on_ray = ray is not None and ray.mode == sys.modules["ray"].WORKER_MODE
    return is_on_ray or multiprocessing.parent_process() is not None


def send(report: Report, leads: list[Any]) -> None:
    """`leads` has one entry for each finding."""
    import base64
    import json
    import zlib

    text = f"rlinspect.watch: {report.findings[0].message}\n"
    if not os.isatty(2):  # no program reads a terminal
        packed = zlib.compress(json.dumps([report.to_dict(), leads], default=repr).encode(), 9)
        text += f"Packed for the notebook's pop-up, {MARK}{base64.b64encode(packed).decode()}\n"
    # One write, so that workers' lines do not mix. In a forked kernel, `sys.stderr` bypasses the parent.
    with suppress(OSError):
        os.write(2, text.encode(errors="replace"))


def received(text: str) -> Report | None:
    """What workers sent, with each fault once. A line that was cut or damaged is skipped."""
    if MARK not in text:
        return None
    import base64
    import json
    import zlib
    from dataclasses import replace

    from rlinspect.report import Report
    from rlinspect.watching.leads import followed

    first: Report | None = None
    findings: dict[object, Finding] = {}
    for packed in list(dict.fromkeys(re.findall(_LINE, text)))[:_MOST_READ]:
        with suppress(Exception):
            data, leads = json.loads(zlib.decompressobj().decompress(base64.b64decode(packed), _MOST_BYTES))
            report = Report.from_dict(data)
            for found, lead in zip(report.findings, leads):
                if (key := (found.title, found.subject, found.path)) not in findings:
                    findings[key] = followed(lead, found)
                    first = first or report
    return first and replace(first, findings=tuple(findings.values()))
