"""The tracebacks in a log, in Python's format, IPython's or Ray's."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from rlinspect.crashes.logs.cleaning import streams
from rlinspect.crashes.logs.records import Frame, Log, Traceback, Warned

_FRAMES = [
    re.compile(pattern)
    for pattern in (
        r'File "(?P<file>[^"]{1,400})", line (?P<line>\d{1,7})(?:, in (?P<function>\S*))?(?P<text>.*)',
        r"(?P<file>Cell In ?\[\d{0,7}\]),? line (?P<line>\d{1,7})(?:,? in (?P<function>[\w.<>]*))?",
        r"File (?P<file>.{1,400}?):(?P<line>\d{1,7})(?:,? in (?P<function>[\w.<>]*)|$)",
        r"(?P<file>Input In \[\d{1,7}\]), in (?P<function>[\w.<>]*)",
        r"(?P<file>(?:[~/<]|[A-Za-z]:\\).{1,400}?(?:\.py|>)) in (?P<function>[\w<>]{1,80}) ?(?:\(|$|line: )",
    )
]
_ARROW = re.compile(r"-{1,6}> {0,6}(\d{1,7}) ?(.*)")
_NOT_CODE = re.compile(r"[\^~ ]*$|\[Previous line|\[\.\.\. skipping|\.\.\.<\d")
_HEADER = re.compile(
    r"(?:[\w.()]{1,120} {1,80})?Traceback \(most recent call last\)|During handling|The above exc"
)
_LOGGED = re.compile(r"\[?\d{4}-\d\d-\d\d[ T]\d|\(raylet\)|Process \S{1,80}:$|-{20}|ray::")
_WARNING = re.compile(
    r"(?P<file>.{1,400}?):(?P<line>\d{1,7}): (?P<category>\w{0,40}Warning): (?P<message>.*)"
)
_ERROR = re.compile(
    r"(?:\w{1,60}\.){0,8}(?P<type>_?[A-Z]\w{0,80})(?P<wrapped>\(\w{1,80}\))?(?P<colon>: ?(?P<message>.*)|$)"
)
_ERROR_NAME = re.compile(r"\w+(?:Error|Interrupt|Exit|NotFound)|\w*Exception|ResetNeeded|StopIteration")
_FIRST_SENTENCE = re.compile(r"\n|\.\s|\.$")
_NUMBER = re.compile(r"\d+")
_CODE_LENGTH = 400


def tracebacks(text: str) -> list[Traceback]:
    """The errors in a log, cause first, each once however often it was printed."""
    return list(read_log(text).errors)


def read_log(text: str) -> Log:
    reader, processes = _Reader(), streams(text)
    for lines in processes:
        for line in lines:
            reader.read(line)
        reader.finish_error()
    return Log(
        text="\n".join(map("\n".join, processes)),
        errors=tuple(sorted(_merged(reader.errors), key=lambda error: error.is_echo)),
        warnings=tuple(dict.fromkeys(reader.warnings)),
        loose="\n".join(reader.loose).strip(),
    )


class _Reader:
    """Sorts lines into errors, warnings and the rest. Pasting often removes their indentation."""

    def __init__(self) -> None:
        self.errors: list[Traceback] = []
        self.warnings: list[Warned] = []
        self.loose: list[str] = []
        self._frames: list[Frame] = []
        self._type = ""
        self._message: list[str] = []
        self._has_arrow = False
        self._after_warning = False

    def read(self, raw: str) -> None:
        line = raw.strip()
        after_warning, self._after_warning = self._after_warning, False
        if frame := _frame(line):
            self._finish_message()
            self._frames.append(frame)
            self._has_arrow = False
        elif _HEADER.match(line):
            self.finish_error()
        elif "Warning: " in line and (warning := _WARNING.match(line)):
            self._finish_message()
            place = Frame(warning["file"], int(warning["line"]), "")
            self.warnings.append(Warned(warning["category"], warning["message"], place))
            self._after_warning = True
        elif _LOGGED.match(line):
            self._finish_message()
        elif error := self._error(line, indented=raw != line):
            self._start_message(error)
        elif self._type:
            self._message.append(raw)
        elif after_warning:
            last = self.warnings[-1]
            self.warnings[-1] = replace(last, frame=replace(last.frame, text=line[:_CODE_LENGTH]))
        elif self._frames:
            self._add_code(line)
        else:
            self.loose.append(line)

    def finish_error(self) -> None:
        if self._frames or any(self._message):
            self.errors.append(Traceback(self._type, "\n".join(self._message).strip(), tuple(self._frames)))
        self._frames, self._type, self._message = [], "", []

    def _finish_message(self) -> None:
        if self._type:
            self.finish_error()

    def _start_message(self, error: re.Match[str]) -> None:
        self._finish_message()
        # Ray's wrapper only joins the driver's frames to the worker's, which follow it.
        if error["wrapped"] and "ray::" in error.string:
            return
        self._type, self._message = error["type"], [error["message"] or ""]
        if not error["colon"]:
            self.finish_error()

    def _error(self, line: str, indented: bool) -> re.Match[str] | None:
        """An exception may have any name, but an unusual one counts only straight after its frames."""
        match = _ERROR.match(line)
        if match is None or _ERROR_NAME.fullmatch(match["type"]):
            return match
        follows_frames = self._frames and not self._type and not indented
        return match if follows_frames and (match["message"] or self._frames[-1].text) else None

    def _add_code(self, line: str) -> None:
        """IPython quotes the lines around the failing one, and marks that one with an arrow."""
        frame = self._frames[-1]
        if arrow := _ARROW.match(line):
            number = int(arrow[1])
            # Where lines were joined, the next one shows only by its number.
            code = f"{arrow[2][:_CODE_LENGTH]} ".split(f" {number + 1} ")[0].strip()
            self._frames[-1] = replace(frame, line=number, text=code)
            self._has_arrow = True
        elif not (self._has_arrow or _NOT_CODE.match(line)) and len(frame.text) < _CODE_LENGTH:
            self._frames[-1] = replace(frame, text=f"{frame.text} {line[:_CODE_LENGTH]}".lstrip())


def _frame(line: str) -> Frame | None:
    if not line.startswith(("File ", "Cell In", "Input In")) and " in " not in line:
        return None
    for pattern in _FRAMES:
        if match := pattern.match(line):
            parts = match.groupdict("")
            function = parts["function"].rpartition(".")[2].replace("<cell", "") or "<module>"
            code = parts.get("text", "")[:_CODE_LENGTH].strip(" ^~")
            return Frame(parts["file"], int(parts.get("line", 0)), function, code)
    return None


def _merged(errors: Iterable[Traceback]) -> list[Traceback]:
    """Workers print one error with different numbers, and some of its copies with fewer frames or none."""
    kinds: dict[tuple[str, str], dict[str, Traceback]] = {}
    for error in errors:
        sentence = _FIRST_SENTENCE.split(error.message[:200])[0]
        copies = kinds.setdefault((error.type, _NUMBER.sub("0", sentence)), {})
        # Ray drops a worker's own frames from one copy, which then ends in the driver's `ray.get`.
        place = "" if not error.frames or error.last.module.endswith("/worker.py") else error.last.place
        copies[place] = max(copies.get(place, error), error, key=lambda copy: len(copy.frames))
    return [
        error for copies in kinds.values() for place, error in copies.items() if place or len(copies) == 1
    ]
