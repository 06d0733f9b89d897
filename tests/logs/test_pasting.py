"""However a log is pasted, it reads the same."""

import html
import json
import re
from functools import cache

import gymnasium as gym
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlinspect.crashes.logs import explain_text, tracebacks
from rlinspect.report import InputError
from tests.logs.crashing import DICT, Raising, Scripted, cause, log_of, play, reading, verdict, zeros
from tests.logs.test_structures import against

NUMPY_NOISE = "RuntimeError: module compiled against API version 0xe but this version of numpy is 0xd\n"
DEAD_ACTOR = """Traceback (most recent call last):
  File "/venv/site-packages/ray/rllib/utils/actor_manager.py", line 970, in _fetch_result
    result = ray.get(ready)
ray.exceptions.ActorDiedError: The actor died unexpectedly before finishing this task.
"""


@cache
def logs():
    missing, raising = Scripted(DICT, obs={"place": zeros()}), Raising()
    return (
        log_of(lambda: play(gym.vector.SyncVectorEnv([lambda: missing]))),
        log_of(lambda: play(gym.vector.SyncVectorEnv([lambda: raising]))),
        against(reading(place=(0, 0, 0)), DICT),
    )


def prefixed(prefix):
    return lambda log: "".join(prefix + line for line in log.splitlines(keepends=True))


def in_turns(log):
    return "".join(f"(Runner pid={pid}) {line}\n" for line in log.splitlines() for pid in (11, 12))


PASTES = {
    "byte-order mark and CRLF": lambda log: "\ufeff" + log.replace("\n", "\r\n"),
    "coloured prefixes": prefixed("\x1b[2m\x1b[36m(RolloutWorker pid=27)\x1b[0m "),
    "colours without their escapes": prefixed("[36m(pid=27, ip=192.0.2.1)[0m "),
    "a prefix with brackets": prefixed("(PPO(env=<class '__main__.Shop'>; learners=0) pid=27) "),
    "timestamps": prefixed("2025-03-04T05:06:07.1234567Z "),
    "a container's name": prefixed("train-1  | "),
    "a logger's prefix": prefixed("2025-03-04 05:06:07,890 ERROR [stderr] "),
    "a scheduler's numbers": lambda log: "".join(
        f"{number * 1.5}s {number} {line}\n" for number, line in enumerate(log.splitlines())
    ),
    "a scheduler's prefix before Ray's": prefixed("0: (Runner pid=3) "),
    "in a JSON string": lambda log: json.dumps({"level": "error", "text": log}),
    "from a web page": html.escape,
    "quoted": prefixed("> "),
    "fenced, among prose": lambda log: f"Voilà, ça échoue :\n```python\n{log}```\nMerci !",
    "curly quotes": lambda log: re.sub(r'"([^"\n]*)"', r"“\1”", log).replace("'", "’"),
    "no indentation": lambda log: re.sub(r"(?m)^ +", "", log),
    "one line": lambda log: " ".join(log.split()),
    "one line with prefixes": lambda log: " ".join(prefixed("(Runner pid=3) ")(log).split()),
    "damaged by Markdown": lambda log: log.replace("/__init__", "/ __init__"),
    "Windows paths": lambda log: log.replace("/", "\\"),
    "no header": lambda log: log.replace("Traceback (most recent call last):\n", ""),
    "repeated": lambda log: log * 3,
    "two workers in turns": in_turns,
}


@pytest.mark.parametrize("paste", PASTES.values(), ids=PASTES)
def test_a_paste_gives_the_same_finding(paste):
    found = [cause(paste(log)) for log in logs()]
    assert [(finding.code, finding.path) for finding in found] == [
        ("missing-key", ("mode",)),
        ("env-raised", ()),
        ("wrong-type", ("place",)),
    ]
    assert found[1].source.text == 'return self.parts["demand"]'


@pytest.fixture
def shell(shell):
    """With no report under a traceback, which would give the answer away."""
    shell.run_line_magic("rlpopup", "off")
    return shell


