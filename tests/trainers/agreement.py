import re
from typing import NamedTuple

from tests.trainers.envs import Duck


class Trial(NamedTuple):
    """What a real trainer did, beside the patterns of the errors and warnings that were given for it."""

    error: str
    misbehaviour: str
    patterns: list

    @classmethod
    def of(cls, train, findings):
        """`train` may return how the trainer misbehaved."""
        Duck.illegal.clear()
        patterns = [finding.error_pattern for finding in findings if finding.is_alarm]
        try:
            return cls("", train() or "".join(Duck.illegal[:1]), patterns)
        except Exception as error:
            return cls(str(error.__cause__ or error) or repr(error), "", patterns)

    @property
    def agrees(self):
        if self.error and any(self.patterns):
            return any(re.search(pattern, self.error) for pattern in self.patterns if pattern)
        return bool(self.error or self.misbehaviour) == bool(self.patterns)
