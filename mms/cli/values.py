"""Readers for the values of flags. Each raises ValueError with what it would have accepted."""

import re
from collections.abc import Callable

from mms.errors import InvalidRequest

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|[uµμm]s|[smh])"
_LONGEST_DURATION = 2**63 / 1e9  # Go's, about 292 years


def text(value: str) -> str:
    # An empty value is most often an unset shell variable, which must not pass for a default.
    if not value.strip():
        raise ValueError("needs a value that is not empty")
    return value


def boolean(value: str) -> bool:
    if value.lower() in ("1", "t", "true", "yes", "on"):
        return True
    if value.lower() in ("0", "f", "false", "no", "off"):
        return False
    raise ValueError(f"takes true or false, not {value!r}")


def one_of(*choices: str, **other_spellings: str) -> Callable[[str], str]:
    def read(value: str) -> str:
        choice = other_spellings.get(value.lower(), value.lower())
        if choice not in choices:
            listed = " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
            raise ValueError(f"takes {listed}, not {value!r}")
        return choice

    return read


def whole_number(lowest: int, highest: int) -> Callable[[str], int]:
    def read(value: str) -> int:
        if not (value.isdecimal() and len(value) < 20 and lowest <= int(value) <= highest):
            raise ValueError(f"takes a whole number from {lowest} to {highest}, not {value!r}")
        return int(value)

    return read


def duration(value: str) -> float:
    """Seconds, from Go's notation: `30s`, `1h30m`, `1.5h`, `0`."""
    unsigned = value.removeprefix("+")
    if unsigned != "0" and not re.fullmatch(f"(?:{_DURATION_PART})+", unsigned):
        raise ValueError(f"takes a duration such as 30s, 1h30m or 0, not {value!r}")
    parts = re.findall(_DURATION_PART, unsigned)
    seconds = sum((float(number) * _SECONDS[unit] for number, unit in parts), 0.0)
    if seconds > _LONGEST_DURATION:
        raise ValueError(f"takes a duration of at most 292 years, not {value!r}")
    return seconds


def since(value: str) -> str:
    """The tools take a time with no zone for UTC, but a person means the local one."""
    from datetime import datetime

    from mms.api.times import read_since

    try:
        read_since(value.strip(), now=0)
    except InvalidRequest:
        raise ValueError(f"takes a date, a time or an age such as 7d, not {value!r}") from None
    try:
        return datetime.fromisoformat(value.strip()).astimezone().isoformat()
    except (OverflowError, OSError, ValueError):  # an age, or beyond the system's calendar
        return value


def as_of(value: str) -> str:
    """The tools read a time with no zone as local, but a server's zone may not be the user's."""
    from mms import times

    try:
        is_word = value.lower() in ("now", "today")
        return value if is_word else times.read_bound(value.strip(), is_end=True)
    except ValueError:
        raise ValueError(f"takes a date or a time, such as 2026-03-01, not {value!r}") from None


def comma_list(value: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in value.split(",") if item.strip())


def repeated(value: str) -> tuple[str, ...]:
    """For a flag such as `--entity NAME...`, whose values arrive joined by NUL."""
    return tuple(map(text, value.split("\0")))


def url_path(value: str) -> str:
    path = "/" + value.strip("/")
    if not value or not re.fullmatch(r"[A-Za-z0-9/._~@:+-]+", path) or "//" in path:
        raise ValueError(f"takes a path such as /mcp, not {value!r}")
    return path
