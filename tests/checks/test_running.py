"""What `check` promises around the run: its options, its manners, and envs that misbehave."""

import copy
import itertools
import json
import pickle
import time
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rlinspect
from rlinspect import InputError, Report, check
from tests.checks.specimens import protocol, values
from tests.checks.specimens.protocol import Corridor
from tests.support import needs


class Logged(Corridor):
    def __init__(self):
        self.actions, self.closed = [], 0

    def reward(self, action):
        self.actions.append(action)
        return 0.0

    def close(self):
        self.closed += 1


def codes(report):
    return [finding.code for finding in report.findings if finding.is_alarm]


def test_an_instance_a_class_a_factory_and_an_id_give_the_same_calm_report():
    for target in (Corridor(), Corridor, lambda: Corridor(), lambda env_config: Corridor()):
        assert check(target, steps=100).summary == "Corridor: checked 100 steps in 10 episodes."
    report = check("CartPole-v1")
    assert report.ok and report.summary.startswith("CartPole-v1: checked ")


def needs_a_size(size):
    return Corridor()


def breaks():
    raise OSError("no simulator")


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        (3, {}, "not an env"),
        (None, {}, "not an env"),
        (spaces.Discrete(2), {}, "%rldiff"),
        ("CartPol-v1", {}, "CartPole"),
        (dict, {}, "not an env"),
        (needs_a_size, {}, "needs `size`"),
        (breaks, {}, "OSError: no simulator"),
        (Corridor, {"steps": 0}, "`steps`"),
        (Corridor, {"seconds": float("nan")}, "`seconds`"),
        (Corridor, {"seed": -1}, "`seed`"),
        (Corridor, {"trainer": "ppo"}, "sb3"),
        (Corridor, {"ignore": ["wrong-shap"]}, "Did you mean wrong-shape"),
        (Corridor, {"policy": 1}, "`policy`"),
        (Corridor, {"policy": lambda observation: 1 / 0}, "The policy raised ZeroDivisionError"),
    ],
)
def test_bad_input_names_its_cause(target, options, cause):
    with pytest.raises(InputError, match=cause):
        check(target, **options)


def test_it_closes_only_what_it_built_and_leaves_no_hooks():
    mine, built = Logged(), []
    before = set(vars(mine))
    assert any("call `reset`" in notice for notice in check(mine, steps=20).notices)
    held = {"envs": [mine]}
    for factory in (
        lambda: gymnasium.Wrapper(mine),
        lambda: held["envs"][0],
        partial(gymnasium.Wrapper, mine),
    ):
        check(factory, steps=20)
    check(lambda: built.append(Logged()) or built[-1], steps=20)
    assert not mine.closed and built[0].closed
    assert not any(callable(vars(mine)[name]) for name in set(vars(mine)) - before)


def test_it_leaves_statistics_and_the_users_generators_as_they_were():
    env = gymnasium.wrappers.NormalizeObservation(Corridor())
    env.action_space.seed(1)
    count, twin, state = env.obs_rms.count, copy.deepcopy(env.action_space), np.random.get_state()[1].copy()
    check(env, steps=50)
    assert env.obs_rms.count == count
    assert [env.action_space.sample() for _ in range(30)] == [twin.sample() for _ in range(30)]
    assert (np.random.get_state()[1] == state).all()


def test_the_seed_decides_the_actions():
    runs = [Logged() for _ in range(3)]
    for env, seed in zip(runs, (1, 1, 2)):
        check(env, steps=60, seed=seed)
    assert runs[0].actions == runs[1].actions != runs[2].actions


def test_actions_reach_the_bounds_and_come_in_the_forms_of_trainers():
    env = Logged()
    env.action_space = spaces.Box(-1, 1, (2,))
    check(env, steps=400)
    sent = {tuple(action) for action in env.actions}
    assert {(1, 1), (-1, -1)} <= sent and len(sent) > 100
    assert {action.dtype.name for action in env.actions} == {"float32", "float64"}


