"""Reads a graph out as records."""

import sqlite3
from collections.abc import Generator

from mms.formats.records import Details, EntityRecord, Record, RelationRecord, SynonymRecord
from mms.graph import reads
from mms.graph.records import Entity
from mms.search.synonyms import built_in_pairs, list_synonyms

_RELATIONS = """
    SELECT origin.name, target.name, relation.type, relation.created_at FROM relation
    CROSS JOIN entity AS origin ON origin.id = from_id
    CROSS JOIN entity AS target ON target.id = to_id"""


def graph_records(db: sqlite3.Connection) -> Generator[Record, None, None]:
    """Entities, then relations, each oldest first; then the synonyms that the user changed."""
    for entity in reads.entities(db):
        yield entity_record(db, entity)
    for row in db.execute(f"{_RELATIONS} ORDER BY relation.id"):
        yield RelationRecord(*row)
    yield from synonym_records(db)


def entity_record(db: sqlite3.Connection, entity: Entity) -> EntityRecord:
    created_at, activity = reads.dates(db, entity.id)
    details = {
        fact.content: Details(*fact[1:5], tuple(fact.tags))
        for _, fact in reads.observations(db, entity.id)
    }
    aliases = [alias.name for alias in reads.aliases(db, entity.id)]
    return EntityRecord(
        entity.name, entity.type, list(details), details, aliases, created_at, *activity
    )


def relation_record(db: sqlite3.Connection, relation_id: int) -> RelationRecord | None:
    row = db.execute(f"{_RELATIONS} WHERE relation.id = ?", (relation_id,)).fetchone()
    return RelationRecord(*row) if row else None


def synonym_records(db: sqlite3.Connection) -> list[SynonymRecord]:
    built_in = {(min(pair), max(pair)) for pair in built_in_pairs()}
    changed = built_in.symmetric_difference(list_synonyms(db))
    return [SynonymRecord(*pair, is_removed=pair in built_in) for pair in sorted(changed)]
