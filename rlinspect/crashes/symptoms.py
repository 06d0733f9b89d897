"""What an error complains of, and which faults can make it do so.

A fault that is merely present is no cause: a float64 observation never raises a KeyError.
"""

from __future__ import annotations

from collections.abc import Iterable

# Plain words, not patterns: triage reads these after every error, and compiling would take longer than it.
_WORDS = {
    "shape": (
        *("shape", "dimension", "broadcast", "with a sequence", "sequence of length", "too many indices"),
        *("size of", "sizes of", "size mismatch", "equal size", "same size", "input size", "input_size"),
        *(
            "input of size",
            "size-1 arr",
            "length-1 arr",
            "one element",
            "truth value of an array",
            " channels",
            "number of sizes",
        ),
    ),
    "key": ("keyerror", " keys", "key mismatch"),
    "index": ("indexerror", "class values", "index out of", "max. index", "out of bounds"),
    "type": ("typeerror", "object has no attribute", "could not infer dtype", "could not convert"),
    "dtype": ("same dtype", "double", "cannot cast", "input type", "as indices", "valid indices"),
    "nan": (" nan ", "[nan", "(nan", "`nan`", " inf ", "infinity", "invalid values", "expects all elements"),
    "nesting": (
        "structure",
        "arity mismatch",
        "key mismatch",
        "type mismatch",
        "expected an instance of",
        "expected none",
    ),
    "unpack": ("to unpack", "cannot unpack"),
    "space": (" space", "notimplementederror"),
    "assertion": ("assertionerror",),
    "refusal": (".contains(", "outside given space", "not contained"),
}

_MISSHAPEN = {"wrong-structure", "wrong-type", "reset-pair-as-observation", "reset-return", "step-return"}
_KEYS = {"missing-key", "extra-key"}
_CODES = {
    "shape": {*_MISSHAPEN, "wrong-shape", "too-long", "bad-reward", "bad-flag"},
    "key": {*_KEYS, "wrong-structure", "agent-mismatch", "reset-pair-as-observation", "bad-flag"},
    "index": {*_MISSHAPEN, "wrong-shape", "out-of-bounds", "too-long"},
    "type": {*_MISSHAPEN, "bad-reward", "bad-flag", "bad-info", "bad-agent-id", "reset-signature"},
    "dtype": {"wrong-dtype", "wrong-type"},
    "nan": {"not-finite", "bad-reward", "wrong-type"},  # vector envs turn None into NaN
    "nesting": {*_MISSHAPEN, *_KEYS, "bad-agent-id"},
    "unpack": {*_MISSHAPEN, "wrong-shape"},
    "space": {"bad-space", "space-changed"},
    "assertion": set(),
    # The two below are told by where the error was raised.
    "agents": {"agent-mismatch", "bad-agent-id"},
    "flattened": {*_KEYS, "wrong-structure", "wrong-shape"},
}
_CODES["refusal"] = {code for codes in _CODES.values() for code in codes}


def symptoms(kind: str, message: str) -> set[str]:
    """`kind` is the name of the exception's class."""
    text = f"{kind}: {message[:400]} ".lower()
    if "but found invalid values" in text:  # torch mentions the shape of the tensor that holds the NaN
        return {"nan"} if any(word in message for word in ("nan", "inf", "...")) else set()
    return {symptom for symptom, words in _WORDS.items() if any(word in text for word in words)}


def codes_behind(shown: Iterable[str]) -> set[str]:
    return {code for symptom in shown for code in _CODES[symptom]}
