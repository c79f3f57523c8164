"""Cuts a text into JSON values, wherever its lines break, and keeps going past damage."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

# A byte order mark can sit mid-file where files were joined, and a script may leave \n spelled out.
_GAP = re.compile(r"(?:[\s,\ufeff]+|\\n)*+")
# Quotes inside a JSON string are escaped, so this cannot match within one.
_RECORD_START = re.compile(r'\{\s*"(?:_?type|name|from)"\s*:')
_MOST_FAULTS_A_LINE = 4
_MOST_STRAY_COMMAS = 8
_STRAY_COMMA = re.compile(r",\s*[\]}]")

_DECODER = json.JSONDecoder(strict=False)  # hand edits leave tabs inside strings


class Piece(NamedTuple):
    line: int
    text: str
    value: Any = None
    fault: str = ""  # why the text has no value
    had_stray_comma: bool = False


class _Lines:
    """Numbered lines, which can be put back."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._unread = enumerate(lines, start=1)
        self._returned: deque[tuple[int, str]] = deque()

    def take(self) -> tuple[int, str] | None:
        return self._returned.popleft() if self._returned else next(self._unread, None)

    def put_back(self, lines: list[tuple[int, str]]) -> None:
        self._returned.extendleft(reversed(lines))


def scan(source: Iterable[str]) -> Iterator[Piece]:
    """Yield each value and each unreadable stretch. Bytes that were not UTF-8 are surrogates."""
    lines = _Lines(source)
    while numbered := lines.take():
        number, line = numbered
        if not is_unicode(line):
            yield Piece(number, line.rstrip("\n"), fault="not UTF-8 text")
            continue
        start = _skip_gap(line, 0)
        faults = 0
        while start < len(line):
            if line.startswith(("//", "#"), start):
                yield Piece(number, line[start:].rstrip("\n"), fault="a comment")
                break
            fault = "not JSON"
            try:
                if line[start] in "{[":
                    value, end, is_mended = _decode(line, start)
                    yield Piece(number, line[start:end], value, "", is_mended)
                    start = _skip_gap(line, end)
                    continue
            except json.JSONDecodeError as error:
                is_escape = error.msg.startswith("Invalid \\") and error.pos + 6 < len(line)
                fault = "a backslash that is not doubled" if is_escape else "broken or cut JSON"
                if error.pos == len(line) and (whole := _read_on(number, line[start:], lines)):
                    yield whole
                    break
            except (ValueError, RecursionError):
                fault, faults = "JSON that is too deep or too long", _MOST_FAULTS_A_LINE
            # A program that was killed mid-line leaves the next record on the same line.
            faults += 1
            following = faults < _MOST_FAULTS_A_LINE and _RECORD_START.search(line, start + 1)
            end = following.start() if following else len(line)
            yield Piece(number, line[start:end].rstrip("\n"), fault=fault)
            start = end


def _read_on(number: int, head: str, lines: _Lines) -> Piece | None:
    """Finish a value that goes on past its first line, or leave the lines as they were."""
    ahead: list[tuple[int, str]] = []
    while True:
        had = len(ahead)
        while len(ahead) < 4 * had + 4 and (numbered := lines.take()):
            ahead.append(numbered)
        text = head + "".join(line for _, line in ahead)
        try:
            value, end, is_mended = _decode(text, 0)
        except (ValueError, RecursionError) as error:
            ran_out = isinstance(error, json.JSONDecodeError) and error.pos == len(text)
            if ran_out and len(ahead) > had:
                continue
            break
        if not is_unicode(text[:end]):
            break
        used = text.count("\n", 0, end)
        rest_of_line = text[end:].partition("\n")[0] + "\n"
        lines.put_back([(number + used, rest_of_line), *ahead[used:]])
        return Piece(number, text[:end], value, "", is_mended)
    lines.put_back(ahead)
    return None


def _decode(text: str, start: int) -> tuple[Any, int, bool]:
    """The value, its end, and whether it had a comma after a last item, as hand edits leave."""
    commas = 0
    while True:
        try:
            return *_DECODER.raw_decode(text, start), commas > 0
        except json.JSONDecodeError as error:
            # Python points at the bracket or, from 3.13, at the comma.
            comma = text.rfind(",", start, error.pos + 1)
            stray = comma >= 0 and _STRAY_COMMA.match(text, comma)
            if not stray or stray.end() <= error.pos or commas == _MOST_STRAY_COMMAS:
                raise
            text = f"{text[:comma]} {text[comma + 1 :]}"
            commas += 1


def _skip_gap(line: str, start: int) -> int:
    gap = _GAP.match(line, start)
    assert gap is not None
    return gap.end()


def is_unicode(text: str) -> bool:
    """False if the text holds a surrogate, which no encoding can store."""
    if text.isascii():
        return True
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True
