"""Regular expressions for credentials. Each has a group "secret"; quantifiers are bounded for long logs."""

from __future__ import annotations

import re

_PASSWORD = r"(?:pass(?:word|wd|phrase)|(?<![a-z])pwd?|(?:db|user|admin|mail|smtp|sql|proxy|ftp|redis)_?pass)"
_STRONG_NAME = (
    r"(?:(?:api|access|secret|private|account|license|subscription|app|auth)[_ -]?key(?:s|_?id)?"
    r"|(?:api|access|auth|bearer|refresh|session|hf|bot)[_-]?token"
    rf"|{_PASSWORD}|secret|credentials?|(?<![a-z])auth(?:orization)?)"
)
_WEAK_NAME = r"(?:token|(?<![a-z])(?:key|pass|sig|signature|appid)|cookie)"
"""Envs also use these for game pieces and dict keys, so the value must look like a token too."""
_NAME = rf"(?:(?P<strong>{_STRONG_NAME})|{_WEAK_NAME})"
_ANNOTATION = r"(?:[ \t]*:[ \t]*\w{1,20}(?:[ \t]*\|[ \t]*None|\[\w{1,20}\])?(?=[ \t]*=))?"
_ASSIGNMENT = rf"""(?:\\?['"]\]?)?{_ANNOTATION}[ \t]*[=:!]=?\s*"""
_STRING = r"""[rbuf]?(?P<quote>\\?['"])(?P=quote){0,2}(?P<secret>(?:(?!(?P=quote))[^\n]){1,2000})"""
_WORD = r"""(?P<secret>[^\s'"`&,;()\[\]{}<>=][^\s'"`&,;()\[\]{}<>]{0,2000})(?![^\s'"`&,;)\]}<>])"""


def _compile_all(*patterns: str, flags: int = re.IGNORECASE) -> tuple[re.Pattern[str], ...]:
    return tuple(re.compile(pattern, flags) for pattern in patterns)


KEYWORDS = re.compile(r"key(?<!\d key)|token|pass|pw|secret|credential|auth|sig|appid|cookie|login")
"""Lower-case text without a match has none of the named forms below."""
FORMAT_MARKERS = re.compile(r"://|@tcp| -u |--user|Bearer|Basic|eyJ|[\w+-]{20}")
"""Text without a match and without a keyword has none of the unnamed forms."""
NAME_SUFFIX = re.compile(rf"""{_NAME}['"]?$""", re.IGNORECASE)

NAMED_STRINGS = _compile_all(
    _NAME + _ASSIGNMENT + _STRING,
    rf"""{_NAME}'\](?:\[[^\]\n]{{1,60}}\]){{0,5}} is the \w{{1,10}} {_STRING}""",  # A finding's message.
    rf"""\(\s*['"][\w-]{{0,60}}?{_NAME}['"](?:,\s*(?:default=)?|\)\s*or\s+){_STRING}""",
    rf"""['"]--[\w-]{{0,30}}?(?P<strong>{_STRONG_NAME}|token)['"],\s*{_STRING}""",
    r"""(?P<strong>login|auth|authenticate)\s*=?\s*\(\s*(?:['"][^'"\n]{0,200}['"]|[\w.]{1,60}),\s*"""
    + _STRING,
)
NAMED_WORDS = _compile_all(
    rf"""(?P<strong>{_PASSWORD})=(?P<secret>[^\s'"`&\[{{][^\s'"`&]{{0,200}}(?<![,;.)]))""",
    rf"{_NAME}(?: provided)?(?:=|: ?|%3D)(?:(?:Bearer|Basic|Token) )?{_WORD}",
    rf"(?:--[\w-]{{0,30}}?|[?&])(?P<strong>{_STRONG_NAME}|token|(?<=[?&])(?:key|pass|sig))[ =]{_WORD}",
    rf"(?P<strong>{_PASSWORD}) {_STRING}",
    rf"""(?:{_STRONG_NAME}|token|key)(?: \w{{1,10}}){{0,2}}? ['"]?(?P<secret>[\w-]{{20,500}})""",
)
"""Outside string literals and comments, these forms are code, such as `password=name`."""
NAMED_ASSIGNMENT = re.compile(
    rf"^[\w., \t]{{0,200}}?{_STRONG_NAME}(?:,[\w., \t]{{0,200}})?{_ANNOTATION}[ \t]*=(?!=)"
    r"""(?P<secret>.*(?:\n[ \t]*['"].*['"])*)""",
    re.IGNORECASE | re.MULTILINE,
)
"""All of the right-hand side, with the continuation lines that hold only a string."""
ASSIGNED_STRING = re.compile(
    r"""(?P<lookup>[\w\]][(\[])?(?P<quote>['"])(?P<secret>(?:(?!(?P=quote)).)+)(?P=quote)"""
)

FORMATS = _compile_all(
    # Truncation may have removed the "@" after a password.
    r"""://[^\s:/'"`\[]{0,200}:(?!\d+(?:[/?#]|[^\w@]*(?:\s|$)|['"`,)])|\{)"""
    r"""(?P<secret>[^\s'"`]{1,500}(?=@)|[^\s'"`@/]{1,500}(?:…|$))""",
    r"://(?P<secret>[\w.~%+-]{16,500})@",
    r""":(?P<secret>[^\s'"`:]{1,200})@tcp\(""",
    r""" (?:-u|--user) [\w.@-]{1,100}:(?P<secret>[^\s'"`]+)""",
    r"(?:Bearer|(?:Basic|Token)(?= [\w+/=]{12})) (?P<secret>(?=[\w.~+/=-]{0,500}[\d=])[\w.~+/=-]{8,})",
    r"(?<![\w-])(?P<secret>(?:sk|pk|rk|hf|gh[pousr]|github_pat|glpat|xox[abprs]|pypi)[-_]"
    r"(?=[\w-]{0,500}[A-Z\d])[\w-]{20,}|(?:AKIA|ASIA)[A-Z\d]{16}|AIza[\w-]{30,}"
    r"|eyJ[\w-]{8,}\.[\w-]+(?:\.[\w-]+)?)",
    r"""PRIVATE KEY-----(?P<secret>(?:[\w+/=\s]|\\n){20,}(?<!\s))""",
    flags=0,
)
STRING_OR_COMMENT = re.compile(r""""[^"\n]*"|'[^'\n]*'|#.*""")
LONG_LITERAL = re.compile(r"""(?P<quote>['"])(?P<secret>[\w+=-][\w+/=-]{15,})(?=(?P=quote))""")
KEY_LITERAL = re.compile(
    r"(?=.*\d)(?=.*[A-Za-z])(?:[A-Z\d]{16,}|[\da-f]{32,}|[\da-f]{8}(?:-[\da-f]{4,12}){4})"
)
"""Upper-case, hexadecimal and UUID keys, as a whole string literal."""
LONG_WORD_OR_URL = re.compile(r"(?<![\w/\\+])[\w+]{20,}|://(?P<url>\S+)")
URL_SEGMENT = re.compile(r"(?P<secret>[A-Za-z\d]{20,})")
