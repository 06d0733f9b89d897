"""Colours for Python. A listing starts anywhere in a file, which a real tokenizer would stumble on."""

from __future__ import annotations

import re
from keyword import kwlist

from rlinspect.render.card.markup import Html, fragment, span

_TOKEN = re.compile(
    r"(?P<comment>#.*)"
    r"""|(?P<literal>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\b\d[\w.]*)"""
    rf"|(?P<keyword>\b(?:{'|'.join(kwlist)})\b)"
)
_LONGEST = 4_000


def coloured(code: str) -> Html:
    pieces, done = [], 0
    for token in _TOKEN.finditer(code) if len(code) <= _LONGEST else ():
        pieces += [code[done : token.start()], span(token.lastgroup or "", token[0])]
        done = token.end()
    return fragment(*pieces, code[done:])
