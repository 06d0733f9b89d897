"""gymnasium's Env and its wrappers."""

from __future__ import annotations

from collections.abc import Iterator

from rlinspect.envs.adapter import Adapter
from rlinspect.envs.declarations import signature_faults
from rlinspect.envs.families import family
from rlinspect.envs.faults import Fault


@family("gymnasium.Env")
class GymnasiumEnv(Adapter):
    def declaration_faults(self) -> Iterator[Fault]:
        yield from super().declaration_faults()
        yield from signature_faults(self.env)
