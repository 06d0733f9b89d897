"""Errors from a network that was given an input that it was not built for."""

from __future__ import annotations

from rlinspect.crashes.logs.patterns.registry import fallback, likely, pattern, unsettled
from rlinspect.crashes.logs.records import SHAPE, Log, Traceback, quoted
from rlinspect.report import Finding

_HIDDEN_WIDTHS = {32, 64, 128, 256, 512, 1024, 2048}


@pattern
def pair_passed_to_predict(error: Traceback, log: Log) -> Finding | None:
    if not error.says(r"You have passed a tuple to the predict\(\) function"):
        return None
    return likely(
        "reset-pair-as-observation",
        "`predict()` was given the whole `(observation, info)` pair from `reset()`.",
        blame="caller",
    )


@pattern
def another_space(error: Traceback, log: Log) -> Finding | None:
    spaces = error.says(r"(Observation|Action) spaces do not match: ([^!]{1,5000}) != (.*)")
    if not spaces:
        return None
    model, env = (quoted(" ".join(space.split()), 100) for space in spaces.groups()[1:])
    subject = spaces[1].lower()
    message = f"The model was built for the {subject} space `{model}`, but the env has `{env}`."
    return likely("model-mismatch", message, blame="caller", subject=subject)


@pattern
def refused_observation(error: Traceback, log: Log) -> Finding | None:
    refusal = _refusal(error)
    if refusal is None:
        return None
    code, message, path = refusal
    # In training the model has its env's space, so there the env is at fault.
    if error.through(":collect_rollouts$") and not error.through(":evaluate_policy$"):
        return likely(code, message, path=path)
    if error.through(":predict$"):
        return likely("model-mismatch", message, blame="caller")
    return unsettled(
        "model-mismatch", f"{message} The env may break its space, or the model be another env's."
    )


def _refusal(error: Traceback) -> tuple[str, str, tuple[str, ...]] | None:
    """What Stable-Baselines3 holds against an observation: the code if the env is at fault, and the path."""
    if shapes := error.says(rf"Unexpected observation shape {SHAPE} for .{{1,400}}?please use {SHAPE}"):
        message = f"The observation has shape {shapes[1]}, but the model's space says {shapes[2]}."
        return "wrong-shape", message, ()
    if error.says("The observation provided is a dict but the obs space is"):
        return "wrong-structure", "The observation is a dict, but the model's space is no `Dict`.", ()
    reads_keys = error.at("torch_layers.py:forward|utils.py:is_vectorized_dict_observation")
    if reads_keys and error.says("^only integers, slices"):
        return "wrong-structure", "The observation is one array, but the model's space is a `Dict`.", ()
    key = error.missing_key
    if key and reads_keys:
        return "missing-key", f"The observation lacks the key `'{key}'`, which the model's space has.", (key,)
    if key and error.at("policies.py:obs_to_tensor|preprocessing.py:preprocess_obs"):
        return "extra-key", f"The observation has the key `'{key}'`, which the model's space lacks.", (key,)
    return None


@pattern
def container_for_tensor(error: Traceback, log: Log) -> Finding | None:
    kind = error.says(r"'(tuple|list|dict|OrderedDict|numpy\.ndarray)' object has no attribute 'float'")
    if not (kind and error.at("^ray/rllib/") and "obs" in error.site.text):
        return None
    if kind[1] == "numpy.ndarray":
        return likely(
            "wrong-type", "The observation holds `None`, text or other objects, so it makes no tensor."
        )
    if kind[1] == "tuple" and error.through(":compute_single_action"):
        return unsettled(
            "reset-pair-as-observation",
            "The policy was given a tuple where it takes one array. "
            "It may be the `(observation, info)` pair from `reset()`.",
            blame="caller",
        )
    code = "wrong-type" if kind[1] in ("tuple", "list") else "wrong-structure"
    return likely(
        code,
        f"The observation is a {kind[1]} where the space has one array. "
        "RLlib takes each of its items for a separate input.",
        "Return one numpy array with the space's shape and dtype.",
    )


@fallback
def layer_input(error: Traceback, log: Log) -> Finding | None:
    in_rllib = error.through(r"^ray/rllib/.*:_?(?:sample|compute_single_action|forward_inference)$")
    by_hand = any(frame.is_users and frame.names_an_observation for frame in error.frames)
    if not (in_rllib or by_hand or error.through(r"^stable_baselines3/common/policies.py")):
        return None
    if dtypes := error.says(r"must have the same dtype, but got (\w{1,20}) and (\w{1,20})"):
        return unsettled(
            "wrong-dtype",
            f"A layer with {dtypes[2]} weights was given {dtypes[1]} numbers. The observation may have "
            "another dtype than its space, or need a cast on its way to the model.",
        )
    if image := error.says(r"expected input\[(?:\d+, )?(\d+, \d+, (\d+))\] to have (\d+) channels"):
        message = f"A convolution for {image[3]} channels was given an image of shape ({image[1]})."
        if by_hand and image[2] == image[3]:
            fix = "Move the channels to the front, as `permute(0, 3, 1, 2)` does for a batch."
            return likely("model-mismatch", f"{message} It takes the channels first.", fix, blame="caller")
        return unsettled("model-mismatch", message, blame="caller")
    sizes = error.says(r"cannot be multiplied \((\d{1,12})x([1-9]\d{0,11}) and ([1-9]\d{0,11})x\d+\)")
    if not sizes:
        return None
    rows, given, taken = map(int, sizes.groups())
    message = f"A layer that takes {taken} numbers was given {given}."
    # On its old API stack RLlib builds the model from the space, and passes a Box on unchecked.
    if error.through("rollout_worker.py:sample$") and not error.through("^:forward"):
        return likely(
            "wrong-shape", f"The observation has {given} numbers, but its policy's space has {taken}."
        )
    if in_rllib and error.site.is_users and {given, taken} <= _HIDDEN_WIDTHS:
        return None
    if in_rllib:
        return unsettled(
            "wrong-shape",
            f"{message} The observation may have another shape or other keys than its space, the space "
            "may be one that RLlib cannot flatten, or the model may be built for another env.",
        )
    # Hidden layers have round widths. Any other width whose rows add up to the layer's is a grid.
    is_grid = given % 8 and given % 10 and taken > given and taken % given == 0 and rows * given % taken == 0
    if by_hand and is_grid:
        return likely(
            "model-mismatch",
            f"{message} The observation seems to be {taken // given} rows of {given}, which the model "
            "expects as one flat vector.",
            "Flatten each observation before the first layer, as `nn.Flatten()` does.",
            blame="caller",
        )
    return unsettled(
        "model-mismatch",
        f"{message} The observation may have another shape than its space, the model may be built for "
        "another observation, or two of its layers may disagree.",
        blame="caller",
    )
