"""Reads a graph out as records."""

from collections.abc import Generator

from mms.database import Connection
from mms.database.ids import observation_range
from mms.formats.records import Details, EntityRecord, Record, RelationRecord, SynonymRecord
from mms.graph import reads
from mms.graph.records import Entity
from mms.search.synonyms import built_in_pairs, list_synonyms

_CONTENTS = """
    SELECT content, created_at != ? OR coalesce(updated_at, source, confidence, tags) IS NOT NULL
    FROM observation WHERE id BETWEEN ? AND ? ORDER BY id"""
_RELATIONS = """
    SELECT origin.name, target.name, relation.type, relation.created_at FROM relation
    CROSS JOIN entity AS origin ON origin.id = from_id
    CROSS JOIN entity AS target ON target.id = to_id"""


def graph_records(db: Connection) -> Generator[Record, None, None]:
    """Entities, then relations, each oldest first; then the synonyms that the user changed."""
    for entity in reads.entities(db):
        yield entity_record(db, entity)
    for row in db.execute(f"{_RELATIONS} ORDER BY relation.id"):
        yield RelationRecord(*row)
    yield from synonym_records(db)


def entity_record(db: Connection, entity: Entity) -> EntityRecord:
    created_at, activity = reads.dates(db, entity.id)
    rows = db.execute(_CONTENTS, (created_at, *observation_range(entity.id))).fetchall()
    details = {}
    if any(has_details for _, has_details in rows):
        details = {
            fact.content: Details(*fact[1:5], tuple(fact.tags))
            for _, fact in reads.observations(db, entity.id, None)
        }
    contents = [content for content, _ in rows]
    aliases = [alias.name for alias in reads.aliases(db, entity.id)]
    return EntityRecord(entity.name, entity.type, contents, details, aliases, created_at, *activity)


def relation_record(db: Connection, relation_id: int) -> RelationRecord | None:
    row = db.execute(f"{_RELATIONS} WHERE relation.id = ?", (relation_id,)).fetchone()
    return RelationRecord(*row) if row else None


def synonym_records(db: Connection) -> list[SynonymRecord]:
    built_in = {(min(pair), max(pair)) for pair in built_in_pairs()}
    changed = built_in.symmetric_difference(list_synonyms(db))
    return [SynonymRecord(*pair, is_removed=pair in built_in) for pair in sorted(changed)]
