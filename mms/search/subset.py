"""A search's own index of the few rows that pass its filters.

The main index can only test a word's rows one by one, so the fewer pass, the further it reads.
Below a hundredth of the memory, it is quicker to index those few afresh.
"""

from typing import NamedTuple

from pydantic_core import from_json

from mms.database import Connection
from mms.database.ids import LAST_POSITION, POSITION_BITS
from mms.search.rowids import END, NAME_ROWS, TYPE_ROWS, blank_index, matching_rows

_SHARE = 100
_WORD_BYTES_PER_ROW = 500  # on average; longer rows would take too long to index


class Candidates(NamedTuple):
    """All that passes one filter, and so all that could pass several."""

    observations: list[int]
    entities: list[int]  # besides those of the observations


def find_candidates(
    db: Connection, tags: str, types: str | None, since: int | None
) -> Candidates | None:
    """From the first filter that few pass, if any. `tags` is for FTS5, and `types` is JSON."""
    entities, observations = db.execute(
        "SELECT entity_count, observation_count FROM state"
    ).fetchone()
    few = (entities + observations) // _SHARE
    found = _tagged(db, tags, few) if tags else None
    if not found and types is not None:
        found = _of_types(db, types, entities // _SHARE, few)
    if not found and since is not None:
        found = _written_since(db, since, few)
    if not found:
        return None
    (size,) = db.execute(
        """SELECT total(length(words)) FROM json_each(?)
           CROSS JOIN observation AS o ON o.id = value""",
        (str(found.observations),),
    ).fetchone()
    return found if size <= few * _WORD_BYTES_PER_ROW else None


def index_of(db: Connection, observations: list[int], entities: list[int]) -> Connection:
    """A database that answers `matching_rows` for these alone. The caller closes it."""
    rows = db.execute(
        f"""SELECT {END} - value, words FROM json_each(?1)
            CROSS JOIN observation AS o ON o.id = value
            UNION ALL SELECT {END - NAME_ROWS} - value, name_words FROM json_each(?2)
            CROSS JOIN entity_words ON entity_id = value
            UNION ALL SELECT {END - TYPE_ROWS} - value, type_words FROM json_each(?2)
            CROSS JOIN entity_words ON entity_id = value""",
        (str(observations), str(entities)),
    ).fetchall()
    index = blank_index(db)
    with index:
        index.executemany("INSERT INTO posting (rowid, words) VALUES (?, ?)", sorted(rows))
    return index


def _tagged(db: Connection, tags: str, few: int) -> Candidates | None:
    rows = matching_rows(db, tags, 0, TYPE_ROWS, few + 1)
    return Candidates(rows, []) if len(rows) <= few else None


def _of_types(db: Connection, types: str, few_entities: int, few: int) -> Candidates | None:
    has_type = "type IN (SELECT value FROM json_each(?1))"
    (count,) = db.execute(
        f"SELECT coalesce(sum(count), 0) FROM type_count WHERE kind = 'entity' AND {has_type}",
        (types,),
    ).fetchone()
    if count > few_entities:
        return None
    entities = _ids(db, f"SELECT id FROM entity WHERE {has_type}", types, count)
    inside = f"""SELECT o.id FROM json_each(?1) CROSS JOIN observation AS o ON o.id
        BETWEEN value << {POSITION_BITS} AND (value << {POSITION_BITS} | {LAST_POSITION})"""
    rows = _ids(db, inside, str(entities), few + 1)
    return Candidates(rows, entities) if len(rows) <= few else None


def _written_since(db: Connection, since: int, few: int) -> Candidates | None:
    written = "SELECT id FROM observation WHERE coalesce(updated_at, created_at) >= ?1"
    if db.execute(f"{written} LIMIT 1 OFFSET ?2", (since, few)).fetchone():
        return None
    entities = _ids(db, "SELECT id FROM entity WHERE created_at >= ?1", since, few + 1)
    return Candidates(_ids(db, written, since, few), entities) if len(entities) <= few else None


def _ids(db: Connection, select: str, value: object, limit: int) -> list[int]:
    statement = f"SELECT json_group_array(id) FROM ({select} LIMIT ?2)"
    ids: list[int] = from_json(db.execute(statement, (value, limit)).fetchone()[0])
    return ids
