"""The card where it has to survive: reloads, restarts, saved notebooks, other front ends and plain files."""

import subprocess
import sys

import pytest

from tests.support import needs

needs("playwright", "nbformat", "nbconvert")
import nbformat
from playwright.sync_api import expect

from tests.browser.lab import ROOT, Notebook, new_notebook, row
from tests.render import reports

pytestmark = pytest.mark.slow
XY = "obs['pose']['xy']"
COUNTING = """
    from dataclasses import replace
    from itertools import count
    from tests.render.reports import every_field

    runs = count(1)
    def check():
        return replace(every_field(), summary=f"Run {next(runs)}.", rerun=check)
    check()
"""


@pytest.fixture
def open_notebook(context, server, request):
    opened = []

    def opener(notebook, front="lab", trusted=False):
        server.write(f"{request.node.name}.ipynb", notebook, trusted)
        opened.append(Notebook(context.new_page(), server, f"{request.node.name}.ipynb", front))
        return opened[-1]

    yield opener
    for notebook in opened:
        notebook.close()


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    """A notebook that nbconvert ran, which saves the widgets' state too."""
    path = tmp_path_factory.mktemp("executed") / "run.ipynb"
    nbformat.write(new_notebook(f"    import sys; sys.path.append({str(ROOT)!r})\n{COUNTING}"), path)
    subprocess.run([sys.executable, "-m", "nbconvert", "--execute", "--inplace", path], check=True)
    return path


def again(card):
    return card.locator("button", has_text="Check again")


def assert_reads_and_folds(card):
    expect(card.get_by_text("above its upper bound 5.0").first).to_be_visible()
    expect(row(card, "obs['sensors']['lidar']")).to_be_visible()
    for is_open in True, False:
        row(card, "obs['pose']").click()
        expect(row(card, XY)).to_be_visible(visible=is_open)
    rows = row(card, "obs"), row(card, "obs['sensors']['lidar']")
    assert len({round(each.locator(".rli-cell").last.bounding_box()["x"]) for each in rows}) == 1


def assert_tools_work(card):
    card.get_by_role("button", name="Only mismatches").first.click()
    expect(row(card, "obs['pose']")).to_be_hidden()


def assert_checks_again(card, run):
    again(card).click()
    expect(card).to_contain_text(f"Run {run}.")
    expect(card.locator(".rli-status")).to_contain_text("Checked at")


def test_check_again_lasts_through_a_reload_and_goes_with_the_kernel(open_notebook, server, request):
    notebook = open_notebook(new_notebook(COUNTING))
    notebook.run(0)
    card = notebook.card(0)
    row(card, "obs['pose']").click()
    row(card, "obs['sensors']").click()
    card.get_by_role("button", name="episode 1, reset").click()
    assert_checks_again(card, 2)
    expect(again(card)).to_be_focused()
    expect(row(card, XY)).to_be_visible()
    expect(row(card, "obs['sensors']['lidar']")).to_be_hidden()
    expect(card.locator(".rli-moment:visible")).to_have_count(1)

    notebook.reload()
    assert "Run 2." in (server.folder / f"{request.node.name}.ipynb").read_text(encoding="utf-8")
    assert_checks_again(card, 3)

    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(again(card)).to_be_hidden()
    assert_reads_and_folds(card)
    assert_tools_work(card)


def test_a_widget_in_a_layout(open_notebook):
    layout = "from ipywidgets import VBox; widget = check().widget(); VBox([widget])"
    notebook = open_notebook(
        new_notebook(COUNTING.replace("    check()\n", f"    {layout}\n"), "widget.close()")
    )
    notebook.run(0)
    assert_reads_and_folds(notebook.card(0))
    assert_tools_work(notebook.card(0))
    assert_checks_again(notebook.card(0), 2)
    expect(row(notebook.card(0), "obs['pose']")).to_be_hidden()


def test_notebook_7(open_notebook):
    notebook = open_notebook(new_notebook(COUNTING), front="notebook")
    notebook.run(0)
    assert_reads_and_folds(notebook.card(0))
    assert_checks_again(notebook.card(0), 2)
    assert_tools_work(notebook.card(0))


@pytest.mark.parametrize(
    "missing", ["anywidget", "@jupyter-widgets/jupyterlab-manager"], ids=["anywidget", "all"]
)
def test_a_server_without_the_widget_extension(open_notebook, server, missing):
    with server.without(missing):
        notebook = open_notebook(new_notebook(COUNTING))
    notebook.run(0)
    assert_reads_and_folds(notebook.card(0))
    assert_tools_work(notebook.card(0))
    expect(again(notebook.card(0))).to_be_hidden()
    expect(notebook.output(0).locator(".jp-OutputArea-child")).to_have_count(1)


@pytest.mark.parametrize("trusted", [True, False], ids=["trusted", "untrusted"])
def test_a_saved_notebook_with_no_kernel(open_notebook, server, executed, trusted):
    saved = nbformat.read(executed, 4)
    del saved.metadata["widgets"]  # JupyterLab saves none by default
    saved.metadata["title"] = str(trusted)  # the two must not share a signature
    with server.without_kernels():
        notebook = open_notebook(saved, trusted=trusted)
    card = notebook.card(0)
    assert_reads_and_folds(card)
    assert notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.hasNoKernel")
    expect(again(card)).to_be_hidden()
    if trusted:
        assert_tools_work(card)
    else:
        expect(card.locator("svg, button:visible")).to_have_count(0)


def test_nbconvert_html(context, executed):
    subprocess.run([sys.executable, "-m", "nbconvert", "--to", "html", executed], check=True)
    with context.new_page() as page:
        page.route("http*://**", lambda route: route.abort())  # nbconvert's own template asks for MathJax
        page.goto(executed.with_suffix(".html").as_uri())
        assert_reads_and_folds(page.locator(".rli"))
        assert_tools_work(page.locator(".rli"))
        expect(again(page)).to_be_hidden()


def test_the_page_is_one_file(context, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(reports.every_field().to_html(), encoding="utf-8")
    with context.new_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert_reads_and_folds(page.locator(".rli"))
        assert_tools_work(page.locator(".rli"))
    assert requests == [path.as_uri()]
