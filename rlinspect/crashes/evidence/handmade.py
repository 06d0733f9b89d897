"""An observation that the user wrote out for a trained model, as when serving it. No env is at fault."""

from __future__ import annotations

import ast
from dataclasses import replace
from operator import length_hint
from typing import Any

from rlinspect.crashes.evidence.policies import MODEL_COLUMNS, policy_inputs
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.terms import Term
from rlinspect.crashes.ties import explains
from rlinspect.envs import is_env
from rlinspect.report import Fix
from rlinspect.source.assignments import is_variable
from rlinspect.source.syntax import called_name
from rlinspect.structure import ABSENT, value_findings

_MOST_HOPS = 5
_KEYS = ("missing-key", "extra-key")
_ADVICE = "Build the observation as the training env does, with the same keys and shapes."


def written_by_the_caller(scene: Scene) -> Verdict | None:
    for method, value, spec in policy_inputs(scene):
        given = _argument_of(method, scene)
        literal = _literal_behind(given, scene) if given else None
        if literal is None or not _may_give(literal.node, value):
            return None
        # `predict` also takes a batch, and an env's result among the parts may be what has the wrong shape.
        is_whole = method != "predict" and not scene.flow.env_results
        codes = (*_KEYS, "wrong-shape", "wrong-structure") if is_whole else _KEYS
        for found in value_findings(value, spec, columns=MODEL_COLUMNS):
            is_own = found.severity == "error" and found.code in codes and (is_whole or len(found.path) == 1)
            if is_own and (explains(found, scene) or scene.through("rllib/models/preprocessors.py")):
                return Verdict([replace(found, blame="caller", source=literal.source(), fix=Fix(_ADVICE))])
    return None


def _argument_of(method: str, scene: Scene) -> Term | None:
    """The first one, in the user's failing call of that method."""
    for stop in scene.flow.stops[:1]:
        for node in (node for part in stop.failing for node in ast.walk(part)):
            if stop.scope and isinstance(node, ast.Call) and called_name(node) == method and node.args:
                return Term(node.args[0], stop.scope)
    return None


def _may_give(literal: ast.List | ast.Dict, value: Any) -> bool:
    """Code that the flow does not see may have changed the value, or put another in its place."""
    if isinstance(literal, ast.List):
        return length_hint(value, -1) == len(literal.elts)
    return isinstance(value, dict) and [getattr(key, "value", ABSENT) for key in literal.keys] == list(value)


def _literal_behind(term: Term, scene: Scene) -> Term | None:
    """The dict or the array, written item by item, that is the only thing an expression can be."""
    for _ in range(_MOST_HOPS):
        term = term.uncast()
        if is_env(term.scope.names.get("self")):
            return None
        if isinstance(term.node, ast.List | ast.Dict):
            return term
        stores = scene.flow.stores(term) if is_variable(term.node) else []
        origins = [store.given for store in stores] or term.returns()
        if len(origins) != 1 or origins[0].within or not all(store.is_whole for store in stores):
            return None
        term = origins[0]
    return None
