"""What every source of memories is read into, and every export is written from."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from mms.graph.records import Fact, Period

NOTHING: Mapping[str, Any] = MappingProxyType({})


class Place(NamedTuple):
    """Where a record was found. `item` counts within a JSON document, which may be one line."""

    line: int = 0
    item: int = 0
    file: str = ""  # given when one report covers several files

    def __str__(self) -> str:
        parts = ("line", self.line), ("record", self.item)
        numbers = [f"{unit} {number}" for unit, number in parts if number]
        return ", ".join(filter(None, [self.file, *numbers]))


class Details(NamedTuple):
    """What is known about an observation besides its text."""

    created_at: int | None = None
    updated_at: int | None = None
    source: str | None = None
    confidence: float | None = None
    tags: Sequence[str] = ()
    valid_from: str | None = None
    valid_until: str | None = None
    series: int | None = None
    unused: Mapping[str, Any] = NOTHING

    @classmethod
    def of(cls, fact: Fact) -> "Details":
        return cls(
            fact.created_at,
            fact.updated_at,
            fact.source,
            fact.confidence,
            fact.tags,
            fact.valid_from,
            fact.valid_until,
            fact.series,
        )

    def as_fact(self, content: str, created_at: int) -> Fact:
        return Fact(
            content,
            created_at,
            self.updated_at,
            self.source,
            self.confidence,
            self.tags,
            self.valid_from,
            self.valid_until,
            self.series,
        )

    @property
    def period(self) -> Period:
        return Period(self.valid_from, self.valid_until)


_NO_DETAILS = Details()


class EntityRecord(NamedTuple):
    name: str
    type: str | None
    observations: Sequence[str] = ()
    details: Mapping[str, Details] = NOTHING  # by text; one left out is as old as its entity
    aliases: Sequence[str] = ()
    created_at: int | None = None
    updated_at: int | None = None
    used_at: int | None = None
    use_count: int = 0
    place: Place = Place()
    unused: Mapping[str, Any] = NOTHING  # keys that mean nothing to mms
    text: str | None = None  # the record as written, if that was a sound line of JSONL
    # The facts that have ended, and any second period of one in `observations`. Texts can repeat.
    past: Sequence[tuple[str, Details]] = ()
    dismissed: Sequence[tuple[str, str]] = ()  # pairs of its facts that only seem to conflict
    distinct_from: Sequence[str] = ()  # entities that only seem to be duplicates of it
    usual_type: str | None = None  # stands in for `type`, but gives way to any that the graph has

    def facts(self) -> list[tuple[str, Details]]:
        """All of them, the present ones first."""
        present = [(text, self.details.get(text, _NO_DETAILS)) for text in self.observations]
        return [*present, *self.past]


class RelationRecord(NamedTuple):
    from_name: str
    to_name: str
    type: str
    created_at: int | None = None
    place: Place = Place()
    unused: Mapping[str, Any] = NOTHING
    text: str | None = None
    valid_from: str | None = None
    valid_until: str | None = None
    is_past: bool = False  # so it is written where the older servers do not look

    @property
    def period(self) -> Period:
        return Period(self.valid_from, self.valid_until)


class SynonymRecord(NamedTuple):
    first: str
    second: str
    is_removed: bool = False  # a built-in pair that the user took out


class OtherRecord(NamedTuple):
    """Text that is unreadable or another program's. Only a live file has a use for it."""

    text: str


Record = EntityRecord | RelationRecord | SynonymRecord | OtherRecord
