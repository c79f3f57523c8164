"""Plain reads of the graph. Those that can be long are lazy, and resume after a given id.

A read that takes a `When` gives what holds then. Given None, it gives all, the past included.
"""

import json
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any
from zlib import crc32

from mms.database import Connection
from mms.database.ids import PAST, POSITION_BITS, observation_range
from mms.database.validity import (
    HELD_THEN,
    PRESENT,
    SCHEDULED_OBSERVATIONS,
    SCHEDULED_RELATIONS,
    When,
)
from mms.graph.records import (
    UNKNOWN_TYPE,
    Activity,
    Alias,
    Counts,
    Entity,
    Fact,
    Observation,
    Relation,
    Totals,
)

END = (1 << 63) - 1  # above every id

_OBSERVATION_COLUMNS = f"id, {', '.join(Fact._fields)}"
_OBSERVATION = f"SELECT {_OBSERVATION_COLUMNS} FROM observation"
_RELATION = f"SELECT {', '.join(Relation._fields)} FROM relation"
_NAMED_RELATION = f"""
    SELECT {", ".join(Relation._fields)}, (SELECT name FROM entity WHERE id = from_id),
        (SELECT name FROM entity WHERE id = to_id) FROM relation"""
_LAPSED_OBSERVATIONS = f"{SCHEDULED_OBSERVATIONS} AND ends_at <= :at"
_LAPSED_RELATIONS = f"{SCHEDULED_RELATIONS} AND ends_at <= :at"
_UPCOMING = f"{SCHEDULED_OBSERVATIONS} AND starts_at > :at"
_COUNTS_NOW = f"""
    SELECT observation_count - lapsed,
        past_count + lapsed
            + (SELECT count(*) FROM {_LAPSED_RELATIONS} AND :entity IN (from_id, to_id)),
        (SELECT count(*) FROM {_UPCOMING} AND id BETWEEN :first AND :last)
    FROM entity, (
        SELECT count(*) AS lapsed FROM {_LAPSED_OBSERVATIONS} AND id BETWEEN :first AND :last)
    WHERE id = :entity"""
_COUNTS_THEN = f"""
    SELECT count(*) FILTER (WHERE {HELD_THEN}),
        count(*) FILTER (WHERE ends_at <= :at) + (
            SELECT count(*) FROM relation
            WHERE (from_id = :entity OR to_id = :entity) AND ends_at <= :at),
        0
    FROM observation
    WHERE id BETWEEN :first AND :last OR id BETWEEN :first | {PAST} AND :last | {PAST}"""


def revision(db: Connection) -> int:
    """A number that rises with every change to the graph, and with nothing else."""
    return int(db.execute("SELECT last_change_id FROM state").fetchone()[0])


# Counts. The stored ones are of the rows without the bit PAST, so those that have ended since they
# were written are taken off here.


def totals(db: Connection, now: int) -> Totals:
    query = f"""
        SELECT entity_count, observation_count - (SELECT count(*) FROM {_LAPSED_OBSERVATIONS}),
            relation_count - (SELECT count(*) FROM {_LAPSED_RELATIONS}) FROM state"""
    return Totals(*db.execute(query, {"at": now}).fetchone())


def type_counts(db: Connection, now: int, after: int = 0) -> Iterator[tuple[int, str, str, int]]:
    """Each type's id, kind ('entity' or 'relation'), name and number of uses."""
    query = f"SELECT type, count(*) FROM {_LAPSED_RELATIONS} GROUP BY type"
    lapsed = {("relation", type): count for type, count in db.execute(query, {"at": now})}
    query = "SELECT id, kind, type, count FROM type_count WHERE id > ? ORDER BY id"
    for id, kind, type, stored in db.execute(query, (after,)):
        if count := stored - lapsed.get((kind, type), 0):
            yield id, kind, type, count


def counts(db: Connection, entity_id: int, when: When) -> Counts:
    first, last = observation_range(entity_id)
    values = {"entity": entity_id, "first": first, "last": last, "at": when.at}
    return Counts._make(db.execute(_COUNTS_THEN if when.as_of else _COUNTS_NOW, values).fetchone())


