from collections import OrderedDict

import numpy as np
import pytest
import tree

from rlinspect.crashes.logs import explain_text
from tests.logs.crashing import BOX, DICT, cause, log_of, reading, verdict, zeros
from tests.support import needs


def against(value, space):
    return log_of(lambda: tree.assert_same_structure(value, space.sample(), check_types=False))


def cast_as_rllib_does(element, sampled_element):
    def convert_element_to_space_type():
        return tree.map_structure(lambda leaf, _: leaf, element, sampled_element, check_types=False)

    return log_of(convert_element_to_space_type)


def rows(row):
    return {child.label: [cell and cell.text for cell in child.cells] for child in row.children}


def test_the_two_structures_are_rebuilt_as_trees():
    finding = cause(against(reading(place=[0.0, 0.0, 0.0]), DICT))
    assert (finding.code, finding.path) == ("wrong-type", ("place",))
    assert rows(finding.comparison.root)["place"] == ["list, 3 items", "float32 (3,)"]
    assert "The first structure in the log is yours" in finding.effects[-1]


def test_the_users_value_may_be_the_second():
    obs = {"mode": 1}
    finding = cause(log_of(lambda: tree.assert_same_structure(DICT.sample(), obs)))
    assert finding.comparison.columns == ("DICT.sample()", "obs")
    observation_space = DICT
    finding = cause(log_of(lambda: tree.assert_same_structure(observation_space.sample(), obs)))
    assert (finding.code, finding.path, finding.blame) == ("missing-key", ("place",), "env")
    assert "The second structure in the log is yours" in finding.effects[-1]


def test_two_plain_values_are_shown_under_their_names():
    cards, scales = (1, 2), [3, 4]
    finding = cause(log_of(lambda: tree.map_structure(max, cards, scales)))
    assert finding.message == "`cards` is a tuple of 2 items, but `scales` is a list of 2 items."
    assert finding.source is None


@pytest.mark.parametrize(
    ("program", "code"),
    [
        (lambda: tree.flatten_up_to({"a": 1}, zeros()), "wrong-structure"),
        (lambda: tree.flatten_up_to((1, 2), [1, 2]), "wrong-structure"),
        (lambda: tree.flatten_up_to({"a": 1}, {"b": 1}), "missing-key"),
        (lambda: tree.unflatten_as((1, 2), [1]), "wrong-structure"),
    ],
)
def test_errors_of_dm_tree_that_print_no_structures(program, code):
    assert verdict(log_of(program)) == code


def test_the_pair_from_reset():
    finding = cause(against((zeros(), {"lives": 3}), BOX))
    assert (finding.code, finding.blame) == ("reset-pair-as-observation", "caller")


def test_an_array_that_numpy_elides_keeps_its_dtype():
    finding = cause(against(reading(image=np.zeros((90, 90), np.uint8)), DICT))
    assert (finding.code, finding.path) == ("extra-key", ("image",))
    assert rows(finding.comparison.root)["image"][0].startswith("uint8")


def test_lengths_against_a_sample_are_a_false_lead():
    sample = OrderedDict(fuel=zeros(1), route=[zeros()] * 5)
    finding = cause(cast_as_rllib_does({"fuel": zeros(1), "route": [zeros()] * 300}, sample))
    assert finding.code == "compared-with-sample"
    assert finding.effects[0] == "`obs['route']` has 300 items and the sample has 5."
    assert len(finding.comparison.root.children[1].children) < 20


@pytest.mark.parametrize(
    ("fuel", "code"),
    [(np.zeros(1), "wrong-dtype"), (zeros(2), "wrong-shape"), (zeros(1) + np.nan, "not-finite")],
)
def test_the_leaf_behind_the_false_lead_comes_first_where_the_log_shows_it(fuel, code):
    sample = {"fuel": zeros(1), "route": [zeros()]}
    finding = cause(cast_as_rllib_does({"route": [], "fuel": fuel}, sample))
    assert (finding.code, finding.path) == (code, ("fuel",))
    assert "false lead" in finding.effects[0]


def test_a_false_lead_whose_values_the_poster_left_out():
    log = """ValueError: The two structures don’t have the same nested structure.
First structure: type=dict str={…}
Second structure: type=OrderedDict str=OrderedDict(…)
More specifically: The two structures don’t have the same number of elements.
First structure: type=list str=[…]. Second structure: type=list str=[…]"""
    assert verdict(log) == "compared-with-sample"


def test_a_placeholder_is_never_the_users():
    finding = cause(
        """The two structures don't have the same nested structure.
First structure: type=Tensor str=Tensor("default_policy/obs:0", shape=(?, 2), dtype=float32)
Second structure: type=list str=[array([0.5]), array([1.5])]"""
    )
    assert finding.message == "`obs` is a list of 2 items, but the space has one array of shape (2,)."
    assert "The second structure in the log is yours" in finding.effects[-1]


def test_the_outlines_serve_where_the_start_is_cut_off():
    log = against(reading(fuel=1), DICT)
    assert cause(log[log.rindex("Entire first") :]).path == ("fuel",)


@pytest.mark.parametrize(
    ("value", "expected", "path"),
    [
        (reading(mode=4), "out-of-bounds", ("mode",)),
        (reading(place=zeros() - 2), "out-of-bounds", ("place",)),
        (reading(place=zeros(4)), "wrong-shape", ("place",)),
        (reading(place=zeros() + np.nan), "not-finite", ("place",)),
        (reading(place=None), "wrong-type", ("place",)),
        ({"mode": 0}, "missing-key", ("place",)),
        (reading(), "unsettled out-of-bounds", ()),
    ],
)
def test_a_value_beside_its_printed_space(value, expected, path):
    template = "Observation ({} dtype={}) outside given space ({})!"
    for message in (template.format(value, None, DICT), (template, value, None, DICT)):
        log = f"ValueError: {message}"
        assert (verdict(log), cause(log).path) == (expected, path)


def test_printed_text_is_never_evaluated(tmp_path):
    class Loaded:
        def __repr__(self):
            return f"open({str(tmp_path / 'made')!r}, 'w')"

    assert explain_text(against((Loaded(), Loaded()), BOX)).findings
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ({"a": 1}, {"a": 1, "b": 2}, "missing-key"),
        ((1, 2), [1, 2], "wrong-structure"),
        ((1,), (1, 2), "wrong-structure"),
        ({"a": None}, {"a": 1}, "wrong-structure"),
    ],
)
def test_optree(before, after, code):
    needs("optree")
    import optree

    assert verdict(log_of(lambda: optree.tree_map(max, before, after))) == code
