"""One adapter for each family of envs. All read their results into the same step record."""

from rlinspect.envs import aec, dm, old_gym, parallel, rllib, single, vecenv, vector  # noqa: F401
from rlinspect.envs.adapter import Adapter, Step
from rlinspect.envs.families import adapter_for, is_env, layers
from rlinspect.envs.faults import Fault, Site

__all__ = ["Adapter", "Fault", "Site", "Step", "adapter_for", "is_env", "layers"]
