"""A real Jupyter kernel to run cells in."""

import ast
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager

from tests.support.requirements import loopback_only


@dataclass
class Ran:
    """What one cell gave."""

    reply: dict = field(default_factory=dict)
    outputs: list = field(default_factory=list)

    @property
    def ok(self):
        return self.reply["status"] == "ok"

    @property
    def text(self):
        """The streams, and the plain text of all that was displayed."""
        return "\n".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in self.outputs)

    @property
    def tracebacks(self):
        return ["\n".join(o["traceback"]) for o in self.outputs if "traceback" in o]


class Kernel:
    """With `isolated`, the kernel sees only loopback, so it may start Ray."""

    def __init__(self, cwd, python=sys.executable, isolated=False, env=None):
        self._sockets = tempfile.TemporaryDirectory()
        # Unix sockets reach into a network namespace, which TCP does not.
        self.manager = KernelManager(transport="ipc", ip=str(Path(self._sockets.name, "kernel")))
        command = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        self.manager._kernel_spec = KernelSpec(argv=(loopback_only() if isolated else []) + command)
        variables = {**os.environ, **(env or {})}
        variables.pop("PYTEST_CURRENT_TEST", None)  # with it, ipykernel drops a child's stderr
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.manager.start_kernel(cwd=str(cwd), env=variables, **quiet)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(timeout=120)

    def run(self, cell, timeout=300, **options):
        ran = Ran()

        def keep(message):
            if message["msg_type"] in ("stream", "display_data", "execute_result", "error"):
                ran.outputs.append(message["content"])

        reply = self.client.execute_interactive(
            dedent(cell).lstrip("\n"), timeout=timeout, output_hook=keep, stop_on_error=False, **options
        )
        ran.reply = reply["content"]
        return ran

    def value(self, expression):
        """The value of an expression, by way of JSON."""
        ran = self.run("", user_expressions={"it": f"__import__('json').dumps({expression})"})
        answer = ran.reply["user_expressions"]["it"]
        assert answer["status"] == "ok", answer
        return json.loads(ast.literal_eval(answer["data"]["text/plain"]))

    def last_report(self):
        return self.value("(lambda r: r and r.to_dict())(__import__('rlinspect').last_report())")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel()
        self._sockets.cleanup()
