"""Databases with no name on disk, which not even a killed process leaves behind."""

from contextlib import ExitStack, closing
from pathlib import Path

from mms.database import Connection, schema
from mms.database.connection import copy_pages, transaction
from mms.search import index


def connect_scratch() -> Connection:
    """A blank one, which vanishes when it is closed."""
    db = Connection("", statementcachesize=256)
    db.execute("PRAGMA cache_size = -32000")
    return db


def scratch_memory(path: Path, original: Connection | None = None) -> Connection:
    """One in the current schema, empty or a copy. Errors name it as `path`."""
    with ExitStack() as undo:
        db = undo.enter_context(closing(connect_scratch()))
        if original:
            copy_pages(original, db)
        with transaction(db):
            bring_up_to_date(db, path)
        undo.pop_all()
    return db


def bring_up_to_date(db: Connection, path: Path) -> None:
    schema.upgrade(db, path)
    index.ensure_current(db)
