"""An error or a warning is given exactly where the real Stable-Baselines3 fails or misbehaves."""

import pytest
from gymnasium import spaces

from rlinspect import check, explain
from rlinspect.checks.trainers import trainer_findings
from rlinspect.checks.trainers.sb3 import TAKEN_KEYS
from tests.support import needs
from tests.trainers import envs
from tests.trainers.agreement import Trial

needs("stable_baselines3", "ray", "pettingzoo", "gym", "dm_env")
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]

from tests.trainers.spaces import ACTIONS, OBSERVATIONS, OBSERVATIONS_FOR_SB3, env_classes  # noqa: E402

MAKERS = env_classes(OBSERVATIONS | OBSERVATIONS_FOR_SB3, ACTIONS) | {
    make.__name__: make
    for make in (
        envs.Duck,
        envs.Unconfigured,
        envs.old_gym_env,
        envs.dm_env,
        envs.vector_env,
        envs.sb3_vec_env,
        envs.pettingzoo_env,
        envs.rllib_team,
    )
}
SEVERAL_LIMITS = spaces.Dict(gear=spaces.Discrete(3, start=1), view=envs.image(8, 8, 3))


def train(env, policy=None):
    from stable_baselines3 import PPO

    is_dict = isinstance(getattr(env, "observation_space", None), spaces.Dict)
    policy = policy or ("MultiInputPolicy" if is_dict else "MlpPolicy")
    PPO(policy, env, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(32)


@pytest.mark.parametrize("name", MAKERS)
def test_alarms_agree_with_the_trainer(name):
    make = MAKERS[name]
    trial = Trial.of(lambda: train(make()), trainer_findings(make(), "sb3"))
    assert trial.agrees, trial


@pytest.mark.parametrize("space", [envs.image(8, 8, 3), envs.box(40, 40, 3), envs.box(40, 40)])
def test_a_note_on_an_image_tells_why_the_cnn_policy_fails(space):
    make = envs.with_spaces(space)
    (note,) = trainer_findings(make(), "sb3")
    assert note.severity == "note"
    with pytest.raises(Exception, match=note.error_pattern):
        train(make(), "CnnPolicy")


@pytest.mark.parametrize(
    ("space", "policy", "cause"),
    [
        (SEVERAL_LIMITS, "CnnPolicy", "This policy does not take a `Dict`"),
        (SEVERAL_LIMITS, "MultiInputPolicy", "observation_space['view'] is Box(0, 255, (8, 8, 3), uint8)"),
        (spaces.Discrete(3, start=1), "MlpPolicy", "observation_space is Discrete(3, start=1)"),
    ],
)
def test_a_crash_is_put_down_only_to_the_limit_that_gives_its_error(space, policy, cause):
    with pytest.raises((ValueError, RuntimeError)) as raised:
        train(envs.with_spaces(space)(), policy)
    assert explain(raised.value).findings[0].message.startswith(cause)


def test_taken_keys_are_taken():
    from torch.nn import ModuleDict

    assert [key for key in TAKEN_KEYS if not hasattr(ModuleDict(), key)] == []


@pytest.mark.parametrize("make", [envs.Goal, envs.OneGoalAtATime, envs.BranchingGoal])
def test_alarms_agree_with_hindsight_replay(make):
    from stable_baselines3 import DQN, HerReplayBuffer

    def learn():
        settings = {"buffer_size": 100, "learning_starts": 20, "seed": 0}
        DQN("MultiInputPolicy", make(), replay_buffer_class=HerReplayBuffer, **settings).learn(40)

    trial = Trial.of(learn, check(make, steps=20, trainer="sb3").findings)
    assert trial.agrees, trial
