"""Errors from the places where a library copies observations into arrays that it made from the space."""

from __future__ import annotations

import math
import re

from rlinspect.crashes.logs.patterns.registry import likely, pattern, unsettled
from rlinspect.crashes.logs.records import SHAPE, Log, Traceback, quoted
from rlinspect.report import Finding

_COPIES_BY_SPACE = (
    r"_vec_env.py:_(?:save|stack|flatten)_obs|vec_env/stacked_observations.py"
    r"|vector/utils/\w+.py:_(?:concatenate|write)_"
    r"|spaces/utils.py:_flatten_|rllib/models/preprocessors.py:(?:write|transform)"
)
_MISFITS = (
    (
        rf"broadcast input array from shape {SHAPE} into shape {SHAPE}",
        "wrong-shape",
        "An array in the observation has shape {0}, but the space says {1}.",
    ),
    (
        r"must have the same shape",
        "wrong-shape",
        "The envs returned observations of different shapes, so at least one does not fit the space.",
    ),
    (
        r"Output array is the wrong shape",
        "wrong-shape",
        "An array in the observation has another shape than its space.",
    ),
    (
        r"has wrong dimensionality",
        "wrong-shape",
        "A part of the observation has another number of dimensions than its space. "
        "A bare number, `None` or a dict has none.",
    ),
    (
        r"^setting an array element with a sequence\.(?! The)",
        "wrong-shape",
        "The observation has an array where the space has a single number.",
    ),
    (
        r"from dtype\('(?:O|[<>|]?[US]\d*)'\)|convert string to float|invalid literal for int"
        r"|ufunc '\w+' did not contain",
        "wrong-type",
        "The observation has text or another object where the space has numbers.",
    ),
    (
        r"from dtype\('(\w+)'\) to dtype\('(\w+)'\)",
        "wrong-dtype",
        "A part of the observation has dtype {0}, but the space says {1}.",
    ),
    (
        r"(?:number, not|for -:) 'NoneType'|^'NoneType' object (?:is not subscr|has no attribute 'items')",
        "wrong-type",
        "The observation, or a part of it, is `None`.",
    ),
    (
        r"number, not '(dict|OrderedDict|tuple|list)'",
        "wrong-structure",
        "The observation has a {0} where the space has one array or number.",
    ),
    (
        r"^'([\w.]+)' object (?:is not subscriptable|has no attribute 'items')",
        "wrong-structure",
        "The observation has a `{0}` where the space has a `Dict` or a `Tuple`.",
    ),
    (
        r"^(tuple|list) indices must be",
        "wrong-structure",
        "The observation has a {0} where the space has a `Dict`.",
    ),
    (
        r"^only integers, slices|^invalid index to scalar",
        "wrong-structure",
        "The observation has an array or a number where the space has a `Dict` or a `Tuple`.",
    ),
    (
        r"^(tuple|list) index out of range",
        "wrong-structure",
        "A {0} in the observation is shorter than its `Tuple` space.",
    ),
    (
        r"^Input for .{1,200} must be list type",
        "wrong-structure",
        "The observation has no list where the space is `Repeated`.",
    ),
    (
        r"exceeds max len of space (\d+)",
        "too-long",
        "A list in the observation has more than the {0} items that its `Repeated` space allows.",
    ),
)


@pattern
def copying_by_the_space(error: Traceback, log: Log) -> Finding | None:
    if not error.at(_COPIES_BY_SPACE):
        return None
    if error.type == "KeyError":
        return _missing_key(error)
    if error.at(r":_flatten_(?:multi)?discrete|preprocessors.py:transform") and error.type == "IndexError":
        if error.says("out of bounds"):
            return likely(
                "out-of-bounds",
                "A discrete value in the observation is too large for its space. "
                "`Discrete(n)` holds 0 to n - 1.",
            )
        return likely("wrong-type", "A discrete value in the observation is not an integer.")
    for complaint, code, message in _MISFITS:
        if match := error.says(complaint):
            return likely(code, message.format(*match.groups()))
    if error.says(r"detected shape was \(2,\) \+"):
        return unsettled(
            "reset-pair-as-observation",
            "The observation has two unlike parts where the space has one array. "
            "It may be the `(observation, info)` pair from `reset()`.",
        )
    if error.says("setting an array element with a sequence"):
        return unsettled(
            "wrong-shape",
            "The observation does not make one array. "
            "It may mix arrays and numbers, or be the `(observation, info)` pair from `reset()`.",
        )
    return None


def _missing_key(error: Traceback) -> Finding:
    if key := error.missing_key:
        return likely(
            "missing-key", f"The observation lacks the key `'{key}'`, which its space has.", path=(key,)
        )
    return unsettled(
        "wrong-structure",
        f"The observation is a dict without the key `{quoted(error.message)}`. "
        "The space there may be a `Tuple`, or a `Dict` with that key.",
    )


@pattern
def counting_parts(error: Traceback, log: Log) -> Finding | None:
    if not (error.at("rllib/models/preprocessors.py:write") and "len(observation) ==" in error.site.text):
        return None
    if counts := error.says(r"^\((\d{1,9}), (\d{1,9})\)"):
        code = "missing-key" if int(counts[1]) < int(counts[2]) else "extra-key"
        return likely(
            code,
            f"The number of keys in the observation is {counts[1]}, but its `Dict` space has {counts[2]}.",
        )
    return likely("wrong-structure", "A tuple in the observation has another length than its `Tuple` space.")


