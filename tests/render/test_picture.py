import json
import struct
import zlib
from base64 import b64decode

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from rlinspect import Report, compare
from rlinspect.envs.signals import PerAgent
from rlinspect.render.last_good import beside_last_good
from rlinspect.structure import compile_example, compile_space
from rlinspect.structure.picture import BRIEF, FULL, picture
from tests.render import reports

UNIT = spaces.Box(0, 1, (3,))
GOOD = np.zeros(3, np.float32)


def pictured(value, spec, **options):
    return picture(value, spec, spec.mismatches(value), name="obs", columns=("a", "b"), **options)


def tree(value, space):
    return pictured(value, compile_space(space)).root


def marked(row):
    return tuple([cell.text[start:end] for start, end in cell.marks] for cell in row.cells)


def pixels(bitmap):
    png = b64decode(bitmap.png)
    assert struct.unpack(">II", png[16:24]) == (bitmap.width, bitmap.height)
    scanlines = np.frombuffer(zlib.decompressobj().decompress(png[41:]), np.uint8)
    return scanlines.reshape(bitmap.height, -1)[:, 1:].reshape(bitmap.height, bitmap.width, 3)


@pytest.mark.parametrize(
    ("value", "space", "marks"),
    [
        (np.zeros((4, 5, 3), np.float32), spaces.Box(0, 1, (4, 7, 3)), (["5"], ["7"])),
        (np.zeros((1, 4, 4), np.float32), spaces.Box(0, 1, (4, 4)), (["1"], [])),
        (np.zeros(4, np.float32), spaces.Box(0, 1, (4, 2)), ([], ["2"])),
        (np.zeros(3), UNIT, (["float64"], ["float32"])),
        (np.float32([0, 2, 0]), UNIT, ([], ["0, 1"])),
        ([0.0, 0.0, 0.0], UNIT, (["list"], ["Box"])),
        ({"a": 1}, UNIT, (["dict"], ["Box"])),
        (7, spaces.Discrete(3), (["7"], ["3"])),
        ((0, 0, 0), spaces.Tuple([spaces.Discrete(2)] * 2), (["3"], ["2"])),
        ("abcdef", spaces.Text(4), (["6"], ["4"])),
    ],
)
def test_the_very_thing_that_differs_is_marked(value, space, marks):
    assert marked(tree(value, space)) == marks


def test_a_stack_marks_its_own_leading_axis():
    spec = compile_space(UNIT).batched(8)
    assert marked(pictured(np.zeros((6, 3), np.float32), spec).root) == (["6"], ["8"])


def test_missing_and_extra_keys_are_gaps():
    rows = tree({"a": GOOD, "x": 1}, spaces.Dict(a=UNIT, b=UNIT)).children
    gaps = [(row.label, row.status, [cell is None for cell in row.cells]) for row in rows]
    assert gaps == [
        ("a", "match", [False, False]),
        ("b", "error", [True, False]),
        ("x", "error", [False, True]),
    ]


def test_items_beside_a_gap_in_a_tuple_are_not_called_matches_unless_they_fit():
    rows = tree((GOOD, 5), spaces.Tuple([UNIT] * 3)).children
    assert [row.status for row in rows] == ["match", "unchecked", "error"]


def test_alike_siblings_fold():
    value = {f"agent_{i}": GOOD[:2] if 10 <= i < 20 else GOOD for i in range(108)}
    rows = pictured(value, PerAgent.alike_for_all(compile_space(UNIT))).root.children
    assert [(row.label, row.status, row.note) for row in rows] == [
        ("agent_10", "error", ""),
        ("agent_11 …", "error", "9 more agents with the same mismatch"),
        ("agent_0 …", "match", "98 agents match"),
    ]


def test_paths_are_python():
    obs = {"it's": ({3: GOOD},)}
    *_, leaf = tree(obs, spaces.Dict({"it's": spaces.Tuple([spaces.Dict({3: UNIT})])})).walk()
    assert eval(leaf.path) is GOOD


def test_a_long_vector_keeps_its_offenders():
    value = np.zeros(100_000, np.float32)
    value[[77, 99_001]] = 2, np.nan
    cell = tree(value, spaces.Box(0, 1, value.shape)).cells[0]
    assert [(e.index, e.value) for e in cell.vector.elements if e.offends] == [(77, 2), (99_001, None)]
    assert len(cell.vector.elements) <= 48
    assert cell.offenders == "[77] = 2.0, [99001] = nan"


def test_offenders_keep_the_digits_that_matter():
    cell = tree(np.array([1 + 2e-16, 1.0090000000000003]), spaces.Box(0, 1, (2,), np.float64)).cells[0]
    assert cell.offenders == "[0] = 1.0000000000000002, [1] = 1.009"


