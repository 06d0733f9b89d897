"""Ways to build a fresh env like one that crashed, from a trainer's config or from the user's own code."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from copy import copy
from functools import partial
from importlib import import_module
from typing import Any

from rlinspect.crashes.flow import is_users_env_class
from rlinspect.crashes.scene import Scene
from rlinspect.crashes.stops import held
from rlinspect.crashes.terms import Term
from rlinspect.envs import layers
from rlinspect.envs.habits import hands_on_unchanged
from rlinspect.source.syntax import called_name, local_names

Maker = Callable[[], Any]
_TAKE_MAKERS = ("DummyVecEnv", "SubprocVecEnv", "SyncVectorEnv", "AsyncVectorEnv")
_WRITE_FILES = ("RecordVideo", "Monitor")
_MOST_MAKERS = 4


def from_config(config: Mapping[str, Any], scene: Scene) -> Iterator[Maker]:
    """As RLlib builds the env of its first worker."""
    env = config["env"]
    settings = dict(config.get("env_config") or {})
    context = sys.modules.get("ray.rllib.env.env_context")
    given = context.EnvContext(settings, worker_index=1, num_workers=1) if context else settings
    if not isinstance(env, str):
        yield partial(env, given)
        return
    creators = list(_registered(env, scene))
    yield from (partial(creator, given) for creator in creators[:1])
    if not creators:
        yield partial(_from_id, env, settings, given)


def from_lost_config(scene: Scene) -> Iterator[Maker]:
    """For an RLlib config that was never bound to a name, or only in a function that has returned."""
    for call in scene.flow.calls(lambda call: called_name(call.node) == "environment"):
        if getattr(call.scope.node, "name", None) in scene.words or call.source().text in scene.cell:
            with suppress(NameError, TypeError, KeyError):
                settings = _bound(call, lambda env, *, env_config=None, **others: None)
                yield from from_config(settings, scene)
                return
    if "env_config" not in scene.words:  # or else the defaults might give another env than the one that ran
        for kind in filter(is_users_env_class, scene.named):
            yield from from_config({"env": kind}, scene)


def _registered(name: str, scene: Scene) -> Iterator[Any]:
    """Tune's registry is gone after `ray.shutdown()`, but the call that filled it is still in the code."""
    for call in scene.flow.calls(lambda call: called_name(call.node) == "register_env"):
        with suppress(Exception):
            key, creator = _bound(call, lambda name, env_creator: None).values()
            if key == name:
                yield creator
    if registry := sys.modules.get("ray.tune.registry"):
        with suppress(Exception):
            yield registry._global_registry.get(registry.ENV_CREATOR, name)


def _from_id(name: str, settings: dict[str, Any], given: Any) -> Any:
    module, _, kind = name.rpartition(".")
    if module and ":" not in name and kind.isidentifier():
        return getattr(import_module(module), kind)(given)
    is_on_gym = (
        "gym" in vars(sys.modules.get("ray.rllib.env.utils", sys)) and sys.modules["ray.rllib.env.utils"].gym
    )
    return (is_on_gym or import_module("gymnasium")).make(name, **settings)


def from_vector_calls(scene: Scene) -> Iterator[Maker]:
    """The functions that the user's code gave to a vector env, which may not have kept them."""
    for call in scene.flow.calls(lambda call: called_name(call.node) in (*_TAKE_MAKERS, "make_vec_env")):
        makers: list[Maker] = []
        with suppress(Exception):
            if called_name(call.node) in _TAKE_MAKERS:
                makers = list(_evaluate(call, (call.node.args or [call.node.keywords[0].value])[0]))
            else:
                makers = [partial(_as_make_vec_env_does, **_bound(call, _evaluate(call, call.node.func)))]
        yield from makers[:_MOST_MAKERS]


def _as_make_vec_env_does(env_id: Any, **options: Any) -> Any:
    make = partial(import_module("gymnasium").make, env_id) if isinstance(env_id, str) else env_id
    env, wrap = make(**options.get("env_kwargs") or {}), options.get("wrapper_class")
    return wrap(env, **options.get("wrapper_kwargs") or {}) if wrap else env


def from_classes(scene: Scene) -> Iterator[Maker]:
    """Repeats the calls of the user's env classes, where no env outlived its function."""
    for kind in scene.flow.env_classes:
        yield from (partial(_evaluate, call, call.node) for call in _calls_of(kind, scene)[:_MOST_MAKERS])


def from_layers(env: Any, scene: Scene) -> Iterator[Maker]:
    """Repeats the calls that built each layer, leaving out the wrappers that only keep records."""
    *wrappers, core = layers(env)
    kept = [w for w in reversed(wrappers) if not (hands_on_unchanged(w) or type(w).__name__ in _WRITE_FILES)]

    def wrapped(make_core: Maker) -> Any:
        fresh = make_core()
        for wrapper in kept:
            fresh = _rewrapped(fresh, wrapper, scene)
        limit = next((w for w in wrappers if type(w).__name__ == "TimeLimit"), None)
        return type(limit)(fresh, held(limit, "_max_episode_steps")) if limit is not None else fresh

    yield from (partial(wrapped, make) for make in _core_makers(core, scene))


def _core_makers(core: Any, scene: Scene) -> Iterator[Maker]:
    kind, spec = type(core), held(core, "spec")
    if isinstance(settings := held(spec, "kwargs"), dict):  # it came from `gym.make`
        entry = held(spec, "entry_point")
        make: Any = entry if callable(entry) else kind
        yield partial(make, **settings)
        return
    calls = _calls_of(kind, scene)[:_MOST_MAKERS]
    yield from (partial(_evaluate, call, call.node) for call in calls)
    if not calls and len(inspect.signature(kind).parameters) == 0:
        yield kind


def _rewrapped(fresh: Any, wrapper: Any, scene: Scene) -> Any:
    kind = type(wrapper)
    if (
        (saved := held(wrapper, "_saved_kwargs")) is not None
        and "__init__" in vars(kind)
        and kind.__module__.startswith("gymnasium.")
    ):
        return kind(fresh, **saved)
    for call in _calls_of(kind, scene):
        node = copy(call.node)
        node.args, node.keywords = node.args[1:], [word for word in node.keywords if word.arg != "env"]
        with suppress(NameError):
            arguments, keywords = _arguments(call._replace(node=node))
            return kind(fresh, *arguments, **keywords)
    return kind(fresh)


def _calls_of(kind: type, scene: Scene) -> list[Term]:
    # By name, so that a class that was since mended and defined again is the one that runs.
    return list(scene.flow.calls(lambda call: called_name(call.node) == kind.__name__))


def _bound(call: Term, function: Any) -> dict[str, Any]:
    arguments, keywords = _arguments(call)
    return inspect.signature(function).bind(*arguments, **keywords).arguments


def _arguments(call: Term) -> tuple[tuple[Any, ...], dict[str, Any]]:
    collector = ast.parse("lambda *arguments, **keywords: (arguments, keywords)", mode="eval").body
    found: tuple[tuple[Any, ...], dict[str, Any]] = _evaluate(
        call, ast.Call(collector, call.node.args, call.node.keywords)
    )
    return found


def _evaluate(call: Term, node: ast.expr) -> Any:
    """An expression of the user's, with the names that it had. A local that is gone raises NameError."""
    scope = call.scope
    gone = local_names(scope.node) - scope.names.keys()
    names = {name: value for name, value in {**scope.globals, **scope.names}.items() if name not in gone}
    return eval(compile(ast.fix_missing_locations(ast.Expression(node)), scope.file.name, "eval"), names)
