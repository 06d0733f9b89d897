"""What must hold for the wrapper of every family. A test file subclasses `Family` for each."""

import copy
import pickle

import pytest

import rlinspect
from rlinspect.envs import adapter_for
from rlinspect.structure import ABSENT


class Player:
    """Steps an env of any family, and keeps what it gave."""

    def __init__(self, env):
        self.adapter = adapter_for(env)
        self.adapter.faults("reset", self.adapter.reset(0))

    def play(self, steps):
        adapter, seen = self.adapter, []
        for _ in range(steps):
            if adapter.is_over():
                adapter.faults("reset", adapter.reset(0))
            action = adapter.choose(lambda spec, observation, info, agent=None: spec.sample())
            adapter.faults("step", adapter.step(action), action)
            seen.append(repr([part for part in adapter.last[:4] if part is not ABSENT]))
        return seen


@pytest.mark.filterwarnings("error:rlinspect")
class Family:
    kind: type
    path = ("lidar",)
    has_line = True

    def make(self, fault_at=None):
        raise NotImplementedError

    def test_it_stays_of_its_kind_and_changes_nothing(self):
        env = rlinspect.watch(self.make())
        assert isinstance(env, self.kind)
        assert Player(env).play(30) == Player(self.make()).play(30)
        getattr(env, "close", bool)()

    def test_attributes_are_read_from_and_assigned_to_the_env(self):
        env = self.make()
        watched_env = rlinspect.watch(env)
        watched_env.difficulty = 3
        assert env.difficulty == 3
        env.difficulty = 4
        assert watched_env.difficulty == 4
        del watched_env.difficulty
        assert not hasattr(env, "difficulty")

    def test_a_late_fault_is_raised_with_its_path_and_line(self):
        player = Player(rlinspect.watch(self.make(fault_at=13)))
        player.play(12)
        with pytest.raises(rlinspect.MismatchError, match="has shape") as caught:
            player.play(10)
        found = caught.value.report.findings[0]
        assert (found.code, found.path, found.blame) == ("wrong-shape", self.path, "env")
        assert found.comparison
        if self.has_line:
            assert found.source.text.startswith("lidar = np.full(")

    @pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
    def test_a_copy_made_in_mid_episode_goes_on_watching(self, clone):
        player = Player(rlinspect.watch(self.make(fault_at=13)))
        player.play(3)
        last, twin = player.adapter.last, clone(player)
        twin.adapter.last = last
        assert twin.play(9) == player.play(9)
        with pytest.raises(rlinspect.MismatchError):
            twin.play(10)

    def test_check_reports_through_it_and_leaves_it_watching(self):
        env = rlinspect.watch(self.make(fault_at=13))
        found = rlinspect.check(env, steps=40).findings[0]
        assert (found.code, found.path) == ("wrong-shape", self.path)
        assert env._watcher.is_on

    def test_check_finds_no_fault_in_the_wrapper(self):
        watched, bare = (
            rlinspect.check(env, steps=40) for env in (rlinspect.watch(self.make()), self.make())
        )
        assert [found.code for found in watched.findings] == [found.code for found in bare.findings]
