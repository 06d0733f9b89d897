"""Printed values and spaces, read back into trees. The text may be elided or cut off anywhere."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Literal

Key = str | int

_MAX_CHARACTERS = 100_000
_MAX_DEPTH = 40
_TOKEN = re.compile(
    r"""(?P<open>(?:[A-Za-z_][\w.]{0,80})?\(|[\[{])|(?P<close>[)\]}])|(?P<key>[:=])"""
    r"""|'[^'\n]{0,500}'|"[^"\n]{0,500}"|<[^<>\n]{0,300}>|[^\s,:=()\[\]{}]{1,200}"""
)
_INTEGER = re.compile(r"-?\d{1,18}")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf|nan)")
_MAPPINGS = {"{", "OrderedDict(", "defaultdict(", "Dict("}
_SEQUENCES = {"[": "list", "(": "tuple", "Tuple(": "Tuple"}


@dataclass(frozen=True)
class Node:
    form: Literal["mapping", "sequence", "array", "scalar", "unknown"]
    """An unknown node may be anything. A scalar is any leaf that is not known to be an array."""
    kind: str = ""
    """Such as "dict", "array" or "Box"."""
    text: str = ""
    children: dict[Key, Node] = field(default_factory=dict)
    whole: bool = True
    """False where the log leaves some children out."""
    shape: tuple[int, ...] | None = None
    dtype: str = ""
    numbers: tuple[float, ...] = ()
    bounds: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    """A space's lows and highs: one of each, or one for each number."""

    @property
    def is_container(self) -> bool:
        return self.form in ("mapping", "sequence")

    @property
    def is_space(self) -> bool:
        return self.kind in ("Box", "Discrete", "MultiDiscrete", "MultiBinary", "Dict", "Tuple")


@dataclass
class _Term:
    """A word, or a bracket such as "[" or "array(" with what stands in it."""

    opener: str
    text: str
    key: str = ""
    items: list[_Term] = field(default_factory=list)
    closed: bool = True

    @property
    def whole(self) -> bool:
        return self.closed and all(item.text != "..." for item in self.items)

    def named(self, key: str) -> _Term | None:
        return next((item for item in self.items if item.key == key), None)


def parse(text: str, type_name: str = "") -> Node:
    """The value that `text` starts with. `str` prints an array like a list, so its type's name decides."""
    term = _first_term(text[:_MAX_CHARACTERS])
    if type_name == "ndarray":
        return replace(_array(_Term("array(", term.text, items=[term])), dtype="")
    return _node(term)


def keys_only(text: str) -> Node:
    """A dict of which the log lists just the keys, as "['a', 'b']"."""
    listed = _first_term(text[:_MAX_CHARACTERS])
    keys = [_key(item.text) for item in listed.items if item.text != "..."]
    return Node("mapping", "dict", children=dict.fromkeys(keys, Node("unknown")), whole=listed.whole)


def _first_term(text: str) -> _Term:
    top = _Term("", "")
    stack, key = [(top, 0)], ""
    for token in _TOKEN.finditer(text):
        parent, start = stack[-1]
        if (parent is top and (top.items or token["close"])) or len(stack) > _MAX_DEPTH:
            break
        if token["close"]:
            parent.text, parent.closed = text[start : min(token.end(), start + 200)], True
            stack.pop()
        elif token["key"]:
            key = parent.items.pop().text if parent.items and not key else key
        else:
            parent.items.append(_Term(token["open"] or "", token[0], key, closed=not token["open"]))
            key = ""
            if token["open"]:
                stack.append((parent.items[-1], token.start()))
    return top.items[0] if top.items else _Term("", "...")


def _node(term: _Term) -> Node:
    if term.opener in _MAPPINGS:
        return _mapping(term)
    if term.opener in _SEQUENCES:
        items = [_node(item) for item in term.items if item.text != "..."]
        return Node("sequence", _SEQUENCES[term.opener], children=dict(enumerate(items)), whole=term.whole)
    if term.text == "..." or not term.closed:
        return Node("unknown", text="…")
    if term.opener in ("array(", "tensor(", "Tensor(") and term.items:
        return _array(term)
    if term.opener in ("Box(", "Discrete(", "MultiDiscrete(", "MultiBinary(") and term.items:
        return _space(term)
    if term.items and all(item.key for item in term.items):
        fields = {_key(item.key): _node(item) for item in term.items}
        return Node("sequence", term.opener[:-1], children=fields)
    numbers = _numbers(term) if term.opener.startswith("np.") or not term.opener else ()
    return Node("scalar", text=term.text, shape=() if numbers else None, numbers=numbers)


def _mapping(term: _Term) -> Node:
    inner = term.items[-1] if term.items and not term.items[-1].key and term.items[-1].opener else term
    pairs = [(item.key, item) for item in inner.items if item.key]
    if inner.opener == "[":
        pairs = [(pair.items[0].text, pair.items[1]) for pair in inner.items if len(pair.items) == 2]
    whole = term.closed and len(pairs) == len(inner.items)
    children = {_key(key): _node(item) for key, item in pairs}
    return Node("mapping", term.opener[:-1] or "dict", children=children, whole=whole)


def _array(term: _Term) -> Node:
    data, shape, dtype = term.items[0], term.named("shape"), term.named("dtype")
    numbers = _numbers(data)
    # NumPy leaves out the dtypes that it makes by default.
    default = (
        ""
        if not numbers or term.opener != "array("
        else "float64"
        if "." in data.text.replace("...", "")
        else "int64"
    )
    return Node(
        "array",
        term.opener[:-1],
        " ".join(data.text.split()),
        shape=_sizes(shape) if shape else _shape(data),
        dtype=dtype.text.strip("'").removeprefix("torch.") if dtype else default,
        numbers=numbers,
    )


def _space(term: _Term) -> Node:
    kind, first = term.opener[:-1], term.items[0]
    space = Node("array", kind, " ".join(term.text.split()))
    if kind == "Box" and len(term.items) == 4:
        return replace(space, shape=_sizes(term.items[2]), bounds=(_numbers(first), _numbers(term.items[1])))
    if kind == "MultiBinary":
        return replace(space, shape=_sizes(first), bounds=((0,), (1,)))
    if kind == "Box" or len(term.items) > 1:
        return space
    return replace(space, shape=_shape(first), bounds=((0,), tuple(count - 1 for count in _numbers(first))))


def _shape(data: _Term) -> tuple[int, ...] | None:
    if not data.whole:
        return None
    if not data.opener:
        return ()
    inner = _shape(data.items[0]) if data.items else ()
    return None if inner is None else (len(data.items), *inner)


def _sizes(term: _Term) -> tuple[int, ...] | None:
    """A printed shape. TensorFlow's first size is the batch, which it leaves open."""
    words = [item.text for item in (term.items if term.opener else [term]) if item.text not in ("?", "None")]
    return tuple(map(int, words)) if all(map(_INTEGER.fullmatch, words)) else None


def _numbers(term: _Term) -> tuple[float, ...]:
    if term.opener:
        return tuple(number for item in term.items for number in _numbers(item))
    return (float(term.text),) if _NUMBER.fullmatch(term.text) else ()


def _key(text: str) -> Key:
    return int(text) if _INTEGER.fullmatch(text) else text.strip("'\"")
