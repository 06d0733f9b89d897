"""The magics and the pop-up. Each imports what it needs only when it runs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rlinspect.ipython import checking, doctoring, fixing, popup, why

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

_MAGICS = {
    ("line", "rlcheck"): checking.rlcheck,
    ("line", "rldiff"): checking.rldiff,
    ("line", "rlfix"): fixing.rlfix,
    ("line", "rldoctor"): doctoring.rldoctor,
    ("line", "rlpopup"): popup.rlpopup,
    ("line", "rlwhy"): why.rlwhy,
    ("cell", "rlwhy"): why.rlwhy_log,
}


def load_ipython_extension(shell: InteractiveShell) -> None:
    unload_ipython_extension(shell)
    for (kind, name), magic in _MAGICS.items():
        shell.register_magic_function(magic, kind, name)
    popup.current = popup.PopUp(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    for kind, name in _MAGICS:
        shell.magics_manager.magics[kind].pop(name, None)
    if popup.current:
        popup.current.close()
        popup.current = None
