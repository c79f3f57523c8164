"""Keeping a write-ahead log (WAL) away from any file that it was not written for.

SQLite finds `m.db-wal` by name and trusts it. If a sync tool puts another file at `m.db` while the
WAL holds commits, or after a crash, SQLite lays the old file's pages over the new one's.

So a memory carries a random stamp. The first commit in an empty WAL draws a new one and keeps the
old as `previous_stamp`, and every commit rewrites that row, so the WAL always holds both. A WAL
belongs to a file if the file, read alone, has one of the two:

    the file alone    through the WAL
    A                 B, previously A     no checkpoint yet: it belongs
    B                 B, previously A     checkpointed, wholly or in part: it belongs
    C                 B, previously A     C was written elsewhere: the WAL is set aside

A server that still has the old file open keeps its descriptors, and rescues what they hold.
"""

import glob
import logging
import os
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import apsw

from mms.database import Connection
from mms.database.connection import connect, connect_immutable
from mms.errors import StorageError
from mms.store.atomic_files import dated_name, sidecar_files, stat_or_none
from mms.store.errors import Locked, why_unwritable

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
# How long a permanent deletion waits for readers that can still see the deleted text.
_ERASE_WAIT_SECONDS = 3.0
_HAS_STAMPS = "SELECT 1 FROM pragma_table_info('state') WHERE name = 'previous_stamp'"
_UNREADABLE = (apsw.CorruptError, apsw.NotADBError, apsw.IOError, apsw.SQLError, UnicodeError)


def size(path: Path) -> int:
    """How many bytes the database's WAL holds."""
    return stat.st_size if (stat := stat_or_none(f"{path}-wal")) else 0


def stamp_commit(db: Connection, *, starts_wal: bool) -> None:
    # SQLite skips an update that changes nothing, hence the count.
    renewal = ", previous_stamp = stamp, stamp = randomblob(16)" if starts_wal else ""
    db.execute(f"UPDATE state SET commit_count = commit_count + 1{renewal}")


def stamp_copy(db: Connection) -> None:
    """A copy may be laid out differently, so no WAL of the original belongs to it."""
    if any(_stamps(db) or ()):
        db.execute("UPDATE state SET stamp = randomblob(16), previous_stamp = NULL")


def checkpoint(db: Connection) -> bool:
    """Move the WAL's commits into the file and empty it. Returns False if others are in the way.

    It does not wait for them, since a waiting checkpoint keeps every writer out.
    """
    (timeout,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.set_busy_timeout(0)
    try:
        return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
    finally:
        db.set_busy_timeout(timeout)


def empty(db: Connection, lock_wait: float) -> None:
    """As `checkpoint`, but it keeps trying for a while, and then raises StorageError."""
    deadline = time.monotonic() + min(_ERASE_WAIT_SECONDS, lock_wait)
    while not checkpoint(db):
        if time.monotonic() > deadline:
            raise StorageError("until a process that is still reading it has done")
        time.sleep(0.01)


def belongs(path: Path, lock_wait: float) -> bool | None:
    """Whether the WAL was written for the file. None if the file cannot be read alone."""
    with closing(connect(path, read_only=True, lock_wait=lock_wait)) as db:
        db.execute("BEGIN")  # this snapshot keeps checkpoints from moving the file past it
        return _compare(_stamps(db), path)


def make_safe(path: Path, lock_wait: float, *, read_only: bool) -> None:
    """Call this before opening a database. It waits for those who use a stale WAL to let go."""
    deadline = time.monotonic() + lock_wait
    while not recover(path, read_only=read_only) and belongs(path, lock_wait) is False:
        if time.monotonic() > deadline:
            raise Locked(path)
        time.sleep(_POLL_SECONDS)


def recover(path: Path, *, read_only: bool) -> bool:
    """Clear away the WAL and SHM files of a database that nobody has open, or return False.

    Commits that belong to the file go into it, or with `read_only` stay in the WAL.
    """
    wal, shm, journal = sidecar_files(path)
    leftovers = (wal, shm) if read_only else (wal, shm, journal)
    if not any(map(os.path.exists, leftovers)) or not os.path.exists(path) or why_unwritable(path):
        return True
    with closing(connect(path, lock_wait=0)) as db:
        db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
        # Every connection in WAL mode holds a shared lock, so this one gets in only if it is alone.
        db.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
        try:
            with suppress(apsw.CorruptError, apsw.NotADBError):  # it has the lock by then
                db.execute("PRAGMA user_version").fetchall()
            stamps = _stamps(db) if size(path) else None
        except apsw.BusyError:
            return False
        if size(path) and _compare(stamps, path) is False and _is_whole_alone(path):
            if sys.platform == "win32":
                db.close()  # which cannot rename an open file
            set_aside(path)
        elif not size(path) or any(stamps or ()):  # with no stamps, mms did not write it
            # A server that holds a former file of this name must not share an index with us.
            shm.unlink(missing_ok=True)
            if not (read_only and size(path)):
                db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)
    return True


def set_aside(path: Path) -> None:
    """Move a database's WAL away, keeping any commits in it under another name."""
    wal, shm, journal = sidecar_files(path)
    shm.unlink(missing_ok=True)
    journal.unlink(missing_ok=True)
    if size(path):
        kept = wal.rename(dated_name(path.with_suffix(".wal"), "stale"))
        log.warning("%s was written for a file that is no longer there, and is now %s.", wal, kept)
    else:
        wal.unlink(missing_ok=True)


def delete_if_set_aside(path: Path, wal: os.stat_result) -> None:
    """For a WAL whose commits have been rescued."""
    for kept in path.parent.glob(f"{glob.escape(path.stem)}.stale-*.wal"):
        with suppress(FileNotFoundError):
            if os.path.samestat(kept.stat(), wal):
                kept.unlink()


def _compare(through_wal: tuple[object, ...] | None, path: Path) -> bool | None:
    with closing(connect_immutable(path)) as db:
        alone = _stamps(db)
    return None if alone is None else alone[0] in (through_wal or ())


def _stamps(db: Connection) -> tuple[object, ...] | None:
    """None if they cannot be read. A database that predates them has two NULLs."""
    try:
        if not db.execute(_HAS_STAMPS).fetchall():
            return None, None
        stamps: tuple[object, ...] = db.execute(
            "SELECT stamp, previous_stamp FROM state"
        ).fetchone()
    except _UNREADABLE:
        return None
    return stamps


def _is_whole_alone(path: Path) -> bool:
    """A checkpoint that was cut short leaves a file that only its WAL can mend."""
    with suppress(*_UNREADABLE), closing(connect_immutable(path)) as db:
        return bool(db.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)])
    return False
