"""Whatever a crash leaves behind, the pop-up raises nothing, comes to an end and changes nothing."""

import pickle
import random
from collections import defaultdict, deque
from functools import reduce

import gymnasium as gym
import numpy as np
import tree
from hypothesis import given, settings
from hypothesis import strategies as st

import rlinspect
from rlinspect.crashes import evidence
from rlinspect.crashes.explaining import pop_up_for
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.triage import is_worth_a_look

SPACES = st.sampled_from(
    [
        lambda: gym.spaces.Box(-1, 1, (2,), np.float32),
        lambda: gym.spaces.Discrete(3),
        lambda: gym.spaces.Tuple((gym.spaces.Discrete(3), gym.spaces.MultiBinary(2))),
        lambda: gym.spaces.Dict(a=gym.spaces.Box(0, 1, (2,)), b=gym.spaces.Dict(a=gym.spaces.Discrete(2))),
    ]
)
LEAVES = st.one_of(
    st.none() | st.integers(-2, 4) | st.floats() | st.text(max_size=3),
    st.builds(np.full, st.sampled_from([(), 0, 2, 3, (2, 1)]), st.sampled_from([0, 0.5, np.nan, "x", None])),
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.lists(inner, max_size=3).map(tuple)
        | st.lists(inner, max_size=3).map(deque)
        | st.dictionaries(st.sampled_from(["a", "b", 0]), inner)
        | st.dictionaries(st.sampled_from("ab"), inner).map(lambda items: defaultdict(list, items))
    ),
    max_leaves=6,
)


class Touchy:
    """Counts as used when it is asked anything."""

    uses = 0

    def _use(self, *_):
        Touchy.uses += 1
        raise RuntimeError

    __getattr__ = __iter__ = __len__ = __bool__ = __eq__ = __call__ = __getitem__ = __array__ = _use
    env = envs = config = property(_use)
    __hash__ = None


class Scripted(gym.Env):
    action_space = gym.spaces.Discrete(2)

    def __init__(self, space, value):
        self.observation_space, self.value, self.calls = space, value, 0
        space.seed(0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=0)
        self.calls += 1
        return self.observation_space.sample(), {}

    def step(self, action):
        self.calls += 1
        return self.value, 0.0, False, False, {}


def vectorised(env, bystanders):
    envs = gym.vector.SyncVectorEnv([lambda: env])
    envs.reset()
    envs.step([0])


def flattened(env, bystanders):
    flat = gym.wrappers.FlattenObservation(env)
    flat.reset()
    flat.step(0)


def compared(env, bystanders):
    first, _ = env.reset()
    second, *_ = env.step(0)
    tree.assert_same_structure(first, second)


def stacked(env, bystanders):
    seen = [env.reset(), env.step(0)[0]]
    seen.append(seen)
    raise ValueError(f"inhomogeneous shape in {len(seen)} items")


def indexed(env, bystanders):
    touchy, endless, _ = bystanders
    obs, *_ = env.step(0)
    return obs["a"][5][touchy is endless]


def chained(env, bystanders):
    first, second = KeyError(env.value), TypeError("shape")
    first.__cause__, second.__cause__ = second, first
    raise first


@settings(max_examples=60)
@given(st.sampled_from([vectorised, flattened, compared, stacked, indexed, chained]), SPACES, VALUES)
def test_it_only_looks(program, make_space, value):
    env, loop, endless = Scripted(make_space(), value), [], iter(int, 1)
    loop.append(loop)
    try:
        with np.errstate(all="ignore"):
            program(env, (Touchy(), endless, loop))
    except Exception as raised:
        error = raised
    else:
        return

    def state():
        links = error.__traceback__, error.__cause__, error.__context__
        return (
            pickle.dumps((env, random.getstate(), np.random.get_state())),
            list(map(id, links)),
            Touchy.uses,
        )

    before = state()
    for look in evidence._LOOKS:  # one by one, since together they cover for each other's failures
        look(Scene(error))
    report = pop_up_for(Scene(error, namespace={"touchy": Touchy(), "env": env}, cell="touchy env"))
    assert is_worth_a_look(error) or report is None
    assert state() == before
    if report:
        assert rlinspect.Report.from_dict(report.to_dict()) == report
        assert str(report)


