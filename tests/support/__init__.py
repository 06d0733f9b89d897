"""What the tests share."""

from tests.support.kernel import Kernel, Ran
from tests.support.requirements import has, legacy_python, loopback_only, needs

__all__ = ["Kernel", "Ran", "has", "legacy_python", "loopback_only", "needs"]
