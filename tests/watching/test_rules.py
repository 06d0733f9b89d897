import gc
import random
import tracemalloc
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rlinspect
from tests.watching.envs import Scripted, Single

pytestmark = pytest.mark.filterwarnings("error:rlinspect")
GOOD = np.zeros(2, np.float32)
STICK = spaces.Box(-1, 1, (2,), np.float32)


def started(env, **options):
    watched = rlinspect.watch(env, **options)
    watched.reset()
    return watched


@pytest.mark.parametrize(
    ("result", "code"),
    [
        ((GOOD + 2, 0.0, False, False, {}), "out-of-bounds"),
        ((GOOD * np.nan, 0.0, False, False, {}), "not-finite"),
        ((np.zeros(2), 0.0, False, False, {}), "wrong-dtype"),
        ((None, 0.0, True, False, {}), "wrong-type"),
        ((GOOD, np.inf, False, False, {}), "bad-reward"),
        ((GOOD, 0.0, None, False, {}), "bad-flag"),
        ((GOOD, 0.0, False, np.ones(2, bool), {}), "bad-flag"),
        ((GOOD, 0.0, False, False, None), "bad-info"),
        ((GOOD, 0.0, False, {}), "step-return"),
    ],
)
def test_an_error_is_raised_each_time_with_the_whole_diagnosis(result, code):
    watched = started(env := Scripted())
    watched.step(0)
    env.result = result
    for step in (2, 3):
        with pytest.raises(ValueError, match=code) as caught:
            watched.step(0)
        report = caught.value.report
        assert str(caught.value) == str(report)
        assert (report.findings[0].code, report.findings[0].occurrence.step) == (code, step)


def test_reset_and_the_declarations_are_checked():
    env = Scripted()
    env.start = GOOD[:1]
    with pytest.raises(rlinspect.MismatchError, match="wrong-shape"):
        started(env)
    env.observation_space = {"a": STICK}
    with pytest.raises(rlinspect.MismatchError, match="bad-space"):
        started(env)


def test_the_very_objects_pass_through():
    watched, action = started(env := Scripted(action_space=STICK)), np.zeros(2)
    assert watched.step(action) is env.result
    assert env.action is action


@pytest.mark.parametrize(
    ("space", "action"),
    [
        (STICK, np.array([0.3, -1.0])),
        (STICK, [0.3, 1]),
        (STICK, np.array([1 + 1e-7, 0])),
        (spaces.Box(0, 0.1, (1,), np.float32), np.array([0.1])),
        (spaces.Box(-1, 1, (2,), np.float64), GOOD),
        (spaces.Discrete(3), np.array(2)),
        (spaces.Discrete(3), np.int32(2)),
        (spaces.Discrete(3), np.uint8(2)),
        (spaces.MultiBinary(2), np.array([1, 0], np.float32)),
        (spaces.MultiDiscrete([2, 3]), np.array([1, 2], np.int32)),
        (spaces.Tuple([spaces.Discrete(2), STICK]), [np.array(1), np.zeros(2)]),
        (spaces.Dict(move=STICK), {"move": np.zeros(2)}),
    ],
)
def test_the_forms_in_which_trainers_send_actions_are_no_fault(space, action):
    assert started(env := Scripted(action_space=space)).step(action) is env.result


@pytest.mark.parametrize(
    ("space", "action"),
    [
        (STICK, GOOD + 3),
        (STICK, np.array([3.0, 0])),
        (spaces.Discrete(3), 3),
        (spaces.Discrete(3), np.array(3)),
        (spaces.MultiBinary(2), np.array([0.5, 0], np.float32)),
        (spaces.Box(0, 9, (2,), np.int64), GOOD + 0.5),
    ],
)
def test_an_action_past_its_bounds_warns_once(space, action):
    watched = started(Scripted(action_space=space))
    with pytest.warns(UserWarning, match="warning bad-action") as given:
        for _ in range(3):
            watched.step(action)
    assert len(given) == 1


@pytest.mark.parametrize("action", [GOOD * np.nan, np.full(2, np.nan), np.zeros((1, 2)), None])
def test_a_senseless_action_is_the_callers_error_and_never_reaches_the_env(action):
    with pytest.raises(rlinspect.MismatchError) as caught:
        started(env := Scripted(action_space=STICK)).step(action)
    found = caught.value.report.findings[0]
    assert (found.code, found.blame) == ("bad-action", "caller")
    assert not hasattr(env, "action")


