"""Errors that print two structures: dm-tree's, optree's, and a value beside its space."""

from __future__ import annotations

import ast
import re
import warnings
from dataclasses import replace
from itertools import islice

from rlinspect.crashes.logs.literals import Node, keys_only, parse
from rlinspect.crashes.logs.pairing import Difference, Pairing
from rlinspect.crashes.logs.patterns.registry import fallback, likely, pattern, unsettled
from rlinspect.crashes.logs.patterns.reset_pair import is_reset_pair, reset_pair_finding
from rlinspect.crashes.logs.records import Log, Traceback, quoted
from rlinspect.report import Comparison, Finding, Fix

_SIDE = re.compile(r"(First|Second) structure:? type=(\w{1,80}) str=")
_OUTLINE = re.compile(r"Entire (first|second) structure:")
_OTHER_COMPLAINTS = (
    r"shallow[ _](?:structure|tree)|Could not pack sequence|^Expected None, got|^Too (?:few|many) leaves"
    r"|type mismatch"
)
_NESTING = ("wrong-structure", "wrong-type", "missing-key", "extra-key")
_FALSE_LEAD = (
    "The lengths are a false lead: a `Repeated` list may have any length up to `max_len`. RLlib compares the "
    "observation with a random sample of the space only after `contains` has refused it for another reason."
)
_PEER_FIX = "Build both in the same way. Either may be the wrong one: `%rldiff value, space` tells."


@pattern
def dm_tree(error: Traceback, log: Log) -> Finding | None:
    if not error.says(r"The two structures don't have the same (?!sequence)|Entire first structure:"):
        return None
    sides = _two_sides(error.message)
    if sides is None:
        return unsettled("wrong-structure", "Two nested values differ, but the log does not show them.")
    first, second = sides
    names = _argument_names(error)
    if _is_sample(names[0]) or first.kind == "Tensor":
        return _against_sample(second, first, error, log, "second")
    if _is_sample(names[1]) or _rllib_made_a_sample(error, second):
        return _against_sample(first, second, error, log, "first")
    pairing = Pairing(first, second, "peer", names)
    if is_reset_pair(first, second) or is_reset_pair(second, first):
        return reset_pair_finding(error, log, pairing.comparison)
    return _between_peers(pairing)


@pattern
def optree(error: Traceback, log: Log) -> Finding | None:
    if keys := error.says(r"key mismatch; expected key\(s\): (\[[^\]]{0,5000}\]), got key\(s\): (\[.*)"):
        return _between_peers(Pairing(keys_only(keys[1]), keys_only(keys[2]), "peer", _argument_names(error)))
    if not error.through("^optree/"):
        return None
    if kind := error.says(r"Expected an instance of ([\w.]+)(?:, (?:or )?collections\.\w+){0,2}, got (.*)"):
        message = f"The first tree has a {kind[1]} where another has `{quoted(kind[2], 60).rstrip('.')}`."
    elif arity := error.says(r"(\w{1,20}) arity mismatch; expected: (\d+), got: (\d+)"):
        message = f"A {arity[1]} has length {arity[2]} in the first tree and {arity[3]} in another."
    else:
        return None
    return likely("wrong-structure", message, _PEER_FIX, blame="caller", subject="value")


@fallback
def other_tree_error(error: Traceback, log: Log) -> Finding | None:
    """These print neither structure in full."""
    if not (error.at("^(?:op)?tree/") and error.says(_OTHER_COMPLAINTS)):
        return None
    code = "missing-key" if error.says("keys are not a subset") else "wrong-structure"
    if error.through("^ray/rllib/"):
        return unsettled(code, f"A value is not nested like its space: `{error.headline}`")
    message = f"Two values are nested differently: `{error.headline}`"
    return likely(code, message, _PEER_FIX, blame="caller", subject="value")


@pattern
def keys_beside_the_space(error: Traceback, log: Log) -> Finding | None:
    keys = error.says(r"obs keys: (\[[^\]]{0,5000}\]), space keys: (\[.*)") or error.says(
        r"must match the observation space keys: \w{1,20}\((\[[^\]]{0,5000}\])\) != \w{1,20}\((\[.*)"
    )
    if not keys:
        return None
    # gymnasium names no outer keys, and calls itself once for each level.
    nested = sum(frame.function == "check_obs" for frame in error.frames) > 1
    pairing = Pairing(
        keys_only(keys[1]), keys_only(keys[2]), "space", ("obs[…]", "the space") if nested else None
    )
    return _first_of(pairing.differences, pairing.comparison)


@pattern
def value_beside_the_space(error: Traceback, log: Log) -> Finding | None:
    if not error.says(
        r"outside given space|Observation outside expected value|not +contained within your env's obs"
    ):
        return None
    value, space = _value_and_space(error.message)
    pairing = Pairing(value, space, "space")
    if is_reset_pair(value, space):
        return reset_pair_finding(error, log, pairing.comparison)
    return _first_of(pairing.differences, pairing.comparison) or unsettled(
        "out-of-bounds", "An observation is not in its space. Its bounds, shape or dtype may be wrong."
    )


