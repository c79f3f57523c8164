"""Which observations and relations hold at a moment, as conditions for SQL.

A row is past if its id has the bit PAST, or if the clock has reached its `ends_at` since it was
written. Nothing is written when that happens, so every read applies one of these conditions. They
take the parameter `:at`, and fit either table; in a join, select from that table in a subquery.
"""

from typing import NamedTuple

from mms.database.ids import PAST

# This includes what starts later, which is shown too.
PRESENT = f"id < {PAST} AND (ends_at IS NULL OR ends_at > :at)"

# `starts_at` and `ends_at` are in the time zone of the writer. Someone who has since moved west
# would see the next day's facts, so a bound that is a day is compared as one.
_DAY = "(SELECT date(:at / 1000, 'unixepoch', 'localtime'))"
_NOT_BEGUN = f"iif(length(valid_from) = 10, valid_from > {_DAY}, starts_at > :at)"
_ENDED_THEN = f"iif(length(valid_until) = 10, valid_until < {_DAY}, ends_at <= :at)"
HELD_THEN = f"{_NOT_BEGUN} IS NOT TRUE AND {_ENDED_THEN} IS NOT TRUE"

# The few rows that the clock alone can change. These repeat the terms of two partial indexes.
# The + keeps SQLite from ending a range of ids at PAST, when a query gives a nearer end.
SCHEDULED_OBSERVATIONS = f"""observation INDEXED BY observation_scheduled WHERE +id < {PAST}
    AND (ends_at IS NOT NULL OR starts_at > coalesce(updated_at, created_at))"""
SCHEDULED_RELATIONS = f"""relation INDEXED BY relation_scheduled WHERE id < {PAST}
    AND ends_at IS NOT NULL"""


class When(NamedTuple):
    """The moment that a read is about: now, or with `as_of` one that the caller chose."""

    at: int
    as_of: bool = False

    @property
    def holds(self) -> str:
        return HELD_THEN if self.as_of else PRESENT

    @property
    def ended(self) -> str:
        return _ENDED_THEN if self.as_of else f"(id >= {PAST} OR ends_at <= :at)"
