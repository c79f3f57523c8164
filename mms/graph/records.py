"""The things that a graph holds."""

from collections.abc import Sequence
from typing import NamedTuple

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


class Alias(NamedTuple):
    name: str
    position: int


class Fact(NamedTuple):
    """An observation's text, dates and meta, apart from where it is kept."""

    content: str
    created_at: int
    updated_at: int | None = None
    source: str | None = None
    confidence: float | None = None
    tags: Sequence[str] = ()


class Observation(NamedTuple):
    id: int
    fact: Fact


class Relation(NamedTuple):
    id: int
    from_id: int
    to_id: int
    type: str
    created_at: int


class Link(NamedTuple):
    """A relation as users name it."""

    from_name: str
    to_name: str
    type: str


class Totals(NamedTuple):
    entities: int
    observations: int
    relations: int
