"""Moments, which mms stores as whole milliseconds since 1970 and shows as ISO 8601 in UTC."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], int]

DAY = 86_400_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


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
