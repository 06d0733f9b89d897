"""Each of the card's tools, in JupyterLab."""

import re
import time

import pytest

from tests.support import needs

needs("playwright", "nbformat")
from playwright.sync_api import expect

from tests.browser.lab import PATIENCE, ROOT, Notebook, new_notebook, row
from tests.render import reports

pytestmark = pytest.mark.slow
CELLS = [make.__name__ for make in reports.GALLERY]
LIDAR, XY = "obs['sensors']['lidar']", "obs['pose']['xy']"
AXE = ROOT / "js/node_modules/axe-core/axe.min.js"


@pytest.fixture(scope="module")
def notebook(context, server):
    server.write("tools.ipynb", new_notebook("from tests.render import reports\nreports.every_field()"))
    opened = Notebook(context.new_page(), server, "tools.ipynb")
    opened.errors = []
    opened.page.on("pageerror", lambda error: opened.errors.append(error))
    yield opened
    opened.close()
    assert opened.errors == []


@pytest.fixture
def show(notebook):
    """Shows these reports of the gallery afresh, and gives their cards."""

    def shown(*names):
        notebook.edit(
            0, f"from tests.render import reports\ndisplay({', '.join(f'reports.{n}()' for n in names)})"
        )
        notebook.run(0)
        expect(notebook.card(0)).to_have_count(len(names))
        return notebook.card(0)

    return shown


def press(card, name):
    card.get_by_role("button", name=name, exact=True).first.click()


def assert_copied(card, text):
    """Copying takes a moment."""
    deadline = time.monotonic() + PATIENCE / 1000
    while (held := card.page.evaluate("navigator.clipboard.readText()")) != text:
        assert time.monotonic() < deadline, held
        time.sleep(0.1)


def labels(card):
    return card.locator(".rli-name:visible")


def test_only_mismatches(show):
    card = show("every_field")
    expect(labels(card)).to_have_text(["obs", "pose", "sensors", "bumper", "lidar"])
    press(card, "Only mismatches")
    expect(labels(card)).to_have_text(["obs", "sensors", "lidar"])
    press(card, "Only mismatches")
    expect(labels(card)).to_have_count(5)


def test_search_opens_the_way_to_a_path_and_closes_it_again(show):
    card = show("agents")
    before = labels(card).all_inner_texts()
    search = card.get_by_role("searchbox")
    search.fill("agent_42.sensors.bump")
    expect(labels(card)).to_have_text(["obs", "agent_42", "sensors", "bumper"])
    search.fill("['agent_03']")
    expect(labels(card)).to_have_text(["obs", "agent_00 …", "agent_03"])
    search.fill("")
    search.press_sequentially("ddxa")  # Jupyter's keys to delete, cut and add cells
    expect(card.get_by_text("No row has that path.")).to_be_visible()
    search.fill("")
    expect(labels(card)).to_have_text(before)


def test_next_and_previous_reach_folded_mismatches_and_the_path_copies(show):
    card = show("keys")
    row(card, "obs['sensors']").click()
    expect(row(card, LIDAR)).to_be_hidden()
    row(card, XY).click()
    press(card, "Previous mismatch")
    expect(row(card, LIDAR)).to_be_visible()
    expect(card.locator(".rli-position")).to_have_text("5 of 5")
    press(card, "Copy path")
    assert_copied(card, LIDAR)
    press(card, "Next mismatch")
    expect(card.locator(".rli-current")).to_have_attribute("title", XY)


def test_the_keyboard_does_it_all(show, notebook):
    card, keyboard = show("every_field"), notebook.page.keyboard

    def keys(*names):
        for name in names:
            keyboard.press(name)

    card.get_by_role("searchbox").first.focus()
    keys("Tab", "Enter")
    expect(labels(card)).to_have_count(3)
    keys("Space", *["Tab"] * 4, "ArrowDown", "ArrowRight")
    expect(row(card, XY)).to_be_visible()
    keys("ArrowDown", "ArrowDown", "c")
    assert_copied(card, "obs['pose']['heading']")
    keys("ArrowLeft", "Enter")
    expect(row(card, XY)).to_be_hidden()
    keys("End", "Tab", "Enter")
    expect(card.get_by_text("Step 135", exact=True)).to_be_visible()
    card.get_by_role("button", name="episode 1, reset").focus()
    keys("Enter")
    expect(card.locator(".rli-moment:visible")).to_have_count(1)
    expect(notebook.page.locator(".jp-Cell")).to_have_count(1)


