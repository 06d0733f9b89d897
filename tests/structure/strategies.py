"""Generated nested spaces, and ways to damage their values."""

import numpy as np
from gymnasium import spaces
from hypothesis import strategies as st

shapes = st.lists(st.integers(1, 4), max_size=3).map(tuple)


@st.composite
def boxes(draw):
    shape = draw(shapes)
    dtype = draw(st.sampled_from([np.float32, np.float64, np.float16, np.int64, np.int8, np.uint8]))
    low, high = np.full(shape, draw(st.integers(0, 3)), dtype), np.full(shape, draw(st.integers(5, 9)), dtype)
    if shape and draw(st.booleans()):
        high.flat[0] += 2
    if np.dtype(dtype).kind == "f" and draw(st.booleans()):
        high = np.full(shape, np.inf, dtype)
    return spaces.Box(low, high, shape, dtype)


array_leaves = st.one_of(boxes(), st.builds(spaces.Discrete, st.integers(1, 6), start=st.integers(-3, 3)))
leaves = st.one_of(
    array_leaves,
    st.lists(st.integers(1, 5), min_size=1, max_size=3).map(spaces.MultiDiscrete),
    st.integers(1, 5).map(spaces.MultiBinary),
    st.integers(1, 6).map(spaces.Text),
)


def containers(children):
    kinds = [
        st.dictionaries(st.sampled_from("abcde"), children, min_size=1, max_size=3).map(spaces.Dict),
        st.lists(children, min_size=1, max_size=3).map(spaces.Tuple),
        children.map(spaces.Sequence),
        st.builds(spaces.Graph, array_leaves, st.none() | array_leaves),
    ]
    if hasattr(spaces, "OneOf"):
        kinds.append(st.lists(children, min_size=1, max_size=3).map(spaces.OneOf))
        kinds.append(array_leaves.map(lambda leaf: spaces.Sequence(leaf, stack=True)))
    return st.one_of(kinds)


nested_spaces = st.recursive(leaves, containers, max_leaves=6)


def leaves_of(space, value, path=(), rebuild=lambda leaf: leaf):
    """Each leaf's path, space and value, and a function that puts another leaf in its place."""
    if isinstance(space, spaces.Dict):
        for key in space.spaces:
            yield from leaves_of(
                space[key], value[key], (*path, key), lambda v, k=key: rebuild({**value, k: v})
            )
    elif isinstance(space, spaces.Tuple | spaces.Sequence) and not getattr(space, "stack", False):
        for i, item in enumerate(value):
            child = space[i] if isinstance(space, spaces.Tuple) else space.feature_space
            yield from leaves_of(
                child, item, (*path, i), lambda v, i=i: rebuild((*value[:i], v, *value[i + 1 :]))
            )
    elif type(space).__name__ == "OneOf":
        yield from leaves_of(space[value[0]], value[1], path, lambda v: rebuild((value[0], v)))
    elif isinstance(space, spaces.Graph):
        yield (*path, "nodes"), space.node_space, value.nodes, lambda v: rebuild(value._replace(nodes=v))
    else:
        yield path, space, value, rebuild


def breakages(leaf):
    """Values that no generated space holds where it held `leaf`."""
    if isinstance(leaf, str):
        return [None, 7, leaf + "x" * 7, "?"]
    array = np.asarray(leaf)
    return [None, {"key": leaf}, array.astype(np.int64) * 0 - 50, np.full(array.shape, np.nan, np.float16)]


def variations(leaf):
    """Values that a space may or may not take in place of `leaf`."""
    if isinstance(leaf, str):
        return [np.str_(leaf), leaf.encode(), ""]
    array = np.asarray(leaf)
    dtypes = [
        np.float16,
        np.float32,
        np.float64,
        np.int8,
        np.int32,
        np.int64,
        np.uint8,
        np.uint64,
        bool,
        object,
    ]
    return [array.tolist(), array[None], array + 1, array - 1, *(array.astype(dtype) for dtype in dtypes)]
