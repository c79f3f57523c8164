"""Reads a database of memory-mcp-server-go, in either of its schemas."""

import json
from collections.abc import Iterator
from typing import Any

from apsw.ext import query_info

from mms.database import Connection
from mms.formats.json_reader import read_rows
from mms.formats.jsonl_writer import present
from mms.formats.records import Place, Record
from mms.formats.report import Report
from mms.wording import plural


def read_go_database(db: Connection, report: Report) -> Iterator[Record]:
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


def _rows(db: Connection) -> Iterator[dict[str, Any]]:
    """The tables as the objects of a memory file, so that they are checked like any other."""
    for entity in _select(db, "SELECT * FROM entities", "ORDER BY id"):
        observations = _select(
            db, "SELECT * FROM observations", "WHERE entity_id = ? ORDER BY id", entity["id"]
        )
        yield present(
            type="entity",
            name=entity["name"],
            entityType=entity["entity_type"],
            observations=[_observation(row) for row in observations],
            createdAt=entity["created_at"],
            updatedAt=entity["updated_at"],
            lastAccessedAt=entity.get("last_accessed_at"),
            accessCount=entity.get("access_count"),
        )
    yield from _select(
        db,
        """SELECT 'relation' AS type, origin.name AS "from", target.name AS "to",
                  relation_type AS relationType, relations.created_at AS createdAt
           FROM relations JOIN entities AS origin ON origin.id = from_entity_id
                          JOIN entities AS target ON target.id = to_entity_id
           ORDER BY relations.id""",
    )
    if db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'synonyms'").fetchone():
        for pair in _select(db, "SELECT term, expanded FROM synonyms"):
            yield {"type": "synonym", "words": list(pair.values())}


def _select(
    db: Connection, query: str, clauses: str = "", *values: int
) -> Iterator[dict[str, Any]]:
    """Rows by column name. Go stores whatever bytes it is given, so text is fetched as bytes."""
    names = [name for name, _ in query_info(db, query).description]
    columns = ", ".join(
        f'iif(typeof("{it}") = \'text\', CAST("{it}" AS BLOB), "{it}")' for it in names
    )
    for row in db.execute(f"SELECT {columns} FROM ({query}) {clauses}", values):
        yield {
            name: value.decode(errors="surrogateescape") if isinstance(value, bytes) else value
            for name, value in zip(names, row, strict=True)
        }


def _observation(row: dict[str, Any]) -> dict[str, Any]:
    try:
        tags = json.loads(row.get("tags") or "null")
    except ValueError:
        tags = [row["tags"]]
    return present(
        content=row["content"],
        createdAt=row["created_at"],
        # An empty source and a confidence of 1 are the columns' defaults, not anyone's claim.
        source=row.get("source") or None,
        confidence=None if row.get("confidence") == 1 else row.get("confidence"),
        tags=tags,
    )
