"""Part of a graph, as records."""

from collections.abc import Generator, Sequence

from mms.database import Connection
from mms.errors import NotFound
from mms.formats.from_graph import graph_records
from mms.formats.records import EntityRecord, Record, RelationRecord
from mms.graph import names


def selected_records(
    db: Connection, entities: Sequence[str], types: Sequence[str], tags: Sequence[str]
) -> Generator[Record, None, None]:
    """Each filter that is given must hold, by any one of its values.

    A relation comes along only if both of its ends do, so nothing else is named.
    """
    if not (entities or types or tags):
        yield from graph_records(db)
        return
    wanted_names = {_stored_name(db, name) for name in entities}
    wanted_types, wanted_tags = _folded(types), _folded(tags)
    kept: set[str] = set()
    for record in graph_records(db):
        if isinstance(record, RelationRecord) and {record.from_name, record.to_name} <= kept:
            yield record
        elif (
            isinstance(record, EntityRecord)
            and (not entities or record.name in wanted_names)
            and (not types or (record.type or "").casefold() in wanted_types)
            and (entity := _with_tags(record, wanted_tags) if tags else record)
        ):
            kept.add(entity.name)
            yield entity._replace(distinct_from=())
    if not kept:
        raise NotFound("Nothing in the memory passes those filters, so nothing was exported.")


def _stored_name(db: Connection, name: str) -> str:
    if entity := names.find(db, names.normalise(name)):
        return entity.name
    raise NotFound(names.explain_missing(db, name))


def _folded(texts: Sequence[str]) -> set[str]:
    return {names.normalise(text).casefold() for text in texts}


def _with_tags(entity: EntityRecord, tags: set[str]) -> EntityRecord | None:
    details = {text: it for text, it in entity.details.items() if tags & _folded(it.tags)}
    facts = [text for text in entity.observations if text in details]
    past = [(text, it) for text, it in entity.past if tags & _folded(it.tags)]
    dismissed = [pair for pair in entity.dismissed if all(text in details for text in pair)]
    part = entity._replace(observations=facts, details=details, past=past, dismissed=dismissed)
    return part if facts or past else None
