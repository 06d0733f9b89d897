"""A fault deep in a training run, inside a worker, pops up in the notebook."""

import subprocess
import sys

import gymnasium
import pytest

import rlinspect
from rlinspect.watching import relay
from tests.support import Kernel, needs

ENV = """
import gymnasium, numpy as np, rlinspect
from gymnasium import spaces

class Rover(gymnasium.Env):
    observation_space = spaces.Dict(sensors=spaces.Dict(lidar=spaces.Box(0, 1, (4,)), wind=spaces.Box(0, 1)))
    action_space = spaces.Discrete(2)

    def __init__(self, fault_at):
        self.fault_at, self.steps = fault_at, 0

    def sense(self):
        lidar = np.zeros(4, np.float32)
        lidar[2] = 7 * (self.steps == self.fault_at)
        return {"sensors": {"lidar": lidar, "wind": np.ones(1, np.float32)}}

    def reset(self, *, seed=None, options=None):
        return self.sense(), {}

    def step(self, action):
        self.steps += 1
        return self.sense(), 0.0, self.steps % 500 == 0, False, {}
"""


def assert_popped_up(kernel, ran, steps):
    report = kernel.last_report()
    assert report, ran.text
    (found,) = report["findings"]
    assert (found["code"], found["path"]) == ("out-of-bounds", ["sensors", "lidar"])
    assert report["summary"] == f"Rover: watched {steps:,} steps."
    assert found["comparison"]
    assert (found["source"]["cell"], found["source"]["line"]) == ("Cell 2", 13)
    assert found["declared"]["line"] == 5
    assert any("lidar" in output.get("data", {}).get("text/html", "") for output in ran.outputs)


def test_a_damaged_line_is_skipped_and_a_fault_is_kept_once(capfd):
    report = rlinspect.compare(5, gymnasium.spaces.Discrete(2))
    relay.send(report, [None])
    sent = capfd.readouterr().err
    assert report.findings[0].message in sent
    assert relay.received(sent[:-40]) is None
    assert relay.received(f"{sent[:-40]}\n(pid=1) {sent}(pid=2) {sent}") == report


@pytest.mark.slow
@pytest.mark.parametrize(("context", "on_fault"), [("spawn", "raise"), ("fork", "warn")])
def test_from_an_async_vector_env(kernel, context, on_fault):
    assert kernel.run(ENV).ok
    ran = kernel.run(f"""
        make = lambda: rlinspect.watch(Rover(3), on_fault={on_fault!r})
        vector = gymnasium.vector.AsyncVectorEnv([make] * 2, context={context!r})
        vector.reset()
        for _ in range(2_000):
            vector.step([0, 0])
        vector.close()
    """)
    assert ran.ok == (on_fault == "warn")
    assert_popped_up(kernel, ran, 3)


def test_a_spawned_worker_of_a_script_names_the_line_itself(tmp_path):
    needs("gymnasium>=1")  # earlier ones lose a worker's error
    main = """
if __name__ == "__main__":
    vector = gymnasium.vector.AsyncVectorEnv([lambda: rlinspect.watch(Rover(1))], context="spawn")
    vector.reset()
    vector.step([0])
"""
    (tmp_path / "train.py").write_text(ENV.lstrip() + main)
    ran = subprocess.run([sys.executable, "train.py"], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert "train.py, line 13:  lidar[2] = 7" in ran.stderr


@pytest.mark.slow
def test_from_a_subprocess_of_stable_baselines(kernel):
    needs("stable_baselines3")
    assert kernel.run(ENV).ok
    ran = kernel.run("""
        import torch
        from gymnasium.wrappers import FlattenObservation
        from stable_baselines3 import DQN
        from stable_baselines3.common.vec_env import SubprocVecEnv

        torch.set_num_threads(1)
        env = SubprocVecEnv([lambda: FlattenObservation(rlinspect.watch(Rover(50_000)))])
        DQN("MlpPolicy", env, learning_starts=49_000).learn(60_000)
    """)
    assert ran.reply["ename"] == "EOFError"
    assert_popped_up(kernel, ran, 50_000)


@pytest.mark.slow
def test_from_a_remote_runner_of_rllib_that_swallows_the_error(tmp_path):
    needs("ray", "torch")
    with Kernel(tmp_path, isolated=True) as kernel:
        assert kernel.run("%load_ext rlinspect").ok and kernel.run(ENV).ok
        try:
            ran = kernel.run(
                """
                import ray
                from gymnasium.wrappers import FlattenObservation
                from ray.rllib.algorithms.ppo import PPOConfig

                ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
                ray.tune.register_env("rover", lambda _: FlattenObservation(rlinspect.watch(Rover(50_000))))
                config = PPOConfig().environment("rover").rl_module(model_config={"fcnet_hiddens": [4]})
                config.env_runners(num_env_runners=1, rollout_fragment_length=50_100, sample_timeout_s=None)
                algorithm = config.training(train_batch_size_per_learner=50_100).build_algo()
                result = algorithm.train()
            """,
                timeout=900,
            )
            assert ran.ok, ran.tracebacks
            assert_popped_up(kernel, ran, 50_000)
        finally:
            kernel.run("ray.shutdown()")
