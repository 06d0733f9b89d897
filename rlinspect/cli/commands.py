"""The commands whose result is a report."""

from __future__ import annotations

import codecs
import io
import os
import sys
from argparse import Namespace
from collections.abc import Callable

from rlinspect import api
from rlinspect.cli.loading import env_named, object_named, refuse_notebook, start_path_at
from rlinspect.report import InputError, Report


def check(arguments: Namespace) -> Report:
    start_path_at(os.getcwd())
    return api.check(
        env_named(arguments.env),
        steps=arguments.steps,
        seconds=arguments.seconds,
        seed=arguments.seed,
        policy=None if arguments.policy is None else object_named(arguments.policy),
        trainer=arguments.trainer,
        ignore=arguments.ignore,
    )


def explain(arguments: Namespace) -> Report:
    from rlinspect.crashes.logs.cleaning import MAX_CHARACTERS

    refuse_notebook(arguments.log, "`%%rlwhy` with the traceback pasted below it")
    name, source = ("Standard input", 0) if arguments.log == "-" else (arguments.log, arguments.log)
    if source == 0 and os.isatty(0):
        print("Paste the log, then press Ctrl-D on an empty line.", file=sys.stderr)
    try:
        with open(source, "rb") as file:
            # PowerShell's `>` writes UTF-16.
            is_wide = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            text = io.TextIOWrapper(file, "utf-16" if is_wide else "utf-8-sig", "replace").read(
                MAX_CHARACTERS + 1
            )
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    if not text.strip():
        raise InputError(f"{name} is empty. Tracebacks go to standard error, which `2>&1` adds to a log.")
    return api.explain(text)


def doctor(arguments: Namespace) -> Report:
    start_path_at(os.getcwd())
    return api.doctor(python=arguments.python)


COMMANDS: dict[str, Callable[[Namespace], Report]] = {"check": check, "explain": explain, "doctor": doctor}
