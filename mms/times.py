"""Moments, which mms stores as whole milliseconds since 1970 and shows as ISO 8601 in UTC."""

import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

Clock = Callable[[], int]

DAY = 86_400_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# Windows knows time zones only from 1970 to 3000. Beyond those, the nearest year's rules are used.
_ZONES_FROM, _ZONES_UNTIL = 3 * DAY, 1000 * 365 * DAY


def now() -> int:
    return time.time_ns() // 1_000_000


def to_iso(moment: int) -> str:
    precision = "milliseconds" if moment % 1000 else "seconds"
    return (_EPOCH + moment * _MILLISECOND).isoformat(timespec=precision).replace("+00:00", "Z")


def from_iso(text: str) -> int:
    """Read a date or a time, which is in UTC unless it says otherwise. Raises ValueError."""
    parsed = datetime.fromisoformat(text)
    try:
        in_utc = parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError(f"{text} is out of range") from None
    return (in_utc - _EPOCH) // _MILLISECOND


# The bounds of the time in which a fact holds. A bound is kept as ISO text, because it is either
# a moment or a whole day, and a day must stay the same day when the user changes time zone.


def read_bound(text: str, *, is_end: bool = False) -> str:
    """The stored form of a date, or of a time, which is local unless it says otherwise.

    A month or a year stands for its first day, or as an end for its last. Raises ValueError.
    """
    try:
        if len(text) == 4 or (len(text) == 7 and text[4] == "-" and text[5] != "W"):
            year, month = int(text[:4]), int(text[5:] or (12 if is_end else 1))
            first = date(year, month, 1)
            if not is_end:
                return first.isoformat()
            return ((first + timedelta(31)).replace(day=1) - timedelta(1)).isoformat()
        if len(text) <= 10:
            return date.fromisoformat(text).isoformat()
        parsed = datetime.fromisoformat(text)
        return to_iso(from_iso(text) - (0 if parsed.tzinfo else _utc_offset(parsed)))
    except OverflowError:
        raise ValueError(f"{text} is out of range") from None


def is_day(bound: str) -> bool:
    return len(bound) == 10


def start_of(bound: str) -> int:
    """The first moment of a period that begins at this bound."""
    return _midnight(date.fromisoformat(bound).toordinal()) if is_day(bound) else from_iso(bound)


def end_of(bound: str) -> int:
    """The first moment after a period that ends at this bound. A day is included whole."""
    if is_day(bound):
        return _midnight(date.fromisoformat(bound).toordinal() + 1)
    return from_iso(bound)


def end_before(start: str) -> str:
    """The bound at which one period ends, for the next to begin at `start` with no gap."""
    if is_day(start):
        return date.fromordinal(max(date.fromisoformat(start).toordinal() - 1, 1)).isoformat()
    return start


def day_of(bound: str) -> str:
    return bound if is_day(bound) else local_day(from_iso(bound))


def local_day(moment: int) -> str:
    """The date in local time, as 2026-03-14."""
    if _ZONES_FROM <= moment <= _ZONES_UNTIL:
        return date.fromtimestamp(moment // 1000).isoformat()
    offset = time.localtime(min(max(moment, _ZONES_FROM), _ZONES_UNTIL) // 1000).tm_gmtoff
    ordinal = _EPOCH.toordinal() + (moment + offset * 1000) // DAY
    return date.fromordinal(min(max(ordinal, 1), date.max.toordinal())).isoformat()


def local_time(moment: int) -> str:
    """To the minute, as 2026-03-14 09:30, or in ISO 8601 if the system's calendar ends sooner."""
    try:
        return f"{datetime.fromtimestamp(moment // 1000):%Y-%m-%d %H:%M}"
    except (OverflowError, OSError, ValueError):
        return to_iso(moment)


def _midnight(ordinal: int) -> int:
    day = datetime.fromordinal(min(ordinal, date.max.toordinal()))
    return (ordinal - _EPOCH.toordinal()) * DAY - _utc_offset(day)


def _utc_offset(local: datetime) -> int:
    as_if_utc = (local.replace(tzinfo=UTC) - _EPOCH) // _MILLISECOND
    known = min(max(as_if_utc, _ZONES_FROM), _ZONES_UNTIL)
    wall_clock = (_EPOCH + known * _MILLISECOND).replace(tzinfo=None)
    return known - round(wall_clock.timestamp() * 1000)
