"""What `watch` costs, and what `workers` gains.

python benchmarks/watch.py [overhead] [memory] [ppo]
sh tests/support/loopback-only.sh python benchmarks/watch.py workers
"""

import sys
import time
from functools import partial
from itertools import repeat
from statistics import geometric_mean, median

import gymnasium
import psutil
from timing import best_times, print_table
from watch_envs import Constant, Slow, cases

import rlinspect


def run(env, action, steps):
    step = env.step
    for _ in repeat(None, steps):
        step(action)


def overhead():
    rows, shares = [], []
    for name, make, baseline, action in cases():
        envs = make(), baseline(make()), rlinspect.watch(make())
        for env in envs:
            env.reset()
        (seconds,) = best_times(partial(run, envs[1], action, 5), rounds=3)
        steps = max(1, int(0.001 / (seconds / 5)))
        times = best_times(
            *(partial(run, env, action, steps) for env in envs), rounds=300 if steps > 1 else 40
        )
        theirs, ours = (1e6 * (each - times[0]) / steps for each in times[1:])
        shares.append(ours / theirs)
        rows.append([name, f"{theirs:,.2f}", f"{ours:,.2f}", f"1/{theirs / ours:.1f}"])
    rows.append(["geometric mean", "", "", f"1/{1 / geometric_mean(shares):.1f}"])
    print_table(["case", "contains, µs", "watch, µs", "share"], rows)


def memory():
    env = rlinspect.watch(Constant(gymnasium.spaces.Box(-1, 1, (4,)), gymnasium.spaces.Discrete(2)))
    rows = []
    for episode in range(1, 100_001):
        env.reset()
        run(env, 0, 100)
        if episode in (100, 10_000, 100_000):
            rows.append([f"{100 * episode:,}", f"{psutil.Process().memory_info().rss / 1e6:.2f}"])
    print_table(["steps", "resident, MB"], rows)


def ppo(rounds=20):
    """Two models take turns at one rollout and its update, so that both do the very same work."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.utils import set_random_seed

    torch.set_num_threads(1)
    envs = gymnasium.make("CartPole-v1"), rlinspect.watch(gymnasium.make("CartPole-v1"))
    models, spent = [PPO("MlpPolicy", env, seed=0) for env in envs], []
    for turn in range(rounds + 1):
        seconds = [0.0, 0.0]
        for index in (turn % 2, 1 - turn % 2):
            set_random_seed(turn)
            start = time.process_time()
            models[index].learn(2048, reset_num_timesteps=False)
            seconds[index] = time.process_time() - start
        spent.append(seconds)
    bare, watched = map(sum, zip(*spent[1:]))
    slower = median(ours / theirs for theirs, ours in spent[1:]) - 1
    is_same = torch.equal(*(torch.from_numpy(model.policy.parameters_to_vector()) for model in models))
    row = [f"{rounds * 2048:,}", f"{bare:.2f}", f"{watched:.2f}", f"{slower:+.2%}", is_same]
    print_table(["steps", "bare, s", "watched, s", "median turn", "same weights"], [row])


def workers():
    import ray

    ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
    rows, rates = [], []
    for count in (1, 2):
        runs = (partial(rlinspect.check, Slow, steps=steps, workers=count) for steps in (2_000, 12_000))
        short, long = best_times(*runs, rounds=3)
        rates.append(rate := 10_000 / (long - short))
        rows.append([count, f"{rate:,.0f}", f"{rate / rates[0]:.2f}", f"{short - 2_000 / rate:.1f}"])
    print_table(["workers", "steps/s", "gain", "start-up, s"], rows)
    ray.shutdown()


if __name__ == "__main__":
    for name in sys.argv[1:] or ("overhead", "memory", "ppo"):
        {"overhead": overhead, "memory": memory, "ppo": ppo, "workers": workers}[name]()
