"""Every exception that one exception carries."""

from __future__ import annotations

from collections.abc import Iterator

MAX_ERRORS = 50
MAX_MESSAGE = 200_000


def chain(error: BaseException | None) -> list[BaseException]:
    """The error with its causes, contexts, group members and the errors that it wraps. Causes come first."""
    seen: set[int] = set()

    def walk(link: object) -> Iterator[BaseException]:
        if isinstance(link, BaseException) and id(link) not in seen and len(seen) < MAX_ERRORS:
            seen.add(id(link))
            # Ray keeps a worker's error in `cause` or `args`; a group has its members in a list in `args`.
            for inner in (link.__cause__, link.__context__, vars(link).get("cause"), *link.args[:4]):
                for member in inner[:MAX_ERRORS] if isinstance(inner, list | tuple) else (inner,):
                    yield from walk(member)
            yield link

    return list(walk(error))


def message(error: BaseException) -> str:
    try:
        return str(error)[:MAX_MESSAGE]
    except Exception:
        return ""
