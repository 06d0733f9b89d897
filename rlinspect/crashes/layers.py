"""A torch layer that refused its input, or its saved weights."""

from __future__ import annotations

import re

from rlinspect.crashes.stops import Stop
from rlinspect.lineage import is_a

SIZES = {"torch.Linear": ("in_features", "out_features"), "torch._ConvNd": ("in_channels", "out_channels")}
_OTHER_INPUT = r"size mismatch for ([\w.]+): .{0,40}Size\(\[(\d+), (\d+)\]\).{0,80}Size\(\[\2, (\d+)\]\)"


def failed_layer(stops: list[Stop]) -> Stop | None:
    """`stops` run from the innermost frame outwards, here and below."""
    stop = next((stop for stop in stops[:2] if is_a(stop.owner, *SIZES)), None)
    return stop if stop and is_a(stop.names.get("input"), "torch.Tensor") else None


def is_first(layer: Stop, stops: list[Stop]) -> bool:
    """Whether only a cast or a scale came between the call of the network and this layer."""
    given = layer.names["input"]
    calls = [stop.names.get("args") for stop in stops if stop.function == "_call_impl"]
    arguments = (calls[-1] if calls else None) or ()
    if any(stop.library == "ray" for stop in stops):  # RLlib's modules take a batch by column
        arguments = [each.get("obs") if isinstance(each, dict) else each for each in arguments]
    inputs = [each for each in arguments if is_a(each, "torch.Tensor")]
    return given.grad_fn is None and any(each.numel() == given.numel() for each in inputs)


def refused_inputs(stops: list[Stop], message: str) -> tuple[int, int] | None:
    """The saved and the present size of the input, if `load_state_dict` finds no more in the first layer."""
    sizes = stops and stops[0].function == "load_state_dict" and re.search(_OTHER_INPUT, message)
    if not sizes or sizes[1] != next(iter(stops[0].owner.state_dict())):
        return None
    return int(sizes[3]), int(sizes[4])
