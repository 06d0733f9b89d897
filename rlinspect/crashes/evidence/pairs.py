"""The `(observation, info)` pair from `reset`, used as if it were the observation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rlinspect.crashes.columns import mixed_columns
from rlinspect.crashes.evidence.judging import has_form, is_users_env
from rlinspect.crashes.evidence.policies import policy_inputs
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.flow import stores_in
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.symptoms import codes_behind
from rlinspect.crashes.terms import Term
from rlinspect.envs import adapter_for
from rlinspect.lineage import looks_like_reset_pair
from rlinspect.report import Blame, Finding, Fix
from rlinspect.source.assignments import cast_reset
from rlinspect.source.edits import edit_for
from rlinspect.source.scopes import Place
from rlinspect.source.syntax import called_name
from rlinspect.structure import Spec, is_a
from rlinspect.structure.findings import COLUMNS
from rlinspect.structure.picture import picture

_CODE = "reset-pair-as-observation"
_UNPACK = "Write `obs, info = env.reset()`, and pass on only `obs`."


def is_pair(value: Any, spec: Spec) -> bool:
    return looks_like_reset_pair(value) and has_form(value[0], spec) and not has_form(value, spec)


def pair_from_env(pair: Any, spec: Spec) -> Verdict:
    advice = (
        "If a wrapper or a subclass calls `reset()`, unpack the pair there. "
        "If the trainer is older than gym 0.26, return only the observation."
    )
    return Verdict([_finding(pair, spec, "The trainer got", advice, "env")])


def pair_from_caller(scene: Scene) -> Verdict | None:
    for given in policy_inputs(scene):
        if is_pair(given.value, given.spec):
            return _verdict(scene, given.value, given.spec, f"`{given.method}()` was given")
    if _CODE not in codes_behind(scene.symptoms) or scene.failed_on_observations:
        return None
    for operand in scene.flow.operands(scene.flow.stops[0]) if scene.flow.stops else ():
        for verb, value in _candidates(operand.value):
            for env in scene.envs(anywhere=True):
                if is_pair(value, spec := adapter_for(env).observation_spec):
                    return _verdict(scene, value, spec, f"`{operand.text}` {verb}")
    return _cast_whole(scene)


def _cast_whole(scene: Scene) -> Verdict | None:
    """The result is never bound, so this takes a library's env, whose `reset` is known to give the pair."""
    stop = next(iter(scene.flow.stops), None)
    if stop is None or stop is not scene.stops[0] or stop.scope is None or scene.says(r"reset\("):
        return None
    for call in (Term(node, stop.scope) for node in map(cast_reset, stop.failing) if node):
        is_librarys = is_a(call.env, "gymnasium.Env") and not is_users_env(call.env)
        if is_librarys or is_a(call.env, "gymnasium.SyncVectorEnv", "gymnasium.AsyncVectorEnv"):
            message = f"`{call.text}` is the whole `(observation, info)` pair, not the observation alone."
            found = Finding(_CODE, "error", "observation", message, _fix(call), blame="caller")
            return Verdict([replace(found, source=call.source(), confidence="likely")])
    return None


def _fix(reset: Term) -> Fix:
    return Fix(_UNPACK, edit_for([([Place(reset.node, reset.scope)], "{x}[0]")], reset.scope.file.name))


def _candidates(value: Any) -> Iterator[tuple[str, Any]]:
    """A collection of nothing but pairs is meant to be one, so only a mixed one counts."""
    if looks_like_reset_pair(value):
        yield "is", value
    else:
        forms = (group[0] for groups in mixed_columns(value) for group in groups)
        yield from (("holds, among its observations,", form) for form in forms if looks_like_reset_pair(form))


def _verdict(scene: Scene, pair: Any, spec: Spec, start: str) -> Verdict:
    found = _finding(pair, spec, start, _UNPACK, "caller")
    if call := _unsplit_reset(scene):
        found = replace(found, source=call.source(), fix=_fix(call))
    return Verdict([found])


def _finding(pair: Any, spec: Spec, start: str, advice: str, blame: Blame) -> Finding:
    message = f"{start} the whole `(observation, info)` pair from `reset()`, not the observation alone."
    comparison = picture(pair, spec, spec.mismatches(pair), name="obs", columns=COLUMNS)
    return Finding(_CODE, "error", "observation", message, Fix(advice), blame=blame, comparison=comparison)


def _unsplit_reset(scene: Scene) -> Term | None:
    """A call of `reset` whose result is kept whole: upstream of the error, or the only one in sight."""
    flow = scene.flow

    def is_unsplit(term: Term) -> bool:
        return called_name(term.node) == "reset" and not term.within

    if upstream := [term for term in flow.feeding if is_unsplit(term) and term.env is not None]:
        return upstream[0]
    homes = {
        call.scope.node: call.scope for call in flow.calls(lambda call: called_name(call.node) == "reset")
    }
    kept = [store.given for scope in homes.values() for store in stores_in(scope) if is_unsplit(store.given)]
    return kept[0] if len(kept) == 1 else None
