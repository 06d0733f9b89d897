"""An env that rlinspect builds changes no existing file."""

import csv
import gzip
import io
import logging
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from os import remove as remove_alias
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from rlinspect import InputError, check
from rlinspect.isolation import file_overlay
from rlinspect.isolation.file_guard import protect_files
from tests.support import needs
from tests.support.envs import BaseEnv

CONTENT = "episode,return\n1,10.0\n"
THREAD_POOL = ThreadPoolExecutor(1)


@pytest.fixture
def log_path(tmp_path):
    path = tmp_path / "logs" / "episodes.csv"
    path.parent.mkdir()
    path.write_text(CONTENT)
    return path


def write_text(path, mode="w", open_file=None):
    with (open_file or open)(path, mode) as file:
        file.write("new\n")


def replace_atomically(path):
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write("new\n")
    os.replace(file.name, path)


def recreate_directory(path):
    shutil.rmtree(path.parent)
    assert not path.parent.exists()
    os.makedirs(path.parent)
    assert not list(path.parent.iterdir())
    write_text(path, "x")


def recreate_exclusively(path):
    path.unlink()
    write_text(path, "x")


def remove_if_present(path):
    for _ in range(2):
        if path.exists():
            path.unlink()
    assert not list(path.parent.glob("*")) and not os.listdir(path.parent)


def write_in_existing_pool(path):
    THREAD_POOL.submit(write_text, path).result()


def rotate_log(path):
    path.rename(path.with_suffix(".old"))
    write_text(path)


def write_in_thread(path):
    thread = threading.Thread(target=write_text, args=(path,))
    thread.start()
    thread.join()


def write_through_link(path):
    link = path.with_name("latest")
    link.symlink_to(path)
    write_text(link)


