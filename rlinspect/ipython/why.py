"""The magics `%rlwhy` and `%%rlwhy`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from IPython.core.error import UsageError

from rlinspect.ipython import popup
from rlinspect.ipython.arguments import Namespace, magic, split
from rlinspect.ipython.checking import CHECK_OPTIONS, check_options, env_named
from rlinspect.ipython.session import present
from rlinspect.isolation.interrupts import defer_interrupts, run_with_interrupt_status

if TYPE_CHECKING:
    from rlinspect.report import Report


@magic
def rlwhy(line: str, namespace: Namespace) -> None:
    """Run the env behind the last error, and find the fault and the line that caused it.

    %rlwhy [EXPR] [the options of %rlcheck]

    EXPR is an exception, a Tune result, an algorithm, a model, or the env itself.
    """
    from rlinspect.api import _unless_stale

    expression, texts = split(line, CHECK_OPTIONS)
    options = check_options(texts, namespace)
    subject = env_named(expression, namespace) if expression else None
    if expression and subject is None:
        raise UsageError(f"`{expression}` is None. Name an exception, a Tune result, a model or an env.")
    crash = popup.current.crash if popup.current else popup.Crash()
    if isinstance(subject, BaseException):
        crash, subject = crash if subject is crash.error else popup.Crash(subject), None

    def run() -> Report:
        from rlinspect.api import check
        from rlinspect.crashes.pursuit import pursue

        def announced_check(env: object, name: str, trainer: str | None) -> Report:
            print(f"Running {name} to look for the cause…", flush=True)
            return check(env, **{"trainer": trainer, **options})

        return pursue(crash.scene(namespace, subject), announced_check)

    with defer_interrupts():
        present(_unless_stale(lambda: run_with_interrupt_status(run)))


@magic
def rlwhy_log(line: str, namespace: Namespace, cell: str) -> None:
    """Explain the log that is pasted below this line. The text is parsed, and never run.

    %%rlwhy
    Traceback (most recent call last): ...
    """
    from rlinspect.api import explain

    present(explain(f"{line}\n{cell}"))
