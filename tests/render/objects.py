"""Arbitrary Python objects, as an env might return them. All can be pickled, to tell whether they changed."""

from array import array
from collections import ChainMap, Counter, OrderedDict, UserDict, UserList, defaultdict, deque, namedtuple
from collections.abc import Sequence
from enum import Enum, IntEnum
from types import SimpleNamespace

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from tests.render.reports import HOSTILE

Pair = namedtuple("Pair", "a b")


class Side(Enum):
    LEFT = "left"


class Level(IntEnum):
    LOW = 1


def refuse(*_, **__):
    raise RuntimeError("refused")


class Rude:
    __repr__ = __str__ = __format__ = __bool__ = __len__ = __iter__ = __array__ = refuse


class RudeList(list):
    __iter__ = __getitem__ = __len__ = __repr__ = refuse

    def __reduce__(self):
        return RudeList, (list.copy(self),)


class RudeDict(dict):
    __iter__ = __getitem__ = __contains__ = __len__ = get = keys = values = items = refuse

    def __reduce__(self):
        return RudeDict, (dict(dict.items(self)),)


class Obliging:
    """Has every attribute, as a mock or a proxy does."""

    def __getattr__(self, name):
        return object.__getattribute__(self, name) if name.startswith("__") else self


class Endless:
    """An iterator, which changes if it is read."""

    taken = 0

    def __iter__(self):
        return self

    def __next__(self):
        self.taken += 1
        assert self.taken < 10**6
        return 0


class Ring(Sequence):
    """Wraps its index around, so that iterating never ends."""

    def __len__(self):
        return 3

    def __getitem__(self, index):
        if index > 10**5:
            raise SystemExit("read without end")  # no `except Exception` hides this
        return index % 3


def holding_itself(items):
    items.append(items)
    return items


def deep(item):
    for level in range(100):
        item = [item] if level % 2 else {"a": item}
    return item


def shared(item):
    """Thirty small lists, with a billion paths through them."""
    for _ in range(30):
        item = [item, item]
    return item


def in_object_array(item):
    holder = np.empty(2, object)
    holder[0] = item
    return holder


keys = st.one_of(
    st.sampled_from(["a", "b", "c", "", HOSTILE, "\ud800", 0, 1, None, True, (0, "a"), Side.LEFT]),
    st.builds(lambda: 10**5000),  # too long for `repr`
    st.floats(),
    st.text(max_size=4),
    st.builds(Rude),
)
shapes = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
leaves = st.one_of(
    keys,
    st.integers()
    | st.complex_numbers()
    | st.binary(max_size=4)
    | st.decimals()
    | st.fractions()
    | st.dates(),
    arrays.arrays(arrays.scalar_dtypes() | arrays.unicode_string_dtypes() | arrays.array_dtypes(), shapes),
    arrays.scalar_dtypes().flatmap(arrays.from_dtype),
    arrays.arrays(np.float32, shapes).map(
        lambda numbers: np.ma.array(numbers, mask=numbers > 1, fill_value=0)
    ),
    st.sampled_from([Obliging, Endless, Ring, object, bytearray, set]).map(lambda kind: kind()),
    st.sampled_from([Level.LOW, int, len, ..., range(3), range(10**12), range(10**30), array("f", [1, 2])]),
)


def containers(children):
    lists, dicts = st.lists(children, max_size=9), st.dictionaries(keys, children, max_size=9)
    sequences = [list, tuple, deque, UserList, RudeList, holding_itself]
    mappings = [dict, OrderedDict, Counter, UserDict, ChainMap, RudeDict, lambda d: defaultdict(list, d)]
    holders = [
        deep,
        in_object_array,
        lambda item: Pair(item, 0),
        lambda item: SimpleNamespace(a=item),
    ]
    kinds = [(sequences, lists), (mappings, dicts), (holders, children)]
    return st.one_of(
        st.builds(lambda make, content: make(content), st.sampled_from(makers), contents)
        for makers, contents in kinds
    )


_trees = st.recursive(leaves, containers, max_leaves=10)
objects = st.one_of(_trees, _trees, _trees.map(shared), _trees.map(lambda item: {"a": [0, shared(item)]}))
