"""A real Jupyter server on loopback, and notebooks in a real browser."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import dedent

import nbformat
from nbformat.sign import NotebookNotary
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 180_000
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[no_names])


class Server:
    """JupyterLab and Notebook 7 over `folder`, with settings of their own."""

    def __init__(self, folder):
        self.home, self.folder = Path(folder, "home"), Path(folder, "notebooks")
        self.folder.mkdir()
        self.token = secrets.token_hex()
        places = {f"JUPYTER_{name}_DIR": str(self.home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
        variables = {
            **os.environ,
            **places,
            "IPYTHONDIR": str(self.home / "ipython"),
            "PYTHONPATH": str(ROOT),
        }
        variables.pop("PYTEST_CURRENT_TEST", None)
        self._configure(
            "CONFIG/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings",
            {"fetchNews": "false", "checkForUpdates": False},
        )
        options = [
            "--no-browser",
            "--allow-root",
            "--ip=127.0.0.1",
            "--port=0",
            f"--IdentityProvider.token={self.token}",
            "--LabApp.expose_app_in_browser=True",
            "--JupyterNotebookApp.expose_app_in_browser=True",
            "--LabApp.extension_manager=readonly",
        ]
        with open(Path(folder, "server.log"), "w") as log:
            command = [sys.executable, "-m", "jupyterlab", *options]
            self._process = subprocess.Popen(command, cwd=self.folder, env=variables, stdout=log, stderr=log)

    def __enter__(self):
        deadline = time.monotonic() + PATIENCE / 1000
        while time.monotonic() < deadline and self._process.poll() is None:
            for record in self.home.glob("RUNTIME/jpserver-*.json"):
                # The server writes its record before it listens.
                with suppress(json.JSONDecodeError, ConnectionError):
                    address = json.loads(record.read_text())
                    socket.create_connection(("127.0.0.1", address["port"])).close()
                    self.url = address["url"]
                    return self
            time.sleep(0.1)
        self.__exit__()
        raise RuntimeError(self.home.with_name("server.log").read_text())

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def _configure(self, name, settings):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))

    def without(self, extension):
        """Pages opened meanwhile lack this front-end extension."""
        return self._pages(disabledExtensions={extension: True})

    def without_kernels(self):
        """Notebooks opened meanwhile start no kernel."""
        return self._pages(notebookStartsKernel=False)

    @contextmanager
    def _pages(self, **settings):
        name = "CONFIG/labconfig/page_config.json"
        self._configure(name, settings)
        try:
            yield
        finally:
            self._configure(name, {})

    def write(self, name, notebook, trusted=False):
        if trusted:
            NotebookNotary(data_dir=str(self.home / "DATA")).sign(notebook)
        nbformat.write(notebook, self.folder / name)


def new_notebook(*cells):
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    code = [nbformat.v4.new_code_cell(dedent(cell).strip()) for cell in cells]
    return nbformat.v4.new_notebook(cells=code, metadata={"kernelspec": kernel})


class Notebook:
    """A notebook that is open in a page. `front` is "lab" or "notebook"."""

    def __init__(self, page, server, name, front="lab"):
        self.page = page
        page.set_default_timeout(PATIENCE)
        route = f"lab/workspaces/{secrets.token_hex(4)}/tree" if front == "lab" else "notebooks"
        page.goto(f"{server.url}{route}/{name}?token={server.token}")
        self._wait()

    def _wait(self):
        self.page.wait_for_function("window.jupyterapp?.shell.currentWidget?.context?.isReady")
        self.page.evaluate(
            "jupyterapp.restored.then(() => jupyterapp.shell.currentWidget.sessionContext.ready)"
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def reload(self):
        self.command("docmanager:save")
        self.page.reload()
        self._wait()

    def command(self, name, **arguments):
        self.page.evaluate("([n, a]) => jupyterapp.commands.execute(n, a).then(() => {})", [name, arguments])

    def edit(self, index, text):
        cell = "jupyterapp.shell.currentWidget.content.widgets[i].model.sharedModel"
        self.page.evaluate(f"([i, text]) => {cell}.setSource(text)", [index, dedent(text).strip()])

    def activate(self, index):
        self.page.evaluate("i => { jupyterapp.shell.currentWidget.content.activeCellIndex = i }", index)

    def run(self, *indices):
        for index in indices:
            self.activate(index)
            self.command("notebook:run-cell")

    def cell(self, index):
        return self.page.locator(f".jp-Cell[data-windowed-list-index='{index}']")

    def output(self, index):
        return self.cell(index).locator(".jp-OutputArea")

    def card(self, index):
        return self.output(index).locator(".rli")

    def set_theme(self, shade):
        self.command("apputils:change-theme", theme=f"JupyterLab {shade.title()}")
        self.page.locator(f"body[data-jp-theme-name='JupyterLab {shade.title()}']").wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def close(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        self.page.close()


def row(card, path):
    """The first row that has this path."""
    return card.get_by_title(path, exact=True).first
