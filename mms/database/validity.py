"""Which observations and relations hold at a moment, as conditions for SQL.

A row is past if its id has the bit PAST, or if the clock has reached its `ends_at` since it was
written. Nothing is written when that happens, so every read applies one of these conditions. They
take the parameter `:at`, and fit either table; in a join, select from that table in a subquery.
"""

from typing import NamedTuple

from mms.database.ids import PAST

_NOT_ENDED = "(ends_at IS NULL OR ends_at > :at)"
PRESENT = f"id < {PAST} AND {_NOT_ENDED}"  # includes what starts later, which is shown too
HELD_THEN = f"(starts_at IS NULL OR starts_at <= :at) AND {_NOT_ENDED}"

# The few rows that the clock alone can change. These repeat the terms of two partial indexes.
SCHEDULED_OBSERVATIONS = f"""observation INDEXED BY observation_scheduled WHERE id < {PAST}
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
        return "ends_at <= :at" if self.as_of else f"(id >= {PAST} OR ends_at <= :at)"