def test_a_form_that_only_some_trainer_sends_is_a_note_unless_that_trainer_is_named():
    class Picky(Corridor):
        def reward(self, action):
            assert not isinstance(action, np.int32)
            return 0.0

    report = check(Picky, steps=30)
    assert report.ok and "RLlib" in str(report)
    assert "env-raised" in codes(check(Picky, steps=30, trainer="rllib"))


def test_the_policy_picks_every_action_and_is_blamed_for_a_bad_one():
    env = Logged()
    assert check(env, steps=30, policy=lambda observation: 1).ok
    assert set(env.actions) == {1}
    (found,) = [
        each for each in check(env, steps=30, policy=lambda observation: 0.5).findings if each.is_alarm
    ]
    assert (found.code, found.blame) == ("bad-action", "caller")


def test_an_ignored_code_is_left_out():
    assert check(values.DefaultDtype, steps=20, ignore=["wrong-dtype"]).ok


def test_two_faults_are_two_findings_and_the_run_goes_on():
    class Both(protocol.Float64, protocol.NoneForInfo):
        pass

    report = check(Both, steps=50)
    assert codes(report) == ["wrong-dtype", "bad-info"]
    assert report.findings[1].occurrence.count == 50


def test_an_env_that_never_ends_says_so():
    class Endless(Corridor):
        def step(self, action):
            return self.observe(), 0.0, False, False, {}

    report = check(Endless, steps=100)
    assert report.ok and any("No episode ended" in notice for notice in report.notices)


def test_a_slow_env_stops_at_the_seconds_and_says_how_far_it_got():
    class Slow(Corridor):
        def reward(self, action):
            time.sleep(0.2)
            return 0.0

    assert check(Slow, seconds=0.01).summary == "Slow: checked 1 step in 1 episode."


@pytest.mark.parametrize("method", ["reset", "step"])
@pytest.mark.parametrize("result", [None, 1, (), "text", {}, (None,) * 2, (None,) * 5, [[]] * 5, object()])
def test_any_result_gives_a_report(method, result):
    odd = type("Odd", (Corridor,), {method: lambda self, *arguments, **keywords: result})
    assert not check(odd, steps=20).ok


def test_an_interrupt_gives_the_report_so_far():
    calls = itertools.count()

    class Interrupted(protocol.Float64):
        def reward(self, action):
            if next(calls) == 25:
                raise KeyboardInterrupt
            return 0.0

    report = check(Interrupted)
    assert codes(report) == ["wrong-dtype"] and "26 steps" in report.summary
    assert any("interrupted" in notice for notice in report.notices)


def test_an_env_that_prints_does_not_bury_the_report(capsys):
    class Chatty(Corridor):
        def info(self):
            print("step")
            return {}

    report = check(Chatty, steps=500)
    assert capsys.readouterr().out.count("step") == 20
    assert any("The env printed" in notice for notice in report.notices)


def test_an_env_may_copy_itself_while_it_is_checked():
    class Planner(Corridor):
        looks_ahead = True

        def reward(self, action):
            if self.looks_ahead:
                future = copy.deepcopy(self)
                future.looks_ahead = False
                future.step(action)
            return 0.0

    assert check(Planner, steps=30).summary == "Planner: checked 30 steps in 3 episodes."


def test_the_replay_is_shrunk_and_shows_the_fault_without_rlinspect(capsys):
    found = check(values.NoWall, steps=500).findings[0]
    assert len(found.replay.actions) == 6 and found.replay.reproduced
    exec(found.replay.snippet, {"NoWall": values.NoWall})
    assert "6. " in capsys.readouterr().out


def test_a_rare_fault_among_short_episodes_is_replayed():
    class Lottery(Corridor):
        def is_done(self):
            return True

        def reward(self, action):
            return None if self.np_random.random() < 0.002 else 0.0

    found = check(Lottery, steps=5000).findings[0]
    namespace = {"Lottery": Lottery}
    exec(found.replay.snippet, namespace)
    assert namespace["result"][1] is None


def test_the_line_that_declared_the_space_stands_beside_the_culprit():
    assert "lidar=spaces.Box(0, 1, (6,))" in check(values.SpareAxis, steps=20).findings[0].declared.text


