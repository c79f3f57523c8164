"""Showing stored text to a person: never as terminal commands, and in colour only on a terminal."""

import os
import sys

# Control characters, line separators, and the marks that reorder the text around them.
_UNSAFE = [
    *range(0x20),
    *range(0x7F, 0xA0),
    *range(0x2028, 0x202F),
    *range(0x2066, 0x206A),
]
_ESCAPES = {code: repr(chr(code))[1:-1] for code in _UNSAFE}


def printable(text: str) -> str:
    r"""The text on one line, with each character that a terminal would obey spelled out: \x1b."""
    return text.translate(_ESCAPES)


def remark(text: str) -> None:
    """Tell the person something that is no part of the output."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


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
