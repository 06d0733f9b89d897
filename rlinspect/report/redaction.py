"""Finds credentials in text and replaces them. Redaction keeps the number of lines, and is idempotent."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from rlinspect.report import credential_patterns as patterns

PLACEHOLDER = "[REDACTED]"

_MIN_VARIABLE_LENGTH = 8
_MIN_TRANSITION_SHARE, _MAX_WORD_SHARE = 0.25, 0.6
"""Adjacent characters of a random token differ in class about 45% of the time, and few form words."""
_NON_SECRETS = re.compile(r"None|True|False|str|Bearer|Basic|Token|(\w+ )?\{[^{}]*\}")


def redact_text(text: str, *, includes_random_words: bool = True) -> str:
    """Return a message, a log line or a `repr` with each credential replaced by `PLACEHOLDER`.

    With `includes_random_words` False, a word is not redacted merely for looking random.
    """
    if not (patterns.FORMAT_MARKERS.search(text) or patterns.KEYWORDS.search(text.lower())):
        return _redact_environment_values(text)
    text = _redact_named_forms(patterns.NAMED_WORDS, _redact_known_forms(text))
    return patterns.LONG_WORD_OR_URL.sub(_redact_random_word, text) if includes_random_words else text


@lru_cache(maxsize=256)
def redact_code(code: str) -> str:
    """Return Python source with each credential replaced. `password=name` is code there, and is kept."""
    code = patterns.NAMED_ASSIGNMENT.sub(_redact_assignment, code)
    code = _replace_secrets(patterns.LONG_LITERAL, _redact_known_forms(code), _is_key_literal)
    code = patterns.STRING_OR_COMMENT.sub(lambda match: redact_text(match[0]), code)
    return patterns.LONG_WORD_OR_URL.sub(_redact_random_word, code)


def has_credential(code: str) -> bool:
    """Return whether `redact_code` would change `code`."""
    return redact_code(code) != code


@lru_cache(maxsize=4096)
def has_credential_suffix(name: str) -> bool:
    """Return whether a credential may be stored under `name`, as under `broker_api_key`."""
    return patterns.NAME_SUFFIX.search(name) is not None


def is_credential_name(name: str, value: str) -> bool:
    """Return whether `value` is a credential, given that it is stored under `name`."""
    match = patterns.NAME_SUFFIX.search(name)
    return match is not None and bool(match["strong"] or _is_token_like(value))


def _redact_known_forms(text: str) -> str:
    text = _redact_environment_values(text)
    for pattern in patterns.FORMATS:
        text = _replace_secrets(pattern, text)
    return _redact_named_forms(patterns.NAMED_STRINGS, text)


def _redact_named_forms(forms: tuple[re.Pattern[str], ...], text: str) -> str:
    for pattern in forms if patterns.KEYWORDS.search(text.lower()) else ():
        text = _replace_secrets(pattern, text, _is_named_secret)
    return text


def _redact_assignment(assignment: re.Match[str]) -> str:
    """Redact each assigned string, except a key or an argument as in `os.environ["NAME"]`."""
    value = _replace_secrets(
        patterns.ASSIGNED_STRING,
        assignment["secret"],
        lambda match: not (match["lookup"] or _NON_SECRETS.fullmatch(match["secret"])),
    )
    return assignment[0].removesuffix(assignment["secret"]) + value


def _redact_random_word(match: re.Match[str]) -> str:
    """Hexadecimal words and parts of file paths are kept: they are ids and hashes, and commands need them."""
    if match["url"]:
        return _replace_secrets(patterns.URL_SEGMENT, match[0], lambda segment: _is_random(segment[0]))
    is_secret = _is_random(match[0]) and not re.search(r"(^|_)[\da-f]{12,}$", match[0])
    return PLACEHOLDER if is_secret else match[0]


def _replace_secrets(
    pattern: re.Pattern[str], text: str, is_secret: Callable[[re.Match[str]], bool] = bool
) -> str:
    """Replace the group "secret" in each match of `pattern` for which `is_secret` returns True."""

    def replace_match(match: re.Match[str]) -> str:
        if not is_secret(match):
            return match[0]
        start, end = (index - match.start() for index in match.span("secret"))
        return match[0][:start] + PLACEHOLDER + "\n" * match["secret"].count("\n") + match[0][end:]

    return pattern.sub(replace_match, text)


def _is_named_secret(match: re.Match[str]) -> bool:
    value = match["secret"]
    return not _NON_SECRETS.fullmatch(value) and bool(
        match.groupdict().get("strong") or _is_token_like(value)
    )


def _is_key_literal(match: re.Match[str]) -> bool:
    return bool(patterns.KEY_LITERAL.fullmatch(match["secret"])) or _is_random(match["secret"])


def _is_token_like(value: str) -> bool:
    """Return whether `value` has a long run of letters and digits, unlike `camera1_rgb_128x128`."""
    runs = re.findall(r"[A-Za-z\d]{12,}", value)
    return any(not (run.isalpha() or run.isdigit()) for run in runs)


def _is_random(word: str) -> bool:
    classes = ["0" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else "" for c in word]
    transition_count = sum(a + b in ("0A", "0a", "A0", "a0", "aA") for a, b in pairwise(classes))
    name_parts = re.findall(r"(?=[A-Za-z][a-z]{0,3}?[aeiou]|[AEIOU])[A-Za-z][a-z]{3,}", word)
    is_name = sum(map(len, name_parts)) >= _MAX_WORD_SHARE * len(word) or not re.search(
        r"[A-Za-z\d+/]{16}", word
    )
    return "0" in classes and not is_name and transition_count >= _MIN_TRANSITION_SHARE * len(word)


def _redact_environment_values(text: str) -> str:
    """Redact the values of variables such as `BROKER_API_KEY`. Listing them all on each call is too slow."""
    for name in _find_secret_variables(len(os.environ)):
        value = os.environ.get(name, "")
        is_candidate = len(value) >= _MIN_VARIABLE_LENGTH and value in text and not os.path.isabs(value)
        if is_candidate and is_credential_name(name, value):
            text = text.replace(value, PLACEHOLDER)
    return text


@lru_cache(maxsize=1)
def _find_secret_variables(variable_count: int) -> list[str]:
    return [name for name in os.environ if name != "PWD" and has_credential_suffix(name)]