class Unspeakable(Exception):
    def __repr__(self):
        raise RuntimeError

    __str__ = __repr__


class Impostor:
    """Passes for an env at a glance, as a mock or a proxy does."""

    action_space = observation_space = None
    reset = step = sample = print
    __class__ = property(lambda self: dict)


class Unfinished(gym.Wrapper):
    def __init__(self):
        pass


class Counter:
    """Has no end, and shows if anything was taken from it."""

    taken = 0

    def __iter__(self):
        return self

    def __next__(self):
        self.taken += 1
        assert self.taken < 1000
        return self.taken


def loop():
    ring = {"a": [], "env": None}
    ring["a"].append(ring)
    return ring


def abyss():
    return reduce(lambda inner, _: [inner], range(5000), [])


ODDITIES = (Touchy, Unspeakable, Impostor, Unfinished, Counter, loop, abyss, object)
OBJECTS = st.recursive(
    VALUES
    | st.sampled_from(ODDITIES).map(lambda make: make())
    | st.sampled_from([range(10**15), Scripted, np]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.tuples(inner, st.just({})) | st.fixed_dictionaries({"a": inner})
    ),
    max_leaves=3,
).map(lambda value: lambda: value)  # so that Hypothesis neither prints nor compares it


def in_a_loop(env, self, other, error):
    obs, *_ = env.step(0)
    memory = [self, obs, other]
    raise error(memory[0], obs, other)


def in_dm_tree(env, self, other, error):
    tree.assert_same_structure({"a": (1, 2), "b": [0]}, {"a": 1, "b": [other is self]})


def in_a_library(env, self, other, error):
    class Failing(gym.ObservationWrapper):
        def observation(self, obs, other=other):
            raise error(obs, other)

    Failing(env).step(0)


ERRORS = st.sampled_from(
    [
        lambda *given: ValueError("could not broadcast input array into shape (2,)"),
        lambda *given: ValueError("found invalid values: nan"),
        lambda *given: KeyError("a"),
        lambda *given: TypeError("cannot unpack"),
        lambda *given: Unspeakable(*given),
    ]
)


@settings(max_examples=100)
@given(st.sampled_from([in_a_loop, in_dm_tree, in_a_library]), SPACES, OBJECTS, OBJECTS, ERRORS)
def test_any_object_may_be_in_a_frame(shell, capsys, program, make_space, observed, nearby, make_error):
    env, counter = Scripted(make_space(), observed()), Counter()
    other = nearby()
    names = {"program": program, "env": env, "other": other, "counter": counter, "make_error": make_error}
    shell.push(names)
    shell.showtraceback = lambda *_, **__: None
    held = [env.value, other, counter]
    before = fingerprint(held)

    error = shell.run_cell("program(env, other, [other, counter], make_error)").error_in_exec
    calls = env.calls
    assert "rlinspect could not" not in capsys.readouterr().err
    assert rlinspect.explain(error).to_html()
    assert (fingerprint(held), env.calls) == (before, calls)
    assert calls <= 1


def fingerprint(value, depth=6):
    if type(value) in (list, tuple, deque, dict, defaultdict) and depth:
        parts = value.items() if isinstance(value, dict) else enumerate(value)
        return [(key, fingerprint(part, depth - 1)) for key, part in parts]
    if type(value) is np.ndarray:
        return value.shape, value.tobytes()
    return value.taken if type(value) is Counter else id(value)


@settings(max_examples=50)
@given(
    st.lists(st.sampled_from(["Process A-1:", "Traceback (most recent call last):", "(pid=1) "]) | st.text())
)
def test_any_stderr_is_safe(lines):
    report = pop_up_for(Scene(stderr="\n".join(lines)))
    assert report is None or report.ok
