"""Reads a graph out as records."""

from collections.abc import Generator
from typing import Any

from mms import times
from mms.database import Connection
from mms.database.ids import observation_range
from mms.formats.records import Details, EntityRecord, Record, RelationRecord, SynonymRecord
from mms.graph import dismissals, periods, reads
from mms.graph.records import Entity, Relation
from mms.search.synonyms import built_in_pairs, list_synonyms

# Most entities have nothing but texts, and those are read several times faster alone.
_HAS_DETAILS = """
    SELECT 1 FROM entity WHERE id = :entity AND (past_count OR EXISTS (
        SELECT 1 FROM observation AS it WHERE it.id BETWEEN :first AND :last
        AND (it.created_at != entity.created_at OR coalesce(
            it.updated_at, source, confidence, tags, valid_from, valid_until, series) IS NOT NULL)))
"""
_DISMISSALS = """
    SELECT * FROM dismissal WHERE subject = 'observation' AND first_id BETWEEN :first AND :last
    UNION ALL SELECT * FROM dismissal WHERE subject = 'entity' AND first_id = :entity
    UNION ALL SELECT * FROM dismissal WHERE subject = 'entity' AND second_id = :entity"""
_CONTENTS = "SELECT content FROM observation WHERE id BETWEEN :first AND :last ORDER BY id"


def graph_records(db: Connection) -> Generator[Record, None, None]:
    """Entities, then relations, each oldest first; then the synonyms that the user changed."""
    now = times.now()
    for entity in reads.entities(db):
        yield entity_record(db, entity, now)
    for *relation, from_name, to_name in reads.named_relations(db, None, None):
        yield _relation_record(Relation(*relation), from_name, to_name, now)
    yield from synonym_records(db)


def entity_record(db: Connection, entity: Entity, now: int) -> EntityRecord:
    created_at, activity = reads.dates(db, entity.id)
    first, last = observation_range(entity.id)
    values: dict[str, Any] = {"entity": entity.id, "first": first, "last": last}
    details: dict[str, Details] = {}
    past = []
    if db.execute(_HAS_DETAILS, values).fetchone():
        for observation in reads.observations(db, entity.id, None):
            content, found = observation.fact.content, Details.of(observation.fact)
            if periods.is_past(observation, now) or content in details:
                past.append((content, found))
            else:
                details[content] = found
        contents = list(details)
    else:
        contents = [content for (content,) in db.execute(_CONTENTS, values)]
    aliases = [alias.name for alias in reads.aliases(db, entity.id)]
    dismissed = []
    distinct_from = []
    for dismissal in map(dismissals.Dismissal._make, db.execute(_DISMISSALS, values).fetchall()):
        sides = dismissals.sides(db, dismissal)
        if dismissal.subject == "observation":
            one, other = sides
            dismissed.append((one, other))
        else:
            distinct_from += [name for name in sides if name != entity.name]
    record = EntityRecord(
        entity.name, entity.type, contents, details, aliases, created_at, *activity, past=past
    )
    if dismissed or distinct_from:
        return record._replace(dismissed=dismissed, distinct_from=distinct_from)
    return record


def relation_record(db: Connection, relation: Relation, now: int) -> RelationRecord:
    origin, target = reads.entity(db, relation.from_id), reads.entity(db, relation.to_id)
    assert origin is not None
    assert target is not None
    return _relation_record(relation, origin.name, target.name, now)


def _relation_record(relation: Relation, from_name: str, to_name: str, now: int) -> RelationRecord:
    return RelationRecord(
        from_name,
        to_name,
        relation.type,
        relation.created_at,
        valid_from=relation.valid_from,
        valid_until=relation.valid_until,
        is_past=relation.valid_until is not None and periods.is_past(relation, now),
    )


def synonym_records(db: Connection) -> list[SynonymRecord]:
    built_in = {(min(pair), max(pair)) for pair in built_in_pairs()}
    changed = built_in.symmetric_difference(list_synonyms(db))
    return [SynonymRecord(*pair, is_removed=pair in built_in) for pair in sorted(changed)]
