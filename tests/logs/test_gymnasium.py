from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import FlattenObservation, TimeLimit

import rlinspect
from rlinspect.crashes.logs import explain_text
from tests.logs.crashing import (
    DICT,
    TUPLE,
    BareReset,
    OldStep,
    Raising,
    Scripted,
    Seedless,
    cause,
    log_of,
    play,
    reading,
    verdict,
    zeros,
)
from tests.support import needs


def vector_log(env):
    return log_of(lambda: play(gym.vector.SyncVectorEnv([lambda: env])))


def checked_log(env):
    return log_of(lambda: play(gym.make(EnvSpec("Scripted-v0", lambda: env))))


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        (Scripted(obs=zeros(2)), "wrong-shape"),
        (Scripted(obs=zeros(3, 1)), "wrong-shape"),
        (Scripted(DICT, obs={"place": zeros()}), "missing-key"),
        (Scripted(DICT, obs=zeros()), "wrong-structure"),
        (Scripted(DICT, obs=(1, zeros())), "wrong-structure"),
        (Scripted(TUPLE, obs=(1,)), "wrong-structure"),
        (Scripted(DICT, obs=None), "wrong-type"),
        (Scripted(DICT, obs=reading(mode="up")), "wrong-type"),
        (Scripted(spaces.Box(0, 9, (3,), np.int32), obs=np.zeros(3)), "wrong-dtype"),
        (Scripted(reward=zeros()), "bad-reward"),
        (Scripted(terminated=zeros() > 0), "bad-flag"),
        (Scripted(info=None), "bad-info"),
        (OldStep(), "step-return"),
        (BareReset(), "reset-return"),
        (Seedless(), "reset-signature"),
        (Raising(), "env-raised"),
    ],
)
def test_a_fault_in_a_vector_env(env, expected):
    assert verdict(vector_log(env)) == expected


@pytest.mark.parametrize(
    ("env", "code", "path"),
    [
        (Scripted(DICT, obs=reading(fuel=1)), "extra-key", ("fuel",)),
        (Scripted(DICT, obs={"mode": 1, "plaec": zeros()}), "missing-key", ("place",)),
        (Scripted(DICT, obs=zeros()), "wrong-structure", ()),
        (Scripted(TUPLE, obs=(1,)), "wrong-structure", ()),
        (Scripted(info=[]), "bad-info", ()),
        (Scripted(extra=1), "step-return", ()),
        (Scripted({"place": DICT}), "bad-space", ()),
    ],
)
def test_the_passive_checker(env, code, path):
    finding = cause(checked_log(env))
    assert (finding.code, finding.severity, finding.path) == (code, "error", path)


def test_a_discrete_value_past_the_end_in_flatten():
    log = log_of(lambda: play(FlattenObservation(Scripted(DICT, obs=reading(mode=4)))))
    assert verdict(log) == "out-of-bounds"


def test_a_fault_under_one_of_gymnasiums_wrappers():
    needs("gymnasium>=1")
    reshaped = gym.wrappers.ReshapeObservation(Scripted(obs=zeros(2)), (1, 3))
    filtered = gym.wrappers.FilterObservation(Scripted(DICT, obs={"mode": 1}), ["place"])
    assert verdict(log_of(lambda: play(reshaped))) == "wrong-shape"
    assert cause(log_of(lambda: play(filtered))).path == ("place",)


@pytest.mark.parametrize(
    ("envs", "expected"),
    [
        ((Scripted(), Scripted(DICT)), "bad-space"),
        ((Scripted(info={"hits": zeros(2)}), Scripted(info={"hits": zeros(3)})), "bad-info"),
    ],
)
def test_envs_that_disagree_in_a_vector_env(envs, expected):
    if expected == "bad-info":
        needs("gymnasium>=1")  # before, infos were batched as objects
    factories = [lambda env=env: env for env in envs]
    assert verdict(log_of(lambda: play(gym.vector.SyncVectorEnv(factories)))) == expected


def test_a_short_tuple_shows_in_flatten_or_unflatten():
    assert verdict(log_of(lambda: spaces.unflatten(TUPLE, spaces.flatten(TUPLE, (1,))))) == "wrong-structure"


def test_a_line_is_given_where_the_env_raised():
    assert cause(vector_log(Raising())).source.text == 'return self.parts["demand"]'


