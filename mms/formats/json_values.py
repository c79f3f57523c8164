"""Reads single values out of JSON of unknown quality. Each `as_` gives None for a bad value."""

from collections.abc import Callable
from typing import Any, TypeVar

from mms import times
from mms.formats.json_recovery import is_unicode

T = TypeVar("T")
Fields = dict[str, Any]

_YEAR_10000 = 253_402_300_800_000


def take(fields: Fields, convert: Callable[[Any], T | None], *keys: str) -> T | None:
    """Remove and convert the first of these keys that has a usable value."""
    for key in keys:
        if key in fields and (value := convert(fields[key])) is not None:
            del fields[key]
            return value
    return None


def as_moment(value: object) -> int | None:
    """Read ISO 8601, or a count of seconds or milliseconds since 1970."""
    if isinstance(value, str):
        try:
            return times.from_iso(value)
        except ValueError:
            return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    # As seconds, a larger count would lie past the year 5000.
    milliseconds = value * 1000 if value < 10**11 else value
    return int(milliseconds) if 0 <= milliseconds < _YEAR_10000 else None


def as_start(value: object) -> str | None:
    return _bound(value, is_end=False)


def as_end(value: object) -> str | None:
    return _bound(value, is_end=True)


def _bound(value: object, *, is_end: bool) -> str | None:
    try:
        return times.read_bound(value, is_end=is_end) if isinstance(value, str) else None
    except ValueError:
        return None


def as_confidence(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else None


def as_count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**53 else None


def as_string(value: object) -> str | None:
    return value if isinstance(value, str) else None


def as_texts(value: object) -> list[str] | None:
    if isinstance(value, list) and all(
        isinstance(item, str) and item.strip() and is_unicode(item) for item in value
    ):
        return value
    return None


def as_pairs(value: object) -> list[tuple[str, str]] | None:
    if isinstance(value, list) and all(len(as_texts(item) or ()) == 2 for item in value):
        return [(first, second) for first, second in value]
    return None


def as_objects(value: object) -> list[Fields] | None:
    is_objects = isinstance(value, list) and all(isinstance(item, dict) for item in value)
    return value if isinstance(value, list) and is_objects else None
