import re
import runpy
from pathlib import Path

from rlinspect.report.catalogue import CATALOGUE, TEXT


def test_every_heading_is_read_as_an_entry():
    assert list(CATALOGUE) == re.findall(r"^### (.*)", TEXT, re.M)


def test_the_docs_page_is_fresh():
    script = runpy.run_path(str(Path(__file__).parents[2] / "docs/make_codes.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run `python docs/make_codes.py`."
