"""A memory kept in a SQLite file, which other processes may be using too."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import filterfalse
from pathlib import Path

from mms.database.connection import LOCK_WAIT_SECONDS, connect, transaction, use_wal
from mms.errors import StorageError
from mms.search import index
from mms.store import copies
from mms.store.backing import Backing
from mms.store.faults import Locked, explained
from mms.store.inspecting import connect_untouched, inspect
from mms.store.locks import BRIEF_SECONDS, has_waited_enough, locked
from mms.store.paths import make_private_folder
from mms.store.publishing import companions, copy_database, dated_name

log = logging.getLogger(__name__)


class _Connections:
    """All that is open on one file. The path may come to name another, or none."""

    def __init__(self, path: Path, read_only: bool, lock_wait: float) -> None:
        self.idle_readers: list[sqlite3.Connection] = []
        self.main = connect_untouched(path) if read_only else connect(path, lock_wait=lock_wait)
        try:
            if not read_only:
                use_wal(self.main, lock_wait)
            if not index.is_current(self.main) and not read_only:
                with transaction(self.main):
                    index.ensure_current(self.main)
            self.main.execute(f"PRAGMA busy_timeout = {min(BRIEF_SECONDS, lock_wait) * 1000:.0f}")
            files = [path] if read_only else [path, *companions(path)[:2]]
            self._identities = {str(file): file.stat() for file in files}
        except BaseException:
            self.main.close()
            raise

    def displaced_file(self) -> str | None:
        return next(filterfalse(self._is_in_place, self._identities), None)

    def _is_in_place(self, file: str) -> bool:
        try:
            return os.path.samestat(os.stat(file), self._identities[file])
        except (FileNotFoundError, NotADirectoryError):
            return False

    def unlink_log(self) -> None:
        """A log goes by name, so a file put in this one's place would come to share it."""
        _, *log_files = self._identities
        for file in filter(self._is_in_place, log_files):
            os.unlink(file)

    def close(self) -> None:
        # The last to close folds the log into the file, which a read-only connection cannot do.
        for db in (*self.idle_readers, self.main):
            db.close()


class DatabaseFile(Backing):
    """The Backing for a database. `make_ready` creates, migrates or upgrades the file."""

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
        self._connections: _Connections | None = None
        self._turn = threading.Condition()
        self._transactions = 0
        self._mishap = ""

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with explained(self.path), self._connected() as connections:
            try:
                db = connections.idle_readers.pop()
            except IndexError:
                db = connect(self.path, read_only=True, lock_wait=self._lock_wait)
            try:
                with transaction(db, write=False):
                    yield db
            finally:
                connections.idle_readers.append(db)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with explained(self.path), self._connected() as connections, ExitStack() as stack:
            started = time.monotonic()
            # SQLite's own wait cannot be cut short, so it is taken in brief turns.
            while True:
                try:
                    stack.enter_context(transaction(connections.main))
                    break
                except sqlite3.OperationalError as error:
                    is_busy = error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
                    if not is_busy or has_waited_enough(started, self._lock_wait, self.stopping):
                        raise
            yield connections.main

    def notices(self, db: sqlite3.Connection) -> list[str]:
        return [*copies.notices(db, self._named), *filter(None, [self._mishap])]

    def copies(self, db: sqlite3.Connection) -> list[str]:
        return copies.copies(db, self.path, self._named)

    def close(self) -> None:
        if self._connections is None:
            return
        try:
            with explained(self.path):
                if file := self._connections.displaced_file():
                    self._rescue(self._connections, file)
        finally:
            self._connections.close()
            self._connections = None

    @contextmanager
    def _connected(self) -> Iterator[_Connections]:
        with self._turn:
            connections = self._current_connections()
            self._transactions += 1
        try:
            yield connections
        finally:
            with self._turn:
                self._transactions -= 1
                self._turn.notify_all()

    def _current_connections(self) -> _Connections:
        while self._connections and (file := self._connections.displaced_file()):
            if self._transactions:
                self._turn.wait()
                continue
            self._rescue(self._connections, file)
            self._connections.close()
            self._connections = None
            if self._mishap:
                raise StorageError(f"{self._mishap} This call did nothing.")
        if self._connections is None:
            if self._make_ready:
                self._make_ready(self.stopping)
                self._make_ready = None
            elif self._mishap and inspect(self.path) != "current":
                raise StorageError(f"{self._mishap} Put it back, or `mms restore` that copy.")
            self._connections = _Connections(self.path, self.read_only, self._lock_wait)
        return self._connections

    def _rescue(self, connections: _Connections, file: str) -> None:
        """Save what only our open handles can still reach. If that fails, they stay open."""
        what = "replaced" if os.path.exists(file) else "deleted or moved"
        self._mishap = f"{file} was {what} while in use."
        if not self.read_only:
            make_private_folder(self.path.parent)
            with locked(self.path, self._lock_wait, self.stopping):
                if connections.main.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    raise Locked(self.path)
                rescued = dated_name(self.path, "rescued")
                copy_database(connections.main, rescued)
                connections.unlink_log()
            self._mishap += f" All that it held is saved in {rescued}."
        log.error("%s", self._mishap)
