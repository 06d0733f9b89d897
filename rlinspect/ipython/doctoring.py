"""The magic `%rldoctor`."""

from __future__ import annotations

from IPython.core.error import UsageError

from rlinspect.ipython.arguments import Namespace, magic, split
from rlinspect.ipython.session import present


@magic
def rldoctor(line: str, namespace: Namespace) -> None:
    """Hold what this kernel has loaded against the disk, the terminal and Ray's workers.

    %rldoctor [--python PATH] [--ray]
    """
    from rlinspect.installation import diagnose

    stray, options = split(line, ("python", "ray"))
    if stray or options.get("ray"):
        raise UsageError("%rldoctor takes only the options `--python PATH` and `--ray`.")
    python = options.get("python")
    if python == "":
        raise UsageError("--python needs the path of an interpreter.")
    present(diagnose(python and python.strip("'\""), "ray" in options))
