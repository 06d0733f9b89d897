"""Whether anything points at an env, when the user's own code has failed.

Each test is a condition without which one of the looks in `evidence` has nothing to say.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

from rlinspect.absent import ABSENT
from rlinspect.crashes.columns import mixed_columns, readings
from rlinspect.crashes.layers import failed_layer, is_first, refused_inputs
from rlinspect.crashes.stops import Stop, env_of
from rlinspect.crashes.symptoms import codes_behind
from rlinspect.crashes.triage.excerpts import failing_statements
from rlinspect.crashes.triage.glances import (
    is_sound,
    is_stock,
    may_be_an_env,
    plainly_fits,
    resembles,
    single_space,
)
from rlinspect.crashes.triage.results import held_results, receiver_of
from rlinspect.lineage import looks_like_reset_pair
from rlinspect.source.assignments import cast_reset
from rlinspect.source.files import is_user_class
from rlinspect.source.peeking import peek_among
from rlinspect.source.syntax import expressions

_DISPLAYS = (ast.List, ast.Tuple, ast.Starred)


def has_a_lead(stops: list[Stop], shown: set[str], message: str) -> bool:
    """`stops` run from the innermost frame outwards, and `shown` are the error's symptoms."""
    users = [stop for stop in stops if stop.is_users]
    codes = codes_behind({"refusal"} if "assertion" in shown else shown)
    layer = failed_layer(stops)
    return bool(
        ("nan" in shown and not _are_all_stock(_envs_at_hand(stops)))
        or (layer and is_first(layer, stops))
        or refused_inputs(stops, message)
        or any(_misuses_a_result(stop, shown) for stop in users[:1])
        or not all(is_sound(*result, codes) for result in held_results(users))
        or any(_is_odd(operand, stops) for stop in users[:2] for operand in _operands(stop))
    )


def _misuses_a_result(stop: Stop, shown: set[str]) -> bool:
    """Whether it may have failed to unpack or to cast what an env gave, which is then never bound."""
    nodes = [node for statement in failing_statements(stop) for node in expressions(statement)]
    receivers = (receiver_of(node, stop.visible) for node in nodes if "unpack" in shown)
    return any(map(cast_reset, nodes)) or any(map(may_be_an_env, receivers))


def _operands(stop: Stop) -> Iterable[Any]:
    """The values that the failing statement reads. Of an item that is not at hand, its container."""

    def read_in(node: ast.AST) -> Iterator[Any]:
        for child in ast.iter_child_nodes(node):
            is_lookup = isinstance(getattr(child, "ctx", None), ast.Load) and not isinstance(child, _DISPLAYS)
            value = peek_among(child, stop.visible) if is_lookup else ABSENT
            if value is not ABSENT and not callable(value):
                yield value
            elif not isinstance(child, ast.stmt):
                yield from read_in(child)

    return {id(value): value for each in failing_statements(stop) for value in read_in(each)}.values()


def _is_odd(operand: Any, stops: list[Stop]) -> bool:
    """Whether this may be the pair from `reset`, or a collection of observations of which some differ."""
    mixtures = list(mixed_columns(operand))
    if any(map(looks_like_reset_pair, (operand, *(group[0] for groups in mixtures for group in groups)))):
        return True
    return any(
        any(resembles(form, space) for form in forms) and not all(plainly_fits(f, space) for f in forms)
        for space in map(single_space, _envs_at_hand(stops) if mixtures else ())
        for groups in mixtures
        for forms in readings(groups, partial(resembles, space=space))
    )


def _envs_at_hand(stops: list[Stop]) -> list[Any]:
    """Those in the frames and the globals, and those that a model, an agent or a list there holds."""
    globals_ = {id(stop.frame.f_globals): stop.frame.f_globals for stop in stops if stop.is_users}
    scopes = (*(stop.names for stop in stops), *globals_.values())
    values = {id(value): value for names in scopes for value in names.values()}.values()
    owners = (value for value in values if type(value).__dictoffset__ and is_user_class(type(value)))
    kept = (each for owner in owners for each in object.__getattribute__(owner, "__dict__").values())
    near = [*values, *map(env_of, values), *kept]
    listed = (
        item
        for each in near
        if type(each) in (list, tuple) and each and may_be_an_env(each[0])
        for item in each
    )
    return list({id(env): env for env in filter(may_be_an_env, (*near, *listed))}.values())


def _are_all_stock(envs: Collection[Any]) -> bool:
    return bool(envs) and all(map(is_stock, envs))
