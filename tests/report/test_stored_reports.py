"""A report that rlinspect 0.1.0 stored opens whole. Do not regenerate `schema_1.json`."""

import json
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path

from rlinspect import Report

STORED = json.loads((Path(__file__).parent / "stored" / "schema_1.json").read_text(encoding="utf-8"))


def select_keys(actual, expected):
    """Return `actual` without the keys that `expected` lacks, since later versions may add keys."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: select_keys(actual[key], expected[key]) for key in actual if key in expected}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(select_keys, actual, expected))
    return actual


def iter_stored_fields(value):
    """Yield the qualified name of each stored field in `value`, and whether it differs from its default."""
    if isinstance(value, tuple):
        for item in value:
            yield from iter_stored_fields(item)
    elif is_dataclass(value):
        for field in (field for field in fields(value) if not field.metadata.get("live")):
            item = getattr(value, field.name)
            yield f"{type(value).__name__}.{field.name}", field.default is MISSING or item != field.default
            yield from iter_stored_fields(item)


def test_every_stored_value_survives_loading():
    assert select_keys(Report.from_dict(STORED).to_dict(), STORED) == STORED


def test_stored_report_sets_every_field():
    entries = list(iter_stored_fields(Report.from_dict(STORED)))
    assert {name for name, _ in entries} == {name for name, is_set in entries if is_set}


def test_stored_report_takes_its_status_from_its_findings():
    assert "status" not in STORED
    assert Report.from_dict(STORED).status == "failed"
    assert Report.from_dict({**STORED, "findings": []}).status == "passed"


def test_stored_report_renders_in_every_view():
    report = Report.from_dict(STORED)
    assert all("Keep it in range." in view for view in (str(report), report.to_markdown(), report.to_html()))