@pytest.mark.parametrize(
    ("make", "severity", "sentence"),
    [
        (protocol.wrapper_keeps_the_old_space, "error", "It starts in the wrapper `WithClock`"),
        (protocol.wrapper_mends_the_value, "note", "the wrapper `Cast` hides it"),
        (protocol.wrapper_sends_a_bad_action, "error", "`ShiftedActions` sends this action to `Corridor`"),
    ],
)
def test_the_layer_is_named(make, severity, sentence):
    found = check(make, steps=40).findings[0]
    assert found.severity == severity and sentence in found.layer


def test_a_report_survives_json_and_pickle_and_can_raise():
    report = check(values.FilteredBeams, steps=100)
    stored = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert stored["schema"] == 1 and stored["findings"][0]["path"] == ["sensors", "lidar"]
    assert Report.from_dict(stored).to_html() == pickle.loads(pickle.dumps(report)).to_html()
    with pytest.raises(rlinspect.MismatchError, match=r"ranges\[ranges < 0.95\]") as raised:
        report.raise_for_errors()
    assert raised.value.report is report


def test_a_mask_that_sample_would_refuse_is_a_note_for_pettingzoo():
    needs("pettingzoo")
    from tests.checks.specimens import zoo

    assert "int8 array" in str(check(zoo.BoolMask, steps=20))
    assert "int8 array" not in str(check(zoo.Nim, steps=20))


def test_a_result_that_cannot_be_judged_is_not_called_an_exception_of_the_env():
    class Sealed(tuple):
        def __len__(self):
            raise RuntimeError("sealed")

    odd = type("Odd", (Corridor,), {"step": lambda self, action: Sealed()})
    with pytest.raises(InputError, match=r"`Odd\.step` returned could not be judged.*sealed"):
        check(odd)


def test_a_shape_that_comes_and_goes_is_not_to_be_declared():
    class Shrinks(Corridor):
        def observe(self):
            return np.zeros(int(self.t < 5), np.float32)

    assert "declare" not in check(Shrinks, steps=20).findings[0].fix.text


def test_actions_too_big_to_write_down_cost_the_replay_and_not_the_line():
    class Painter(protocol.Float64):
        action_space = spaces.Box(0, 1, (300, 300, 3))

        def observe(self):
            return super().observe() if self.t == 9 else np.zeros(1, np.float32)

    found = check(Painter, steps=10).findings[0]
    assert found.replay is None and found.source.text.endswith("# blamed")


def test_an_action_space_that_cannot_be_sampled_is_named():
    class Opaque(Corridor):
        action_space = type("Moves", (spaces.Space,), {"contains": lambda self, x: True})()

    assert codes(check(Opaque)) == ["bad-space"]


def test_a_monitors_log_stays_whole_and_it_can_be_reset(tmp_path):
    needs("stable_baselines3")
    from stable_baselines3.common.monitor import Monitor

    def make():
        return Monitor(Corridor(), str(tmp_path / "run"), allow_early_resets=False)

    env, log = make(), tmp_path / "run.monitor.csv"
    env.reset()
    for _ in range(10):
        env.step(0)
    before = log.read_bytes()
    assert check(env, steps=25).ok and check(make, steps=25).ok
    assert log.read_bytes() == before
    env.reset()


def test_no_video_is_recorded_and_the_recorder_keeps_its_count(tmp_path):
    needs("gymnasium>=1")
    # Its constructor wants moviepy, which only a recording uses.
    recorder = gymnasium.wrappers.RecordVideo.__new__(gymnasium.wrappers.RecordVideo)
    gymnasium.Wrapper.__init__(recorder, Corridor())
    asked = []
    state = {"episode_trigger": asked.append, "step_trigger": asked.append, "step_id": -1, "episode_id": -1}
    vars(recorder).update(state, recording=False, recorded_frames=[], render_history=[])
    assert check(recorder, steps=25).ok
    assert not asked and state.items() <= vars(recorder).items()
