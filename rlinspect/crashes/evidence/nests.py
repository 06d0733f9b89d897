"""The two structures that dm-tree or optree could not pair."""

from __future__ import annotations

import ast
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from rlinspect.crashes.evidence.judging import blame_env, has_form, single_spec
from rlinspect.crashes.evidence.loops import held_in_a_variable, ragged_collection
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.stops import Stop
from rlinspect.crashes.terms import Term
from rlinspect.crashes.triage import NEST_LIBRARIES
from rlinspect.source.syntax import called_name
from rlinspect.structure import compile_example, compile_space, is_space, value_findings

_SINGLES = (
    "a",
    "b",
    "shallow_tree",
    "shallow_structure",
    "input_structure",
    "input_tree",
    "prefix_tree",
    "full_tree",
    "tree",
    "other_tree",
)
_SEVERAL = ("structures", "rests")
_ORDINALS = ("first", "second")
_MOST_SIDES = 1000
_LONGEST_NAME = 40


class Side(NamedTuple):
    value: Any
    name: str
    term: Term | None
    """The argument in the user's call."""


def two_structures(scene: Scene) -> Verdict | None:
    inside = list(takewhile(lambda stop: stop.library in NEST_LIBRARIES, _whole_stack(scene)))
    if not inside or "nesting" not in scene.symptoms or scene.failed_on_observations:
        return None
    caller = _whole_stack(scene)[len(inside) :][:1]
    values = _structures(inside[-1])
    odd = next((index for index, value in enumerate(values) if _differ(value, values[0])), None)
    if odd is None:
        return None
    named = _named(values, caller[0] if caller and caller[0].is_users else None, scene)
    sides = named[0], named[odd]
    verdict = held_in_a_variable(scene) or ragged_collection(scene) or _against_a_sample(scene, sides)
    if verdict is None:
        return _between_peers(scene, sides)
    return verdict._replace(notices=_whose(scene, sides, verdict.value))


def _whole_stack(scene: Scene) -> list[Stop]:
    """Innermost first. dm-tree raises its error twice, and only the second has the caller's frames."""
    stacks = [stack for stack in scene.stacks if stack and stack[-1].library in NEST_LIBRARIES]
    return max(stacks, key=len, default=[])[::-1]


def _structures(entry: Stop) -> list[Any]:
    given = entry.names
    singles = [given[name] for name in entry.code.co_varnames[: entry.code.co_argcount] if name in _SINGLES]
    return [*singles, *(value for name in _SEVERAL for value in given.get(name, ())[:_MOST_SIDES])]


def _differ(value: Any, other: Any) -> bool:
    return any(mismatch.severity == "error" for mismatch in compile_example(other).mismatches(value))


def _named(values: list[Any], caller: Stop | None, scene: Scene) -> list[Side]:
    """Each structure under its name in the call, where the call can be read."""
    sides = [Side(value, _ORDINALS[bool(index)], None) for index, value in enumerate(values)]
    call = next((node for node in caller.failing if isinstance(node, ast.Call)), None) if caller else None
    if not (caller and caller.scope and call and Term(call.func, caller.scope).library in NEST_LIBRARIES):
        return sides
    arguments = [Term(node, caller.scope) for node in call.args]
    if isinstance(call.args[-1], ast.Starred):
        whole = arguments[-1]._replace(node=call.args[-1].value)
        if isinstance(items := whole.value, list | tuple) and len(items[:_MOST_SIDES]) == len(values):
            return [
                Side(value, f"{whole.text[:_LONGEST_NAME]}[{index}]", None)
                for index, value in enumerate(values)
            ]
        return sides
    if "up_to" in str(called_name(call)):  # the function stands between the structures
        del arguments[1:2]
    arguments = arguments[: len(values)] if "assert" in str(called_name(call)) else arguments[-len(values) :]
    if len(arguments) != len(values):
        return sides
    return [
        Side(side.value, term.text if len(term.text) <= _LONGEST_NAME else side.name, term)
        for side, term in zip(sides, arguments)
    ]


def _sampled_space(scene: Scene, side: Side) -> Any:
    """The space of which this side is a sample, or None."""
    terms = [side.term, *(store.given for store in scene.flow.stores(side.term)[-1:])] if side.term else []
    for term in terms:
        match term.node:
            case ast.Call(func=ast.Attribute(attr="sample", value=owner)):
                if is_space(space := term._replace(node=owner).value):
                    return space
    return None


def _against_a_sample(scene: Scene, sides: tuple[Side, Side]) -> Verdict | None:
    for sample, other in (sides, sides[::-1]):
        if (space := _sampled_space(scene, sample)) is not None and other.term:
            for env in scene.flow.observed_envs([other.term.narrowed()]):  # as in `env.reset()[0]`
                return blame_env(scene, other.value, compile_space(space), env)
    return None


def _whose(scene: Scene, sides: tuple[Side, Side], observation: Any) -> tuple[str, ...]:
    for index, (side, other) in enumerate((sides, sides[::-1])):
        if side.value is observation:
            what = "a sample of the space" if _sampled_space(scene, other) is not None else f"`{other.name}`"
            rest = f" The {_ORDINALS[1 - index]} is {what}." if other.name not in _ORDINALS else ""
            return (f"In the error, the {_ORDINALS[index]} structure is this observation.{rest}",)
    return ()


def _between_peers(scene: Scene, sides: tuple[Side, Side]) -> Verdict:
    """Where one side is known to fit a space, the other is the odd one. Otherwise neither is blamed."""
    sound = [side for side in sides if _fits_a_space(scene, side)]
    reference, odd = sides if len(sound) != 1 or sound[0] is sides[0] else sides[::-1]
    spec = compile_example(reference.value, f"`{reference.name}`")
    found = value_findings(
        odd.value, spec, subject="value", name=odd.name, columns=(odd.name, reference.name)
    )
    first, second = (side.name for side in sides)
    notices = [f"In the error, the first structure is `{first}` and the second is `{second}`."] * (
        first != "first"
    )
    source = None
    if len(sound) == 1:
        notices.append(f"`{reference.name}` fits the space, so `{odd.name}` is the one to change.")
        source = odd.term and scene.flow.binding(odd.term)
    findings = [replace(finding, blame="caller") for finding in found if finding.severity == "error"]
    return Verdict([replace(findings[0], source=source), *findings[1:]], notices=tuple(notices))


def _fits_a_space(scene: Scene, side: Side) -> bool:
    calls = scene.flow.results(side.term) if side.term else []
    is_observation = bool(calls) and has_form(side.value, single_spec(calls[0].env))
    return is_observation or _sampled_space(scene, side) is not None
