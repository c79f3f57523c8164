"""The one place where connections are opened and configured."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from mms.database import Connection

# Long enough to outlast another process's import, and shorter than clients wait for a call.
LOCK_WAIT_SECONDS = 30.0
SQLITE_HEADER = b"SQLite format 3\0"

_CACHED_STATEMENTS = 256
# Without it SQLite leaves stale copies of the rows that it moves, which no later deletion finds.
# Readers need it too, since the file that `VACUUM INTO` writes goes by their setting.
_SECURE_DELETE = "PRAGMA secure_delete = ON"
_FOR_WRITING = f"""
    {_SECURE_DELETE};
    PRAGMA fullfsync = ON;  -- on macOS a plain fsync stops at the drive's cache
    PRAGMA journal_size_limit = 8388608
"""


def connect(
    path: Path, *, read_only: bool = False, lock_wait: float = LOCK_WAIT_SECONDS
) -> Connection:
    """Open a file that exists, without reading it yet. One thread at a time may use the result."""
    flags = apsw.SQLITE_OPEN_READONLY if read_only else apsw.SQLITE_OPEN_READWRITE
    db = Connection(uri(path), flags | apsw.SQLITE_OPEN_URI, statementcachesize=_CACHED_STATEMENTS)
    db.set_busy_timeout(round(lock_wait * 1000))
    db.execute(_SECURE_DELETE if read_only else _FOR_WRITING).fetchall()
    return db


def connect_immutable(path: Path) -> Connection:
    """Reads the file alone: it ignores the WAL, takes no locks, and needs no room on the disk."""
    db = Connection(f"{uri(path)}?immutable=1", apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
    db.execute(_SECURE_DELETE).fetchall()
    return db


def connect_scratch() -> Connection:
    """A blank database with no name on disk, which not even a killed process leaves behind."""
    db = Connection("", statementcachesize=_CACHED_STATEMENTS)
    db.execute(f"{_FOR_WRITING}; PRAGMA cache_size = -32000").fetchall()
    return db


def uri(path: Path) -> str:
    """Unlike a plain name, this can spell a path that is not valid UTF-8."""
    # SQLite takes no host, and reads a Windows share as file:////host/share.
    address = path.absolute().as_uri().removeprefix("file:")
    return f"file:{address}" if address.startswith("///") else f"file://{address}"


def use_wal(db: Connection, lock_wait: float = LOCK_WAIT_SECONDS) -> None:
    """Switch the file to WAL. SQLite does not wait for the lock that this needs, so we do."""
    deadline = time.monotonic() + lock_wait
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL").fetchall()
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
