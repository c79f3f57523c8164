"""Showing stored text to a person: never as terminal commands, and in colour only on a terminal."""

import json
import os
import sys
from collections.abc import Callable
from unicodedata import combining, east_asian_width

# Control characters, line separators, and the marks that reorder the text around them.
_UNSAFE = [
    *range(0x20),
    *range(0x7F, 0xA0),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _UNSAFE}


def printable(text: str) -> str:
    r"""The text on one line, with each character that a terminal would obey spelled out: \x1b."""
    return text.translate(_ESCAPES)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def print_item(
    marker: str, text: str, *, note: str = "", colour: Callable[[str], str] = str
) -> None:
    """An item of a list: one line in a pipe, for grep, and an indented paragraph on a terminal."""
    try:
        columns = os.get_terminal_size(sys.stdout.fileno()).columns
    except OSError:  # Not `isatty`: on Windows that is true of NUL, which has no size.
        print(marker + printable(f"{text}  [{note}]" if note else text))
        return
    room = max(20, (columns or 80) - len(marker))
    lines = [line for part in text.split("\n") for line in wrap(printable(part), room)]
    lines = [*map(colour, lines), *map(dim, wrap(printable(note), room) if note else ())]
    print(colour(marker) + f"\n{' ' * len(marker)}".join(lines))


def wrap(text: str, room: int) -> list[str]:
    """As textwrap would, if it knew that Chinese and Japanese characters take two columns."""
    lines = []
    start = used = 0
    for end, character in enumerate(text):
        used += _columns(character)
        if used > room:
            space = text.rfind(" ", start + 1, end + 1)
            lines.append(text[start : end if space < 0 else space])
            start = end if space < 0 else space + 1
            used = sum(map(_columns, text[start : end + 1]))
    return [*lines, text[start:]] if start < len(text) or not lines else lines


def _columns(character: str) -> int:
    return 0 if combining(character) else 2 if east_asian_width(character) in ("W", "F") else 1


def print_json(value: object) -> None:
    """Indented on a terminal, and on one line in a pipe."""
    indent, separators = (2, None) if sys.stdout.isatty() else (None, (",", ":"))
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=separators)
    # JSON itself escapes only the controls below the space.
    print(text.translate({code: f"\\u{code:04x}" for code in _UNSAFE if code > 0x20}))


def remark(text: str) -> None:
    """Tell the person something that is no part of the output."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def bold(text: str) -> str:
    return _styled("1", text)


def dim(text: str) -> str:
    return _styled("2", text)


def red(text: str) -> str:
    return _styled("31", text)


def green(text: str) -> str:
    return _styled("32", text)


def yellow(text: str) -> str:
    return _styled("33", text)


def cyan(text: str) -> str:
    return _styled("36", text)


def _styled(code: str, text: str) -> str:
    # Windows' older console prints escape sequences as they are; Windows Terminal obeys them.
    capable = os.environ.get("TERM") != "dumb" and (os.name != "nt" or "WT_SESSION" in os.environ)
    wanted = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{code}m{text}\x1b[0m" if text and capable and wanted else text
