"""Records which of the user's statements ran, and what their names held. It is on only after a fault."""

from __future__ import annotations

import ast
import sys
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import is_
from types import CodeType, FrameType
from typing import Any

from rlinspect.source.cells import get_file_name
from rlinspect.source.files import is_user_file
from rlinspect.source.retention import RetentionCounter
from rlinspect.source.syntax import File, definition, statement_at
from rlinspect.structure import ABSENT

_MOST_MOMENTS = 50_000
_MOST_NAMES = 300
_GENERATION_BYTES = 16_000_000
"""The trace keeps two generations of large values that the traced code has released."""
END = sys.maxsize


@dataclass(slots=True, eq=False)
class Call:
    code: CodeType
    file: File
    node: Any
    globals: dict[str, Any]
    owner: Any
    """The first argument."""
    start: int
    end: int = END
    result: Any = ABSENT
    last: Moment | None = None


@dataclass(slots=True, eq=False)
class Moment:
    """One run of one statement, with the names and the owner's attributes as they were before it."""

    call: Call
    statement: ast.stmt
    names: dict[str, Any]
    attributes: dict[str, Any]
    start: int
    end: int = END


@dataclass
class Trace:
    envs: Collection[object] = ()
    """The layers of the traced env, which do not count towards the memory limit."""
    moments: deque[Moment] = field(default_factory=lambda: deque(maxlen=_MOST_MOMENTS))
    calls: deque[Call] = field(default_factory=lambda: deque(maxlen=_MOST_MOMENTS))
    now: int = 0
    _definitions: dict[CodeType, Any] = field(default_factory=dict)
    _finished: deque[Moment | Call] = field(default_factory=lambda: deque(maxlen=2 * _MOST_MOMENTS))
    """The finished records that still hold all their values, oldest first."""
    _generation_start: int = 0

    def __post_init__(self) -> None:
        self._retention = RetentionCounter(self.envs)

    @contextmanager
    def recording(self) -> Iterator[None]:
        before = sys.gettrace()
        try:
            sys.settrace(self._enter)
            yield
        finally:
            sys.settrace(before)

    def _enter(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        if code not in self._definitions:
            self._definitions[code] = is_user_file(get_file_name(code)) and definition(code)
        if not self._definitions[code]:
            return None
        file, node = self._definitions[code]
        self.now += 1
        owner = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        call, lines = Call(code, file, node, frame.f_globals, owner, self.now), statement_at(node)
        self.calls.append(call)
        state = getattr(owner, "__dict__", None) if code.co_varnames[:1] == ("self",) else None

        def follow(frame: FrameType, event: str, argument: Any) -> Any:
            statement, last = lines.get(frame.f_lineno), call.last
            if event == "return" or (
                event == "line" and statement and not (last and last.statement is statement)
            ):
                self.now += 1
                if event == "return":
                    call.end, call.result = self.now, argument
                    self._finished.append(call)
                    self._retention.add_value(argument)
                elif statement:
                    attributes = dict(state) if state and len(state) <= _MOST_NAMES else {}
                    call.last = Moment(call, statement, dict(frame.f_locals), attributes, self.now)
                    self.moments.append(call.last)
                if last:
                    self._finish_moment(last, None if event == "return" else call.last, state or {})
            return frame.f_trace  # Naming `follow` would make a cycle that keeps `state` alive.

        return follow

    def _finish_moment(self, moment: Moment, successor: Moment | None, state: dict[str, Any]) -> None:
        """Count the values that `successor` no longer holds, and release old ones if there are too many."""
        moment.end = self.now
        self._finished.append(moment)
        retention = self._retention
        names = successor.names if successor else {}
        attributes = successor.attributes if successor else state
        for before, after in (moment.names, names), (moment.attributes, attributes):
            for name, value in before.items():
                if after.get(name) is not value:
                    retention.add_value(value)
        if (
            successor
            and attributes.keys() == moment.attributes.keys()
            and all(map(is_, attributes.values(), moment.attributes.values()))
        ):
            successor.attributes = moment.attributes
        if retention.byte_count > _GENERATION_BYTES:
            self._release_previous_generation()

    def release_large_values(self) -> None:
        """Free them now: the records form reference cycles, and a check makes one trace after another."""
        self._release_previous_generation()
        self._release_previous_generation()

    def _release_previous_generation(self) -> None:
        """The search treats a released local as unknown, and reads a released attribute from the env."""
        verdicts: dict[int, tuple[bool, Any]] = {}  # Holding the value keeps its id unique.

        def is_kept(value: Any) -> bool:
            if id(value) not in verdicts:
                verdicts[id(value)] = self._retention.is_cheap_to_retain(value), value
            return verdicts[id(value)][0]

        while self._finished and self._finished[0].end <= self._generation_start:
            record = self._finished.popleft()
            if isinstance(record, Call):
                record.result = record.result if is_kept(record.result) else ABSENT
                record.owner = record.owner if is_kept(record.owner) else None
            else:
                record.names = {name: value for name, value in record.names.items() if is_kept(value)}
                record.attributes = {
                    name: value for name, value in record.attributes.items() if is_kept(value)
                }
        self._generation_start = self.now
        self._retention.start_generation()

    def calls_between(self, start: int, end: int) -> list[Call]:
        """Latest first."""
        found = []
        for call in reversed(self.calls):
            if call.start < start:
                break
            if call.start <= end:
                found.append(call)
        return found

    def before(self, time: int) -> Iterator[Moment]:
        """Latest first."""
        return (moment for moment in reversed(self.moments) if moment.start < time)
