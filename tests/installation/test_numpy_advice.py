"""Advice names numpy 1 only on a Python that has a wheel of it."""

import sys

from rlinspect.installation import KNOWN_PAIRS


def test_numpy_1_is_advised_only_before_python_3_13():
    versions = {"gym": "0.25.2", "numpy": "2.4.0"}
    (pair,) = (pair for pair in KNOWN_PAIRS if pair.breaks(versions))
    fix = pair.finding(versions).fix
    assert ("numpy<2" in f"{fix.text} {fix.command}") == (sys.version_info < (3, 13))
    assert "from gym to gymnasium" in fix.text
