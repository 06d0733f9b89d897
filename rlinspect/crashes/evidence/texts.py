"""The words of an error, which are all that comes back from another process."""

from __future__ import annotations

import linecache
from dataclasses import replace

from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.logs import explain_text
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.wording import FIND_OUT, the_error, unsettled
from rlinspect.envs import adapter_for, layers
from rlinspect.report import Finding, Fix, Source
from rlinspect.source.files import is_user_class, source_at
from rlinspect.source.locating import declaration

_ENV_CODE = r"^gym|^pettingzoo/|_vec_env.py|:make_env$|rollout_worker.py:__init__|^:(step|reset)$"


def told_by_the_text(scene: Scene) -> Verdict | None:
    """In the user's own code the frames say more than the text can, so this is only for libraries' errors."""
    if not scene.is_in_a_library:
        return None
    report = explain_text(scene.text)
    if report.ok and scene.failures and not scene.causes and scene.through("vec(tor)?_env.py"):
        message = (
            f"A worker died, and its own error did not arrive. {the_error(scene)} only follows from that."
        )
        return Verdict([unsettled("env-raised", message)])
    if findings := [_brought_to_life(finding, scene) for finding in report.findings if not finding.aside]:
        notices = tuple(notice for notice in report.notices if "%rlwhy" not in notice)
        return Verdict([*findings, *(f for f in report.findings if f.aside)], notices=notices)
    if not (scene.failed_on_observations and (scene.symptoms - {"assertion"} or scene.remote_errors)):
        return None
    if scene.causes and all(error.site.is_users and not error.through(_ENV_CODE) for error in scene.causes):
        return None  # the user's loss, model or policy mapping failed, and its traceback shows where
    where = "A worker" if scene.remote_errors else "The library"
    message = f"{where} failed with {the_error(scene)} while it ran the env. The value that it had is gone."
    return Verdict([unsettled("wrong-shape" if "shape" in scene.symptoms else "env-raised", message)])


def swallowed_by_rllib(scene: Scene) -> Verdict | None:
    """`train()` returns although its runners died, and the first error is about a metric that is missing."""
    if scene.causes or not scene.flow.stops:
        return None
    results = [*(term.value for term in scene.flow.operands(scene.flow.stops[0])), *scene.named]
    health = (result.get("fault_tolerance") for result in results if type(result) is dict)
    if not any(type(each) is dict and each.get("num_healthy_workers") == 0 for each in health):
        return None
    message = f"{the_error(scene)} only follows from this: no env runner was alive when `train()` returned."
    return Verdict([unsettled("env-raised", message)])


def _brought_to_life(finding: Finding, scene: Scene) -> Finding:
    """Adds what this process knows: the text of a cell, where a space is declared, and `%rlwhy`."""
    source = finding.source
    if source is not None and source.file in linecache.cache:
        source = source_at(source.file, source.line, source.made)
    elif source is None and finding.code == "unsupported-space":
        source = _declared(finding, scene)
    fix = Fix(FIND_OUT) if finding.fix.text.startswith("Run `%rlwhy`") else finding.fix
    return replace(finding, source=source, fix=fix)


def _declared(finding: Finding, scene: Scene) -> Source | None:
    layer = next((layer for env in scene.envs() for layer in layers(env) if is_user_class(type(layer))), None)
    if layer is None:
        return None
    return declaration(layer, adapter_for(layer).declaring_site(finding.subject, finding.path))
