"""Whether an error that passed through an RL library may have to do with an env."""

from __future__ import annotations

import linecache

from rlinspect.crashes.chain import message
from rlinspect.crashes.layers import failed_layer
from rlinspect.crashes.stops import Stop, held
from rlinspect.crashes.symptoms import codes_behind, symptoms
from rlinspect.crashes.triage.glances import ENV_LIBRARIES, TRAINER_LIBRARIES, declared, kind_of, plainly_fits
from rlinspect.lineage import is_a

_ENV_WORDS = (
    *("env", "obs", "space", "action", "reward", "agent", "reset", ".step", "predict", "flatten"),
    *("worker", "tune", "numpy"),  # another process may have run the env, or the installation be at fault
)
# A space was refused, torch was built for another numpy, or another process failed.
_SET_UP_WORDS = ("space", "images", "numpy is not", "of numpy.", "traceback")
_SPACES = ("observation_space", "action_space")
_SETTING_UP = ("__init__", "__getattr__", "make", "make_vec_env", "load", "save", "render")
_RAYS_SETTINGS = ("ray.rllib.algorithms.", "ray.rllib.utils.deprecation", "ray._common.deprecation")


def may_concern_an_env(error: BaseException, stack: list[Stop]) -> bool:
    """Libraries also refuse settings and miss files. `stack` is the error's own, outermost first."""
    if is_a(error, "gymnasium.ResetNeeded", "gym.ResetNeeded"):
        return False
    said = " ".join([*(linecache.getline(stop.file, stop.line) for stop in stack[-1:]), message(error)])
    if _only_sets_up(stack):
        complaint = (message(error) or said).lower()
        return any(word in complaint for word in _SET_UP_WORDS) or not all(map(_holds_only_ordinary, stack))
    text = " ".join([*(f"{stop.module}.{stop.function}" for stop in stack), said]).lower()
    return bool(symptoms(type(error).__name__, said) - {"assertion"}) or any(w in text for w in _ENV_WORDS)


def _only_sets_up(stack: list[Stop]) -> bool:
    """Then no env has given a value, and only its class or its spaces can be at fault."""
    inside = [stop for stop in stack if stop.library in ENV_LIBRARIES | TRAINER_LIBRARIES]
    if not inside or any(stop.function in ("reset", "step") or "vec" in stop.module for stop in stack):
        return False
    if rays := [stop for stop in inside if stop.library == "ray"]:
        return all(stop.module.startswith(_RAYS_SETTINGS) and "action" not in stop.function for stop in rays)
    return inside[0].function in _SETTING_UP


def _holds_only_ordinary(stop: Stop) -> bool:
    """Whether a library can have nothing against the env and the spaces in its frame."""
    env = None if stop.is_users else stop.names.get("env")
    # A model that was given an id has the spaces of the env that it made.
    spaces = [space for name in _SPACES if (space := held(stop.owner, name)) is not None]
    if env is None or isinstance(env, str):
        return all(map(_is_flat, spaces))
    spaces += (declared(env, name) for name in _SPACES)
    return is_a(env, "gymnasium.Env", "stable_baselines3.VecEnv") and all(map(_is_flat, spaces))


def _is_flat(space: object) -> bool:
    return kind_of(space) == "Discrete" or (kind_of(space) == "Box" and len(held(space, "_shape")) == 1)


def is_in_a_model(stops: list[Stop], shown: set[str]) -> bool:
    """Whether a setting or a network failed while Stable-Baselines3 learnt from a sound observation."""
    site = next(stop for stop in stops if stop.library not in ("torch", "numpy"))
    learning = next((stop for stop in stops if stop.function == "learn" and not stop.is_users), None)
    is_in_torch = failed_layer(stops) or stops[0].module.startswith("torch.distributions")
    if learning is None or not (site.is_users or is_in_torch or site.function.startswith("compute_returns")):
        return False
    if any("predict" in stop.function or "env" in stop.module for stop in stops):
        return False
    model = learning.owner
    batch, space, rows = held(model, "_last_obs"), held(model, "observation_space"), held(model, "n_envs")
    return plainly_fits(batch, space, () if "nan" in shown else codes_behind({"refusal"}), (rows,))
