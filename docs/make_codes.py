"""Writes docs/codes.md from the catalogue. Run it after editing rlinspect/report/catalogue.md."""

import re
from itertools import cycle
from pathlib import Path

from rlinspect.report.catalogue import CATALOGUE, EXAMPLE, TEXT

PAGE = Path(__file__).with_name("codes.md")
_BANNER = "<!-- Made by `python docs/make_codes.py` from rlinspect/report/catalogue.md. -->\n\n"


def page():
    introduction, *parts = re.split(r"^(?=##+ )", TEXT, flags=re.M)
    rows = (f"| [`{e.code}`](#{e.code}) | {e.title} | {e.severity} |\n" for e in CATALOGUE.values())
    index = "| code | title | usual severity |\n|---|---|---|\n" + "".join(rows)
    title, lead, rest = introduction.split("\n\n", 2)
    return f"{_BANNER}{title}\n\n{lead}\n\n{index}\n{rest}" + "".join(map(_labelled, parts))


def _labelled(part):
    labels = cycle(["Faulty", "Fixed"])
    return (
        EXAMPLE.sub(lambda block: f"{next(labels)}:\n\n{block[0]}", part) if part.startswith("###") else part
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
