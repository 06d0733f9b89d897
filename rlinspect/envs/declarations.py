"""Rules on what an env declares: its spaces, and the signature of `reset`."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlinspect.envs.faults import Fault, Site, breach
from rlinspect.lineage import library
from rlinspect.structure import Spec, is_a, is_space
from rlinspect.structure.arrays import ArraySpec
from rlinspect.structure.containers import DictSpec, TupleSpec
from rlinspect.structure.paths import Path


def read_space(env: Any, member: str) -> Any:
    try:
        return getattr(env, member)
    except Exception:
        return None


def space_faults(env: Any, name: str, spec: Spec, site: Site) -> Iterator[Fault]:
    for path, part in spec.walk():
        for problem, advice, repair in _defects(env, part):
            at = site._replace(path=site.path + path)
            yield breach(
                "bad-space",
                name,
                problem,
                advice,
                at,
                subject="space",
                path=path,
                repair=repair,
                value=part.space,
            )
            return
    for path, part in spec.walk():
        for problem, advice in _doubts(part, for_actions="action" in name, path=path):
            at = site._replace(path=site.path + path)
            yield breach("bad-space", name, problem, advice, at, subject="space", path=path, severity="note")


def _defects(env: Any, spec: Spec) -> Iterator[tuple[str, str, str | None]]:
    space = spec.space
    if space is None:
        yield (
            "is not set",
            "Set it in `__init__`, to a space such as `spaces.Box(low, high, shape, dtype)`.",
            None,
        )
    elif isinstance(space, dict | list | tuple) and not is_a(env, "dm_env.Environment"):
        wrapper = "Dict" if isinstance(space, dict) else "Tuple"
        problem = f"is a plain {type(space).__name__}, not a space"
        if is_space(space) and isinstance(space, tuple) and len(space) == 1:
            yield "is a tuple with one space in it", "Remove the comma after the space.", "{only}"
        elif is_space(space):
            yield problem, f"Wrap it in `spaces.{wrapper}(…)`.", f"{{spaces}}.{wrapper}({{x}})"
        else:
            yield problem, "Set it to a space, such as `spaces.Box(low, high, shape, dtype)`.", None
    elif is_a(space, "gym.Space") and is_a(env, *_ON_GYMNASIUM):
        problem = "is a space of the old `gym` package, which gymnasium and its trainers do not recognise"
        yield problem, "Import the space from `gymnasium.spaces`.", "{import}"
    for flaw in spec.flaws():
        yield flaw.problem, flaw.advice, None
    if (
        isinstance(spec, ArraySpec)
        and is_a(space, "gymnasium.Box", "gym.Box")
        and np.shape(space.low) != spec.shape
    ):
        yield (
            f"has bounds of shape {np.shape(space.low)}",
            "Build a new Box instead of changing this one.",
            None,
        )


_ON_GYMNASIUM = ("gymnasium.Env", "gymnasium.VectorEnv", "pettingzoo.AECEnv", "pettingzoo.ParallelEnv")


def _doubts(spec: Spec, for_actions: bool, path: Path) -> Iterator[tuple[str, str]]:
    if isinstance(spec, DictSpec | TupleSpec) and not spec.children:
        yield "is empty, which `gymnasium.make` refuses", "Give it an entry, or leave it out."
    if not isinstance(spec, ArraySpec) or not is_a(spec.space, "gymnasium.Box", "gym.Box"):
        return
    low, high = spec.bounds.low, spec.bounds.high
    if (low == high).any():
        yield "has an element whose bounds are equal", "Leave out what cannot vary, or correct its bounds."
    if (
        for_actions
        and spec.dtype.kind == "f"
        and (spec.dtype != np.float32 or (low < -1).any() or (high > 1).any())
    ):
        advice = "Most trainers learn best with float32 actions from -1 to 1, which `step` then rescales."
        yield f"is {spec.label}", advice


def signature_faults(env: Any) -> Iterator[Fault]:
    """For the families whose `reset` takes `seed` and `options`."""
    kind = next((kind for kind in type(env).__mro__ if "reset" in vars(kind)), type(env))
    if library(kind) in ("gymnasium", "gym", "pettingzoo", "ray") or not inspect.isfunction(kind.reset):  # type: ignore[attr-defined]
        return
    parameters = dict(list(inspect.signature(kind.reset).parameters.items())[1:])  # type: ignore[attr-defined]
    site = Site("reset", (), "definition")
    kinds = {parameter.kind for parameter in parameters.values()}
    missing = (
        []
        if inspect.Parameter.VAR_KEYWORD in kinds
        else [n for n in ("seed", "options") if n not in parameters]
    )
    required = [
        n
        for n, p in parameters.items()
        if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]
    advice = "Define it as `def reset(self, *, seed=None, options=None):`, and seed the env with `seed`."
    if missing:
        problem = f"does not take {' or '.join(f'`{name}`' for name in missing)}, which trainers pass"
        yield breach(
            "reset-signature", "reset()", problem, advice, site, repair=None if required else "{signature}"
        )
    elif required:
        yield breach("reset-signature", "reset()", f"has no default for `{required[0]}`", advice, site)
    elif "seed" in parameters and parameters["seed"].default is not None:
        problem = "has a default seed, so every episode that is reset without one starts alike"
        yield breach("reset-signature", "reset()", problem, "Make the default None.", site, severity="note")
    elif "return_info" in parameters or inspect.isfunction(vars(kind).get("seed")):
        problem = (
            "keeps `return_info` or a `seed()` method from the old protocol, which nothing calls any more"
        )
        yield breach("reset-signature", "The env", problem, "Seed it in `reset`.", site, severity="note")
