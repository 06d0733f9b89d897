import copy
import warnings

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rlinspect
from rlinspect.structure import compile_space
from tests.structure.strategies import breakages, leaves_of, nested_spaces, variations


def sample(space, seed=0):
    space.seed(seed)
    value = space.sample()
    assume(contains(space, value))  # Graph.sample ignores the `start` of a Discrete
    return value


def contains(space, value):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return bool(space.contains(value))
        except Exception:
            return False


@given(nested_spaces, st.integers(0, 99))
def test_every_sample_of_the_space_passes(space, seed):
    assert rlinspect.compare(sample(space, seed), space).ok


@given(nested_spaces, st.sampled_from(["random", "low", "high", "edges"]))
def test_every_value_that_a_spec_draws_is_in_the_space(space, style):
    for value in compile_space(space).draw(np.random.default_rng(0), 3, style):
        assert contains(space, value)


@given(nested_spaces, st.data())
def test_a_value_broken_at_one_leaf_is_reported_at_exactly_that_path(space, data):
    for path, _, leaf, rebuild in leaves_of(space, sample(space)):
        value = rebuild(data.draw(st.sampled_from(breakages(leaf))))
        # Row by row, `contains` can cast NaN to an integer and let it through.
        severity = "warning" if contains(space, value) else "error"
        findings = rlinspect.compare(value, space).findings
        assert {finding.path for finding in findings if finding.severity in (severity, "error")} == {path}


@settings(max_examples=150)
@given(nested_spaces)
def test_no_error_agrees_with_contains(space):
    spec = compile_space(space)
    for path, _, leaf, rebuild in leaves_of(space, sample(space)):
        for other in variations(leaf):
            value = rebuild(other)
            if path[-1:] == ("nodes",) and isinstance(other, list):
                # Only the newest Graph takes a list. Under every version it is a warning at least.
                assert not rlinspect.compare(value, space).ok
                continue
            errors = [mismatch for mismatch in spec.mismatches(value) if mismatch.severity == "error"]
            # The documented difference: `contains` force-casts what is no array, even if that changes it.
            forced = (
                errors and not isinstance(errors[0].value, np.ndarray) and "would change" in errors[0].problem
            )
            assert contains(space, value) == (not errors) or forced, (value, errors)


@given(nested_spaces)
def test_comparing_leaves_the_spaces_generator_alone(space):
    value = sample(space)
    twin = copy.deepcopy(space)
    rlinspect.compare(value, space).to_html()
    assert repr(space.sample()) == repr(twin.sample())