def test_in_warn_mode_each_error_warns_once_and_the_run_goes_on():
    watched = started(env := Scripted(), on_fault="warn")
    with pytest.warns(UserWarning) as given:
        for result in [(GOOD + 2, 0.0), (GOOD + 3, 0.0), (GOOD + 2, np.nan), (GOOD, np.nan)]:
            env.result = (*result, False, False, {})
            assert watched.step(0) is env.result
    assert [[f.code for f in w.message.report.findings] for w in given] == [["out-of-bounds"], ["bad-reward"]]
    assert given[0].filename == __file__


def test_a_warning_is_not_raised_and_a_note_is_not_shown():
    watched = started(env := Scripted(spaces.Box(-1, 1, (2,), np.float64)))
    env.result = GOOD, 0.0, False, False, {}
    watched.step(0)
    env.result = [0.0, 0.0], 0.0, False, False, {}
    with pytest.warns(UserWarning, match="wrong-type"):
        watched.step(0)


def test_a_changed_space_is_named_instead_of_the_value():
    watched = started(env := Scripted(), on_fault="warn")
    env.observation_space = spaces.Box(-9, 9, (2,), np.float32)
    env.result = GOOD + 5, 0.0, False, False, {}
    with pytest.warns(UserWarning) as given:
        watched.step(0)
        watched.step(0)
    assert [found.code for each in given for found in each.message.report.findings] == ["space-changed"]


def test_a_space_may_change_until_the_first_reset():
    watched = rlinspect.watch(env := Scripted())
    env.action_space = STICK
    watched.reset()
    assert watched.step(GOOD) is env.result


def test_a_failure_of_the_rules_themselves_does_not_end_the_run(monkeypatch):
    watched = started(env := Scripted())
    env.result = None, 0.0, False, False, {}
    monkeypatch.setattr("rlinspect.envs.Adapter.faults", lambda *call: 1 / 0)
    with pytest.warns(UserWarning, match="could not check") as given:
        assert watched.step(0) is watched.step(0)
    assert len(given) == 1


def test_no_random_stream_moves_even_when_a_fault_is_described():
    def streams(wrap):
        random.seed(0), np.random.seed(0)
        env = Single(fault_at=2)
        env.np_random = np.random.default_rng(0)
        env.observation_space.seed(0), env.action_space.seed(0)
        wrapped = wrap(env)
        wrapped.reset(), wrapped.step(0), wrapped.step(0)
        drawn = env.observation_space.sample(), [env.action_space.sample() for _ in range(20)]
        return repr((drawn, env.np_random.random(), random.random(), np.random.random()))

    with pytest.warns(UserWarning):
        assert streams(lambda env: rlinspect.watch(env, on_fault="warn")) == streams(lambda env: env)


def growth(step, times):
    """The bytes that stay allocated over a second run of steps."""
    for number in range(times):
        step(number)
    gc.collect()
    tracemalloc.start()
    for number in range(times, 2 * times):
        step(number)
    gc.collect()
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return size


def test_memory_stays_flat_when_every_step_has_a_new_fault():
    watched = started(env := Scripted(spaces.Dict(a=STICK)), on_fault="warn")

    def step(number):
        env.result = {"a": GOOD, f"key {number}": 0}, 0.0, False, False, {}
        watched.step(0)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert growth(step, 2000) < 20_000


@pytest.mark.parametrize(
    ("env", "options", "words"),
    [
        (Single, {}, "Build the env first"),
        ("CartPole-v1", {}, "Build the env first"),
        (STICK, {}, "takes an env"),
        (Single(), {"on_fault": "ignore"}, '"raise" or "warn"'),
    ],
)
def test_bad_input(env, options, words):
    with pytest.raises(rlinspect.InputError, match=words):
        rlinspect.watch(env, **options)


def test_a_watched_env_can_be_made_again_from_its_spec():
    assert gymnasium.make(rlinspect.watch(gymnasium.make("CartPole-v1")).spec).spec.id == "CartPole-v1"
