"""Telling what form a file is in, from its first bytes and, where those leave doubt, its name."""

import re
from typing import Literal

from mms.database.connection import SQLITE_HEADER
from mms.formats.csv_reader import looks_like_table
from mms.formats.markdown_export import is_export
from mms.formats.notes.files import MARKDOWN_SUFFIXES
from mms.formats.text_files import encoding_of, tidied

# "memory" is also the answer for whatever nothing can read, since that reader explains why best.
Form = Literal["memory", "other tool", "export", "note", "table", "list"]

HEAD_BYTES = 256 * 1024

_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*(?:[{"]|\]\s*\Z))')
_JSON_LINE = re.compile(r'(?m)^[ \t]*\{\s*"')
_MEMORY_KEY = re.compile(r'"(?:entityType|entity_type|entities|relationType)"\s*:')
_OTHER_TOOLS_KEY = re.compile(r'"(?:memory|fact|session_id|exported_at)"\s*:')
_MARKDOWN = re.compile(r"(?m)\A\s*--- *\n\w+:|^#{1,6} \S|^\|[ :|-]{5,}$|\[\[[^\[\]\n]+\]\]")
_DATED_LINE = re.compile(r"(?m)^(?:[-*] )?\[(?:\d{4}-\d\d-\d\d|unknown)\] ")
_LIST_SUFFIXES = ("", ".txt", ".text")


def form_of(head: bytes, suffix: str, *, has_entity: bool) -> Form:
    """`has_entity` is whether the user said whom the facts are about."""
    suffix = suffix.lower()
    text = tidied(head.decode(encoding_of(head), "replace"))
    if head.startswith(SQLITE_HEADER):
        return "memory"
    if is_export(text):
        return "export"
    is_markdown = bool(_MARKDOWN.search(text))
    is_fenced = "```" in text or "~~~" in text
    # A JSONL file may begin with a comment or a broken line.
    if _JSON.match(text) or (
        suffix not in (*MARKDOWN_SUFFIXES, ".csv")
        and not is_fenced
        and _JSON_LINE.search(text)
        and _MEMORY_KEY.search(text)
    ):
        is_foreign = _OTHER_TOOLS_KEY.search(text) and not _MEMORY_KEY.search(text)
        return "other tool" if is_foreign else "memory"
    if suffix in (".csv", ".tsv"):
        return "table"
    dated = len(_DATED_LINE.findall(text))
    is_dated_list = 2 * dated > len(re.findall(r"(?m)^[^\s#`]", text))
    if suffix in MARKDOWN_SUFFIXES:
        return "list" if not is_markdown and (has_entity or is_dated_list) else "note"
    if is_markdown and not (is_dated_list and suffix in _LIST_SUFFIXES):
        return "note"
    if looks_like_table(text):
        return "table"
    return "list" if suffix in _LIST_SUFFIXES and not text.lstrip().startswith("<") else "memory"
