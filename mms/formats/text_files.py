"""Reading a note, a list or a table as text."""

import os
import re
from pathlib import Path

from mms.errors import StorageError

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class NotText(StorageError):
    """The message is a clause that follows the file's name."""


def read_text(path: Path, most_bytes: int) -> str:
    if os.path.getsize(path) > most_bytes:
        raise NotText(f"over {most_bytes >> 20} MiB: split it into smaller files")
    data = path.read_bytes()
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise NotText(f"not UTF-8 text (line {line}): save it as UTF-8") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise NotText(f"not text (line {line} has a NUL character): save it as plain UTF-8")
    return tidied(text)


def tidied(text: str) -> str:
    """With plain newlines, and without what copying from a web page or a terminal leaves."""
    return _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
