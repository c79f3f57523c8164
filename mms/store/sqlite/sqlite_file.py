"""A memory kept in a SQLite file, which other processes may be using too.

An open database is three files, and its latest commits are in the WAL. People and sync tools
know only the first file. So the database is open only while there is work: a second after the last
call the store has the writer checkpoint and close it, and an idle memory is one plain file.

    0.0 s   add_observations   opens m.db; m.db-wal and m.db-shm appear
    0.4 s   search_nodes       the connections are still open
    1.4 s                      checkpoint and close; only m.db is left
    9.0 s                      a sync tool renames a newer copy over m.db
    60 s    search_nodes       opens whatever is there now, as a new process would

Each call begins with a stat of the file and its WAL, in case either was disturbed within that
second. If so the connections are closed and opened again. If the path now names another file, or
none, what they hold is first saved as `m.rescued-TIME.db`. `wal.py` keeps the old WAL away from
the new file.
"""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import apsw

from mms.database import Connection
from mms.database.connection import (
    LOCK_WAIT_SECONDS,
    connect_immutable,
    transaction,
)
from mms.errors import StorageError
from mms.search import index
from mms.store import copies
from mms.store.atomic_files import dated_name, file_version, stat_or_none
from mms.store.backend import Backend
from mms.store.databases import connect_reader, connect_untouched, copy_database, kind_of
from mms.store.errors import Damaged, NotReady, explained, why_unwritable
from mms.store.locks import has_waited_enough
from mms.store.sqlite import wal
from mms.store.sqlite.open_database import OpenDatabase, is_same_inode

log = logging.getLogger(__name__)

# A commit reaches the WAL before readers can see it, and files' clocks tick coarsely.
_SETTLING_SECONDS = 0.25
_REVISION = "SELECT last_change_id FROM state"


