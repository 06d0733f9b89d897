"""The evidence in an exception that can tie it to the installation."""

from __future__ import annotations

import traceback
from functools import cached_property
from types import CodeType, FrameType, ModuleType

from rlinspect.installation.live import is_a, module_of, top

_LONGEST_MESSAGE = 20_000


class Failure:
    """An exception with its causes. Without one, nothing is tied to it."""

    def __init__(self, error: BaseException | None) -> None:
        self.errors: list[BaseException] = []
        while error is not None and not any(error is seen for seen in self.errors):
            self.errors.append(error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        self._stacks = [[frame for frame, _ in traceback.walk_tb(e.__traceback__)] for e in self.errors]

    @cached_property
    def text(self) -> str:
        messages = ("".join(traceback.format_exception_only(error)) for error in self.errors)
        return "".join(message[:_LONGEST_MESSAGE] for message in messages)

    @cached_property
    def modules(self) -> set[str]:
        """Those that the traceback runs through, and those in which something was not found."""
        return {_module(frame) for stack in self._stacks for frame in stack} | self._lacking

    def failed_to_load(self, module: str) -> bool:
        """Whether importing this module or package, or finding a name in it, is what went wrong."""
        return any(module in (name, top(name)) for name in self._lacking)

    def ran(self, code: CodeType) -> bool:
        return any(frame.f_code is code for stack in self._stacks for frame in stack)

    def missing_from(self, kind: type) -> set[str | None]:
        """The attributes that an instance of this class turned out to lack."""
        return {e.name for e in self.errors if isinstance(e, AttributeError) and is_a(e.obj, kind)}

    @cached_property
    def _lacking(self) -> set[str]:
        names = set()
        for error, stack in zip(self.errors, self._stacks):
            # The first frame is the script or the cell, which runs at module level without being imported.
            names |= {_module(frame) for frame in stack[1:] if frame.f_code.co_name == "<module>"}
            if isinstance(error, ImportError):
                names |= {str(error.name), *map(_module, stack[-1:])}
            elif isinstance(error, AttributeError) and is_a(error.obj, ModuleType):
                names.add(module_of(error.obj))
        return names


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
