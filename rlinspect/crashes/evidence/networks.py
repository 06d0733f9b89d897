"""A torch network whose first layer does not take the observation that it was given."""

from __future__ import annotations

import ast
from math import prod
from typing import Any

from rlinspect.crashes.evidence.judging import single_spec
from rlinspect.crashes.evidence.policies import SAME_WRAPPERS, mismatch_verdict
from rlinspect.crashes.evidence.verdict import Verdict
from rlinspect.crashes.layers import SIZES, failed_layer, is_first, refused_inputs
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.stops import held
from rlinspect.crashes.terms import Term
from rlinspect.report import Source
from rlinspect.structure import ABSENT, Spec, is_a


def first_layer(scene: Scene) -> Verdict | None:
    """A fault of the env would have been found before this look, so here the observation fits its space."""
    stop = failed_layer(scene.stops)
    if stop is None or not scene.symptoms & {"shape", "dtype"}:
        return None
    layer, given = stop.owner, stop.names["input"]
    is_in_sb3 = scene.trainer == "sb3"
    if not is_first(stop, scene.stops):
        # Stable-Baselines3 makes every input fit, so there the layers disagree.
        return Verdict() if is_in_sb3 else None
    specs = map(single_spec, scene.envs() if is_in_sb3 else scene.flow.observed_envs(scene.flow.feeding))
    spec = next(
        (spec for spec in specs if _is_shaped_like(tuple(given.shape), spec) or _wants_one_hot(layer, spec)),
        None,
    )
    if spec is None:
        return None
    start = f"The observation fits its space, `{spec.label}`, but the first layer, `{layer!r}`,"
    if "shape" not in scene.symptoms:
        message = f"{start} has {layer.weight.dtype} weights and was given {given.dtype}."
        advice = f"Cast the observation on its way in: `torch.as_tensor(obs, dtype={layer.weight.dtype})`."
        source: Source | None = scene.flow.stops[-1].source()
    else:
        message = f"{start} was given a tensor of shape {tuple(given.shape)}."
        advice, source = _advice(layer, spec), _line_that_built(scene, layer)
    return mismatch_verdict(message, advice, source)


def weights_for_another_env(scene: Scene) -> Verdict | None:
    """`load_state_dict` refuses a first layer that fits the env at hand, and differs only in its input."""
    sizes = refused_inputs(scene.stops, scene.causes[0].message) if scene.causes else None
    if sizes is None:
        return None
    saved, own = sizes
    for spec in map(single_spec, scene.envs(anywhere=True)):
        if _is_shaped_like((own,), spec):
            message = (
                f"The saved weights are for observations of {saved} numbers, "
                f"but this network takes {own}, as the env's `{spec.label}` has."
            )
            return mismatch_verdict(message, SAME_WRAPPERS, scene.flow.stops[0].source())
    return None


def _is_shaped_like(shape: tuple[int, ...], spec: Spec) -> bool:
    """Whether this may be a batch of observations, flattened or not."""
    own = held(spec, "shape")
    return own is not None and any(prod(shape[start:]) == prod(own) for start in range(len(shape)))


def _wants_one_hot(layer: Any, spec: Spec) -> bool:
    return spec.kind == "Discrete" and bool(held(layer, "in_features") == spec.space.n)


def _advice(layer: Any, spec: Spec) -> str:
    if _wants_one_hot(layer, spec):
        code = f"torch.nn.functional.one_hot(torch.as_tensor(obs), {layer.in_features}).float()"
        return f"The layer takes one input for each state, not the state's number. Give it `{code}`."
    shape = held(spec, "shape")
    if is_a(layer, "torch.Linear"):
        if layer.in_features == prod(shape):
            return "Flatten each observation before this layer, as `nn.Flatten()` does."
        return f"Size the layer for the space's {prod(shape)} numbers, or use the env that it was built for."
    if len(shape) == 3 and shape[-1] == layer.in_channels:
        return "torch wants the channels first. Use `obs.permute(0, 3, 1, 2)` on a batch."
    return "Give the layer as many input channels as the observation has, with the channels first."


def _line_that_built(scene: Scene, layer: Any) -> Source | None:
    """The only call of the layer's class whose known sizes are the layer's."""
    sizes = next(
        [getattr(layer, name) for name in names] for kind, names in SIZES.items() if is_a(layer, kind)
    )

    def could_be(call: Term) -> bool:
        given = (call._replace(node=node) for node in call.node.args)
        return call._replace(node=call.node.func).value is type(layer) and all(
            not isinstance(term.node, ast.Constant) or term.value in (size, ABSENT)
            for term, size in zip(given, sizes)
        )

    calls = list(scene.flow.calls(could_be))
    running = [call for call in calls if call.scope.file.name == calls[0].scope.file.name]
    lines = {call.node.lineno for call in running}
    return running[0].source() if len(lines) == 1 else scene.flow.stops[0].source()
