"""What an interpreter would import, found without importing it.

Other interpreters run this file as a script, so it keeps to the standard library of Python 3.7.
"""

from __future__ import annotations

import json
import os
import re
import sys
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

RL_PACKAGES = {
    "numpy": "numpy",
    "gymnasium": "gymnasium",
    "gym": "gym",
    "ray": "ray",
    "stable_baselines3": "stable-baselines3",
    "sb3_contrib": "sb3-contrib",
    "pettingzoo": "pettingzoo",
    "supersuit": "supersuit",
    "shimmy": "shimmy",
    "dm_env": "dm-env",
    "ale_py": "ale-py",
    "mujoco": "mujoco",
    "tree": "dm-tree",
    "torch": "torch",
    "tensorflow": "tensorflow",
    "jax": "jax",
}
"""The name to import, and the name to install."""

# Reports get shared, so no variable that can hold a credential belongs here, index URLs included.
VARIABLES = (
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONNOUSERSITE",
    "PYTHONHASHSEED",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "LD_LIBRARY_PATH",
    "CUDA_VISIBLE_DEVICES",
    "OMP_NUM_THREADS",
    "MUJOCO_GL",
    "SDL_VIDEODRIVER",
)

_METADATA_FOLDER = re.compile(r"(\w[\w.]*)-(\d[^-]*)(?:-.*)?\.(?:dist|egg)-info")


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def entries(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def parse_metadata_name(entry: str) -> tuple[str, str] | None:
    match = _METADATA_FOLDER.fullmatch(entry)
    return (canonical(match[1]), match[2]) if match else None


def installs_in(folder: str) -> list[tuple[str, str, str]]:
    """Each install's name, version and metadata folder. `importlib.metadata` would answer from a cache."""
    named = ((parse_metadata_name(entry), entry) for entry in entries(folder))
    return [(*parts, os.path.join(folder, entry)) for parts, entry in named if parts]


def search_path() -> list[str]:
    folders = (os.path.realpath(entry) for entry in sys.path if isinstance(entry, str) and _exists(entry))
    return list(dict.fromkeys(folders))


def origin(module: str) -> str | None:
    """The file that a first `import module` would run, even if another is loaded."""
    for finder in sys.meta_path:
        with suppress(Exception):
            spec = finder.find_spec(module, None)
            if spec and spec.origin and os.path.exists(spec.origin):
                return spec.origin
    return None


def home(file: str) -> str:
    """The folder on `sys.path` that holds the top-level module with this file."""
    folder, name = os.path.split(file)
    return os.path.realpath(os.path.dirname(folder) if name.startswith("__init__.") else folder)


def is_editable(metadata_folder: str) -> bool:
    try:
        with open(os.path.join(metadata_folder, "direct_url.json"), "rb") as file:
            return bool(json.load(file)["dir_info"]["editable"])
    except (OSError, ValueError, KeyError):
        return False


def describe() -> dict[str, Any]:
    path = search_path()
    installs = [install for folder in path for install in installs_in(folder)]
    packages = {}
    for module, name in RL_PACKAGES.items():
        file = origin(module)
        if file:
            versions = [
                version
                for found, version, folder in installs
                if found == name and (os.path.dirname(folder) == home(file) or is_editable(folder))
            ]
            packages[module] = {"version": " or ".join(dict.fromkeys(versions)), "folder": home(file)}
    return {
        "executable": sys.executable,
        "version": sys.version.split()[0],
        "prefix": os.path.realpath(sys.prefix),
        "is_environment": is_environment(),
        "has_pip": bool(origin("pip")),
        "folder": os.getcwd() if _exists("") else "",
        "path": path,
        "variables": {
            name: re.sub(r"://\S*", "://…", os.environ[name]) for name in VARIABLES if name in os.environ
        },
        "packages": packages,
    }


def is_environment() -> bool:
    """True in a venv or a conda environment, and False in a system's own Python."""
    return sys.prefix != sys.base_prefix or os.path.isdir(os.path.join(sys.prefix, "conda-meta"))


def _exists(entry: str) -> bool:
    try:
        return os.path.exists(entry or os.getcwd())
    except OSError:  # the working folder was deleted
        return False


if __name__ == "__main__":
    # A script in the working folder would have that folder first, and not this one.
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = ["" if entry == here else entry for entry in sys.path]
    with open(sys.argv[1] + ".part", "w") as answer:
        json.dump(describe(), answer)
    os.replace(answer.name, sys.argv[1])
