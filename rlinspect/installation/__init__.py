"""This interpreter against the disk, the terminal and Ray's workers. Nothing here imports numpy."""

from rlinspect.installation.abi import abi_finding
from rlinspect.installation.asides import ride_along
from rlinspect.installation.diagnosis import diagnose
from rlinspect.installation.pairs import KNOWN_PAIRS, RAY_WITH_NEW_GYM, KnownPair

__all__ = ["KNOWN_PAIRS", "RAY_WITH_NEW_GYM", "KnownPair", "abi_finding", "diagnose", "ride_along"]
