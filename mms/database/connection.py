"""The one place where connections are opened and configured."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from mms.database import Connection

# Long enough to outlast another process's import, and shorter than clients wait for a call.
LOCK_WAIT_SECONDS = 30.0

_CACHED_STATEMENTS = 256
_WAL_KEPT_BYTES = 8 * 1024 * 1024


def connect(
    path: Path, *, read_only: bool = False, lock_wait: float = LOCK_WAIT_SECONDS
) -> Connection:
    """Open a file that exists, changing nothing in it. One thread at a time may use the result."""
    flags = apsw.SQLITE_OPEN_READONLY if read_only else apsw.SQLITE_OPEN_READWRITE
    db = Connection(str(path.absolute()), flags, statementcachesize=_CACHED_STATEMENTS)
    try:
        db.set_busy_timeout(round(lock_wait * 1000))
        if not read_only:
            db.execute("PRAGMA synchronous = FULL")
            db.execute("PRAGMA fullfsync = ON")  # on macOS a plain fsync stops at the drive's cache
            db.execute(f"PRAGMA journal_size_limit = {_WAL_KEPT_BYTES}")
    except BaseException:
        db.close()
        raise
    return db


def use_wal(db: Connection, lock_wait: float = LOCK_WAIT_SECONDS) -> None:
    """Switch the file to WAL. SQLite does not wait for the lock that this needs, so we do."""
    deadline = time.monotonic() + lock_wait
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.005)
        else:
            return


@contextmanager
def transaction(db: Connection, *, write: bool = True) -> Iterator[Connection]:
    """Commit on success and roll back otherwise. A writer takes its lock at the start."""
    db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    try:
        yield db
        db.execute("COMMIT")
    except BaseException:
        if db.in_transaction:  # some errors, such as a full disk, roll back by themselves
            db.execute("ROLLBACK")
        raise


def copy_pages(source: Connection, target: Connection) -> None:
    """Replace all that `target` holds with one snapshot of `source`."""
    with target.backup("main", source, "main") as backup:
        backup.step()
