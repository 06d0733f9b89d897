"""What the user is working with. The checks keep quiet about the rest."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any

from rlinspect.installation.disk import Disk, package_of
from rlinspect.installation.failure import Failure
from rlinspect.installation.live import (
    attributes,
    functions_in,
    is_a,
    is_own,
    module_of,
    namespace,
    nested,
    top,
)
from rlinspect.installation.probe import RL_PACKAGES
from rlinspect.installation.requirements import always_needs, closure

# Trainers import gym if it is there, only to recognise its envs, so being loaded does not mean being used.
_LOADED_IN_PASSING = {"gym"}
_ENV_INTERFACES = ("gymnasium", "gym", "pettingzoo", "dm-env")


class Work:
    """With `thorough`, as in the doctor, the checks also cover what nothing is using just now."""

    def __init__(
        self, envs: Iterable[Any], error: BaseException | None = None, thorough: bool = False
    ) -> None:
        self.envs = list(envs)
        self.failure = Failure(error)
        self.thorough = thorough
        self.disk = Disk()

    @cached_property
    def classes(self) -> list[type]:
        """The envs' classes with their bases."""
        kinds = (env if is_a(env, type) else type(env) for env in self.envs)
        return list({id(base): base for kind in kinds for base in kind.__mro__}.values())

    @cached_property
    def uses(self) -> list[tuple[str, Any]]:
        """The global names, with their values, that the user's part of the envs can reach."""
        uses: list[tuple[str, Any]] = []
        queue, seen = list[Any](self.classes), set()
        for thing in queue:
            # All things from one of the user's files reach the same names.
            key = module_of(thing) if is_own(module_of(thing)) else id(thing)
            if key not in seen:
                seen.add(key)
                reached = list(_globals_used_by(thing))
                uses += reached
                queue += [value for _, value in reached]
        return uses

    @cached_property
    def modules(self) -> set[str]:
        """Dotted names, and the top-level name of each."""
        things = [*self.classes, *(value for _, value in self.uses)]
        in_notebook = {top(module_of(value)) for value in list(namespace("__main__").values())}
        loaded = {module for module in RL_PACKAGES if module in sys.modules}
        names = {*map(module_of, things), *self.failure.modules, *loaded - (_LOADED_IN_PASSING - in_notebook)}
        return names | set(map(top, names))

    @cached_property
    def packages(self) -> set[str]:
        """The names to install."""
        names = {package_of(module) for module in self.modules if "." not in module}
        if self.thorough:
            names |= set(RL_PACKAGES.values()) - _LOADED_IN_PASSING
            installs = self.disk.installs.values()
            names |= {install.name for install in installs if always_needs(install, _ENV_INTERFACES)}
        return names & self.disk.copies.keys()

    @cached_property
    def needed(self) -> dict[str, set[str]]:
        """`packages` and all that they need, with the extras asked of each. It takes a while."""
        return closure(self.packages, self.disk)

    def depends_on(self, name: str) -> bool:
        return name in self.packages or (self.thorough and name in self.needed)


def _globals_used_by(thing: Any) -> Iterator[tuple[str, Any]]:
    module = module_of(thing)
    if is_own(module):
        yield from ((name, value) for name, value in list(namespace(module).items()) if name[:2] != "__")
    elif module == "__main__" or module not in sys.modules:
        # A notebook's globals hold all that it ever did, so only the names in the code count.
        kind = thing if is_a(thing, type) else type(thing)
        members = [thing] if is_a(thing, FunctionType) else attributes(kind).values()
        for function in functions_in(members):
            names = _names_in(function.__code__) & function.__globals__.keys()
            yield from ((name, function.__globals__[name]) for name in names)


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(*map(_names_in, nested(code)))
