"""The magics `%rlcheck` and `%rldiff`."""

from __future__ import annotations

import ast
import re
from typing import Any

from IPython.core.error import UsageError

from rlinspect.ipython.arguments import Namespace, evaluate, magic, split
from rlinspect.ipython.session import present
from rlinspect.isolation.interrupts import defer_interrupts, run_interruptible

_NUMBER_OPTIONS = ("steps", "seconds", "seed", "workers")
CHECK_OPTIONS = (*_NUMBER_OPTIONS, "policy", "for", "ignore")
_BARE_ID = re.compile(r"(?:[\w.]+:)?(?:[\w.-]+/)?[\w.-]+-v\d+")


def check_options(texts: dict[str, str], namespace: Namespace) -> dict[str, Any]:
    """The keyword arguments of `check` that a magic's options stand for."""
    options: dict[str, Any] = {}
    for name, text in texts.items():
        if not text:
            raise UsageError(f"--{name} needs a value.")
        if name == "for":
            options["trainer"] = text.strip("'\"")
        elif name == "ignore":
            options[name] = re.findall(r"[\w-]+", text)
        else:
            options[name] = evaluate(text, namespace)
    return options


def env_named(expression: str, namespace: Namespace) -> Any:
    return expression if _BARE_ID.fullmatch(expression) else evaluate(expression, namespace)


@magic
def rlcheck(line: str, namespace: Namespace) -> None:
    """Run an env, a class, a factory or a registered id against its contract.

    %rlcheck EXPR [--steps N] [--seconds S] [--seed N] [--policy EXPR] [--for sb3|rllib]
                  [--ignore CODE,CODE] [--workers N]
    """
    expression, texts = split(line, CHECK_OPTIONS)
    if not expression:
        raise UsageError("Name an env to check, as in `%rlcheck env` or `%rlcheck CartPole-v1`.")
    options = check_options(texts, namespace)

    def run() -> Any:
        from dataclasses import replace

        from rlinspect.api import check

        # The expression is evaluated each time, so that "check again" sees a class that was since mended.
        with defer_interrupts():
            env = run_interruptible(lambda: env_named(expression, namespace))
            return replace(check(env, **options), rerun=run)

    with defer_interrupts():
        present(run())


@magic
def rldiff(line: str, namespace: Namespace) -> None:
    """Hold one value against a space, a dm_env spec or another nested value.

    %rldiff VALUE, SPACE
    """
    from rlinspect.api import compare

    expression, _ = split(line, ())
    pair = evaluate(expression, namespace) if expression else None
    sides = getattr(ast.parse(expression or "0", mode="eval").body, "elts", [])
    if pair is None or len(sides) != 2:
        raise UsageError(
            "Give a value and a space, or two values, as in `%rldiff obs, env.observation_space`."
        )
    present(compare(*pair, names=(ast.unparse(sides[0]), ast.unparse(sides[1]))))
