"""Intercepts the method calls of one instance without adding anything to its `__dict__`.

An env may copy or serialize its attributes, so the hook is a descriptor on its class. The class itself and
all other instances, copies included, get the original method.
"""

from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from operator import getitem
from typing import Any

from rlinspect.absent import ABSENT

Interceptor = Callable[..., Any]
"""Takes the method's name, the bound method, and then the arguments of the call."""

_lock = threading.Lock()
_hooks: dict[tuple[int, str], MethodHook] = {}


@contextmanager
def intercept_method(instance: object, name: str, interceptor: Interceptor) -> Iterator[None]:
    """Route each call of `instance.name` through `interceptor`."""
    cls = type(instance)
    with _lock:
        hook = _hooks.get((id(cls), name)) or MethodHook(cls, name)
        setattr(cls, name, hook)
        _hooks[id(cls), name] = hook
        hook.interceptors[id(instance)] = interceptor
    try:
        yield
    finally:
        with _lock:
            hook.interceptors.pop(id(instance), None)
            if not hook.interceptors and _hooks.get((id(cls), name)) is hook:
                del _hooks[id(cls), name]
                delattr(cls, name) if hook.original is ABSENT else setattr(cls, name, hook.original)


class MethodHook:
    """A data descriptor, so that it also intercepts a method that the instance assigns to itself."""

    def __init__(self, cls: type, name: str) -> None:
        self._cls, self._name = cls, name
        self.original = vars(cls).get(name, ABSENT)
        self.__wrapped__ = inspect.getattr_static(cls, name, None)
        self.interceptors: dict[int, Interceptor] = {}

    def __get__(self, instance: Any, owner: type) -> Any:
        name = self._name
        attributes = () if instance is None else getattr(instance, "__dict__", ())
        if name in attributes and inspect.getattr_static(owner, name) is self:  # Not by way of `super()`.
            method = instance.__dict__[name]
        elif self.original is ABSENT:
            method = getattr(super(self._cls, owner if instance is None else instance), name)
        elif bind := getattr(type(self.original), "__get__", None):
            method = bind(self.original, instance, owner)
        else:
            method = self.original
        interceptor = self.interceptors.get(id(instance))
        return _InterceptedMethod(interceptor, name, method) if interceptor else method

    def __set__(self, instance: object, value: Any) -> None:
        vars(instance)[self._name] = value.__wrapped__ if type(value) is _InterceptedMethod else value

    def __delete__(self, instance: object) -> None:
        if vars(instance).pop(self._name, ABSENT) is ABSENT:
            raise AttributeError(self._name)

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle stores a notebook's class by value, and assigns its attributes again on loading."""
        return _load_hook, (os.getpid(), id(self._cls), self._name, self.__wrapped__)


def _load_hook(process_id: int, class_id: int, name: str, method: Any) -> Any:
    return _hooks.get((class_id, name), method) if process_id == os.getpid() else method


class _InterceptedMethod(partial[Any]):
    """Has the signature and the attributes of the method, and is copied and pickled as the method."""

    @property
    def __wrapped__(self) -> Any:
        return self.args[1]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.args[1], name)

    def __reduce__(self) -> tuple[Any, ...]:
        return getitem, ((self.args[1],), 0)
