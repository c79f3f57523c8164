"""Leaving no deleted word in the bytes of a database or its log."""

import time
from contextlib import closing
from pathlib import Path

from mms.database.connection import LOCK_WAIT_SECONDS, connect, transaction
from mms.errors import StorageError
from mms.graph.retention import drop_history
from mms.search import index
from mms.store.faults import explained


def purge_database(path: Path, lock_wait: float = LOCK_WAIT_SECONDS) -> int:
    """Safe beside running servers. Returns how many changes the history held."""
    with explained(path), closing(connect(path, lock_wait=lock_wait)) as db:
        db.execute("PRAGMA secure_delete = ON")
        with transaction(db):
            dropped = drop_history(db)
            # Merging the index would do, but for the parts of words that it keeps as signposts.
            index.rebuild(db)
        db.execute("VACUUM")
        deadline = time.monotonic() + lock_wait
        # This waits for readers and writers by itself, but not for another checkpoint.
        while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                raise StorageError(
                    f"History is dropped, but another process is still reading {path}, so "
                    "deleted words remain in its log. Purge again when that has finished."
                )
            time.sleep(0.01)
    return dropped
