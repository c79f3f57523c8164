"""The rules of time that observations and relations share.

    add "Lives in Berlin"                   Berlin   ?..........................
    update it to "Lives in Hamburg" in May  Berlin   ?......April
                                            Hamburg               May...........
    add "Lives in Berlin" from October      Berlin                    October...

The same text can be held several times over, for different periods. A row whose period has ended
is past: it is kept for good, and left out of whatever shows the present. Nothing here ends one
unless asked to, so in the example Hamburg and the second Berlin both stand.
"""

from collections.abc import Iterable
from typing import TypeVar

from mms import times
from mms.database.ids import PAST
from mms.graph.records import Observation, Period, Relation

Row = TypeVar("Row", Observation, Relation)


def is_past(row: Observation | Relation, now: int) -> bool:
    return row.id >= PAST or row.period.has_ended(now)


def placed(row_id: int, valid_until: str | None, now: int) -> int:
    """The id under which a row is written: with the bit PAST if it has ended, else without."""
    return row_id | PAST if valid_until and times.end_of(valid_until) <= now else row_id & ~PAST


def unended(rows: Iterable[Row], now: int) -> list[Row]:
    """Those that hold now or will, the earliest first."""
    found = [row for row in rows if not is_past(row, now)]
    return sorted(found, key=lambda row: (row.period.valid_from is not None, row.period.starts_at))


def repeated(period: Period, same: Iterable[Row], now: int) -> Row | None:
    """Of the rows with the same text or ends, the one that a new row would only repeat.

    An earlier period is news even while the same thing holds again, and so is the reverse.
    """
    if period.has_ended(now):
        return next((row for row in same if row.period == period), None)
    return next((row for row in unended(same, now) if row.period.overlaps(period)), None)


def widened(held: Period, other: Period, now: int) -> Period:
    """One period for two that overlap, so that a fact holds whenever either did."""
    is_later = held.starts_after(now if other.starts_at is None else other.starts_at)
    is_shorter = held.ends_at is not None and not other.has_ended(held.ends_at)
    return Period(
        (other if is_later else held).valid_from, (other if is_shorter else held).valid_until
    )


def earlier_end(period: Period, end: str) -> str:
    """`end`, unless the period is over before that anyway."""
    if period.valid_until and period.has_ended(times.end_of(end)):
        return period.valid_until
    return end
