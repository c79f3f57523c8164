"""What stays of a note's fact when the note is rearranged around it."""

import re

SEPARATOR = " › "  # after each heading or lead-in. A colon would make a list look like a conflict.

_OPENING = re.compile(r"(?:\d+\. )?(?:(?:To do|Done|Cancelled): )?")


def own_words(fact: str) -> str:
    """The fact without its headings, its number, its checkbox, or the line before its code."""
    if (code := fact.find("```")) >= 0:
        return fact[code:]
    return _OPENING.sub("", fact.rpartition(SEPARATOR)[2], count=1)
