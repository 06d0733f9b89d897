"""Why a seeded run did not repeat: a draw that the seed does not reach, or state that outlives `reset`."""

from __future__ import annotations

import ast
import random
import time
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np

from rlinspect.lineage import library
from rlinspect.report import Source
from rlinspect.source.assignments import writes_of
from rlinspect.source.files import source_at
from rlinspect.source.locating import method_definition
from rlinspect.source.peeking import peek
from rlinspect.source.scopes import Scope
from rlinspect.source.search import culprit
from rlinspect.source.syntax import called_name, expressions
from rlinspect.source.trace import Trace
from rlinspect.structure import is_a

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_CLOCKS = (time.time, time.perf_counter, time.monotonic, time.time_ns)
_TORCH_DRAWS = (
    "rand",
    "randn",
    "randint",
    "randperm",
    "normal",
    "bernoulli",
    "multinomial",
    "rand_like",
    "randn_like",
)
_USE_OWN = (
    "Draw from `self.np_random`, which `super().reset(seed=seed)` seeds, or seed this generator in `reset`."
)
_MAKE_OWN = (
    "In `reset`, make `self.rng = np.random.default_rng(seed)` when a seed is given, and draw from that."
)


class Cause(NamedTuple):
    source: Source | None
    because: str
    advice: str


def is_generator(value: object) -> bool:
    return isinstance(value, _GENERATORS) or is_a(value, "gymnasium.Space", "gym.Space")


def generators_in(holder: Any, depth: int = 3) -> Iterator[Any]:
    """The generators that an object holds, directly or through its parts."""
    if is_generator(holder):
        yield holder
    if depth and not isinstance(holder, type | type(np)):
        parts = (
            holder
            if isinstance(holder, list | tuple)
            else holder.values()
            if isinstance(holder, dict)
            else None
        )
        for part in list(getattr(holder, "__dict__", {}).values() if parts is None else parts)[:200]:
            yield from generators_in(part, depth - 1)


def unseeded_draw(env: Any, trace: Trace, older: Collection[Any], since: int) -> Cause | None:
    """`older` are the env's generators from before the seeded reset, and `since` is when the runs parted."""
    use_own = _USE_OWN if is_a(env, "gymnasium.Env", "gym.Env") else _MAKE_OWN
    seeded: list[Any] = []
    causes: list[tuple[int, Cause]] = []
    for moment in trace.moments:
        scope = Scope.during(moment, trace)
        for node in expressions(moment.statement):
            if not isinstance(node, ast.Call):
                continue
            owner, name = _drawn_from(node, scope), called_name(node)
            has_seed = any(
                peek(given, scope) is not None for given in (*node.args, *(k.value for k in node.keywords))
            )
            here = source_at(scope.file.name, node.lineno)
            if name in ("seed", "manual_seed") and has_seed:
                seeded.append(owner)
            elif name in ("default_rng", "RandomState", "Random") and not has_seed:
                causes.append((since, Cause(here, "a generator is made without the seed", use_own)))
            elif any(peek(node.func, scope) is clock for clock in _CLOCKS):
                causes.append((-1, Cause(here, "the env reads the clock", "Count steps instead of seconds.")))
            elif owner is not None and not any(owner is each for each in seeded):
                if owner is vars(env).get("_np_random") and any(owner is each for each in older):
                    advice = "Call `super().reset(seed=seed)` first in `reset`."
                    causes.append(
                        (
                            since,
                            Cause(_reset_line(env, trace), "`reset` does not seed `self.np_random`", advice),
                        )
                    )
                elif isinstance(owner, str) or any(
                    owner is each for each in (*older, *scope.globals.values())
                ):
                    because = (
                        f"`{ast.unparse(node.func)}` draws from a generator that the seed does not reach"
                    )
                    causes.append((moment.start, Cause(here, because, use_own)))
    recent = [cause for start, cause in causes if start >= since]
    return recent[0] if recent else max(causes, key=lambda timed: timed[0])[1] if causes else None


