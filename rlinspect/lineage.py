"""Tells what an object is from the names of its classes, so that no library is imported to ask."""

from __future__ import annotations

from functools import lru_cache


def library(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


@lru_cache(maxsize=512)
def full_name(kind: type) -> str:
    """The library and the class, such as "gymnasium.Box"."""
    return f"{library(kind)}.{kind.__name__}"


@lru_cache(maxsize=512)
def _lineage(kind: type) -> frozenset[str]:
    return frozenset(map(full_name, kind.__mro__))


def is_a(value: object, *names: str) -> bool:
    """Like `isinstance`, with classes named as `full_name` names them."""
    return not _lineage(type(value)).isdisjoint(names)  # type: ignore[arg-type]


def is_device_array(value: object) -> bool:
    return is_a(value, "torch.Tensor") or library(type(value)) in ("jax", "jaxlib")


def looks_like_reset_pair(value: object) -> bool:
    return type(value) is tuple and len(value) == 2 and isinstance(value[1], dict)
