"""Spaces that are missing, or that a trainer refuses."""

from __future__ import annotations

from dataclasses import replace

from rlinspect.crashes.logs.patterns.registry import likely, pattern
from rlinspect.crashes.logs.records import Log, Traceback
from rlinspect.report import Finding

_REFUSALS = {
    r"Nested observation spaces are not supported": (
        "Stable-Baselines3 takes no `Dict` or `Tuple` inside another."
    ),
    r"\) (observation|action) space is not supported": (
        "Stable-Baselines3 does not take this kind of {0} space."
    ),
    r"The algorithm only supports .{1,600} as action spaces": (
        "This algorithm does not take this kind of action space."
    ),
    r"Continuous action space must have a finite": (
        "Stable-Baselines3 needs finite bounds on a `Box` of actions."
    ),
    r"You should use NatureCNN only with images": "`CnnPolicy` takes only uint8 images from 0 to 255.",
    r"No default encoder config for obs space": "RLlib has no default model for this observation space.",
    r"No default configuration for obs shape": (
        "RLlib has no default convolution filters for images of this shape."
    ),
    (
        r"Unsupported action space: |action spaces are not supported|Action space has multiple dimensions"
        r"|Action space .{1,400} is not supported for"
    ): "RLlib does not take this action space for this algorithm.",
    r"has a dynamic shape so its not possible to make a static shared": (
        "`AsyncVectorEnv` takes a space of changing size only with `shared_memory=False`."
    ),
}


@pattern
def refused_space(error: Traceback, log: Log) -> Finding | None:
    if error.says(r"You must use `?MultiInputPolicy`? when working with dict"):
        return likely(
            "unsupported-space",
            "This policy does not take a `Dict` observation.",
            'Use `"MultiInputPolicy"`.',
            blame="caller",
        )
    for refusal, message in _REFUSALS.items():
        if match := error.says(refusal):
            fix = (
                "Choose an algorithm that takes it, or convert the actions in an `ActionWrapper`."
                if "ction" in match[0]
                else ""
            )
            found = likely("unsupported-space", message.format(*match.groups()), fix)
            return replace(found, subject="action") if fix else found
    if error.says(r"'NoneType' object has no attribute '\w{0,40}encoder_config'") and error.at("^ray/rllib/"):
        return likely(
            "unsupported-space",
            "RLlib has no default model for this observation space. It takes a flat `Box` or an image.",
            "Flatten the observation, as the `FlattenObservations` connector does, or bring your own "
            "`RLModule`.",
        )
    if error.says("Kernel size can't be greater") and error.at("common/torch_layers.py:__init__"):
        return likely(
            "unsupported-space",
            "`CnnPolicy` takes images of at least 36 by 36.",
            'Enlarge the image, use `"MlpPolicy"`, or bring your own features extractor.',
        )
    if (
        error.says("NoneType")
        and error.at(r"dummy_vec_env.py:__init__|preprocessors.py:__init__")
        and "shape" in error.site.text
    ):
        return likely(
            "unsupported-space",
            "The trainer needs a fixed shape, and a part of the observation space, such as a `Text` or a "
            "`Sequence`, has none.",
            "Describe that part with a `Box` of a fixed size.",
        )
    return None


@pattern
def missing_space(error: Traceback, log: Log) -> Finding | None:
    if not error.site.is_rl_library:
        return None
    if differing := error.says(
        r"(?:sub-environments|Some environments have an) (observation|action) "
        r"(?:spaces are not|spaces do not|space different)"
    ):
        message = f"The envs of a vector env have different {differing[1]} spaces."
        return likely("bad-space", message, "Build each of them with the same settings and wrappers.")
    absent = error.says(r"'(\w{1,80})' object has no attribute '(observation_space|action_space)'")
    if (
        absent
        and "env" in error.site.text
        and absent[1] not in ("NoneType", "function", "str", "list", "tuple")
    ):
        return likely("bad-space", f"`{absent[1]}` has no `{absent[2]}`.")
    if error.at(":obs_space_info|:flatten_space") and error.says("has no attribute 'shape'|^Unknown space"):
        return likely(
            "bad-space",
            "The observation space is not a gymnasium space. "
            "A plain dict of spaces needs `spaces.Dict` around it.",
        )
    return None