def _drawn_from(node: ast.Call, scope: Scope) -> Any:
    """The generator that a call uses, the name of a global one, or None."""
    function = peek(node.func, scope)
    owner = (
        peek(node.func.value, scope)
        if isinstance(node.func, ast.Attribute)
        else getattr(function, "__self__", None)
    )
    name = called_name(node)
    if name in ("default_rng", "RandomState", "Random", "Generator", "SeedSequence", "PCG64"):
        return None
    if owner is random or owner is random.random.__self__:  # type: ignore[attr-defined]
        return "random"
    if owner is np.random or owner is getattr(np.random.rand, "__self__", np.random):
        return "numpy"
    if isinstance(owner, type(np)) and owner.__name__ == "torch" and name in (*_TORCH_DRAWS, "manual_seed"):
        return None if any(keyword.arg == "generator" for keyword in node.keywords) else "torch"
    if name in ("sample", "rvs") and library(type(owner)) in ("pandas", "scipy"):
        return None if any(keyword.arg == "random_state" for keyword in node.keywords) else "numpy"
    if isinstance(owner, _GENERATORS) or (is_generator(owner) and name in ("sample", "seed")):
        return owner
    return None


def _reset_line(env: Any, trace: Trace) -> Source | None:
    """The `super().reset()` that leaves out the seed, or else the `def` that lacks such a call."""
    for moment in trace.moments:
        for node in expressions(moment.statement):
            if called_name(node) == "reset" and ast.unparse(node).startswith("super()"):
                return source_at(moment.call.file.name, node.lineno)
    return culprit(method_definition(env, "reset"))


def surviving_state(env: Any, trace: Trace, differing: Collection[str], reset_end: int) -> Cause | None:
    """`differing` are the attributes that were unequal after two resets with the same seed."""
    bindings, changed, changed_within, read = [], set(differing), set(), set()
    for moment in trace.moments:
        writes = [write for write in writes_of(moment.statement) if isinstance(write.root, ast.Attribute)]
        read |= set(map(_attribute, expressions(moment.statement))) - {
            _attribute(write.root) for write in writes
        }
        for write in writes:
            if write.kind != "bind" or write.keys:
                changed.add(_attribute(write.root))
                if len(write.keys) > (write.kind in ("bind", "augment")):
                    changed_within.add(_attribute(write.root))
            elif moment.start < reset_end:
                bindings.append((write, Scope.during(moment, trace)))
    rebound = {_attribute(write.root) for write, _ in bindings}
    for write, scope in bindings:
        copied = _shallowly_copied(write.value)
        origin = copied or write.value
        is_lasting = _attribute(origin) not in ("", *rebound) or getattr(origin, "id", None) in scope.globals
        is_shared = origin and is_lasting and isinstance(peek(origin, scope), np.ndarray | list | dict)
        if copied and isinstance(peek(copied, scope), np.ndarray):
            continue
        if origin and is_shared and _attribute(write.root) in (changed_within if copied else changed):
            name, lasting = ast.unparse(write.root), ast.unparse(origin)
            because = (
                f"`{name}` shares its parts with `{lasting}`" if copied else f"`{name}` is `{lasting}` itself"
            )
            because += ", so each episode changes the next one's start"
            advice = "Use `copy.deepcopy`." if copied else "Give it a copy."
            return Cause(source_at(scope.file.name, origin.lineno), because, advice)
    kept = [name for name in differing if name not in rebound and name in read]
    if not kept:
        return None
    names = " and ".join(f"`self.{name}`" for name in kept[:3])
    advice = "Set it afresh in `reset`. If it is meant to carry over, as in a curriculum, ignore this code."
    return Cause(
        culprit(method_definition(env, "reset")), f"{names} carries over from the episode before", advice
    )


def _attribute(node: ast.AST | None) -> str:
    return node.attr if isinstance(node, ast.Attribute) else ""


def _shallowly_copied(node: ast.expr | None) -> ast.expr | None:
    match node:
        case ast.Call(func=ast.Attribute(value=original, attr="copy"), args=[]):
            return original
        case ast.Call(args=[original]) if called_name(node) in ("copy", "dict", "list"):
            return original
        case ast.Subscript(value=original, slice=ast.Slice()):
            return original
    return None
