"""Errors in a call of `reset` or `step`: inside it, or in unpacking what it returned."""

from __future__ import annotations

import ast
import inspect
from dataclasses import replace
from typing import Any

from rlinspect.checks.exceptions import lookup_advice
from rlinspect.crashes.evidence.judging import maker
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.stops import Stop
from rlinspect.crashes.symptoms import codes_behind
from rlinspect.crashes.terms import Term
from rlinspect.crashes.wording import the_error
from rlinspect.envs import Fault, adapter_for, is_env
from rlinspect.report import Finding, Fix, Source
from rlinspect.source.files import source_at
from rlinspect.source.syntax import definition, plain_function, statements
from rlinspect.structure import is_a
from rlinspect.structure.findings import finding
from rlinspect.structure.picture import picture

_COUNTS = r"(too many|not enough) values to unpack \(expected (\d+)(?:, got (\d+))?"
_SB3_FORMS = {"reset": "obs", "step": "obs, rewards, dones, infos"}
_FORMS = {"reset": "obs, info", "step": "obs, reward, terminated, truncated, info"}


def unpacked_wrongly(scene: Scene) -> Verdict | None:
    """The result is never bound, so the evidence is the error's count beside the protocol of the env."""
    if "unpack" not in scene.symptoms or not scene.stops:
        return None
    stop = scene.stops[0]
    match stop.statement, stop.scope:
        case ast.Assign(
            targets=[ast.Tuple(elts=names)], value=ast.Call(func=ast.Attribute(attr=method)) as call
        ), scope if scope:
            env = Term(call, scope).env
        case _:
            return None
    counts = scene.says(_COUNTS)
    is_nested = any(isinstance(name, ast.Tuple | ast.Starred) for name in names)
    if env is None or is_nested or (counts and int(counts[2]) != len(names)):
        return None
    is_sb3 = is_a(env, "stable_baselines3.VecEnv")
    form = (_SB3_FORMS if is_sb3 else _FORMS)[method]
    if len(names) == len(form.split()):
        got = f"{counts[3]} values" if counts and counts[3] else "something else"
        message = f"{method}() returns {got}, but must return ({form})."
        fix = Fix(f"End every path through `{method}` with `return {form}`.")
        line = _odd_return(maker(env), method, len(names))
        return Verdict([Finding(f"{method}-return", "error", "env", message, fix, source=line)], env)
    if not stop.is_users:
        return None  # a library of another generation, which the installation checks know about
    whose = "a Stable-Baselines3 VecEnv" if is_sb3 else "this env"
    message = f"This line unpacks {len(names)} values, but {method}() of {whose} returns ({form})."
    fix = Fix(f"Write `{form} = {ast.unparse(call)}`.")
    found = Finding(f"{method}-return", "error", "env", message, fix, source=stop.source(made=True))
    return Verdict([replace(found, blame="env" if is_env(stop.owner) else "caller")])


def _odd_return(env: Any, method: str, count: int) -> Source | None:
    """The only `return` of the method that does not list that many values."""
    function = plain_function(inspect.getattr_static(type(env), method, None))
    found = function and definition(function.__code__)
    if not found:
        return None
    returns = [statement for statement in statements(found[1]) if isinstance(statement, ast.Return)]
    odd = [
        each for each in returns if not (isinstance(each.value, ast.Tuple) and len(each.value.elts) == count)
    ]
    return source_at(found[0].name, odd[0].lineno) if len(odd) == 1 else None


def raised_by_the_env(scene: Scene) -> Verdict | None:
    raised = (pair for pair in zip(scene.stacks, scene.exceptions) if isinstance(pair[1], Exception))
    stack, error = next((pair for pair in raised if _calls(pair[0])), ([], None))
    if error is None:
        return None
    calls = _calls(stack)
    if verdict := _illegal_action(scene, stack, calls):
        return verdict
    inner = calls[-1]
    line = next((stop for stop in reversed(stack[stack.index(inner) :]) if stop.is_users), None)
    if line is None or any(stop.library == "rlinspect" for stop in stack[stack.index(inner) :]):
        return None
    is_driven = any(
        stop.library in ("stable_baselines3", "sb3_contrib", "ray") or "vector" in stop.file
        for stop in stack[: stack.index(inner)]
    )
    # In the user's own loop, a deliberate error or a missing reset speaks for itself.
    is_about_values = scene.symptoms & {"shape", "key", "index", "nan"}
    is_plain = isinstance(line.statement, ast.Raise | ast.Assert) or not is_about_values
    if is_plain and not is_driven:
        return Verdict()
    message = f"{inner.function}() of {type(inner.owner).__name__} raised {the_error(scene)}."
    fix = Fix(lookup_advice(inner.function, error) or "Mend this error in the env.")
    return Verdict(
        [Finding("env-raised", "error", "env", message, fix, source=line.source(made=True))], inner.owner
    )


def _calls(stack: list[Stop]) -> list[Stop]:
    return [stop for stop in stack if stop.function in ("reset", "step") and is_env(stop.owner)]


def _illegal_action(scene: Scene, stack: list[Stop], calls: list[Stop]) -> Verdict | None:
    for call in calls:
        given = call.arguments()[:1] if call.function == "step" else []
        adapter = adapter_for(call.owner)
        for fault in (fault for action in given for fault in adapter.action_faults(action)):
            if _is_fatal(fault, scene, stack[-1]):
                # A wrapper that was given a legal action made this one itself.
                outer = calls[: calls.index(call)]
                between = stack[stack.index(outer[-1]) if outer else 0 : stack.index(call)]
                sender = next((stop for stop in reversed(between) if stop.is_users), None)
                is_wrappers = bool(outer) or (sender is not None and is_env(sender.owner))
                columns = ("Your action", "The action space, with a sample")
                found = replace(
                    finding(fault.same, "action", "action"),
                    blame="env" if is_wrappers else "caller",
                    source=_line_of_action(scene, sender) if sender else None,
                    comparison=picture(
                        fault.value, adapter.sent_spec, fault.same, name="action", columns=columns
                    ),
                )
                return Verdict([found], calls[0].owner if is_wrappers else None)
    return None


def _is_fatal(fault: Fault, scene: Scene, last: Stop) -> bool:
    """Envs commonly take a float64 or a number beyond a Box's bounds, and fail for a reason of their own."""
    rule, spec = fault.first.rule, fault.first.spec
    if fault.first.severity != "error":
        return False
    if "refusal" in scene.symptoms:
        return True
    is_tolerated = rule == "wrong-dtype" or (
        rule == "out-of-bounds" and spec is not None and spec.kind == "Box"
    )
    is_refused = (
        isinstance(last.statement, ast.Raise | ast.Assert) and "action" in ast.unparse(last.statement).lower()
    )
    return not is_tolerated and (
        is_refused or rule in codes_behind(scene.symptoms) or "key" in scene.symptoms
    )


def _line_of_action(scene: Scene, sender: Stop) -> Source:
    scope = sender.scope
    steps = [
        n
        for part in sender.failing
        for n in ast.walk(part)
        if isinstance(n, ast.Call) and n.args and getattr(n.func, "attr", "") == "step"
    ]
    if not (scope and steps):
        return sender.source()
    return scene.flow.binding(Term(steps[0].args[0], scope)) or sender.source(
        made=not isinstance(steps[0].args[0], ast.Name)
    )