@pytest.mark.parametrize("mode", ["Context", "Plain", "Verbose"])
def test_ipythons_own_format(shell, capsys, mode):
    shell.run_line_magic("xmode", mode)
    shell.run_cell(
        "import gymnasium as gym\n"
        "from tests.logs.crashing import Scripted, play\n"
        "class Shop(Scripted):\n"
        "    def step(self, action):\n"
        "        # ValueError: not enough values to unpack\n"
        "        return [][3]\n"
        "play(gym.wrappers.TimeLimit(Shop(), 9))",
        store_history=True,
    )
    finding = cause(capsys.readouterr().out)
    assert "IndexError" in finding.message
    assert (finding.source.cell[:4], finding.source.line, finding.source.text) == ("Cell", 6, "return [][3]")


@pytest.mark.parametrize(
    ("first_line", "expected"),
    [("state = env.reset()", ""), ("state = (0, {})", "unsettled ")],
)
def test_the_lines_that_ipython_quotes_show_the_pair_from_reset(shell, capsys, first_line, expected):
    shell.user_ns.update(env=gym.make("FrozenLake-v1"), table=zeros(16, 4))
    shell.run_cell(f"{first_line}\naction = table[state].argmax()", store_history=True)
    assert verdict(capsys.readouterr().out) == f"{expected}reset-pair-as-observation"


def test_the_format_of_ipython_7():
    (error,) = tracebacks(
        """KeyError                                  Traceback (most recent call last)
<ipython-input-5-0a1b2c> in <cell line: 2>()
      1 env = Shop()
----> 2 model.learn(10)

~/my envs/shop.py in step(self, action)
     40         # Sell.
---> 41         stock = self.stock[day]
     42         return stock

KeyError: 7"""
    )
    assert (error.type, error.message) == ("KeyError", "7")
    assert [(frame.file, frame.line, frame.function, frame.text) for frame in error.frames] == [
        ("<ipython-input-5-0a1b2c>", 2, "<module>", "model.learn(10)"),
        ("~/my envs/shop.py", 41, "step", "stock = self.stock[day]"),
    ]


def test_the_cause_comes_first_and_repeats_are_merged():
    log = DEAD_ACTOR + in_turns(logs()[0]) + DEAD_ACTOR
    assert [error.type for error in tracebacks(log)] == ["KeyError", "ActorDiedError"]
    assert "ActorDiedError" in cause(log).effects[0]


def test_a_dead_worker_alone_is_left_open():
    assert verdict(DEAD_ACTOR) == "unsettled env-raised"
    assert "%rlwhy" in cause(DEAD_ACTOR).fix.text


def test_a_log_that_stops_early_says_so():
    report = explain_text(logs()[0].rpartition("KeyError")[0])
    assert not report.findings
    assert "stops before" in report.notices[0]


def test_noise_is_marked_and_numpys_complaint_is_a_separate_matter():
    noise = "2025-03-04 05:06:07,890 WARNING compression.py:18 -- lz4 not available, disabling compression.\n"
    report = explain_text(NUMPY_NOISE + noise + logs()[0])
    assert [(finding.code, finding.severity, finding.aside) for finding in report.findings] == [
        ("missing-key", "error", False),
        ("abi-mismatch", "note", True),
    ]
    assert report.notices[0] == "Noise, and not the cause: the lines about the missing lz4."


def test_numpys_complaint_is_the_cause_only_if_no_other_error_follows():
    assert verdict(NUMPY_NOISE) == "abi-mismatch"
    assert explain_text(NUMPY_NOISE + log_of(lambda: int("x"))).ok


def test_text_over_the_limit_is_refused():
    with pytest.raises(InputError, match="50 MB"):
        explain_text("x" * 50_000_001)


SPLINTERS = [*"([{)'\":=\n\0\ud800", "...", "\x1b[", "array(", "9" * 5000, "[" * 5000]


@settings(max_examples=150)
@given(st.data())
def test_a_mangled_log_always_gives_a_printable_report(data):
    log = data.draw(st.sampled_from(list(PASTES.values())))(logs()[data.draw(st.integers(0, 2))])
    for _ in range(data.draw(st.integers(1, 6))):
        start = len(log) - data.draw(st.integers(0, 1500))
        splinter = data.draw(st.sampled_from(SPLINTERS) | st.text(max_size=9))
        log = log[:start] + splinter + log[start + data.draw(st.integers(0, 80)) :]
    printed = str(explain_text(log))
    assert printed.expandtabs().replace("\n", "").isprintable()
    assert len(printed) < 10_000
