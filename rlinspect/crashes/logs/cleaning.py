"""A log as people paste it, turned back into the lines that each process printed."""

from __future__ import annotations

import html
import re

from rlinspect.report import InputError

MAX_CHARACTERS = 50_000_000

# The escape character itself is often lost on the way, or spelt out as in a saved notebook.
_COLOUR = re.compile(
    r"\x1b\[[\d;?]{0,40}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)"
    r"|(?:\\x1b|\\u001b|\\033|\^\[|[␛�←])\[[\d;]{0,40}m|\[\d[\d;]{0,40}m"
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
_RESPELLINGS = {
    "\r\n": "\n",
    "\r": "\n",
    "\xa0": " ",
    "‘": "'",
    "’": "'",
    "“": '"',
    "”": '"',
    "…": "...",
}
_ENTITY = re.compile(r"&(?:quot|apos|lt|gt|amp|#39|#x27);")
# A traceback within a JSON string or a repr, as structured loggers and job schedulers keep it.
_STRINGIFIED = re.compile(r'^.*\\n  File \\?".*', re.M)
_ESCAPE = re.compile(r"""\\([n"'\\])""")
_DUNDER = re.compile(r"(?<=[./]) (__\w{1,30}__)(?: (?=\())?|(?<=[./ ])\*\*(init|call|next|getitem)\*\*")

_CLOCK = r"\[?(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?\]?"
_LEVEL = r"(?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b"
_WORKER = r"\((?:[\w.]{1,80}(?:\([^()\n]{0,300}\))? )?pid=(?P<pid>\d{1,10})(?:, ip=[\d.]{7,15})?\)"
# What quoting, a CI runner, a container, pytest or an exception group puts before each line.
_MARGIN = re.compile(
    rf"(?:> ?|{_CLOCK}(?![.,\d]|\s{{1,9}}{_LEVEL})\s?|\[rank\d{{1,4}}\]: ?|[\w.-]{{1,60}} {{1,20}}\| "
    rf"|E {{3}}| {{0,20}}[|+](?: |$)|{_WORKER} ?){{1,8}}"
)
_FRAME_LINE = re.compile(r'File "[^"\n]{1,400}", line \d.{0,400}\n')
_BLANK_LINES = re.compile("\n\n\n+")
_FENCE = re.compile(r"```(?:[\w-]{1,20}$)?|</?(?:pre|code)>", re.M)
_REPEATS = re.compile(r" ?\[repeated \d{1,9}x across cluster\].*")

# Ray also writes a pid after a method's name, where it starts no line.
_NEXT_WORKER = re.compile(rf" (?={_WORKER})(?!(?<=\(\) )\(pid)")
_JOINED = re.compile(r'[^\s`] {1,20}(?:File "[^"\n]{1,400}", line \d|-{1,4}> \d{1,6} )')
_LINE_START = re.compile(
    rf' (?=\(raylet\)|File "|File \S{{1,400}}:\d|Cell In ?\[|-{{1,4}}> \d|-{{20}}|{_CLOCK}\s{_LEVEL}'
    r"|[~/]\S{1,400}\.py(?: in |:\d)|During handling of|The above exception was|(?<!: )Traceback \(most"
    r"|[\w.]{0,80}(?:Error|Exception)(?:\(\w{1,80}\))?(?::| {1,80}Traceback|$))"
)


def streams(text: str) -> list[list[str]]:
    """Each process's lines, without their prefixes, since the output of Ray's workers is interleaved."""
    if len(text) > MAX_CHARACTERS:
        limit = f"{MAX_CHARACTERS // 10**6} MB"
        raise InputError(f"This log is over the limit of {limit}. Pass the part around the first error.")
    by_process: dict[str | None, list[str]] = {}
    for line in _NEXT_WORKER.sub("\n", _without_own_margin(_plain(text))).split("\n"):
        margin = _MARGIN.match(line)
        printed = line[margin.end() if margin else 0 :].rstrip()
        lines = by_process.setdefault(margin["pid"] if margin else None, [])
        lines += _LINE_START.split(printed) if _JOINED.search(printed) else [printed]
    return list(by_process.values())


def _plain(text: str) -> str:
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _COLOUR.sub("", text))
    if "\\n  File " in text:
        text = _STRINGIFIED.sub(lambda line: _ESCAPE.sub(_unescaped, line[0]), text)
    for pasted, printed in _RESPELLINGS.items():
        text = text.replace(pasted, printed)
    text = _DUNDER.sub(lambda match: match[1] or f"__{match[2]}__", _CONTROL.sub("", text))
    return _BLANK_LINES.sub("\n\n", _REPEATS.sub("", _FENCE.sub("", text)))


def _unescaped(escape: re.Match[str]) -> str:
    return "\n" if escape[1] == "n" else escape[1]


def _without_own_margin(text: str) -> str:
    """Loggers and schedulers put anything before each line. It shows before a frame and the line after it."""
    frame = _FRAME_LINE.search(text, text.find("\n") + 1)  # the first line may be cut
    if frame is None:
        return text
    before = text[text.rfind("\n", 0, frame.start()) + 1 : frame.start()]
    own = _NEXT_WORKER.split(before[:200])[0].rstrip()
    if not own or _MARGIN.fullmatch(f"{own} "):
        return text
    margin = re.compile("^" + re.sub(r"\d+", r"\\d{1,12}(?!\\d)", re.escape(own)) + " ?", re.M)
    return margin.sub("", text) if margin.match(text, frame.end()) else text
