"""Cuts a text into JSON values, wherever its lines break, and keeps going past damage."""

import json
import re
from collections import deque
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

# A byte order mark can sit mid-file where files were joined, and a script may leave \n spelled out.
_GAP = re.compile(r"(?:[\s,\ufeff]+|\\n)*+")
# Quotes inside a JSON string are escaped, so this cannot match within one.
_RECORD_START = re.compile(r'\{\s*"(?:_?type|name|from)"\s*:')
_MOST_FAULTS_A_LINE = 4
_MOST_STRAY_COMMAS = 8
_STRAY_COMMA = re.compile(r",\s*[\]}]")

STRAY_COMMA = "a stray comma"


class Piece(NamedTuple):
    line: int
    text: str
    value: Any = None
    fault: str = ""  # why the text has no value
    repairs: tuple[str, ...] = ()
    is_known: bool = False  # and so was not decoded


class _Lines:
    """Numbered lines, which can be put back."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._unread = enumerate(lines, start=1)
        self._returned: deque[tuple[int, str]] = deque()

    def take(self) -> tuple[int, str] | None:
        return self._returned.popleft() if self._returned else next(self._unread, None)

    def put_back(self, lines: list[tuple[int, str]]) -> None:
        self._returned.extendleft(reversed(lines))


class _Decoder:
    """Forgives what hand edits leave: a tab in a string, a last comma, a key given twice."""

    def __init__(self) -> None:
        self._json = json.JSONDecoder(strict=False, object_pairs_hook=self._object)
        self._repairs: dict[str, None] = {}

    def decode(self, text: str, start: int) -> tuple[Any, int, tuple[str, ...]]:
        """The value, its end, and what had to be repaired."""
        self._repairs.clear()
        commas = 0
        while True:
            try:
                return *self._json.raw_decode(text, start), tuple(self._repairs)
            except json.JSONDecodeError as error:
                # Python points at the bracket or, from 3.13, at the comma.
                comma = text.rfind(",", start, error.pos + 1)
                stray = comma >= 0 and _STRAY_COMMA.match(text, comma)
                if not stray or stray.end() <= error.pos or commas == _MOST_STRAY_COMMAS:
                    raise
                text = f"{text[:comma]} {text[comma + 1 :]}"
                self._repairs[STRAY_COMMA] = None
                commas += 1

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) == len(pairs):
            return fields
        fields = {}
        for key, value in pairs:
            fields[key] = self._join(fields[key], value) if key in fields else value
        return fields

    def _join(self, first: Any, second: Any) -> Any:
        if isinstance(first, dict) and isinstance(second, dict):
            return self._object([*first.items(), *second.items()])
        if isinstance(first, list) or isinstance(second, list):
            self._repairs["a key was given twice, and its lists were joined"] = None
            joined = first if isinstance(first, list) else [first]
            joined += second if isinstance(second, list) else [second]
            return joined
        if first != second:
            self._repairs["a key was given twice, and only its last value is used"] = None
        return second


def scan(source: Iterable[str], known: Container[str] = ()) -> Iterator[Piece]:
    """Yield each value and each unreadable stretch. Bytes that were not UTF-8 are surrogates.

    A `known` line is not decoded, unless it is part of a longer value.
    """
    lines, decoder = _Lines(source), _Decoder()
    while numbered := lines.take():
        number, line = numbered
        if known and (text := line.rstrip("\n")) in known:
            yield Piece(number, text, is_known=True)
            continue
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
                    value, end, repairs = decoder.decode(line, start)
                    yield Piece(number, line[start:end], value, "", repairs)
                    start = _skip_gap(line, end)
                    continue
            except json.JSONDecodeError as error:
                is_escape = error.msg.startswith("Invalid \\") and error.pos + 6 < len(line)
                fault = "a backslash that is not doubled" if is_escape else "broken or cut JSON"
                if error.pos == len(line) and (
                    whole := _read_on(number, line[start:], lines, decoder)
                ):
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


def _read_on(number: int, head: str, lines: _Lines, decoder: _Decoder) -> Piece | None:
    """Finish a value that goes on past its first line, or leave the lines as they were."""
    ahead: list[tuple[int, str]] = []
    while True:
        had = len(ahead)
        while len(ahead) < 4 * had + 4 and (numbered := lines.take()):
            ahead.append(numbered)
        text = head + "".join(line for _, line in ahead)
        try:
            value, end, repairs = decoder.decode(text, 0)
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
        return Piece(number, text[:end], value, "", repairs)
    lines.put_back(ahead)
    return None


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
