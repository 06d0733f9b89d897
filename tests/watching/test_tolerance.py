"""The shortcuts for odd but harmless forms never pass what the rules would speak of."""

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings

import rlinspect
from rlinspect.structure import compile_space
from rlinspect.structure.actions import action_spec
from rlinspect.watching.tolerance import tolerant
from tests.structure.strategies import breakages, leaves_of, nested_spaces, variations
from tests.watching.envs import Scripted

STICK = spaces.Box(-1, 1, (2,), np.float32)


@settings(max_examples=60)
@given(nested_spaces)
def test_what_passes_has_no_error_and_no_warning(space):
    spec = compile_space(space)
    pairs = [(tolerant(spec, False), spec), (tolerant(spec, True), action_spec(spec))]
    for _, _, leaf, rebuild in leaves_of(space, spec.sample()):
        for value in map(rebuild, variations(leaf) + breakages(leaf)):
            for shortcut, rules in pairs:
                assert not shortcut.fits(value) or {m.severity for m in rules.mismatches(value)} <= {"note"}


def test_a_fault_is_still_raised_after_harmless_forms():
    env = Scripted(spaces.Box(-1, 0.1, (2,), np.float64), STICK)
    watched = rlinspect.watch(env)
    watched.reset()
    env.result = np.zeros(2, np.float32), 0.0, False, False, {}
    watched.step(np.zeros(2))
    assert watched._watcher.step_fits(env.result) and watched._watcher.action_fits(np.zeros(2))
    env.result = np.full(2, 0.2, np.float32), *env.result[1:]
    with pytest.raises(rlinspect.MismatchError, match="out-of-bounds"):
        watched.step(np.zeros(2))


def test_one_leafs_excess_hides_neither_anothers_nor_its_own_nan():
    watched = rlinspect.watch(Scripted(action_space=spaces.Dict(arm=STICK, leg=STICK)))
    watched.reset()
    fine, far = np.zeros(2, np.float32), np.full(2, 5, np.float32)
    with pytest.warns(UserWarning) as given:
        for arm, leg in [(far, fine), (far, fine), (far, far), (far, far)]:
            watched.step({"arm": arm, "leg": leg})
    assert [each.message.report.findings[0].path for each in given] == [("arm",), ("leg",)]
    with pytest.raises(rlinspect.MismatchError, match="NaN"):
        watched.step({"arm": far * np.nan, "leg": fine})
