"""The schema's version, and the steps that lead to it."""

import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from mms.errors import StorageError

APPLICATION_ID = int.from_bytes(b"mms\x00")


def _create_tables(db: sqlite3.Connection) -> None:
    for name in ("graph", "history", "search", "vectors", "files"):
        for statement in _statements(Path(__file__).with_name(f"{name}.sql")):
            db.execute(statement)


# Step n takes a file from version n to n + 1. A released step never changes: add another.
STEPS: list[Callable[[sqlite3.Connection], None]] = [_create_tables]
VERSION = len(STEPS)


def version(db: sqlite3.Connection, path: Path) -> int:
    """The file's schema version, 0 if it is empty. Refuses a file that this mms must not touch."""
    application, found, has_tables = db.execute(
        "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or found or has_tables):
        raise StorageError(f"{path} is another program's database, not a memory.")
    if found > VERSION:
        raise StorageError(f"{path} was written by a newer mms. Upgrade mms to open it.")
    return int(found)


def upgrade(db: sqlite3.Connection, path: Path) -> None:
    """Bring the file to VERSION, inside the caller's write transaction."""
    for step in STEPS[version(db, path) :]:
        step(db)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {VERSION}")


def _statements(script: Path) -> Iterator[str]:
    # executescript() would commit the transaction that makes a step all-or-nothing.
    statement = ""
    for line in script.read_text(encoding="utf-8").splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
