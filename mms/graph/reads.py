"""Plain reads of the graph. Those that can be long are lazy, and resume after a given id."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any
from zlib import crc32

from pydantic_core import from_json

from mms.database import Connection
from mms.database.ids import POSITION_BITS, observation_range
from mms.graph.records import Activity, Alias, Entity, Fact, Observation, Relation, Totals

END = (1 << 63) - 1  # above every id

_OBSERVATION = (
    "SELECT id, content, created_at, updated_at, source, confidence, tags FROM observation"
)
_RELATION = "SELECT id, from_id, to_id, type, created_at FROM relation"
_LINK = """
    SELECT relation.id AS id, from_id, to_id, origin.name, target.name, relation.type FROM relation
    CROSS JOIN entity AS origin ON origin.id = from_id
    CROSS JOIN entity AS target ON target.id = to_id"""
_LINKS_OF_ENTITY = f"""
    {_LINK} WHERE from_id = :entity AND relation.id > :after UNION ALL
    {_LINK} WHERE to_id = :entity AND from_id != :entity AND relation.id > :after ORDER BY id"""


def revision(db: Connection) -> int:
    """A number that rises with every change to the graph, and with nothing else."""
    return int(db.execute("SELECT last_change_id FROM state").fetchone()[0])


def totals(db: Connection) -> Totals:
    query = "SELECT entity_count, observation_count, relation_count FROM state"
    return Totals(*db.execute(query).fetchone())


def type_counts(db: Connection, after: int = 0) -> Iterator[tuple[int, str, str, int]]:
    """Each type's id, kind ('entity' or 'relation'), name and number of uses."""
    return db.execute(
        "SELECT id, kind, type, count FROM type_count WHERE id > ? ORDER BY id", (after,)
    )


def entity(db: Connection, entity_id: int) -> Entity | None:
    row = db.execute("SELECT id, name, type FROM entity WHERE id = ?", (entity_id,)).fetchone()
    return Entity(*row) if row else None


def entities(db: Connection, after: int = 0) -> Iterator[Entity]:
    """Oldest first."""
    query = "SELECT id, name, type FROM entity WHERE id > ? ORDER BY id"
    return map(Entity._make, db.execute(query, (after,)))


def newest_entities(db: Connection, before: int, limit: int) -> list[Entity]:
    query = "SELECT id, name, type FROM entity WHERE id < ? ORDER BY id DESC LIMIT ?"
    return list(map(Entity._make, db.execute(query, (before, limit)).fetchall()))


def dates(db: Connection, entity_id: int) -> tuple[int, Activity]:
    """When the entity was created, and its activity since."""
    created_at, *activity = db.execute(
        "SELECT created_at, updated_at, used_at, use_count FROM entity WHERE id = ?", (entity_id,)
    ).fetchone()
    return created_at, Activity(*activity)


def aliases(db: Connection, entity_id: int) -> list[Alias]:
    query = "SELECT name, position FROM alias WHERE entity_id = ? ORDER BY position, name"
    return list(map(Alias._make, db.execute(query, (entity_id,))))


def observations(db: Connection, entity_id: int, after: int = 0) -> Iterator[Observation]:
    query = f"{_OBSERVATION} WHERE id BETWEEN ? AND ? ORDER BY id"
    return map(_observation, db.execute(query, _ids_after(entity_id, after)))


def contents(db: Connection, entity_id: int, after: int = 0) -> Iterator[tuple[int, str]]:
    """As `observations`, but only ids and texts, which is much quicker."""
    query = "SELECT id, content FROM observation WHERE id BETWEEN ? AND ? ORDER BY id"
    return db.execute(query, _ids_after(entity_id, after))


def contents_by_entity(
    db: Connection, first_id: int, after: int
) -> Iterator[tuple[Entity, list[Alias], Iterator[tuple[int, str]]]]:
    """Each entity from `first_id` on, with its aliases and its `contents`, in one pass.

    An entity's contents can be read only until the next entity is asked for.
    """
    query = "SELECT id, content FROM observation WHERE id >= ? ORDER BY id"
    rows = db.execute(query, _ids_after(first_id, after)[:1])
    groups = groupby(rows, lambda row: row[0] >> POSITION_BITS)
    owner = 0
    group: Iterator[tuple[int, str]] = iter(())
    for id, name, type, has_aliases in db.execute(
        "SELECT id, name, type, EXISTS (SELECT 1 FROM alias WHERE entity_id = id)"
        " FROM entity WHERE id >= ? ORDER BY id",
        (first_id,),
    ):
        while owner < id:
            owner, group = next(groups, (END, group))
        known_as = aliases(db, id) if has_aliases else []
        yield Entity(id, name, type), known_as, group if owner == id else iter(())


def observation(db: Connection, observation_id: int) -> Observation | None:
    row = db.execute(f"{_OBSERVATION} WHERE id = ?", (observation_id,)).fetchone()
    return _observation(row) if row else None


def find_observation(db: Connection, entity_id: int, content: str) -> Observation | None:
    row = db.execute(
        f"{_OBSERVATION} WHERE fingerprint = ? AND content = ?",
        (fingerprint(entity_id, content), content),
    ).fetchone()
    return _observation(row) if row else None


def fingerprint(entity_id: int, content: str) -> int:
    return entity_id << 32 | crc32(content.encode())


def relations(db: Connection, entity_id: int) -> list[Relation]:
    """Those from the entity and those to it, oldest first."""
    query = f"{_RELATION} WHERE from_id = :entity OR to_id = :entity ORDER BY id"
    return list(map(Relation._make, db.execute(query, {"entity": entity_id})))


def find_relation(db: Connection, from_id: int, to_id: int, type: str) -> Relation | None:
    query = f"{_RELATION} WHERE from_id = ? AND to_id = ? AND type = ?"
    row = db.execute(query, (from_id, to_id, type)).fetchone()
    return Relation(*row) if row else None


def links(
    db: Connection, entity_id: int | None = None, after: int = 0
) -> Iterator[tuple[int, int, int, str, str, str]]:
    """Relations, of one entity or of all, oldest first: id, the ends' ids and names, and type."""
    if entity_id is None:
        return db.execute(f"{_LINK} WHERE relation.id > ? ORDER BY id", (after,))
    return db.execute(_LINKS_OF_ENTITY, {"entity": entity_id, "after": after})


def _ids_after(entity_id: int, after: int) -> tuple[int, int]:
    first, last = observation_range(entity_id)
    # Both numbers may come from a cursor that someone made up.
    return min(max(first, after + 1), END), min(last, END)


def _observation(row: tuple[Any, ...]) -> Observation:
    observation_id, content, created_at, updated_at, source, confidence, tags = row
    tags = tuple(from_json(tags)) if tags else ()
    return Observation(
        observation_id, Fact(content, created_at, updated_at, source, confidence, tags)
    )