@pattern
def one_hot(error: Traceback, log: Log) -> Finding | None:
    advice = "`Discrete(n)` holds 0 to n - 1."
    side = error.says(r"Class values must be (smaller|non-negative)")
    if side and error.at("stable_baselines3/common/preprocessing.py"):
        fault = "too large for its space" if side[1] == "smaller" else "negative"
        return likely("out-of-bounds", f"A discrete value in the observation is {fault}. {advice}")
    index = error.says(r"max\. index of `?x`? \((\d+)\) is larger than depth \((\d+)\)")
    if not index:
        return None
    message = f"RLlib met the value {index[1]} for a discrete space of size {index[2]}. {advice}"
    # A single agent's observation has been through a vector env, which drops extra keys.
    if error.through("single_agent_env_runner"):
        return likely("out-of-bounds", message)
    return unsettled(
        "out-of-bounds",
        f"{message} An extra or missing key gives the same error, as RLlib pairs values with spaces by "
        "position.",
    )


@pattern
def flattening_a_tuple(error: Traceback, log: Log) -> Finding | None:
    length = error.says(r"^zip\(\) argument 2 is (longer|shorter)")
    if not (length and error.through("spaces/utils.py:_flatten_tuple") and error.at("spaces/utils.py")):
        return None
    amount = "fewer" if length[1] == "longer" else "more"
    return likely("wrong-structure", f"A tuple has {amount} items than its `Tuple` space.")


@pattern
def unflattening(error: Traceback, log: Log) -> Finding | None:
    sizes = error.says(rf"reshape array of size (\d+) into shape {SHAPE}")
    if not (sizes and error.at("spaces/utils.py:_unflatten_")):
        return None
    why = "`flatten` checks neither the length of a tuple nor the shape of an array."
    if sizes[1] == "0" and error.through(":_unflatten_tuple"):
        return likely(
            "wrong-structure",
            f"The flat observation ends before a part of its `Tuple` space, of shape {sizes[2]}, so the "
            f"tuple was too short. {why}",
        )
    return likely(
        "wrong-shape",
        f"The flat observation has {sizes[1]} numbers left for a part of shape {sizes[2]}. {why}",
    )


@pattern
def joining_batches(error: Traceback, log: Log) -> Finding | None:
    if not error.at(
        r"^ray/rllib/.*(?:batch|concat|stack$|collector|episode)|stable_baselines3/common/buffers.py:add"
    ):
        return None
    varies = "Most likely the observation changes its length during an episode, as when things come and go."
    fix = (
        "Give the observation one length at every step, with a fixed slot for each thing, and declare "
        "that shape."
    )
    sizes = error.says(r"reshape array of size (\d{1,15}) into shape \((\d{1,9}), ?([\d, ]{1,60})\)")
    if sizes and error.at(":concat_aligned"):
        width = math.prod(map(int, re.findall(r"\d+", sizes[3])))
        due = int(sizes[2]) * width
        return likely(
            "wrong-shape",
            f"The rows of a batch differ in width: {sizes[2]} rows of {width} need {due} numbers, but "
            f"there are {sizes[1]}. {varies}",
            fix,
        )
    uneven = error.says("arrays must have the same shape")
    # A collector stacks each column in turn, the rewards too.
    if error.says(r"Cannot concat data under key '(?:new_)?obs'") or (uneven and not error.at("collector")):
        return likely("wrong-shape", f"The rows of a batch differ in shape. {varies}", fix)
    shapes = error.says(rf"broadcast input array from shape {SHAPE} into shape {SHAPE}")
    if shapes and "obs" in error.site.text:
        return likely(
            "wrong-shape",
            f"A batch of observations has shape {shapes[1]}, but the space calls for {shapes[2]}.",
        )
    if (shapes or uneven or error.says("inhomogeneous")) and not re.search("rew|start|done", error.site.text):
        return unsettled(
            "wrong-shape",
            "The rows of a batch differ in shape. "
            "An observation may change its shape or its keys, or a reward may be an array.",
        )
    return None


@pattern
def normalising(error: Traceback, log: Log) -> Finding | None:
    shapes = error.says(rf"broadcast together with shapes {SHAPE} {SHAPE}")
    if not (
        shapes
        and error.at(":update_(?:mean_var|from_moments)")
        and any("obs_rms" in frame.text for frame in error.frames)
    ):
        return None
    return likely("wrong-shape", f"The observation has shape {shapes[1]}, but the space says {shapes[2]}.")


@pattern
def transforming(error: Traceback, log: Log) -> Finding | None:
    """gymnasium's own wrappers hold their settings against the space when they are made."""
    if not error.at("^gymnasium/wrappers/transform_observation.py:observation"):
        return None
    if error.missing_key:
        return _missing_key(error)
    if error.says("could not be broadcast together|cannot reshape array"):
        return likely("wrong-shape", f"The observation has another shape than its space: `{error.headline}`.")
    return None
