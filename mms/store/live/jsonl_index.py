"""The database that a live JSONL file is served from, kept in the user's cache folder.

The file is the memory, and this is only a cache of it: one that is missing, damaged or from another
release is made afresh. All that is lost then is history, use counts and settings.
"""

import json
import logging
import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

import apsw

from mms import times
from mms.database import Connection, schema
from mms.database.connection import connect, connect_scratch, transaction, use_wal
from mms.errors import StorageError
from mms.search import index
from mms.store.atomic_files import make_private_file, sidecar_files
from mms.store.databases import bring_up_to_date
from mms.store.user_files import index_file

log = logging.getLogger(__name__)

_TABLES = """
    -- The file's lines in order. What was deleted keeps an empty one, for an undo to fill.
    CREATE TABLE line (position INTEGER PRIMARY KEY, kind TEXT, id INTEGER, text BLOB, unused TEXT);
    CREATE INDEX line_by_owner ON line (kind, id);
    CREATE TABLE stale (kind, id, UNIQUE (kind, id));  -- the lines that a transaction has outdated
    CREATE TABLE indexed_version (json TEXT);
"""


class Version(NamedTuple):
    """The state of the file that the index holds."""

    serial: int = 0  # differs each time that the lines do
    digest: str = ""
    size: int = 0
    stamp: str = ""  # while `stat` gives this, the file has that digest; empty if not yet sure
    foreign_ns: int = 0  # when another program last wrote it
    uses_crlf: bool = False
    has_conflict: bool = False
    unreadable: str = ""

    @classmethod
    def of(cls, db: Connection) -> "Version":
        return cls(*json.loads(db.execute("SELECT json FROM indexed_version").fetchone()[0]))

    def store(self, db: Connection) -> None:
        db.execute("UPDATE indexed_version SET json = ?", (json.dumps(self),))


class Index:
    """One connection, for one thread at a time."""

    def __init__(self, live_file: Path, lock_wait: float) -> None:
        self.path = index_file(live_file)
        self._live_file = live_file
        self._lock_wait = lock_wait
        self._db: Connection | None = None
        self._inode: int | None = None  # None while the index is a private one

    def connection(self) -> Connection:
        # People and their tools empty cache folders at any time.
        if self._inode is not None and self._inode != _inode(self.path):
            self.close()
        if self._db is None:
            try:
                self._db = self._open_shared()
            except (OSError, apsw.Error, StorageError) as error:
                log.warning("The index of %s cannot be kept: %s", self._live_file, error)
                self._db, self._inode = connect_scratch(), None
                _prepare(self._db, self.path)
        return self._db

    def _open_shared(self) -> Connection:
        try:
            return self._open()
        except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, _OtherRelease):
            self.discard()
            return self._open()

    def _open(self) -> Connection:
        if make_private_file(self.path):
            self.path.with_suffix(".path").write_bytes(os.fsencode(self._live_file))
            self.remove_orphans()
        self._inode = _inode(self.path)
        with ExitStack() as undo:
            db = undo.enter_context(closing(connect(self.path, lock_wait=self._lock_wait)))
            use_wal(db, self._lock_wait)
            # A commit that a power cut loses is read from the file again.
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA cache_size = -32000")
            _prepare(db, self.path)
            undo.pop_all()
        return db

    def store_if_free(self, version: Version, expected: Version) -> None:
        """For what only saves work later, and so is worth neither a wait nor an error."""
        db = self.connection()
        db.set_busy_timeout(0)
        try:
            with suppress(apsw.Error), transaction(db):
                if Version.of(db) == expected:
                    version.store(db)
        finally:
            db.set_busy_timeout(round(self._lock_wait * 1000))

    def remove_orphans(self) -> None:
        """A memory that was deleted, as with a clone or worktree, must not live on in the cache."""
        for pointer in self.path.parent.glob("*.path"):
            with suppress(OSError):
                if (live_file := pointer.read_bytes()) and not os.path.exists(live_file):
                    _remove(pointer.with_suffix(".db"))
                    pointer.unlink()

    def discard(self) -> None:
        self.close()
        _remove(self.path)

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = self._inode = None


class _OtherRelease(StorageError):
    pass


def _prepare(db: Connection, path: Path) -> None:
    (found,) = db.execute("PRAGMA user_version").fetchone()
    if found not in (0, schema.VERSION):
        raise _OtherRelease(f"{path} was made by another release.")
    if found and index.is_current(db):
        return
    with transaction(db):
        is_new = not schema.version(db, path)
        bring_up_to_date(db, path)
        if is_new:
            db.execute(_TABLES)
            db.execute("INSERT INTO indexed_version VALUES ('[]')")
            # From the clock, so that a change id from an earlier index matches nothing.
            db.execute("UPDATE state SET last_change_id = ?", (times.now(),))


def _remove(path: Path) -> None:
    for part in (*sidecar_files(path), path):
        with suppress(OSError):
            part.unlink()


def _inode(path: Path) -> int:
    try:
        return path.stat().st_ino
    except OSError:
        return -1
