"""The `rlinspect` command."""

from __future__ import annotations

import sys
import traceback

from rlinspect.cli.parser import parse

_COULD_NOT_RUN, _INTERRUPTED = 2, 130
_EXIT_STATUSES = {"passed": 0, "failed": 1, "inconclusive": 3}


def main() -> int:
    arguments = parse(sys.argv[1:])
    # Imported late, so that `--help` and `--version` answer at once.
    from rlinspect.cli.commands import COMMANDS
    from rlinspect.cli.output import Output
    from rlinspect.cli.running import Script
    from rlinspect.isolation.interrupts import defer_interrupts
    from rlinspect.report import InputError

    try:
        output = Output(arguments.json, arguments.html)
        if arguments.command != "run":
            report = COMMANDS[arguments.command](arguments)
            with defer_interrupts():
                output.deliver(report, sys.stdout)
            return _EXIT_STATUSES[report.status]
        script = Script(arguments.script, arguments.is_module)
    except InputError as error:
        print(f"rlinspect: {error}", file=sys.stderr)
        return _COULD_NOT_RUN
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (Exception, SystemExit):  # an env may call `sys.exit`, whose status would pass for a verdict
        traceback.print_exc()
        return _COULD_NOT_RUN
    return script.run(output)