# Entities


def entity(db: Connection, entity_id: int) -> Entity | None:
    row = db.execute("SELECT id, name, type FROM entity WHERE id = ?", (entity_id,)).fetchone()
    return Entity(*row) if row else None


def entities(db: Connection, after: int = 0) -> Iterator[Entity]:
    """In the order stored."""
    query = "SELECT id, name, type FROM entity WHERE id > ? ORDER BY id"
    return map(Entity._make, db.execute(query, (after,)))


def newest_entities(
    db: Connection, before: tuple[int, int, int] = (1, END, END)
) -> Iterator[tuple[tuple[int, int, int], Entity]]:
    """By date, with mere ends of relations last. Each comes with its key, to resume `before`."""
    query = f"""
        SELECT created_at, id, name, type FROM entity
        WHERE (type != '{UNKNOWN_TYPE}') = ? AND (created_at, id) < (?, ?)
        ORDER BY created_at DESC, id DESC"""
    for start in (before, (0, END, END))[: 1 + bool(before[0])]:
        for created_at, id, name, type in db.execute(query, start):
            yield (start[0], created_at, id), Entity(id, name, type)


def dates(db: Connection, entity_id: int) -> tuple[int, Activity]:
    """When the entity was created, and its activity since."""
    created_at, *activity = db.execute(
        "SELECT created_at, updated_at, used_at, use_count FROM entity WHERE id = ?", (entity_id,)
    ).fetchone()
    return created_at, Activity(*activity)


def aliases(db: Connection, entity_id: int) -> list[Alias]:
    query = "SELECT name, position FROM alias WHERE entity_id = ? ORDER BY position, name"
    return list(map(Alias._make, db.execute(query, (entity_id,))))


def is_bare(db: Connection, entity_id: int) -> bool:
    """Whether the entity has no observation, relation or alias, past or present."""
    held = chain(contents(db, entity_id, None), named_relations(db, entity_id, None))
    return next(held, None) is None and not aliases(db, entity_id)


# Observations


def observations(
    db: Connection, entity_id: int, when: When | None, after: int = 0
) -> Iterator[Observation]:
    return map(_observation, _held(db, _OBSERVATION_COLUMNS, entity_id, when, after))


def contents(
    db: Connection, entity_id: int, when: When | None, after: int = 0
) -> Iterator[tuple[int, str]]:
    """As `observations`, but only ids and texts, which is much quicker."""
    return _held(db, "id, content", entity_id, when, after)


def past_observations(
    db: Connection, entity_id: int, when: When, after: int = 0
) -> Iterator[Observation]:
    query = f"{_OBSERVATION} WHERE id BETWEEN :first AND :last AND {when.ended} ORDER BY id"
    for past in (False, True):
        values = _ids_after(entity_id, after, past) | {"at": when.at}
        yield from map(_observation, db.execute(query, values))


def newest_observations(
    db: Connection, entity_id: int, when: When, before: tuple[int, int] = (END, END)
) -> Iterator[tuple[tuple[int, int], Observation]]:
    """By when each began or, if unknown, was learnt. Each has its key, to resume `before`."""
    query = f"""
        SELECT coalesce(starts_at, created_at) AS began, id FROM observation
        WHERE (id BETWEEN :first AND :last OR id BETWEEN :first | :past AND :last | :past)
            AND {when.holds} AND (began, id) < (:began, :id)
        ORDER BY began DESC, id DESC"""
    values = {"at": when.at, "past": PAST * when.as_of, "began": before[0], "id": before[1]}
    for began, id in db.execute(query, _ids_after(entity_id, 0, False) | values):
        if found := observation(db, id):
            yield (began, id), found


def entities_with_upcoming(db: Connection, now: int) -> set[int]:
    """Those with an observation that has yet to start."""
    query = f"SELECT id >> {POSITION_BITS} FROM {_UPCOMING}"
    return {id for (id,) in db.execute(query, {"at": now})}


