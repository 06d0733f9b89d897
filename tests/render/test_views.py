import io
import json
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from textwrap import dedent

import pytest
from markdown_it import MarkdownIt

from rlinspect import InputError, Report
from rlinspect.render.text import print_report
from rlinspect.render.wording import printable
from tests.render import reports


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


class Terminal(io.StringIO):
    def isatty(self):
        return True


def printed(report, file):
    print_report(report, file)
    return file.getvalue()


def from_markdown(report):
    return Document(MarkdownIt().enable(["table", "strikethrough"]).render(report.to_markdown()))


VIEWS = {
    "text": str,
    "markdown": lambda report: from_markdown(report).text,
    "html": lambda report: Document(report.to_html()).text,
}


def test_text_aligns_the_trees_and_points_at_what_differs():
    value = {"xy": reports.np.zeros(2, "float32"), "lidar": reports.np.zeros(14, "float32")}
    other = {"xy": value["xy"], "lidar": reports.np.zeros(16, "float32"), "id": 1}
    expected = """\
                   a                         b
        ▾ a        dict, 2 keys              dict, 3 keys
            xy     float32 (2,)  [0 0]       float32 (2,)  [0 0]
          ! lidar  float32 (14,)  [0 0 0 …]  float32 (16,)  [0 0 0 …]
                            ^^                        ^^
          ✗ id     (absent)                  int 1"""
    text = str(reports.compare(value, other, names=("a", "b")))
    assert dedent(text.split("\n\n")[2]) == dedent(expected)


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_every_view_tells_the_whole_finding(view):
    text = view(reports.every_field())
    told = [
        "1 error, 1 warning",
        "Robot: checked 596 steps",
        "above its upper bound",
        "out-of-bounds",
        "First at episode 2, step 136; 155 of 596 steps.",
        "passed it on.",
        "Cell 4, line 41",
        "return ranges.copy()",
        "robot.py, line 12",
        "The reward of those steps is NaN.",
        "[4] = 5.01",
        "env.reset(seed=0)",
        "was not checked.",
        "pip install numpy==1.26.4",
    ]
    assert [part for part in told if part not in text] == []
    assert text.index("was not checked.") < text.index("Installation") < text.index("numpy 1.26.4 is loaded")


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_doubt_is_told(view):
    (finding, _) = reports.every_field().findings
    source, replay = replace(finding.source, made=False), replace(finding.replay, reproduced=False)
    text = view(Report((replace(finding, confidence="likely", source=source, replay=replay),)))
    assert all(part in text for part in ("Likely", "Last handled at Cell 4", "did not come back"))


def test_a_correct_env_gets_one_line():
    assert str(reports.calm()) == "✓ Cart: checked 596 steps in 4 episodes."
    assert ("open", "") not in Document(reports.calm().to_html().split("rli-timeline")[-2]).attributes


@pytest.mark.parametrize("make", reports.GALLERY)
def test_a_stored_report_looks_the_same_and_loads_nothing(make):
    report = make()
    page = Report.from_dict(json.loads(json.dumps(report.to_dict(), allow_nan=False))).to_html()
    assert page == report.to_html()
    links = [value for name, value in Document(page).attributes if name in ("src", "href")]
    assert all(link.startswith("data:image/png") for link in links)
    assert "url(" not in page and "@import" not in page


def test_markup_stays_text_in_html():
    document = Document(reports.hostile().to_html())
    assert document.tags.count("script") == 1 and "img" not in document.tags
    assert document.text.count(printable(reports.HOSTILE)) >= 10


@pytest.mark.parametrize(
    "text",
    [
        reports.HOSTILE,
        "# a",
        "1. a",
        "- a",
        "> a",
        "a\n===",
        "_a_ __b__ ~~c~~",
        "![a](b)",
        "&lt; \\* <b>",
        "---",
    ],
)
def test_markup_stays_text_in_markdown(text):
    finding = replace(reports.STALE, message=text, fix=reports.Fix("a", command=text))
    plain = from_markdown(Report((replace(finding, message="a"),), notices=("a",)))
    document = from_markdown(Report((finding,), notices=(text,)))
    assert document.tags == plain.tags
    assert document.text.count(printable(text).replace("\n", " ")) >= 2


def test_a_backtick_beside_code_cannot_open_it():
    assert "img" not in from_markdown(Report(notices=("``<img src=x>` `a``<img src=x>`",))).tags


def test_colour_is_for_terminals_that_want_it(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[31m" in printed(reports.keys(), Terminal())
    assert "\x1b" not in printed(reports.hostile(), io.StringIO())
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in printed(reports.hostile(), Terminal())


def test_a_stream_that_lacks_the_signs_still_gets_the_report():
    stream = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    print_report(reports.keys(), stream)
    assert b"is missing" in stream.buffer.getvalue()


def test_many_findings_with_big_trees_make_a_bounded_card():
    finding = reports.agents().findings[0]
    trees = [replace(finding.comparison, columns=(str(step), "space")) for step in range(20)]
    page = Report(tuple(replace(finding, comparison=tree) for tree in trees)).to_html()
    assert page.count("[3] = nan, [9] = -1.0</span>") == 20
    assert len(page.encode()) < 500_000


def test_the_views_need_no_numpy():
    program = """
        import sys
        sys.modules["numpy"] = None
        from rlinspect import Report
        report = Report(summary="Done.")
        print(report, report.to_html(), report.to_markdown(), report.widget())
    """
    assert subprocess.check_output([sys.executable, "-c", dedent(program)], text=True).count("Done.") >= 4


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (InputError("No `<env>`."), "No <code>&lt;env&gt;</code>."),
        (KeyError(1), "The check stopped with KeyError. 1"),
    ],
)
def test_a_check_that_fails_gives_one_message_and_keeps_the_card(error, message):
    def rerun():
        raise error

    widget, sent = Report(summary="Before.", rerun=rerun).widget(), []
    widget.send = sent.append
    widget._handle_custom_msg({}, [])
    assert sent == [{"failure": message}]
    assert "Before." in widget.body


def test_a_kernel_gets_html_and_text_but_no_widget_view(kernel):
    (output,) = kernel.run("import rlinspect; rlinspect.Report(summary='Done.')").outputs
    assert set(output["data"]) == {"text/html", "text/plain"}
    assert output["data"]["text/plain"] == "✓ Done."
    broken = kernel.run("import sys; sys.modules['rlinspect.render.widget'] = None; rlinspect.Report()")
    assert broken.ok and broken.text == "✓ No problem found."
