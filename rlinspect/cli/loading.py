"""From `file.py:name` or `module:name` to the object that it names."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from rlinspect.report import InputError

# A path may hold a colon, and so may the expression after it. pytest's users write two.
_PLACE_AND_NAME = re.compile(r"(.+?\.py|[\w.]+)::?(?![\\/])(.*)", re.DOTALL | re.IGNORECASE)
_VERSIONED_ID = re.compile(r"[\w./-]+-v\d+")


def start_path_at(folder: str) -> None:
    """Python put the folder of the `rlinspect` command first, where it would have put the user's."""
    is_safe = sys.flags.isolated or getattr(sys.flags, "safe_path", False)
    if not is_safe:
        sys.path[0] = folder


def refuse_notebook(name: str, instead: str) -> None:
    if name.lower().endswith(".ipynb"):
        raise InputError(f"{name} is a notebook. Run `%load_ext rlinspect` in it, then {instead}.")


def env_named(text: str) -> Any:
    """A registered id stays a string, once the module that registers it has run."""
    refuse_notebook(text.rpartition(":")[0] or text, "`%rlcheck env`")
    if _is_file(text):
        text += ":"
    if not (match := _PLACE_AND_NAME.fullmatch(text)):
        return _registered(text)
    place, name = match.groups()
    module = _module(place)
    if not name:
        choices = " or ".join(f"`{place}:{each}`" for each in _env_classes(module) or ["MyEnv"])
        raise InputError(f"Name the env after a colon, as in {choices}.")
    return name if _VERSIONED_ID.fullmatch(name) else object_named(text)


def object_named(text: str) -> Any:
    if not (match := _PLACE_AND_NAME.fullmatch(text)):
        raise InputError(f"`{text}` is neither `file.py:name` nor `module:name`.")
    place, expression = match.groups()
    module = _module(place)
    if expression.isidentifier() and not hasattr(module, expression):
        close = get_close_matches(expression, vars(module), 1) or _env_classes(module)[:1]
        hint = f" Did you mean `{close[0]}`?" if close else ""
        raise InputError(f"{place} defines no `{expression}` when it is imported.{hint}")
    with _users_code(f"`{expression}`"):
        return getattr(module, expression) if expression.isidentifier() else eval(expression, vars(module))


def _registered(text: str) -> str:
    from gymnasium.envs.registration import registry

    # gymnasium has better words for an id with a typo or the wrong version.
    if _VERSIONED_ID.fullmatch(text) or any(text == name.rpartition("-v")[0] for name in registry):
        return text
    raise InputError(f"`{text}` is no registered id. Name your own env as `file.py:name` or `module:name`.")


def _is_file(place: str) -> bool:
    return place.lower().endswith(".py")


def _env_classes(module: ModuleType) -> list[str]:
    return [
        name
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__ and hasattr(value, "step")
    ]


@cache
def _module(place: str) -> ModuleType:
    is_file = _is_file(place)
    if is_file and not Path(place).is_file():
        raise InputError(f"There is no file {place}.")
    sys.argv = [place]  # for a module that parses its arguments on import
    with _users_code(f"Importing {place}"):
        return _imported(Path(place).resolve()) if is_file else import_module(place)


def _imported(file: Path) -> ModuleType:
    """The file sees its neighbours as a script does, and its package, if it is in one."""
    packages = list(takewhile(lambda folder: (folder / "__init__.py").exists(), file.parents))
    sys.path.insert(0, str(file.parents[len(packages)]))
    if packages:
        sys.path.append(str(file.parent))
        return import_module(".".join([*(folder.name for folder in reversed(packages)), file.stem]))
    name = file.stem.replace(".", "_")
    if getattr(sys.modules.get(name), "__file__", None) == str(file):
        return sys.modules[name]
    while name in sys.modules:
        name += "_"
    loader = SourceFileLoader(name, str(file))
    spec = spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


@contextmanager
def _users_code(doing: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        from rlinspect.source.files import last_user_line

        source = last_user_line(error.__traceback__)
        lines = [f"{doing} raised {type(error).__name__}: {str(error).strip()[:500]}"]
        if source:
            lines.append(f"{source.place}: {source.text}")
        if isinstance(error, SystemExit):
            lines.append('Put what only a script should do under `if __name__ == "__main__":`.')
        raise InputError("\n".join(lines)) from error
