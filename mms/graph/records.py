"""The things that a graph holds."""

from collections.abc import Sequence
from typing import NamedTuple

from mms import times

# The type of an entity known only as the end of a relation. Any real type replaces it.
UNKNOWN_TYPE = "unknown"


class Entity(NamedTuple):
    id: int
    name: str
    type: str


class Activity(NamedTuple):
    """When an entity was last changed and used, and how often it has been used."""

    updated_at: int
    used_at: int
    use_count: int


class EntityRow(NamedTuple):
    """All that it takes to put a removed entity back."""

    name: str
    type: str
    created_at: int
    updated_at: int
    used_at: int
    use_count: int
    next_position: int = 0

    @property
    def activity(self) -> Activity:
        return Activity(self.updated_at, self.used_at, self.use_count)


class Alias(NamedTuple):
    name: str
    position: int


class Period(NamedTuple):
    """When something holds. Each bound is as `times.read_bound` gives it, or None if unknown."""

    valid_from: str | None = None
    valid_until: str | None = None

    @property
    def starts_at(self) -> int | None:
        return times.start_of(self.valid_from) if self.valid_from else None

    @property
    def ends_at(self) -> int | None:
        return times.end_of(self.valid_until) if self.valid_until else None

    def has_ended(self, at: int) -> bool:
        return self.valid_until is not None and times.end_of(self.valid_until) <= at

    def starts_after(self, at: int) -> bool:
        return self.valid_from is not None and times.start_of(self.valid_from) > at

    def overlaps(self, other: "Period") -> bool:
        return not any(
            later.starts_at is not None and earlier.has_ended(later.starts_at)
            for earlier, later in ((self, other), (other, self))
        )


class Fact(NamedTuple):
    """An observation's text, dates and meta, apart from where it is kept."""

    content: str
    created_at: int
    updated_at: int | None = None
    source: str | None = None
    confidence: float | None = None
    tags: Sequence[str] = ()
    valid_from: str | None = None
    valid_until: str | None = None
    # A random number that the wordings of one fact share, so that they can be forgotten together.
    series: int | None = None

    @property
    def period(self) -> Period:
        return Period(self.valid_from, self.valid_until)


class Observation(NamedTuple):
    id: int
    fact: Fact

    @property
    def period(self) -> Period:
        return self.fact.period


class Relation(NamedTuple):
    id: int
    from_id: int
    to_id: int
    type: str
    created_at: int
    valid_from: str | None = None
    valid_until: str | None = None

    @property
    def period(self) -> Period:
        return Period(self.valid_from, self.valid_until)


class Link(NamedTuple):
    """A relation as users name it."""

    from_name: str
    to_name: str
    type: str


class Totals(NamedTuple):
    entities: int
    observations: int
    relations: int


class Counts(NamedTuple):
    """Of one entity. `past` is its observations and relations together."""

    observations: int
    past: int
    upcoming: int  # those of its observations that have yet to start
