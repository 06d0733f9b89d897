import gymnasium
import numpy as np
import pytest

import rlinspect
from tests.support import needs
from tests.watching import envs
from tests.watching.families import Family

needs("gym", "dm_env", "pettingzoo")

import dm_env  # noqa: E402
import gym  # noqa: E402
import pettingzoo  # noqa: E402
import pettingzoo.test  # noqa: E402

from tests.watching import library_envs  # noqa: E402


class TestGymnasium(Family):
    kind, make = gymnasium.Env, envs.Single


class TestGymnasiumStack(Family):
    kind = gymnasium.Wrapper

    def make(self, fault_at=None):
        return gymnasium.wrappers.TimeLimit(envs.Single(fault_at), 100)


class TestNoBaseClass(Family):
    kind, make = object, envs.Duck


class TestOldGym(Family):
    kind, make = gym.Env, library_envs.OldGym


class TestNewGym(Family):
    kind, make = gym.Env, library_envs.NewGym


class TestDm(Family):
    kind, make = dm_env.Environment, library_envs.Dm


class TestParallel(Family):
    kind, make, path = pettingzoo.ParallelEnv, library_envs.Parallel, ("left", "lidar")


class TestTurns(Family):
    kind, make, path = pettingzoo.AECEnv, library_envs.Turns, ("right", "lidar")


@pytest.mark.filterwarnings("ignore", "error:rlinspect")
def test_the_libraries_own_checkers_accept_the_wrappers():
    from gymnasium.utils.env_checker import check_env

    check_env(rlinspect.watch(gymnasium.make("CartPole-v1")), skip_render_check=True)
    pettingzoo.test.parallel_api_test(rlinspect.watch(library_envs.Parallel()), 20)
    turns = pettingzoo.utils.parallel_to_aec(library_envs.Parallel())
    turns = rlinspect.watch(turns)
    turns.reset()
    for _ in turns.agent_iter():
        _, _, terminated, _, _ = turns.last()
        turns.step(None if terminated else 0)
    assert not turns.agents


@pytest.mark.filterwarnings("error:rlinspect")
@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_vector_envs_in_every_autoreset_mode(mode):
    env = rlinspect.watch(gymnasium.vector.SyncVectorEnv([envs.Single] * 3, autoreset_mode=mode))
    assert isinstance(env, gymnasium.vector.VectorEnv)
    env.reset(seed=0)
    for _ in range(20):
        _, _, over, _, _ = env.step([0, 1, 1])
        if mode.name == "DISABLED" and over.any():
            env.reset(options={"reset_mask": over})
    env.unwrapped.envs[1].step = lambda action: (envs.Single().sense(), np.nan, False, False, {})
    with pytest.raises(rlinspect.MismatchError, match="nan for sub-env 1"):
        env.step([0, 1, 1])
        env.step([0, 1, 1])


@pytest.mark.filterwarnings("ignore")
def test_the_report_crosses_an_async_vector_env():
    vector = gymnasium.vector.AsyncVectorEnv([lambda: rlinspect.watch(envs.Single(fault_at=3))] * 2)
    vector.reset()
    with pytest.raises(rlinspect.MismatchError) as caught:
        for _ in range(3):
            vector.step([0, 0])
    vector.close(terminate=True)
    assert caught.value.report.findings[0].path == ("lidar",)


@pytest.mark.filterwarnings("error:rlinspect")
@pytest.mark.parametrize("make", [library_envs.Parallel, library_envs.OldGym, library_envs.Dm])
def test_an_env_that_is_wrapped_in_mid_episode_raises_no_false_alarm(make):
    env = make()
    env.reset()
    watched = rlinspect.watch(env)
    for _ in range(envs.EPISODE):
        watched.step({"left": 0, "right": 0} if make is library_envs.Parallel else 0)
    assert env.steps == envs.EPISODE


def test_an_agent_that_leaves_unfinished_is_a_fault():
    env = rlinspect.watch(library_envs.Parallel())
    env.reset()
    env.unwrapped.agents = ["left"]
    with pytest.raises(rlinspect.MismatchError, match="agent-mismatch"):
        env.step({"left": 0})
