import json
import tracemalloc

import numpy as np
from gymnasium import spaces

from rlinspect import Report
from rlinspect.checks.history import History
from rlinspect.structure import ABSENT, compile_space
from tests.render.reports import every_field, run


def test_the_last_good_step_is_kept_beside_the_first_bad_one():
    timeline = every_field().timeline
    assert (timeline.steps, timeline.episodes, timeline.resets) == (596, 4, (0, 150, 300, 450))
    kept = [(moment.episode, moment.step, moment.faulty) for moment in timeline.moments]
    assert kept[:3] == [(1, 0, False), (2, 135, False), (2, 136, True)]
    assert timeline.faults[0] == timeline.moments[2].slot == 286


def test_a_trace_shows_drift_before_it_is_a_fault():
    timeline, _, _ = run(spaces.Box(0, 1, (2,)), lambda _, step: np.float32([0, step / 500]), length=600)
    (trace,) = timeline.traces
    peaks = [reading.greatest for reading in trace.readings]
    assert (trace.path, trace.low, trace.high) == ("obs", 0, 1)
    assert peaks == sorted(set(peaks))
    assert [reading.offends for reading in trace.readings] == [peak > 1 for peak in peaks]


def test_with_bounds_of_their_own_the_nearest_element_is_traced():
    space = spaces.Box(np.float32([-100, -1, -np.inf]), np.float32([100, 1, np.inf]))
    timeline, _, _ = run(space, lambda _, step: np.float32([step / 10, step / 160, step]))
    assert [(trace.path, trace.low, trace.high) for trace in timeline.traces] == [("obs[1]", -1, 1)]


def test_a_length_that_changes_is_traced():
    timeline, _, _ = run(spaces.Box(0, 1, (9,)), lambda _, step: np.zeros(9 - step // 50, np.float32))
    (trace,) = timeline.traces
    assert (trace.path, trace.low, trace.high) == ("obs.size", 9, 9)
    assert {(r.least, r.offends) for r in trace.readings} == {(9, False), (8, True), (7, True)}


def test_a_leaf_that_never_moves_gets_no_plot():
    for length in 2, 3:
        assert run(spaces.Box(0, 1, (2,)), lambda *_, n=length: np.zeros(n, np.float32))[0].traces == ()


def test_a_long_run_keeps_a_bounded_record_and_its_one_fault():
    spec, history = compile_space(spaces.Discrete(3)), History()
    for index in range(300_000):
        history.record(index // 10 + 1, index % 10, spec, 1, (), index == 200_001)
    timeline = history.timeline()
    assert (timeline.steps, timeline.episodes) == (270_000, 30_000)
    assert abs(timeline.faults[0] / timeline.slots - 2 / 3) < 0.01
    assert [(m.episode, m.step) for m in timeline.moments if m.faulty] == [(20_001, 1)]
    assert len(Report(timeline=timeline).to_html()) < 60_000


def test_big_observations_take_bounded_memory():
    spec, history = compile_space(spaces.Box(0, 255, (1000, 1000), np.uint8)), History()
    tracemalloc.start()
    for step in range(400):
        history.record(1, step, spec, np.zeros((1000, 1000), np.uint8), (), False)
    history.timeline()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 60_000_000


def test_odd_observations_give_strict_json_and_a_page():
    spec, history = compile_space(spaces.Dict(x=spaces.Box(0, 1, (1,)))), History()
    numbers = [{"x": np.float32([number])} for number in (0, np.nan, np.inf)]
    for step, observation in enumerate([ABSENT, *numbers, {"x": np.zeros(2)}, {}, None, "text"]):
        mismatches = () if observation is ABSENT else spec.mismatches(observation)
        history.record(1, step, spec, observation, mismatches, step != 1)
    report = Report(timeline=history.timeline())
    assert [reading.offends for reading in report.timeline.traces[0].readings] == [False, True, True]
    assert Report.from_dict(json.loads(json.dumps(report.to_dict(), allow_nan=False))) == report
    assert "This step gave no observation." in report.to_html()


def test_an_empty_run_has_no_plot():
    assert "The run over time" not in Report(timeline=History().timeline()).to_html()
