"""The browser and the server are shared. Playwright is imported late, as a user may not have it."""

import pytest

from tests.support import needs


@pytest.fixture(scope="package")
def browser():
    needs("playwright")
    from tests.browser.lab import CHROMIUM, chromium

    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    needs("jupyterlab", "notebook")
    from tests.browser.lab import Server

    with Server(tmp_path_factory.mktemp("jupyter")) as started:
        yield started


@pytest.fixture(scope="module")
def context(browser):
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport={"width": 1280, "height": 2400}, permissions=permissions) as opened:
        yield opened