def test_picking_a_step(show):
    card = show("every_field")
    step = card.locator(".rli-moment:visible")
    expect(step).to_have_count(0)
    press(card, "✓ episode 2, step 135")
    expect(step).to_have_count(1)
    expect(step.locator(".rli-is-error")).to_have_count(0)
    strip = card.locator(".rli-strip")
    strip.click(position={"x": strip.bounding_box()["width"] - 3, "y": 10})
    expect(card.locator(".rli-pick[aria-pressed=true]")).to_have_text("✗ episode 4, step 149")
    expect(row(step, LIDAR)).to_have_class(re.compile("rli-is-error"))


def test_copying(show):
    card, report = show("every_field"), reports.every_field()
    card.get_by_text("Replay", exact=True).click()
    finding, stale = report.findings
    for label, text in [
        ("Copy as Markdown", report.to_markdown()),
        ("Copy replay", finding.replay.snippet),
        ("Copy new code", finding.fix.edit.replacement),
        ("Copy command", stale.fix.command),
    ]:
        press(card, label)
        assert_copied(card, text)


def test_copying_where_the_page_has_no_clipboard_api(show):
    card = show("calm")
    card.page.evaluate("Object.defineProperty(navigator, 'clipboard', {configurable: true})")
    # The button says "Copied" too briefly for a busy machine to poll.
    card.evaluate("""card => new MutationObserver(([change]) => { window.said ??= change.target.className })
        .observe(card.querySelector('.rli-copy'), {attributeFilter: ['class']})""")
    press(card, "Copy as Markdown")
    assert "rli-copied" in card.page.wait_for_function("window.said").json_value()
    card.page.evaluate("delete navigator.clipboard")
    assert_copied(card, reports.calm().to_markdown())


def test_pictures_are_drawn(show):
    cards = show("image", "matrix", "every_field")
    widths = "all => Promise.all(all.map(image => image.decode().then(() => image.naturalWidth)))"
    assert cards.locator("img:visible").evaluate_all(widths) == [122, 80, 30]
    expect(cards.locator(".rli-vector:visible .rli-offending")).to_have_text(["4", "13"])


def test_markup_stays_text(show):
    card = show("hostile", "calm").first
    expect(card.locator(".rli-message")).to_contain_text("<img src=x onerror=window.hacked=1> **bold** $x$")
    expect(card.locator("img, a, mjx-container")).to_have_count(0)
    assert card.page.evaluate("window.hacked") is None


def test_nothing_spills_out_of_a_narrow_card(show, notebook):
    cards = show(*CELLS)
    cards.evaluate_all("all => all.forEach(card => { card.style.width = '340px' })")
    spills = """all => all.flatMap(card => [...card.querySelectorAll('*')]
        .filter(part => part.checkVisibility())
        .filter(part => part.getBoundingClientRect().right > card.getBoundingClientRect().right)
        .map(part => part.outerHTML.slice(0, 80)))"""
    assert cards.evaluate_all(spills) == []


@pytest.mark.parametrize("shade", ["dark", "light"])
def test_axe_finds_no_serious_violation(show, notebook, shade):
    if not AXE.exists():
        pytest.skip("axe-core is not installed: run `npm ci` in js/")
    notebook.set_theme(shade)
    cards = show(*CELLS)
    cards.locator("details:not(.rli-node)").evaluate_all("all => all.forEach(fold => { fold.open = true })")
    press(cards, "✗ episode 2, step 136")
    notebook.page.evaluate(AXE.read_text(encoding="utf-8"))
    results = notebook.page.evaluate("axe.run('.rli')")
    serious = [rule for rule in results["violations"] if rule["impact"] in ("serious", "critical")]
    assert [
        (rule["id"], rule["nodes"][0]["html"], rule["nodes"][0]["failureSummary"]) for rule in serious
    ] == []
    assert "color-contrast" in [rule["id"] for rule in results["passes"]]
