"""Telling a damaged memory from a bug, once something has failed unexpectedly.

SQLite notices a broken page, but not a changed byte inside a value. That surfaces later as any
exception at all: history that is not JSON, a date that is bytes, a relation to no entity.
"""

from contextlib import closing
from pathlib import Path

import apsw

from mms.database import Connection, schema
from mms.database.connection import connect_scratch
from mms.graph import integrity, journal
from mms.store.databases import connect_untouched, scratch_memory

_SCHEMA = "SELECT name, sql FROM sqlite_schema"
_COLUMNS = """
    SELECT tables.name, columns.name, lower(columns.type)
    FROM pragma_table_list AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table' AND lower(columns.type) IN ('integer', 'real', 'text')
"""


def is_damaged(path: Path) -> bool:
    """Reads all of it. False for anything but a memory's database."""
    try:
        db = connect_untouched(path)
    except (apsw.Error, OSError):
        return False
    with closing(db):
        is_memory = False
        try:
            db.execute("BEGIN")
            is_memory = db.execute("PRAGMA application_id").fetchone() == (schema.APPLICATION_ID,)
            return is_memory and not _is_sound(db, path)
        except (apsw.BusyError, apsw.FullError, apsw.IOError):
            return False
        except Exception:
            return is_memory


def _is_sound(db: Connection, path: Path) -> bool:
    version = schema.version(db, path)
    with closing(connect_scratch()) as blank:
        for step in schema.STEPS[:version]:
            step(blank)
        if set(blank.execute(_SCHEMA)) - set(db.execute(_SCHEMA)):
            return False
    if db.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
        return False
    for table, column, type in db.execute(_COLUMNS).fetchall():
        query = f"""SELECT 1 FROM "{table}" WHERE typeof("{column}") NOT IN (?, 'null')"""
        if db.execute(query, (type,)).fetchall():
            return False
    if version == schema.VERSION:
        return _has_sound_values(db)
    with closing(scratch_memory(path, db)) as upgraded:
        return _has_sound_values(upgraded)


def _has_sound_values(db: Connection) -> bool:
    for _ in journal.decode(db.execute(f"SELECT {journal.EDIT_COLUMNS} FROM edit")):
        pass
    bad_tags = "SELECT 1 FROM observation WHERE NOT json_valid(tags)"
    return not db.execute(bad_tags).fetchall() and not integrity.problems(db)
