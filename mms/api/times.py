"""The arguments that name a moment: since, asOf, validFrom, validUntil and endedAt."""

import re
from typing import Annotated

from mms import times
from mms.api.arguments import Moment, Validity
from mms.database.validity import When
from mms.errors import InvalidRequest
from mms.graph.facts import check_period
from mms.graph.names import quoted
from mms.graph.records import Period

Since = Annotated[Moment, "ISO date or time, or an age: 7d, 12h"]
AsOf = Annotated[Moment, "ISO date or time: what was true then"]

_ALWAYS = Period()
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
        moment = times.from_iso(text)
        # A date is a local day, like those that replies show.
        return moment if len(text) > 10 else times.start_of(times.read_bound(text))
    except ValueError:
        raise InvalidRequest(
            f"since cannot be {quoted(text)}. Give a date (2026-03-01), a time "
            "(2026-03-01T09:00:00Z) or an age (30m, 12h, 7d, 2w, 6mo, 1y)."
        ) from None


def read_when(as_of: str | None, now: int) -> When:
    """A date stands for the end of that day, when all that began on it has begun."""
    if as_of is None:
        return When(now)
    bound = read_bound("asOf", as_of, now, is_end=True)
    return When(times.end_of(bound) - times.is_day(bound), as_of=True)


def read_period(item: Validity, now: int) -> Period:
    start, end = item.get("validFrom"), item.get("validUntil")
    if not (start or end):
        return _ALWAYS
    return check_period(
        Period(
            read_bound("validFrom", start, now) if start else None,
            read_bound("validUntil", end, now, is_end=True) if end else None,
        )
    )


def read_ended_at(text: str, now: int) -> str:
    """What is said to have ended today is no longer true, though the day is not over."""
    bound = read_bound("endedAt", text, now, is_end=True)
    if times.is_day(bound) and bound == times.local_day(now):
        return times.to_iso(now)
    return bound


def read_bound(argument: str, text: str, now: int, *, is_end: bool = False) -> str:
    if text.lower() == "now":
        return times.to_iso(now)
    if text.lower() == "today":
        return times.local_day(now)
    try:
        return times.read_bound(text, is_end=is_end)
    except ValueError:
        raise InvalidRequest(
            f"{argument} cannot be {quoted(text)}. Give a date (2026-03-01), a time "
            f"(2026-03-01T09:00:00Z) or now. Today is {times.local_day(now)}."
        ) from None
