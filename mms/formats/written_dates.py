"""Dates as people and other tools write them, as moments. A bare day starts at local midnight."""

import re
from datetime import date

from mms import times
from mms.search.dates import dates_in

_OPENING = re.compile(r"[\[(【]?")
_CLOSING = re.compile(r"(?:[T ]\d\d?:\d\d[\d:.+Z]*)?(?:[\])】]\s*[-–—:：]?|\s*[-–—:：|]|\t|$)\s*")
_LONGEST = 40


def moment_of(text: str) -> int | None:
    """The moment, if the text is a date and no more. One that could be either of two is not."""
    text = text.strip()
    if since_1970 := re.fullmatch(r"(1[0-9]{9})(?:\.?([0-9]{3})[0-9]*|\.[0-9]+)?", text):
        return int(since_1970[1] + (since_1970[2] or "000"))
    if re.match(r"[12]\d{3}-\d\d-\d\d[T ]\d", text):
        try:
            return max(0, times.from_iso(text))
        except ValueError:
            pass
    moment, rest = leading_date(text)
    return None if rest else moment


def leading_date(text: str) -> tuple[int | None, str]:
    """Split "[2026-01-14] - Likes tea" into its date and the rest.

    A date in the future is what the text is about, not when it was written, so it stays.
    """
    head = text[:_LONGEST]
    today = date.today()
    opening = _OPENING.match(head)
    for mention in dates_in(head, today)[:1]:
        day = mention.span.first
        has_year = str(day.year) in head[mention.start : mention.end]
        is_first = opening is not None and mention.start == opening.end()
        is_usable = mention.span.length == 1 and day.year > 1970 and day <= today
        if is_first and has_year and is_usable and (closing := _CLOSING.match(text, mention.end)):
            return times.start_of(day.isoformat()), text[closing.end() :]
    return None, text
