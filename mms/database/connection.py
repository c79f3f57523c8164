"""The one place where connections are opened and configured."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Long enough to outlast another process's import, and shorter than clients wait for a call.
LOCK_WAIT_SECONDS = 30.0

_WAL_KEPT_BYTES = 8 * 1024 * 1024


def connect(
    path: Path, *, read_only: bool = False, lock_wait: float = LOCK_WAIT_SECONDS
) -> sqlite3.Connection:
    """Open a file that exists, changing nothing in it. One thread at a time may use the result."""
    db = sqlite3.connect(
        f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}",
        uri=True,
        timeout=lock_wait,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=256,
    )
    try:
        if not read_only:
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA fullfsync = ON")  # on macOS a plain fsync stops at the drive's cache
            db.execute(f"PRAGMA journal_size_limit = {_WAL_KEPT_BYTES}")
    except BaseException:
        db.close()
        raise
    return db


def use_wal(db: sqlite3.Connection, lock_wait: float = LOCK_WAIT_SECONDS) -> None:
    """Switch the file to WAL. SQLite does not wait for the lock that this needs, so we do."""
    deadline = time.monotonic() + lock_wait
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
        else:
            return


@contextmanager
def transaction(db: sqlite3.Connection, *, write: bool = True) -> Iterator[sqlite3.Connection]:
    """Commit on success and roll back otherwise. A writer takes its lock at the start."""
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    try:
        yield db
        db.execute("COMMIT")
    except BaseException:
        db.rollback()
        raise
