"""Looking at a database, which may be anyone's, without changing it."""

import os
from contextlib import closing
from pathlib import Path
from typing import Literal

import apsw

from mms.database import Connection, schema
from mms.database.connection import connect
from mms.store.faults import Damaged, explained, why_unwritable
from mms.store.publishing import companions

Kind = Literal["blank", "current", "older", "go"]

_GO_COLUMNS = {
    "entities": {"id", "name", "entity_type", "created_at", "updated_at"},
    "observations": {"id", "entity_id", "content", "created_at"},
    "relations": {"id", "from_entity_id", "to_entity_id", "relation_type", "created_at"},
}


def inspect(path: Path) -> Kind:
    """Raises StorageError for a file that is damaged, foreign, or from a newer mms."""
    if not os.path.exists(path):
        return "blank"
    with explained(path), closing(connect_untouched(path)) as db:
        return kind_of(db, path)


def kind_of(db: Connection, path: Path) -> Kind:
    application, page_size = db.execute(
        "SELECT * FROM pragma_application_id, pragma_page_size"
    ).fetchone()
    # SQLite notices missing pages, but pads one that is cut short. A log may hold the rest of it.
    if path.stat().st_size % page_size and not any(map(os.path.getsize, _logs(path))):
        raise Damaged(path)
    if not application and all(
        columns <= {row[1] for row in db.execute(f"PRAGMA table_info({table})").fetchall()}
        for table, columns in _GO_COLUMNS.items()
    ):
        return "go"
    version = schema.version(db, path)
    return "current" if version == schema.VERSION else "older" if version else "blank"


def connect_untouched(path: Path) -> Connection:
    """A connection for reading that leaves the bytes as they are, and no new files behind."""
    if _logs(path):
        return connect(path, read_only=True)  # any other would fold the log in as it closed
    if why_unwritable(path):
        # Reading in WAL mode starts by making a log, unless SQLite is told that none can exist.
        return connect_without_log(path)
    db = connect(path)
    db.execute("PRAGMA query_only = ON")
    return db


def connect_without_log(path: Path) -> Connection:
    """Reads the file alone, and takes no locks."""
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    return Connection(uri, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)


def can_be_shared(path: Path) -> bool:
    """Whether this process can follow what others write to the database."""
    return bool(_logs(path)) or not why_unwritable(path)


def _logs(path: Path) -> list[Path]:
    wal, _, journal = companions(path.resolve())
    return list(filter(os.path.exists, (wal, journal)))
