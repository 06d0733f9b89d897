"""An env behaves the same while it is checked."""

import copy
import inspect
import json
import pickle

import cloudpickle
import gymnasium
import pytest

from rlinspect import check
from tests.support.envs import BaseEnv, get_codes


def clone_attributes(env):
    clone = type(env)()
    vars(clone).update(vars(env))
    return clone


class PlanningEnv(BaseEnv):
    is_clone = False

    def compute_reward(self, action):
        if not self.is_clone:
            clone = CLONE_FUNCTIONS[self.clone_name](self)
            clone.is_clone = True
            clone.step(action)
            assert clone.step_count == self.step_count + 1
        return 0.0


CLONE_FUNCTIONS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "attributes": clone_attributes,
    "pickle": lambda env: pickle.loads(pickle.dumps(env)),
}


@pytest.mark.parametrize("clone_name", CLONE_FUNCTIONS)
def test_env_can_step_its_clone(clone_name):
    env = PlanningEnv()
    env.clone_name = clone_name
    report = check(gymnasium.Wrapper(env), steps=16)
    assert report.ok and "16 steps in 2 episodes" in report.summary


def test_env_sees_only_its_own_attributes_and_methods():
    class IntrospectingEnv(BaseEnv):
        def compute_reward(self, action):
            json.dumps({name: value for name, value in vars(self).items() if "np_random" not in name})
            assert type(self) is IntrospectingEnv and IntrospectingEnv.step is BaseEnv.step
            assert list(inspect.signature(self.reset).parameters) == ["seed", "options"]
            assert self.step.__name__ == "step" and self.step.__self__ is self
            return 0.0

    attributes = dict(vars(IntrospectingEnv))
    assert check(IntrospectingEnv, steps=16).ok
    assert dict(vars(IntrospectingEnv)) == attributes


def test_class_pickled_by_value_stays_checked():
    class PicklingEnv(BaseEnv):
        def step(self, action):
            cloudpickle.loads(cloudpickle.dumps(self))
            observation, *rest = super().step(action)
            return observation[: 1 if self.step_count == 5 else 2], *rest

    assert get_codes(check(PicklingEnv, steps=16)) == ["wrong-shape"]
    assert inspect.isfunction(vars(PicklingEnv)["step"])


def test_method_that_the_env_assigns_to_itself_is_checked():
    class SwitchingEnv(BaseEnv):
        def reset(self, *, seed=None, options=None):
            self.step = self.step_without_info
            return super().reset(seed=seed)

        def step_without_info(self, action):
            return *super().step(action)[:4], None

    env = SwitchingEnv()
    assert get_codes(check(env, steps=16)) == ["bad-info"]
    assert vars(env)["step"] == env.step_without_info
