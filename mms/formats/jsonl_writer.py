"""Writes records as JSONL, in the older servers' format with keys of our own added."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mms import times
from mms.formats.records import (
    Details,
    EntityRecord,
    OtherRecord,
    Record,
    RelationRecord,
    SynonymRecord,
)

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
# Legal in JSON as they are, but a terminal obeys them or a reader breaks the line there.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# Without it, a file left with only other programs' lines would be refused as no memory.
EMPTY_GRAPH = '{"entities":[],"relations":[]}'


def as_json(value: object) -> str:
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode(value))


def jsonl_line(record: Record) -> str:
    return record.text if isinstance(record, OtherRecord) else as_json(record_fields(record))


def record_fields(record: EntityRecord | RelationRecord | SynonymRecord) -> dict[str, Any]:
    """The older servers' keys, then ours, which they pass over."""
    match record:
        case EntityRecord():
            fields = _entity_fields(record)
        case RelationRecord():
            fields = {
                "type": "relation",
                "from": record.from_name,
                "to": record.to_name,
                "relationType": record.type,
            }
            fields |= present(
                createdAt=_iso(record.created_at),
                validFrom=record.valid_from,
                validUntil=record.valid_until,
            )
            fields = _with_unused(fields, record.unused)
            if record.is_past:
                # Nested, since lenient readers take any line with a relationType for a relation.
                del fields["type"]
                fields = {"type": "pastRelation", "relation": fields}
        case SynonymRecord():
            fields = {"type": "synonym", "words": [record.first, record.second]}
            fields |= present(removed=record.is_removed or None)
    return fields


def _entity_fields(entity: EntityRecord) -> dict[str, Any]:
    plain = Details(created_at=entity.created_at)
    details = [
        _details_fields(content, found)
        for content in entity.observations
        if (found := entity.details.get(content, plain)) not in (plain, Details())
    ]
    past = [_details_fields(*fact) for fact in entity.past]
    if isinstance(unreadable := entity.unused.get("pastObservations"), list):
        past += unreadable
    fields = present(
        type="entity",
        name=entity.name,
        entityType=entity.type,
        observations=entity.observations,
        aliases=entity.aliases or None,
        createdAt=_iso(entity.created_at),
        updatedAt=_iso(entity.updated_at) if entity.updated_at != entity.created_at else None,
        observationDetails=details or None,
        pastObservations=past or None,
        dismissedConflicts=entity.dismissed or None,
        distinctFrom=entity.distinct_from or None,
    )
    return _with_unused(fields, entity.unused)


def _details_fields(content: str, details: Details) -> dict[str, Any]:
    fields = present(
        content=content,
        createdAt=_iso(details.created_at),
        updatedAt=_iso(details.updated_at),
        source=details.source,
        confidence=details.confidence,
        tags=details.tags or None,
        validFrom=details.valid_from,
        validUntil=details.valid_until,
        series=details.series,
    )
    return _with_unused(fields, details.unused)


def _with_unused(fields: dict[str, Any], unused: Mapping[str, Any]) -> dict[str, Any]:
    """What was stored prevails over a value that could not be read, but for a guessed date."""
    return fields | {key: unused[key] for key in unused if key not in fields or key == "createdAt"}


def present(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _iso(moment: int | None) -> str | None:
    return None if moment is None else times.to_iso(moment)


def jsonl(records: Iterable[Record]) -> Iterator[str]:
    return (jsonl_line(record) + "\n" for record in records)
