"""Reading a note, a list or a table as text."""

import os
from pathlib import Path

from mms import limits
from mms.errors import StorageError


class NotText(StorageError):
    """The message is a clause that follows the file's name."""


def read_text(path: Path) -> str:
    """With plain newlines, whatever the file had."""
    if os.path.getsize(path) > limits.TEXT_FILE_BYTES:
        raise NotText(f"over {limits.TEXT_FILE_BYTES >> 20} MiB: split it into smaller files")
    data = path.read_bytes()
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise NotText(f"not UTF-8 text (line {line}): save it as UTF-8") from None
    if "\0" in text:
        raise NotText("not UTF-8 text: save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")
