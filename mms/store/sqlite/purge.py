"""Dropping a database's history, and every trace of what was deleted from it."""

from contextlib import closing
from pathlib import Path

from mms.database.connection import LOCK_WAIT_SECONDS, connect
from mms.errors import StorageError
from mms.graph.retention import drop_history
from mms.search import index
from mms.store.errors import explained
from mms.store.sqlite import snapshots
from mms.store.sqlite.sqlite_file import SqliteFile


def purge_database(path: Path, lock_wait: float = LOCK_WAIT_SECONDS) -> int:
    """Leave nothing that was ever deleted. Returns how many changes the history held.

    Snapshots hold what was deleted after them, so a new one takes their place.
    """
    with closing(SqliteFile(path, lock_wait=lock_wait)) as backend:
        with backend.writing() as db:
            dropped = drop_history(db)
            index.compact(db)
        with explained(path), closing(connect(path, lock_wait=lock_wait)) as db:
            db.execute("VACUUM")
            if snapshots.trim(path, 0, lock_wait):
                snapshots.take(db, path)
        if left := backend.empty_wal():
            raise StorageError(f"History is dropped, but deleted words remain in {left[0]}.")
    return dropped