OPERATIONS = {
    "truncate": write_text,
    "append": lambda path: write_text(path, "a"),
    "update": lambda path: write_text(str(path).encode(), "r+"),
    "pathlib": lambda path: path.write_text("new\n"),
    "gzip": lambda path: write_text(path, "wt", gzip.open),
    "os_open": lambda path: os.close(os.open(path, os.O_WRONLY | os.O_TRUNC)),
    "os_truncate": lambda path: os.truncate(path, 0),
    "savetxt": lambda path: np.savetxt(path, [1.0]),
    "tofile": lambda path: np.zeros(2).tofile(path),
    "memmap": lambda path: np.memmap(path, np.uint8).fill(0),
    "copy": lambda path: shutil.copy(__file__, path),
    "remove": lambda path: os.remove(path),
    "remove_alias": lambda path: remove_alias(path),
    "unlink": lambda path: path.unlink(),
    "rmtree": lambda path: shutil.rmtree(path.parent),
    "move_directory": lambda path: shutil.move(path.parent, path.parent.with_name("old")),
    "replace": replace_atomically,
    "recreate_directory": recreate_directory,
    "recreate_file": recreate_exclusively,
    "remove_if_present": remove_if_present,
    "pool": write_in_existing_pool,
    "rotate": rotate_log,
    "thread": write_in_thread,
    "link": write_through_link,
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_constructor_leaves_existing_file_unchanged(name, log_path):
    def create_env():
        OPERATIONS[name](log_path)
        return BaseEnv()

    THREAD_POOL.submit(int).result()
    report = check(create_env, steps=10)
    assert log_path.read_text() == CONTENT
    assert report.ok and str(log_path.parent) in report.notices[-1]


def test_step_and_close_leave_existing_file_unchanged(log_path):
    class LoggingEnv(BaseEnv):
        def compute_reward(self, action):
            write_text(log_path, "a")
            assert log_path.read_text().startswith(f"{CONTENT}new\n")
            return 0.0

        def close(self):
            log_path.unlink(missing_ok=True)

    assert check(LoggingEnv, steps=10).findings == check(BaseEnv, steps=10).findings
    assert log_path.read_text() == CONTENT


def test_program_that_reads_the_original_makes_a_failure_inconclusive(log_path):
    class SimulatorEnv(BaseEnv):
        def __init__(self):
            log_path.write_text("0 0")
            command = [sys.executable, "-c", f"print(len(open({str(log_path)!r}).read()) - 1)"]
            self.size = int(subprocess.check_output(command))

        def get_observation(self):
            return np.zeros(self.size, np.float32)

    assert check(SimulatorEnv, steps=10).status == "inconclusive"
    assert check(SimulatorEnv(), steps=10).status == "passed"


def test_new_files_are_real_and_can_be_removed(tmp_path):
    with protect_files() as overlay:
        write_text(tmp_path / "model.xml")
        write_text(tmp_path / "model.xml", "a")
        with tempfile.TemporaryDirectory(dir=tmp_path) as directory:
            write_text(Path(directory, "scratch"))
        with tempfile.NamedTemporaryFile(dir=tmp_path):
            pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new\nnew\n"]
    assert not overlay.pop_notices()


def test_only_an_empty_directory_can_be_removed(log_path):
    empty_directory = log_path.with_name("videos")
    empty_directory.mkdir()
    with protect_files():
        with pytest.raises(OSError, match="not empty"):
            log_path.parent.rmdir()
        os.removedirs(empty_directory)
        assert log_path.read_text() == CONTENT and not empty_directory.exists()
    assert empty_directory.is_dir()


def test_guard_restores_functions_and_ignores_existing_threads(log_path):
    functions = open, io.open, os.remove, remove_alias, shutil.rmtree
    is_guarded = threading.Event()
    thread = threading.Thread(target=lambda: is_guarded.wait() and write_text(log_path, "a"))
    thread.start()
    with protect_files():
        is_guarded.set()
        thread.join()
    assert log_path.read_text() == f"{CONTENT}new\n"
    assert (open, io.open, os.remove, remove_alias, shutil.rmtree) == functions


def test_write_that_cannot_be_redirected_is_rejected(log_path, monkeypatch):
    with pytest.raises(InputError, match=r"would modify the existing file .*episodes\.csv"):
        check(lambda: io.FileIO(log_path, "w"))
    monkeypatch.setattr(file_overlay, "MAX_COPY_BYTES", 4)
    with pytest.raises(InputError, match="more than 4 bytes"):
        check(lambda: write_text(log_path, "a"))
    assert log_path.read_text() == CONTENT


@pytest.mark.parametrize("name", ["{}", "file:{}?mode=rwc"])
def test_sqlite_database_is_readable_and_unchanged(name, tmp_path):
    with closing(sqlite3.connect(tmp_path / "trades.db")) as original:
        original.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1);")
        with protect_files(), closing(sqlite3.connect(name.format(tmp_path / "trades.db"), uri=True)) as copy:
            assert copy.execute("SELECT * FROM t").fetchall() == [(1,)]
            copy.executescript("DELETE FROM t;")
        assert original.execute("SELECT * FROM t").fetchall() == [(1,)]


def test_stream_that_outlives_the_env_appends_to_the_original(log_path):
    handler = logging.FileHandler(log_path, delay=True)

    class LoggingEnv(BaseEnv):
        def __init__(self):
            handler.emit(logging.makeLogRecord({"msg": "check"}))

    assert check(LoggingEnv, steps=10).ok
    handler.emit(logging.makeLogRecord({"msg": "training"}))
    handler.close()
    assert log_path.read_text() == f"{CONTENT}training\n"


def test_finalizer_and_exit_handler_leave_file_unchanged(log_path):
    source = f"""
import atexit, gc, rlinspect
from tests.support.envs import BaseEnv

class FinalizingEnv(BaseEnv):
    def __del__(self):
        open({str(log_path)!r}, "w").close()

class ExitingEnv(BaseEnv):
    def __init__(self):
        atexit.register(self.save)

    save = FinalizingEnv.__del__

assert rlinspect.check(FinalizingEnv, steps=10).ok and rlinspect.check(ExitingEnv, steps=10).ok
gc.collect()
"""
    subprocess.run([sys.executable, "-c", source], cwd=Path(__file__).parents[2], check=True)
    assert log_path.read_text() == CONTENT