def contents_by_entity(
    db: Connection, now: int, first_id: int, after: int
) -> Iterator[tuple[Entity, list[Alias], Iterator[tuple[int, str]]]]:
    """Each entity from `first_id` on, with its aliases and its present `contents`, in one pass.

    An entity's contents can be read only until the next entity is asked for.
    """
    query = f"SELECT id, content FROM observation WHERE id >= :first AND {PRESENT} ORDER BY id"
    rows = db.execute(query, _ids_after(first_id, after, False) | {"at": now})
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


def find_observations(db: Connection, entity_id: int, content: str) -> list[Observation]:
    """Each time that the entity has held this text, past or present."""
    query = f"{_OBSERVATION} WHERE fingerprint = ? AND content = ?"
    return list(map(_observation, db.execute(query, (fingerprint(entity_id, content), content))))


def fingerprint(entity_id: int, content: str) -> int:
    return entity_id << 32 | crc32(content.encode())


def _held(
    db: Connection, columns: str, entity_id: int, when: When | None, after: int
) -> Iterator[Any]:
    query = f"""
        SELECT {columns} FROM observation
        WHERE id BETWEEN :first AND :last AND {when.holds if when else 1} ORDER BY id"""
    at = {"at": when and when.at}
    rows = db.execute(query, _ids_after(entity_id, after, False) | at)
    if when and not when.as_of:
        return rows
    return chain(rows, db.execute(query, _ids_after(entity_id, after, True) | at))


def _ids_after(entity_id: int, after: int, past: bool) -> dict[str, Any]:
    first, last = observation_range(entity_id, past=past)
    # Both numbers may come from a cursor that someone made up.
    return {"first": min(max(first, after + 1), END), "last": min(last, END)}


def _observation(row: tuple[Any, ...]) -> Observation:
    id, content, created_at, updated_at, source, confidence, tags, *dates = row
    tags = tuple(json.loads(tags)) if tags else ()
    return Observation(id, Fact(content, created_at, updated_at, source, confidence, tags, *dates))


# Relations


def relations(db: Connection, entity_id: int) -> list[Relation]:
    """All those from the entity and to it, past or present, in the order stored."""
    query = f"{_RELATION} WHERE from_id = ?1 OR to_id = ?1 ORDER BY id"
    return list(map(Relation._make, db.execute(query, (entity_id,))))


def relation(db: Connection, relation_id: int) -> Relation | None:
    row = db.execute(f"{_RELATION} WHERE id = ?", (relation_id,)).fetchone()
    return Relation(*row) if row else None


def find_relations(db: Connection, from_id: int, to_id: int, type: str) -> list[Relation]:
    """Each time that this relation has held, past or present."""
    query = f"{_RELATION} WHERE from_id = ? AND to_id = ? AND type = ?"
    return list(map(Relation._make, db.execute(query, (from_id, to_id, type))))


def named_relations(
    db: Connection, entity_id: int | None, when: When | None, after: int = 0
) -> Iterator[tuple[Any, ...]]:
    """Those of one entity or of all, by id: a Relation's fields, then its ends' names.

    They are plain tuples, since a hub or a whole graph has very many.
    """
    return _named(db, entity_id, when.holds if when else "1", when and when.at, after)


def past_relations(
    db: Connection, entity_id: int, when: When, after: int = 0
) -> Iterator[tuple[Any, ...]]:
    """In the form that `named_relations` gives."""
    return _named(db, entity_id, when.ended, when.at, after)


def _named(
    db: Connection, entity_id: int | None, condition: str, at: int | None, after: int
) -> Iterator[tuple[Any, ...]]:
    query = f"{_NAMED_RELATION} WHERE id > :after AND {condition}"
    if entity_id is not None:
        query = f"""
            {query} AND from_id = :entity UNION ALL
            {query} AND to_id = :entity AND from_id != :entity"""
    return db.execute(f"{query} ORDER BY id", {"entity": entity_id, "after": after, "at": at})
