"""The `since` argument: a date, a time, or an age."""

import re

from mms import times
from mms.api import schemas
from mms.errors import InvalidRequest
from mms.graph.names import quoted

SINCE = {
    "since": schemas.optional(schemas.text(str.strip, 100), "ISO date or time, or an age: 7d, 12h")
}

_MINUTE = 60_000
_UNITS = {
    **dict.fromkeys(("s", "sec", "second"), 1000),
    **dict.fromkeys(("m", "min", "minute"), _MINUTE),
    **dict.fromkeys(("h", "hr", "hour"), 60 * _MINUTE),
    **dict.fromkeys(("d", "day"), times.DAY),
    **dict.fromkeys(("w", "week"), 7 * times.DAY),
    **dict.fromkeys(("mo", "month"), 30 * times.DAY),
    **dict.fromkeys(("y", "year"), 365 * times.DAY),
}


def read_since(text: str | None, now: int) -> int | None:
    if text is None:
        return None
    age = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+?)(?:(?<=[a-z]{2})s)?(?: ago)?", text.lower())
    # A capital M is months to some and minutes to others.
    if age and age[2] in _UNITS and not (age[2] == "m" and "M" in text):
        return now - round(float(age[1]) * _UNITS[age[2]])
    try:
        return times.from_iso(text)
    except ValueError:
        raise InvalidRequest(
            f"since cannot be {quoted(text)}. Give a date (2026-03-01), a time "
            "(2026-03-01T09:00:00Z) or an age (30m, 12h, 7d, 2w, 6mo, 1y)."
        ) from None