def test_a_simulators_step_is_not_taken_for_the_envs():
    class Steering(Scripted):
        def step(self, action):
            _obs, _done = Scripted().step(0)

    assert verdict(vector_log(Steering())) == "env-raised"


def test_no_line_is_given_where_the_log_shows_only_the_call():
    report = explain_text(log_of(lambda: play(TimeLimit(OldStep(), 9))))
    assert (report.findings[0].code, report.findings[0].source) == ("step-return", None)
    assert "%rlwhy" in report.notices[-1]


def test_a_loop_written_for_the_old_protocol_is_the_callers_fault():
    def loop(env):
        _obs, _reward, _done, _info = env.step(0)

    finding = cause(log_of(lambda: loop(Scripted())))
    assert (finding.code, finding.blame) == ("step-return", "caller")
    assert finding.source.text.endswith("= env.step(0)")


def test_an_action_that_a_stock_env_refuses():
    env = gym.make("CartPole-v1")
    env.reset()
    assert verdict(log_of(lambda: env.step(7))) == "bad-action"


def test_uneven_observations_in_the_users_own_code_are_left_open():
    observations = [zeros(), zeros(2)]
    finding = cause(log_of(lambda: np.stack(observations)))
    assert finding.severity == "note"
    assert "%rlwhy" in finding.fix.text


def test_a_tuple_in_the_users_own_code_may_be_the_pair_from_reset():
    state = Scripted().reset()
    assert verdict(log_of(lambda: state.reshape(1, 3))) == "unsettled reset-pair-as-observation"


def test_a_short_observation_in_a_normaliser():
    env = gym.wrappers.NormalizeObservation(Scripted(obs=zeros(2)))
    assert verdict(log_of(lambda: play(env))) == "wrong-shape"


def test_warnings_alone_are_hints_and_no_finding():
    log = checked_log(OldStep(DICT)).partition("Traceback")[0]
    report = explain_text(log)
    assert not report.findings
    assert "old step API" in report.notices[0]


def split_row():
    _episode, _step, _reward, _loss = ["1", "2", "3", "4", "5"]


def smooth():
    np.zeros(50)[:] = np.zeros(46)


def remember():
    hidden_states = [zeros(), zeros(2)]
    np.stack(hidden_states)


class Timer:
    def reset(self):
        return {}["started"]


@pytest.mark.parametrize(
    "program",
    [
        split_row,
        smooth,
        remember,
        lambda: Timer().reset(),
        lambda: Timer().reset(seed=1),
        lambda: np.stack([zeros(), zeros(2)]),
        lambda: zeros().reshape(2, 2),
        lambda: sorted([Timer(), Timer()]),
        lambda: gym.make("CartPole-v1").step(0),
        lambda: gym.make("CartPoel-v1"),
        lambda: play(gym.wrappers.NormalizeReward(Scripted(), gamma=None)),
        lambda: gym.make("CartPole-v1", gravity_=1),
    ],
)
def test_unrelated_errors_give_no_finding(program):
    assert not explain_text(log_of(program)).findings


@pytest.mark.parametrize("prefix", ["", "(EnvRunner pid=7) "])
def test_rlinspects_own_error_is_read_back(prefix):
    report = rlinspect.compare(reading(place=zeros(2)), DICT)
    said = report.findings[0]
    for log in (log_of(report.raise_for_errors), str(report)):
        read = cause("\n".join(prefix + line for line in log.split("\n")))
        assert (read.code, read.path, read.message) == ("wrong-shape", ("place",), said.message)
        assert read.fix.text == said.fix.text


def test_the_line_in_rlinspects_own_report_is_kept():
    source = rlinspect.report.Source("my env.py", 41, "lidar = rays[rays < 5]", made=False)
    fix = rlinspect.report.Fix("Keep every beam.")
    said = rlinspect.report.Finding("wrong-shape", "error", "observation", "It is short.", fix, source=source)
    assert cause(str(rlinspect.report.Report((said,)))).source == source


def test_an_installation_finding_is_read_back_only_if_it_led():
    fix = rlinspect.report.Fix("Restart the kernel.")
    said = rlinspect.report.Finding("stale-import", "warning", "installation", "numpy changed.", fix)
    assert cause(str(rlinspect.report.Report((said,)))).blame == "installation"
    assert not explain_text(str(rlinspect.report.Report((replace(said, aside=True),)))).findings
