"""Reads a database of memory-mcp-server-go, in either of its schemas."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from mms.formats.exports import present
from mms.formats.reader import read_rows
from mms.formats.records import Place, Record
from mms.formats.report import Report
from mms.wording import plural


def read_go_database(db: sqlite3.Connection, report: Report) -> Iterator[Record]:
    # Go stores whatever bytes it is given.
    db.text_factory = lambda raw: raw.decode(errors="surrogateescape")
    db.row_factory = sqlite3.Row
    yield from read_rows(_rows(db), report)

    # Go never turns foreign keys on, so deleting an entity leaves its rows behind.
    (leftovers,) = db.execute(
        """SELECT (SELECT count(*) FROM observations
                   WHERE entity_id NOT IN (SELECT id FROM entities))
                + (SELECT count(*) FROM relations
                   WHERE from_entity_id NOT IN (SELECT id FROM entities)
                      OR to_entity_id NOT IN (SELECT id FROM entities))"""
    ).fetchone()
    if leftovers:
        report.repaired.add(Place(), f"left out {plural(leftovers, 'row')} of deleted entities")


def _rows(db: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    """The tables as the objects of a memory file, so that they are checked like any other."""
    for entity in map(dict, db.execute("SELECT * FROM entities ORDER BY id")):
        observations = db.execute(
            "SELECT * FROM observations WHERE entity_id = ? ORDER BY id", (entity["id"],)
        )
        yield present(
            type="entity",
            name=entity["name"],
            entityType=entity["entity_type"],
            observations=[_observation(dict(row)) for row in observations],
            createdAt=entity["created_at"],
            updatedAt=entity["updated_at"],
            lastAccessedAt=entity.get("last_accessed_at"),
            accessCount=entity.get("access_count"),
        )
    relations = db.execute(
        """SELECT 'relation' AS type, origin.name AS "from", target.name AS "to",
                  relation_type AS relationType, relations.created_at AS createdAt
           FROM relations JOIN entities AS origin ON origin.id = from_entity_id
                          JOIN entities AS target ON target.id = to_entity_id
           ORDER BY relations.id"""
    )
    yield from map(dict, relations)
    if db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'synonyms'").fetchone():
        for term, expanded in db.execute("SELECT term, expanded FROM synonyms"):
            yield {"type": "synonym", "words": [term, expanded]}


def _observation(row: dict[str, Any]) -> dict[str, Any]:
    try:
        tags = json.loads(row.get("tags") or "null")
    except ValueError:
        tags = [row["tags"]]
    content = row["content"]
    return present(
        content=content.decode(errors="surrogateescape") if isinstance(content, bytes) else content,
        createdAt=row["created_at"],
        # An empty source and a confidence of 1 are the columns' defaults, not anyone's claim.
        source=row.get("source") or None,
        confidence=None if row.get("confidence") == 1 else row.get("confidence"),
        tags=tags,
    )