class SqliteFile(Backend):
    """The Backend for a database. `make_ready` creates, migrates or upgrades the file."""

    def __init__(
        self,
        path: Path,
        make_ready: Callable[[threading.Event], None] | None = None,
        *,
        named: Path | None = None,
        read_only: bool = False,
        lock_wait: float = LOCK_WAIT_SECONDS,
    ) -> None:
        self.stopping = threading.Event()
        self.path = path
        self.read_only = read_only
        self._make_ready = make_ready
        self._named = named
        self._lock_wait = lock_wait
        self._lock = threading.Condition()  # guards the next two
        self._connections: OpenDatabase | None = None
        self._transactions = 0
        self._last_opened: os.stat_result | None = None
        self._owes_checkpoint = False
        self._owes_snapshot = False
        # A connection with no locks, through which a file deleted while idle can be rescued.
        self._lifeline: tuple[Connection, os.stat_result] | None = None
        self._mishap = ""  # the notice that the file was replaced, moved or deleted
        self._snapshot_problem = ""

    def connect(self, lock_wait: float) -> None:
        """Open the file now, and not at the first transaction."""
        self._connections = self._connect(lock_wait)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._reader() as db, transaction(db, write=False):
            yield db

    @contextmanager
    def reading_inline(self) -> Iterator[Connection]:
        # The lock is held throughout, since taking it a second time, at the end, could block.
        if not self._lock.acquire(blocking=False):
            raise BlockingIOError
        try:
            opened = self._connections
            if not (opened and opened.wal and opened.is_undisturbed(quickly=True)):
                raise BlockingIOError
            db = opened.idle_readers.pop()  # an IndexError sends the job to a thread just as well
            db.set_busy_timeout(0)
            try:
                with transaction(db, write=False):
                    yield db
            finally:
                db.set_busy_timeout(round(self._lock_wait * 1000))
                opened.idle_readers.append(db)
        finally:
            self._lock.release()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        started = time.monotonic()
        # SQLite's busy timeout cannot be interrupted, so it is short, and we retry.
        while True:
            with explained(self.path), self._connected() as opened, ExitStack() as stack:
                db = opened.open_writer()
                try:
                    stack.enter_context(transaction(db))
                except apsw.BusyError:
                    if has_waited_enough(started, self._lock_wait, self.stopping):
                        raise
                    continue
                starts_wal, rows_before = not wal.size(self.path), db.total_changes()
                revision = None if self._owes_snapshot else db.execute(_REVISION).fetchall()
                self._owes_checkpoint = True
                yield db
                if db.total_changes() != rows_before:
                    wal.stamp_commit(db, starts_wal=starts_wal)
                    if revision and revision != db.execute(_REVISION).fetchall():
                        self._owes_snapshot = True
                return

    def erase(self, forget: Callable[[Connection, Connection], None]) -> list[str]:
        from mms.store.sqlite import snapshots

        def forget_in(copy: Connection) -> None:
            with self.reading() as db:
                forget(db, copy)

        return snapshots.forget(self.path, forget_in, self._lock_wait) + self.empty_wal()

    def empty_wal(self) -> list[str]:
        """Until a checkpoint, deleted text is still in the file and the WAL. Says if it stays."""
        try:
            with explained(self.path), self._connected() as opened:
                wal.empty(opened.open_writer(), self._lock_wait)
        except StorageError as error:
            return [f"{self.path} ({error})"]
        return []

    def take_snapshot(self) -> None:
        if not self._owes_snapshot:
            return
        from mms.store.sqlite import snapshots

        self._owes_snapshot = False
        try:
            with self._reader() as db:
                snapshots.take(db, self.path)
            self._snapshot_problem = ""
        except StorageError as error:
            self._snapshot_problem = f"Today's snapshot was not taken. {error}"
            log.warning("%s", self._snapshot_problem)

    def release(self) -> bool:
        with self._lock, explained(self.path):
            if self._transactions:
                return False
            self._disconnect(patiently=True)
            return self._connections is None

    def version(self) -> object:
        try:
            file, wal_file = stat_or_none(self.path), stat_or_none(f"{self.path}-wal")
        except OSError:
            return object()  # the read that follows will name the cause
        if not (wal_file and wal_file.st_size):
            return file_version(file)
        is_settled = abs(time.time() - wal_file.st_mtime) > _SETTLING_SECONDS
        return (file_version(file), file_version(wal_file)) if is_settled else object()

    def notices(self, db: Connection) -> list[str]:
        own = filter(None, [self._snapshot_problem, self._mishap])
        return [*copies.notices(db, self._named), *own]

    def copies(self, db: Connection) -> list[str]:
        return copies.copies(db, self.path, self._named)

    def close(self) -> None:
        try:
            with explained(self.path):
                if os.path.exists(self.path):
                    self.take_snapshot()
                self._disconnect()
                self._check_lifeline()
        finally:
            if self._connections:
                self._connections.close()
            self._drop_lifeline()

    @contextmanager
    def _reader(self) -> Iterator[Connection]:
        with explained(self.path), self._connected() as opened:
            try:
                db = opened.idle_readers.pop()
            except IndexError:
                db = connect_reader(self.path, self._lock_wait)
            try:
                yield db
            finally:
                opened.idle_readers.append(db)
            if opened.wal is None and file_version(opened.file) != file_version(
                stat_or_none(self.path)
            ):
                raise StorageError(f"{self.path} changed while it was being read. Try again.")

    @contextmanager
    def _connected(self) -> Iterator[OpenDatabase]:
        with self._lock:
            while self._connections and not self._connections.is_undisturbed():
                if self._transactions:
                    self._lock.wait()
                else:
                    self._disconnect()
            opened = self._connections = self._connections or self._connect(self._lock_wait)
            self._transactions += 1
        try:
            yield opened
        finally:
            with self._lock:
                self._transactions -= 1
                self._lock.notify_all()

    def _connect(self, lock_wait: float) -> OpenDatabase:
        self._check_lifeline()
        if self._last_opened and not os.path.exists(self.path):
            mishap = self._mishap or f"{self.path} was deleted or moved while in use."
            raise StorageError(f"{mishap} Put it back, or use `mms restore`.")
        try:
            opened = self._connect_if_ready(lock_wait)
        except Damaged as error:
            if not self._last_opened:
                raise
            raise StorageError(
                f"{self.path} was overwritten or damaged while in use, and holds no whole memory. "
                "Let any copying finish, or use `mms restore`."
            ) from error
        if opened is None and self._make_ready:
            self._make_ready(self.stopping)
            opened = self._connect_if_ready(lock_wait)
        if opened is None:
            raise NotReady(self.path)
        self._last_opened = opened.file
        # Windows would refuse to delete or replace a file that has a descriptor.
        if not (self._lifeline or self.read_only or sys.platform == "win32"):
            self._lifeline = connect_immutable(self.path), opened.file
        return opened

    def _connect_if_ready(self, lock_wait: float) -> OpenDatabase | None:
        if not os.path.exists(self.path):
            return None
        with explained(self.path), ExitStack() as undo:
            wal.make_safe(self.path, lock_wait, read_only=self.read_only)
            undo.callback(wal.recover, self.path, read_only=True)
            opened = undo.enter_context(closing(OpenDatabase(self.path, self._lock_wait)))
            opened.idle_readers.append(db := connect_reader(self.path, lock_wait))
            db.set_busy_timeout(round(self._lock_wait * 1000))
            opened.note_wal()
            kind = kind_of(db, self.path)
            if kind == "blank" and self._last_opened:
                raise Damaged(self.path)  # `cp` begins by emptying its target
            # Once for each file, or two Pythons with different Unicode tables would take turns
            # to rebuild the index.
            is_known = is_same_inode(opened.file, self._last_opened)
            if kind != "current" or not (is_known or index.is_current(db)):
                return None
            if not (opened.wal or self.read_only or why_unwritable(self.path)):
                # A new file or a backup is not yet in WAL mode. On a full disk it can stay so.
                with suppress(apsw.IOError, apsw.FullError, apsw.CantOpenError):
                    opened.open_writer()
                    db.execute("PRAGMA user_version").fetchall()
                    opened.file = self.path.stat()
                    opened.note_wal()
            undo.pop_all()
        return opened

    def _disconnect(self, *, patiently: bool = False) -> None:
        """`patiently` stays open while others keep this process's commits out of the file."""
        if (opened := self._connections) is None:
            return
        is_rescued = False
        if not opened.is_in_place():
            is_rescued = self._rescue(opened.idle_readers[0])
            self._drop_lifeline()
            if is_rescued and not os.path.exists(self.path) and opened.has_wal_in_place():
                if opened.writer:  # a file that was only moved should take its last commits along
                    wal.checkpoint(opened.writer)
                wal.set_aside(self.path)
        elif self._owes_checkpoint and (opened.is_undisturbed() or not opened.has_wal_in_place()):
            # On a full disk the commits are safe where they are.
            with suppress(apsw.IOError, apsw.FullError, StorageError):
                self._owes_checkpoint = not wal.checkpoint(opened.open_writer())
                if self._owes_checkpoint and patiently:
                    return
        opened.close()
        self._connections = None
        with suppress(apsw.Error, OSError):  # the next to open the file tries again
            wal.recover(self.path, read_only=self.read_only)
        if is_rescued and opened.wal:
            wal.delete_if_set_aside(self.path, opened.wal)

    def _check_lifeline(self) -> None:
        """Rescue a file that went while it was closed, unless its successor holds all of it."""
        if self._lifeline and not is_same_inode(self._lifeline[1], stat_or_none(self.path)):
            if not _is_continued_by(self._lifeline[0], self.path):
                self._rescue(self._lifeline[0])
            self._drop_lifeline()

    def _drop_lifeline(self) -> None:
        if self._lifeline:
            self._lifeline[0].close()
            self._lifeline = None

    def _rescue(self, db: Connection) -> bool:
        """Save what only this connection can still reach. On a full disk this raises."""
        what = "replaced" if os.path.exists(self.path) else "deleted or moved"
        self._mishap = f"{self.path} was {what} while in use."
        is_saved = False
        if not self.read_only:
            with suppress(Damaged):
                rescued = dated_name(self.path, "rescued")
                copy_database(db, rescued)
                self._mishap += f" All that it held is saved in {rescued}."
                is_saved = True
        log.error("%s", self._mishap)
        return is_saved


def _is_continued_by(former: Connection, path: Path) -> bool:
    """Whether the file's history includes the last change of `former`, as a synced copy's does."""
    query = "SELECT last_change_id >= ?1, (SELECT at FROM change WHERE id = ?1) FROM state"
    with (
        suppress(StorageError, apsw.Error),
        explained(path),
        closing(connect_untouched(path)) as db,
    ):
        last = former.execute(_REVISION).fetchone()
        return db.execute(query, last).fetchall() == former.execute(query, last).fetchall()
    return False
