"""Whatever the value is, comparing and showing it neither raises, nor warns, nor hangs, nor changes it."""

import io
import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlinspect import Report, compare
from rlinspect.checks.history import History
from rlinspect.render.display import forms
from rlinspect.render.text import print_report
from rlinspect.structure import compile_space
from tests.render.objects import Pair, RudeDict, objects, shared
from tests.render.reports import ROBOT, sample
from tests.structure.strategies import leaves_of, nested_spaces

pytestmark = pytest.mark.filterwarnings("error", "ignore:Sets are not currently considered")  # dm-tree's own
pickles = objects.map(pickle.dumps)  # which hypothesis can print


def assert_shows(make_report, *values):
    before = pickle.dumps(values)
    report = make_report(*values)
    for text in report.to_html(), report.to_markdown(), *forms(report, "token").values():
        assert 0 < len(text.encode()) < 400_000
    print_report(report, io.TextIOWrapper(io.BytesIO(), "ascii"))
    stored = json.dumps(report.to_dict(), allow_nan=False)
    assert str(Report.from_dict(json.loads(stored))) == str(report)
    assert pickle.dumps(values) == before


@settings(max_examples=60)
@given(pickles, nested_spaces)
def test_any_object_against_a_space(pickled, space):
    assert_shows(lambda value: compare(value, space), pickle.loads(pickled))


@settings(max_examples=60)
@given(pickles, nested_spaces, st.integers(0, 9))
def test_any_object_in_place_of_a_leaf(pickled, space, place):
    good = sample(space)
    rebuilds = [rebuild for *_, rebuild in leaves_of(space, good)] or [lambda leaf: leaf]
    rebuild = rebuilds[place % len(rebuilds)]

    def in_a_run(leaf):
        spec, history = compile_space(space), History()
        for step, value in enumerate([good, rebuild(leaf), good]):
            history.record(1, step, spec, value, spec.mismatches(value), step == 1)
        return Report(compare(rebuild(leaf), space).findings, timeline=history.timeline())

    assert_shows(in_a_run, pickle.loads(pickled))


@settings(max_examples=60)
@given(pickles, pickles)
def test_any_object_against_another_and_against_its_copy(one, other):
    assert_shows(compare, pickle.loads(one), pickle.loads(other))
    assert_shows(compare, pickle.loads(one), pickle.loads(one))


def test_a_named_tuple_is_not_printed_whole():
    assert "Pair(a=[...], b=0)" in str(compare((0, Pair(shared(0), 0)), ROBOT))


def test_a_part_that_cannot_be_read_is_a_finding_beside_the_others():
    report = compare({"pose": RudeDict(), "sensors": None}, ROBOT)
    assert [finding.path for finding in report.findings] == [("pose",), ("sensors",)]
    assert "its own code raises RuntimeError('refused')" in report.findings[0].message
