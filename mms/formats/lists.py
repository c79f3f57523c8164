"""A plain list of facts, one to a line, as ChatGPT and Claude show their saved memories."""

import re

from mms import limits
from mms.formats.fact_rows import OWNER_TYPE
from mms.formats.notes.own_words import SEPARATOR
from mms.formats.notes.sentences import chunks, pieces
from mms.formats.records import Details, EntityRecord
from mms.formats.written_dates import leading_date

_BULLET = re.compile(r"(?:[-*+–]\s+|[•·・●▪]\s*|\d{1,4}[.)]\s+)")
_NO_DATE = re.compile(r"(?i)\[(?:unknown|no date|date unknown|undated|n/a)\]\s*[-–—:]?\s*")
_RULE = re.compile(r"(?:```|~~~)\w*|[-*_=–•\s]*")
_HEADING = re.compile(r"#{1,6} +(.+)|\*\*([^*]+)\*\*:?|([^.!?。]{1,60})[:：]")
_FACT_LENGTH = 290


def read_list(text: str, source: str, owner: str) -> list[EntityRecord]:
    details: dict[str, Details] = {}
    heading, has_items = "", True

    def add(fact: str, written_at: int | None = None) -> None:
        for piece in pieces(fact, _FACT_LENGTH):
            for chunk in chunks(piece, limits.OBSERVATION_CHARACTERS - len(heading)):
                details.setdefault(heading + chunk, Details(written_at, source=source))

    # A heading with no items is a fact itself. The empty line at the end settles the last one.
    for line in [*_items(text), ""]:
        if (match := _HEADING.fullmatch(line)) or not line:
            former, heading = heading.removesuffix(SEPARATOR), ""
            if not has_items:
                add(former)
            if match:
                heading = f"{match[match.lastindex or 0].rstrip(':：')[:200]}{SEPARATOR}"
                has_items = False
            continue
        written_at, fact = leading_date(line)
        if not fact:
            written_at, fact = None, line
        if undated := _NO_DATE.match(fact):
            fact = fact[undated.end() :] or fact
        add(fact, written_at)
        has_items = True
    entity = EntityRecord(owner, None, list(details), details, usual_type=OWNER_TYPE)
    return [entity] if details else []


def _items(text: str) -> list[str]:
    """The lines without their bullets. An indented one continues the item above it."""
    items: list[list[str]] = []
    margin = None  # of the line that began the latest item, while that may go on
    for line in text.split("\n"):
        content = line.strip()
        indent = len(line) - len(line.lstrip())
        if _RULE.fullmatch(content):
            margin = None
        elif bullet := _BULLET.match(content):
            items.append([content[bullet.end() :]])
            margin = indent
        elif margin is not None and indent > margin:
            items[-1].append(content)
        else:
            items.append([content])
            margin = None
    return [" ".join(lines) for lines in items]
