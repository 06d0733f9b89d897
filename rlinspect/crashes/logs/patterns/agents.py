"""Errors about the agents of a multi-agent env."""

from __future__ import annotations

import re

from rlinspect.crashes.logs.patterns.registry import likely, pattern, unsettled
from rlinspect.crashes.logs.records import Log, Traceback, quoted
from rlinspect.report import Finding

_BUILT_IN = {"NoneType", "bool", "dict", "float", "int", "list", "str", "tuple", "OrderedDict", "Tensor"}
_DISAGREEMENTS = {
    (
        r"agent_ids that are not the names of the agents|must have agent ids that belong to"
    ): "The env returned an agent id that it does not declare.",
    r"Agent (\S{1,80}) already had its .{1,60} set to True": (
        "The env returned data for agent `{0}` after that agent was done."
    ),
    r"Agent (\S{1,80}) acted \(and received next obs\), but did NOT": "Agent `{0}` acted, but got no reward.",
    r"Agent (\S{1,80}) acted and then got truncated": "Agent `{0}` was truncated without a last observation.",
    r"Key set for (infos|obs and rewards) must be": "The dicts from `step()` are keyed by different agents.",
}
_PARTS = {
    "reward": ("bad-reward", "rewards"),
    "done|terminat|truncat": ("bad-flag", "done flags"),
    "info": ("bad-info", "infos"),
    r"next_obs|reset\(": ("wrong-structure", "observations"),
}


@pattern
def objects_as_ids(error: Traceback, log: Log) -> Finding | None:
    if not error.through("^ray/rllib/") or error.site.is_users:
        return None
    unsortable = error.says(r"'<' not supported between instances of '(\w{1,80})' and '(\w{1,80})'")
    if unsortable and re.search(r"sort.{0,200}(?:agent|batches)|agent.{0,200}sort", error.site.text):
        kinds = " and ".join(f"`{kind}`" for kind in dict.fromkeys(unsortable.groups()))
        return likely(
            "bad-agent-id", f"The env uses {kinds} objects as agent ids, and RLlib cannot sort them."
        )
    shapeless = error.says(r"'(\w{1,80})' object has no attribute 'shape'")
    if shapeless and shapeless[1] not in _BUILT_IN and error.at("collector.py:_build_buffers"):
        return likely(
            "bad-agent-id",
            f"The env seems to use `{shapeless[1]}` objects as agent ids. "
            "RLlib stores the ids in arrays, which take only strings and numbers.",
        )
    return None


@pattern
def unknown_agent(error: Traceback, log: Log) -> Finding | None:
    if not (
        error.type == "KeyError"
        and error.at("^ray/rllib/")
        and re.search(r"space\w*\[agent_id\]", error.site.text)
    ):
        return None
    if kind := error.says(r"^<[\w.<>]{0,200}?(\w{1,80}) object at 0x"):
        return likely(
            "bad-agent-id",
            f"The env uses `{kind[1]}` objects as agent ids. "
            "RLlib copies them, and a copy does not equal its original.",
        )
    return likely(
        "agent-mismatch",
        f"The env returned the agent `{quoted(error.message)}`, for which it declares no space.",
    )


@pattern
def not_by_agent(error: Traceback, log: Log) -> Finding | None:
    """RLlib's check of the env names the part. Without that check, only the failing line does."""
    if checked := error.says(r"returned by (.{1,40}) is not a MultiAgentDict\. .{1,40}'([\w.]{1,80})'"):
        clue, kind = checked.groups()
        if (clue, kind) == ("reset()", "tuple"):
            message = "RLlib got a tuple from `reset()`. Before 2.3 it takes only the observations."
            return unsettled("reset-return", message)
    else:
        used = error.says(
            r"^'([\w.]{1,80})' object (?:has no attribute '(?:keys|items)'|is not subscriptable)"
        )
        if not (used and error.at(r"^ray/rllib/env/.*multi_agent")):
            return None
        clue, kind = "".join(re.findall(r"reward|terminat|truncat", error.site.text)[:1]), used[1]
    for words, (code, what) in _PARTS.items():
        if re.search(words, clue):
            message = f"The env returned one `{kind}` as its {what}."
            return likely(code, message, "In a multi-agent env, return a dict that is keyed by agent.")
    return None


@pattern
def agents_disagree(error: Traceback, log: Log) -> Finding | None:
    for complaint, message in _DISAGREEMENTS.items():
        if match := error.says(complaint):
            return likely("agent-mismatch", message.format(*map(quoted, match.groups())))
    if error.says(r"'__all__': True\|False must be included") or (
        error.says("^'__all__'") and error.at("^ray/rllib/")
    ):
        return likely(
            "bad-flag",
            "The dict of done flags from `step()` lacks the key `'__all__'`.",
            "Add `'__all__'`, which is true when the whole episode is over.",
            subject="terminated",
        )
    return None