def test_a_shrunken_heat_map_loses_no_offender():
    value = np.zeros((900, 900), np.float32)
    value[1, 1], value[-1, -2] = np.nan, 5
    bitmap = tree(value, spaces.Box(0, 1, value.shape)).cells[0].bitmap
    colours = {meaning: list(bytes.fromhex(colour[1:])) for colour, meaning in bitmap.legend}
    assert pixels(bitmap)[0, 0].tolist() == colours["NaN or inf"]
    assert pixels(bitmap)[-1, -1].tolist() == colours["out of bounds"]
    assert pixels(bitmap)[5, 5].tolist() == colours["0"]


def test_swapped_channels_show_on_both_sides():
    mine, theirs = reports.image().findings[0].comparison.root.cells
    assert mine.bitmap.caption == "3 planes of 64 × 80, channels first"
    assert (pixels(theirs.bitmap) == reports.scene()).all()
    mine, theirs = reports.two_values().findings[0].comparison.root.children[0].cells
    assert abs(pixels(mine.bitmap) - pixels(theirs.bitmap)[..., ::-1].astype(int)).mean() < 20


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([0, 1, 2, 3, 9, 30]), max_size=4),
    st.sampled_from([bool, np.uint8, np.int64, np.float16, np.float64]),
    st.sampled_from([0, 1, 200, np.nan, np.inf, 1e308]),
)
def test_any_array_can_be_pictured(shape, dtype, filling):
    with np.errstate(all="ignore"):
        value = np.full(shape, filling).astype(dtype)
    for other in spaces.Box(0, 1, shape), spaces.Box(0, 1, shape[::-1]), value.T:
        report = compare(value, other)
        assert json.dumps(report.to_dict(), allow_nan=False)
        assert str(value.shape) in report.to_html()


class Rude:
    def __repr__(self):
        raise RuntimeError


class RudeList(list):
    def __iter__(self, *_):
        raise RuntimeError

    __getitem__ = __iter__


def nested(depth, leaf):
    for _ in range(depth):
        leaf = {"k": leaf}
    return leaf


def cyclic():
    value = {}
    value["self"] = value
    return value


@pytest.mark.parametrize(
    ("make", "says"),
    [
        (cyclic, "holds itself"),
        (lambda: nested(1000, 0), "deeper levels are left out"),
        (lambda: dict.fromkeys(range(1_000_000)), "999,993 keys left out"),
        (lambda: {"a": Rude(), Rude(): 10**5000}, "Rude"),
        (lambda: {"a": RudeList([1])}, "reading it raised RuntimeError"),
        (lambda: {"k" * 10**6: "v" * 10**6}, "1,000,000 characters"),
    ],
)
def test_odd_values_give_a_bounded_picture_that_says_so(make, says):
    page = Report(comparison=pictured(make(), compile_space(UNIT))).to_html()
    assert says in page
    assert len(page) < 100_000


def test_the_last_of_very_many_items_is_shown_if_it_offends():
    root = tree((0,) * 199_999 + (9,), spaces.Sequence(spaces.Discrete(2)))
    assert [(row.path, row.note) for row in root.children] == [
        ("obs[199999]", ""),
        ("obs", "199,999 items match"),
    ]


def test_a_deep_mismatch_is_reached_whatever_the_budget():
    root = pictured(nested(60, [1]), compile_example(nested(60, 1)), size=BRIEF).root
    assert [row.path for row in root.walk() if row.status == "error"] == ["obs" + "['k']" * 60]


def test_no_match_gets_a_row_while_a_distinct_mismatch_has_none():
    value = {f"k{i:03}": GOOD if i < 500 else np.zeros(i, np.float32) for i in range(1000)}
    rows = list(tree(value, spaces.Dict(dict.fromkeys(value, UNIT))).walk())
    shown = [row for row in rows[1:] if row.cells]
    assert {row.status for row in shown} == {"error"}
    assert len(shown) <= FULL.rows
    assert [row.note for row in rows if row.note] == [
        f"{500 - len(shown)} mismatching keys left out",
        "500 matching keys left out",
    ]


def test_the_last_good_value_is_found_even_among_many_siblings():
    spec = compile_space(spaces.Dict({f"k{i:03}": spaces.Discrete(5) for i in range(500)}))
    good = dict.fromkeys(spec.children, 1)
    bad = {**good, "k444": 9}
    pair = beside_last_good(pictured(good, spec, focus=spec.mismatches(bad)), pictured(bad, spec))
    assert [[cell.text for cell in row.cells] for row in pair.root.children] == [["int 1", "int 9"]]
