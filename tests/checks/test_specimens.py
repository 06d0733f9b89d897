"""Every specimen gets its code, its path and its line. Its edit mends it, and its replay shows it."""

import importlib
import importlib.util
import sys
from contextlib import nullcontext
from fnmatch import fnmatch
from pathlib import Path

import pytest

import rlinspect
from tests.support import needs

LIBRARIES = {
    "values": "gymnasium",
    "protocol": "gymnasium",
    "vectors": "gymnasium",
    "old_gym": "gym",
    "zoo": "pettingzoo",
    "dm": "dm_env",
    "sb3": "stable_baselines3",
    "rllib": "ray",
}


def specimens():
    for name, library in LIBRARIES.items():
        if not importlib.util.find_spec(library):
            yield pytest.param(name, None, id=name)
            continue
        module = importlib.import_module(f"tests.checks.specimens.{name}")
        for key, maker in vars(module).items():
            if "expected" in getattr(maker, "__dict__", ()) and maker.__module__ == module.__name__:
                yield pytest.param(name, key, id=f"{name}-{key}")


def edited(finding, folder, monkeypatch):
    path = folder / "edited_specimens.py"
    path.write_text(finding.fix.edit.apply(Path(finding.source.file).read_text()))
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(sys.modules, path.stem, raising=False)
    return importlib.import_module(path.stem)


@pytest.mark.parametrize(("module", "name"), list(specimens()))
def test_specimen(module, name, tmp_path, monkeypatch):
    needs(LIBRARIES[module])
    make = getattr(importlib.import_module(f"tests.checks.specimens.{module}"), name)
    expected = make.expected
    report = rlinspect.check(make, steps=expected.steps)
    print(report)
    if expected.code is None:
        assert report.ok
        return
    alarms = [finding for finding in report.findings if finding.is_alarm]
    assert [(found.code, found.severity) for found in alarms] == [(expected.code, expected.severity)]
    (found,) = alarms
    assert fnmatch(repr(found.path), repr(expected.path))
    assert found.source and found.source.made == expected.made and found.source.text.endswith("# blamed")
    assert found.fix.text
    assert expected.edit in (None, found.fix.edit is not None)
    if found.fix.edit:
        mended = rlinspect.check(getattr(edited(found, tmp_path, monkeypatch), name), steps=expected.steps)
        assert mended.ok, mended
    if found.replay:
        assert "rlinspect" not in found.replay.snippet
        namespace = {name: make, "factory": make}
        with pytest.raises((IndexError, SystemExit)) if expected.code == "env-raised" else nullcontext():
            exec(found.replay.snippet, namespace)
        namespace["env"].close()
