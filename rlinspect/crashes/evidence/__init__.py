"""What a crash left behind, read one kind at a time. Nothing here runs the user's code."""

from __future__ import annotations

from collections.abc import Callable

from rlinspect.crashes.evidence import (
    calls,
    handmade,
    ids,
    libraries,
    loops,
    nans,
    nests,
    networks,
    pairs,
    policies,
    spaces,
    texts,
)
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.scene import Scene

__all__ = ["Verdict", "verdict_on"]

# The first that gives a verdict decides, so the more direct evidence comes first.
_LOOKS: tuple[Callable[[Scene], Verdict | None], ...] = (
    calls.unpacked_wrongly,
    spaces.built_wrongly,
    spaces.too_new_for_rllib,
    calls.raised_by_the_env,
    pairs.pair_from_caller,
    handmade.written_by_the_caller,
    policies.model_for_another_env,
    libraries.held_by_a_library,
    nests.two_structures,
    loops.held_in_a_variable,
    loops.ragged_collection,
    policies.model_for_another_observation,
    spaces.declared_wrongly,
    ids.registered_only_here,
    networks.first_layer,
    networks.weights_for_another_env,
    nans.nan_in_a_model,
    texts.told_by_the_text,
    texts.swallowed_by_rllib,
)


def verdict_on(scene: Scene) -> Verdict:
    """A look may trip over an odd object. That counts as a failure only if no other look has an answer."""
    failures = []
    for look in _LOOKS:
        try:
            if verdict := look(scene):
                return verdict
        except Exception as failure:
            failures.append(failure)
    if failures and scene.is_in_a_library:
        raise failures[0]
    return Verdict()
