"""Envs with one fault each, and healthy ones. `# blamed` marks the line that a report must name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Expected:
    code: str | None
    path: tuple = ()
    severity: str = "error"
    edit: bool | None = None
    """Whether an edit must be offered, or must not be. Any edit that is offered must mend the env."""
    made: bool = True
    steps: int = 200


def faulty(code, *path, **details):
    def mark(maker):
        maker.expected = Expected(code, path, **details)
        return maker

    return mark


healthy = faulty(None)