def test_torch_save_leaves_file_unchanged(log_path):
    needs("torch")
    import torch

    with protect_files():
        torch.save([1], log_path)
        assert torch.load(log_path) == [1]
    assert log_path.read_text() == CONTENT


def test_strict_guard_removes_new_log_handlers(log_path):
    logger = logging.getLogger(__name__)
    with protect_files(is_strict=True):
        logger.addHandler(logging.FileHandler(log_path, "w"))
    assert not logger.handlers and log_path.read_text() == CONTENT


def test_strict_guard_discards_writes_to_an_open_file(log_path):
    with open(log_path, "r+", newline="") as file:
        file.seek(0, os.SEEK_END)
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["before"])
        with protect_files(is_strict=True):
            file.seek(0)
            file.truncate()
            writer.writerow(["during"])
            file.close()
        writer.writerow(["after"])
    assert log_path.read_text() == f"{CONTENT}before\nafter\n"


def test_sub_env_of_async_vector_env_leaves_file_unchanged(log_path):
    class LoggingEnv(BaseEnv):
        def __init__(self):
            write_text(log_path)

    with closing(gymnasium.vector.AsyncVectorEnv([LoggingEnv], context="fork")) as vector_env:
        vector_env.reset()
        log_path.write_text(CONTENT)
        assert check(vector_env, steps=20).ok
    assert log_path.read_text() == CONTENT


SHRINKING_ENV = """
class ShrinkingEnv(BaseEnv):
    def __init__(self, log_file=None):
        self.log_file, self.total_steps = log_file, 0

    def get_observation(self):
        self.total_steps += 1
        if self.log_file:
            print(self.total_steps, file=self.log_file, flush=True)
        return np.zeros(1 if self.total_steps > 30 else 2, np.float32)

    def close(self):
        if self.log_file:
            self.log_file.close()

class SavingEnv(ShrinkingEnv):
    def __del__(self):
        open("episodes.csv", "w").close()
"""


@pytest.mark.parametrize(
    "construction",
    [
        'env = ShrinkingEnv(open("episodes.csv", "w"))',
        'log_file = open("episodes.csv", "w")\nenv = ShrinkingEnv(log_file)',
        'env = SavingEnv(open("episodes.csv", "a"))',
    ],
)
def test_rlwhy_finds_fault_and_leaves_log_unchanged(construction, env_kernel, tmp_path):
    env_kernel.run(SHRINKING_ENV)
    env_kernel.run(construction)
    assert not env_kernel.run("env.reset()\nwhile True:\n    obs = env.step(0)[0]\n    obs.reshape(2)").ok
    expected = (tmp_path / "episodes.csv").read_text()
    assert "Running a fresh" in env_kernel.run("%rlwhy --steps 100").text
    assert env_kernel.last_report()["findings"][0]["code"] == "wrong-shape"
    assert env_kernel.run("import gc; gc.collect(); print('end', file=env.log_file, flush=True)").ok
    assert (tmp_path / "episodes.csv").read_text() == f"{expected}end\n"


@pytest.mark.slow
def test_rlwhy_leaves_monitor_log_of_dead_worker_unchanged(env_kernel, tmp_path):
    needs("stable_baselines3")
    env_kernel.run(SHRINKING_ENV)
    assert not env_kernel.run("""
        from stable_baselines3 import PPO
        from stable_baselines3.common.monitor import Monitor
        from stable_baselines3.common.vec_env import SubprocVecEnv

        vector_env = SubprocVecEnv([lambda: Monitor(ShrinkingEnv(), "run")], start_method="fork")
        PPO("MlpPolicy", vector_env).learn(100)
    """).ok
    expected = (tmp_path / "run.monitor.csv").read_text()
    env_kernel.run("%rlwhy --steps 100")
    assert env_kernel.last_report()["findings"][0]["code"] == "wrong-shape"
    assert (tmp_path / "run.monitor.csv").read_text() == expected and expected.count("\n") > 2
