"""Databases with no name on disk, which not even a killed process leaves behind."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from mms.database import schema
from mms.database.connection import transaction
from mms.search import index


def connect_scratch() -> sqlite3.Connection:
    """A blank one, which vanishes when it is closed."""
    db = sqlite3.connect("", isolation_level=None, check_same_thread=False, cached_statements=256)
    db.execute("PRAGMA cache_size = -32000")
    return db


def scratch_memory(path: Path, original: sqlite3.Connection | None = None) -> sqlite3.Connection:
    """One in the current schema, empty or a copy. Errors name it as `path`."""
    with ExitStack() as undo:
        db = undo.enter_context(closing(connect_scratch()))
        if original:
            original.backup(db)
        with transaction(db):
            bring_up_to_date(db, path)
        undo.pop_all()
    return db


def bring_up_to_date(db: sqlite3.Connection, path: Path) -> None:
    schema.upgrade(db, path)
    index.ensure_current(db)