def _two_sides(message: str) -> tuple[Node, Node] | None:
    """dm-tree prints the values and then their outlines. A paste may elide either, or stop early."""
    sides: dict[str, Node] = {}
    for match in islice(_SIDE.finditer(message), 2):
        sides.setdefault(match[1].lower(), parse(message[match.end() :], match[2]))
    for match in islice(_OUTLINE.finditer(message), 2):
        value = sides.get(match[1], Node("unknown"))
        if value.form == "unknown" or not value.whole:
            sides[match[1]] = parse(message[match.end() :])
    return (sides["first"], sides["second"]) if len(sides) == 2 else None


def _value_and_space(message: str) -> tuple[Node, Node]:
    if message.startswith("("):
        # RLlib 2.0 never fills in its message, so the value and the space follow it in a tuple.
        parts = list(parse(message).children.values())[1:]
        value = next((part for part in parts if not part.is_space), Node("unknown"))
        return value, next((part for part in parts if part.is_space), Node("unknown"))
    value_text = re.split(r"Observation \(|(?:reset|next)_obs: ", message, maxsplit=1)[-1]
    space = parse(re.split(r"outside given space \(|env\.observation_space: ", message, maxsplit=1)[-1])
    is_array = value_text.startswith("[") and space.form == "array"
    return parse(value_text, "ndarray" if is_array else ""), space if space.is_space else Node("unknown")


def _argument_names(error: Traceback) -> tuple[str, str]:
    """What the line that called dm-tree or optree calls the two sides."""
    callers = [frame for frame in error.frames if not frame.module.startswith(("tree/", "optree/"))]
    code = callers[-1].text if callers else ""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            line = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return "first", "second"
    for call in ast.walk(line):
        if isinstance(call, ast.Call):
            function = getattr(call.func, "attr", getattr(call.func, "id", ""))
            skipped = {"assert_same_structure": 0, "map_structure": 1, "tree_map": 1}.get(function)
            arguments = [] if skipped is None else call.args[skipped:]
            trees = [ast.get_source_segment(code, argument) or "" for argument in arguments]
            if len(trees) == 2 and not any(tree.startswith("*") for tree in trees):
                return quoted(trees[0], 60), quoted(trees[1], 60)
    return "first", "second"


def _is_sample(name: str) -> bool:
    return bool(re.search(r"space\.sample\(\)$|\.generate_value\(\)$|^sampled_element$", name))


def _rllib_made_a_sample(error: Traceback, second: Node) -> bool:
    if error.through("convert_element_to_space_type"):
        return True
    # With the worker's frames gone, gym's own kind of dict gives the sample away.
    frames_are_gone = not error.through("^tree/") and (not error.frames or error.through("^ray/"))
    return frames_are_gone and second.kind == "OrderedDict"


def _against_sample(value: Node, sample: Node, error: Traceback, log: Log, yours: str) -> Finding:
    stand_in = (
        "the policy's input, which is made from the space"
        if sample.kind == "Tensor"
        else "a random sample of the space"
    )
    whose = f"The {yours} structure in the log is yours. The other is {stand_in}."
    pairing = Pairing(value, sample, "sample")
    if is_reset_pair(value, sample):
        pair = reset_pair_finding(error, log, pairing.comparison)
        return replace(pair, effects=(whose, *pair.effects))
    faults = [difference for difference in pairing.differences if difference.code != "compared-with-sample"]
    lengths = [
        difference.sentence for difference in pairing.differences if difference.code == "compared-with-sample"
    ]
    detail = [match[2] for match in islice(_SIDE.finditer(error.message), 2, 4)]
    false_lead = bool(lengths) or (detail == ["list", "list"] and "same number of elements" in error.message)
    # Leaves are compared with a sample only for want of the space, so nesting comes first.
    faults.sort(key=lambda difference: difference.code not in _NESTING)
    if finding := _first_of(faults, pairing.comparison):
        remarks = (_FALSE_LEAD, whose) if false_lead else (whose,)
        return replace(finding, effects=finding.effects + remarks)
    if not false_lead:
        return unsettled(
            "wrong-structure",
            f"The observation is not nested like its space. {whose}",
            comparison=pairing.comparison,
        )
    message = (
        f"{_FALSE_LEAD} Some leaf has the wrong bounds, dtype or shape, or a key is wrong; the log does "
        "not show which."
    )
    return likely(
        "compared-with-sample", message, comparison=pairing.comparison, effects=(*lengths[:1], whose)
    )


def _between_peers(pairing: Pairing) -> Finding:
    finding = _first_of(pairing.differences, pairing.comparison) or likely(
        "wrong-structure",
        "Two values are nested differently, in a part that the log leaves out.",
        comparison=pairing.comparison,
    )
    return replace(finding, fix=Fix(_PEER_FIX), blame="caller", subject="value")


def _first_of(differences: list[Difference], comparison: Comparison) -> Finding | None:
    """A misspelt key is one missing key, with the extra one folded under it."""
    if not differences:
        return None
    first, *rest = sorted(differences, key=lambda difference: difference.code == "extra-key")
    others = {difference.code: difference.sentence for difference in reversed(rest)}
    return likely(
        first.code, first.sentence, path=first.path, comparison=comparison, effects=tuple(others.values())
    )
