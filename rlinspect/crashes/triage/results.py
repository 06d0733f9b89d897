"""The variables that hold what `reset` or `step` gave. `Flow` reads the same code exactly, and slowly."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from types import ModuleType
from typing import Any, NamedTuple

from rlinspect.crashes.stops import Stop, held
from rlinspect.crashes.triage.excerpts import (
    Line,
    class_lines,
    function_lines,
    module_lines,
    statements_on,
)
from rlinspect.source.assignments import is_variable, narrowed, text_of, uncast, writes_of
from rlinspect.source.cells import MAX_CELL_COUNT, list_recent_cells
from rlinspect.source.peeking import peek_among
from rlinspect.source.syntax import called_name, text_in

_Stores = dict[str, list[tuple[Any, tuple[Any, ...]]]]
_NAME = re.compile(r"(?:self\.)?\w+")
_SUBJECTS: dict[object, str] = {
    ("reset", ()): "observation",
    ("reset", (0,)): "observation",
    ("reset", (1,)): "info",
    **{
        ("step", (index,)): name
        for index, name in enumerate(("observation", "reward", "flag", "flag", "info"))
    },
}


class Result(NamedTuple):
    value: Any
    receiver: Any
    subject: str
    is_cast: bool


def is_near_an_env(stops: list[Stop]) -> bool:
    """Whether this code drives an env, or shares variables with earlier cells that lead to one that does."""
    users = [stop for stop in stops if stop.is_users]
    if any(_drives_an_env(text_in(file)) for file in {stop.file for stop in users}):
        return True
    namespace = users[-1].frame.f_globals if users else {}

    def variables(words: Iterable[str]) -> set[str]:
        return {word for word in words if word in namespace and type(namespace[word]) is not ModuleType}

    used = variables(name for stop in users for name in stop.code.co_names)
    for cell in reversed(namespace.get("_ih", [])[-MAX_CELL_COUNT:]):
        if any(name in cell for name in used) and used & (shared := variables(re.findall(r"\w+", cell))):
            if _drives_an_env(cell):
                return True
            used |= shared
    return False


def _drives_an_env(code: str) -> bool:
    """Saved weights count, since they show the env that they were trained on."""
    code = code.replace("super().reset(", "")
    return ".reset(" in code or ".step(" in code or ".load_state_dict(" in code


def receiver_of(node: Any, names: Mapping[str, Any]) -> Any:
    """The object whose `reset` or `step` this calls, if it does."""
    is_driving = called_name(node) in ("reset", "step") and isinstance(node.func, ast.Attribute)
    return peek_among(node.func.value, names) if is_driving else None


def held_results(users: list[Stop]) -> Iterator[Result]:
    """Those in the functions that are running, and then among the globals."""
    for stop in {stop.code: stop for stop in reversed(users) if _drives_an_env(text_in(stop.file))}.values():
        if stop.names is not stop.frame.f_globals:
            yield from _results(_stores(function_lines(stop)), stop.visible)
        if "self" in stop.names:  # any method may have set an attribute
            yield from _results(_stores(class_lines(stop)), stop.visible, only="self.")
    homes = {stop.file: stop.frame.f_globals for stop in users}
    settled: set[str] = set()
    for file in dict.fromkeys([*reversed(homes), *list_recent_cells()]) if users else ():
        stores = _stores(module_lines(file), settled) if _may_hold_news(file, settled) else {}
        yield from _results(stores, homes.get(file, users[-1].frame.f_globals))
        settled |= stores.keys()


def _may_hold_news(file: str, settled: Set[str]) -> bool:
    """Most cells that drive an env use the same names as a later one."""
    if not (drives := _drives_an_env(text := text_in(file))) or not settled:
        return drives
    targets = [line.partition("=")[0] for line in text.split("\n") if _drives_an_env(line)]
    return any(")" in target or not settled >= set(_NAME.findall(target)) for target in targets)


def _stores(lines: list[Line], settled: Set[str] = frozenset()) -> _Stores:
    """All that is given to the variables of the lines that drive an env. None stands for a change."""
    binding = [line.code for line in lines if "=" in line.code or line.code.startswith("for ")]
    targets = (code.rpartition("=")[0] for code in binding if _drives_an_env(code))
    names = set(_NAME.findall(" ".join(targets))) - settled
    wanted = (code for code in binding if names and not names.isdisjoint(_NAME.findall(code)))
    stores: _Stores = {}
    for write in (write for code in wanted for each in statements_on(code) for write in writes_of(each)):
        if is_variable(write.root) and (variable := text_of(write.root)) not in settled:
            is_whole = write.kind == "bind" and not write.keys
            given = narrowed(write.value, write.within) if is_whole else (None, ())
            stores.setdefault(variable, []).append(given)
    return stores


def _results(stores: _Stores, names: Mapping[str, Any], only: str = "") -> Iterator[Result]:
    for variable in stores:
        owner, _, attribute = variable.partition(".")
        if not (variable.startswith(only) and owner in names):
            continue
        origins = list(_origins(stores, (variable,)))
        subjects = {_SUBJECTS.get((called_name(node), within)) for node, within, _ in origins}
        if len(subjects) != 1 or (subject := subjects.pop()) is None:
            continue
        value = held(names[owner], attribute) if attribute else names[owner]
        if not isinstance(value, tuple) or all(within for _, within, _ in origins):  # or it may be the pair
            is_cast = any(is_cast for *_, is_cast in origins)
            receivers = {id(each := receiver_of(node, names)): each for node, *_ in origins}
            yield from (Result(value, receiver, subject, is_cast) for receiver in receivers.values())


def _origins(
    stores: _Stores, trail: tuple[str, ...], is_cast: bool = False
) -> Iterator[tuple[Any, Any, bool]]:
    """What the last variable of the trail is given, short of other names and of casts."""
    for given in stores.get(trail[-1], [(None, ())]):
        node, within = uncast(*given)
        if not isinstance(node, ast.Name) or within:
            yield node, within, is_cast or node is not given[0]
        elif node.id not in trail:
            yield from _origins(stores, (*trail, node.id), is_cast or node is not given[0])
