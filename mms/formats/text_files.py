"""Reading a note, a list or a table as text."""

import json
import os
import re
from pathlib import Path

from mms.errors import StorageError

_RESIDUE = re.compile(r"\x1b\[[\d;]*m|\x00")  # a terminal's colours, and padding


class NotText(StorageError):
    """The message is a clause that follows the file's name."""


def encoding_of(head: bytes) -> str:
    """UTF-8, or the UTF-16 of PowerShell and Excel. A code page could only be guessed."""
    return json.detect_encoding(head)


def read_text(path: Path, most_bytes: int) -> str:
    if os.path.getsize(path) > most_bytes:
        raise NotText(f"over {most_bytes >> 20} MiB: split it into smaller files")
    data = path.read_bytes()
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise NotText(f"not UTF-8 text (line {line}): save it as UTF-8") from None
    return tidied(text)


def tidied(text: str) -> str:
    """With plain newlines, and without what copying from a web page or a terminal leaves."""
    return _RESIDUE.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
