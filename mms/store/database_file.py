"""A memory kept in a SQLite file, which other processes may be using too."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import filterfalse
from pathlib import Path

import apsw

from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect, transaction, use_wal
from mms.errors import StorageError
from mms.search import index
from mms.store import copies
from mms.store.backend import Backend
from mms.store.faults import Locked, explained, why_unwritable
from mms.store.folding import AfterWrites, fold_log
from mms.store.inspecting import connect_untouched, inspect
from mms.store.locks import BRIEF_SECONDS, has_waited_enough, locked
from mms.store.overwrites import changed_after_log, is_given_up, take_up
from mms.store.paths import make_private_folder
from mms.store.publishing import companions, copy_database, dated_name

log = logging.getLogger(__name__)


class _Connections:
    """All that is open on one file. The path may come to name another, or none."""

    def __init__(self, path: Path, read_only: bool, lock_wait: float) -> None:
        self.idle_readers: list[Connection] = []
        self.glancer: Connection | None = None
        self._path = path
        self._file = path.stat()
        self.main = connect_untouched(path) if read_only else connect(path, lock_wait=lock_wait)
        try:
            if not read_only:
                use_wal(self.main, lock_wait)
            if not index.is_current(self.main) and not read_only:
                with transaction(self.main):
                    index.ensure_current(self.main)
            self.main.execute(f"PRAGMA busy_timeout = {min(BRIEF_SECONDS, lock_wait) * 1000:.0f}")
            log_files = companions(path)[:2]
            files = [path, *(filter(os.path.exists, log_files) if read_only else log_files)]
            self._identities = {str(file): file.stat() for file in files}
            if not os.path.samestat(self._file, self._identities[str(path)]):
                raise StorageError(f"{path} was replaced as it was being opened. Try again.")
            self._file = self._identities[str(path)]
            # Closing a descriptor drops the process's locks on its file, but a log has none.
            self._log = os.open(log_files[0], os.O_RDONLY) if log_files[0] in files else None
        except BaseException:
            self.main.close()
            raise

    def is_disturbed(self) -> bool:
        """Whether a file is no longer in its place, or the database seems overwritten."""
        found = []
        for file in self._identities:
            if (status := self._status_in_place(file)) is None:
                return True
            found.append(status)
        now, earlier = found[0], self._file
        if (now.st_mtime_ns, now.st_size) != (earlier.st_mtime_ns, earlier.st_size):
            if found[1:] and changed_after_log(*found[:2]) and not why_unwritable(self._path):
                return True
            self._file = now
        return False

    def displaced_file(self) -> str | None:
        return next(filterfalse(self._status_in_place, self._identities), None)

    def is_given_up(self) -> bool:
        return self._log is not None and is_given_up(self._file, os.fstat(self._log))

    def _status_in_place(self, file: str) -> os.stat_result | None:
        try:
            status = os.stat(file)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return status if os.path.samestat(status, self._identities[file]) else None

    def unlink_log(self) -> None:
        """A log goes by name, so a file put in this one's place would come to share it."""
        _, *log_files = self._identities
        for file in filter(self._status_in_place, log_files):
            os.unlink(file)

    def close(self) -> None:
        if self._log is not None:
            os.close(self._log)
        # The last to close folds the log into the file, which a read-only connection cannot do.
        for db in filter(None, (*self.idle_readers, self.glancer, self.main)):
            db.close()


class DatabaseFile(Backend):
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
        self._connections: _Connections | None = None
        self._turn = threading.Condition()
        self._transactions = 0
        self._mishap = ""  # what last befell the file, as told to the owner
        self._after_writes = AfterWrites(self._fold_log)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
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
    def glancing(self) -> Iterator[Connection]:
        # The turn is kept throughout, since taking it again to count a transaction out could wait.
        if not self._turn.acquire(blocking=False):
            raise BlockingIOError
        try:
            connections = self._connections
            if connections is None or connections.is_disturbed():
                raise BlockingIOError
            if connections.glancer is None:
                connections.glancer = connect(self.path, read_only=True, lock_wait=0)
            with transaction(connections.glancer, write=False) as db:
                yield db
        finally:
            self._turn.release()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        started = time.monotonic()
        # SQLite's own wait cannot be cut short, so it is taken in brief turns.
        while True:
            with explained(self.path), self._connected() as connections, ExitStack() as stack:
                stack.callback(self._after_writes.note_write)
                try:
                    stack.enter_context(transaction(connections.main))
                except apsw.BusyError:
                    if has_waited_enough(started, self._lock_wait, self.stopping):
                        raise
                    continue
                # Whoever held the lock before may have given this file up.
                if not (connections.is_given_up() and connections.displaced_file()):
                    yield connections.main
                    return

    def notices(self, db: Connection) -> list[str]:
        return [*copies.notices(db, self._named), *filter(None, [self._mishap])]

    def copies(self, db: Connection) -> list[str]:
        return copies.copies(db, self.path, self._named)

    def close(self) -> None:
        self._after_writes.close()
        if self._connections is None:
            return
        try:
            with explained(self.path):
                file = self._connections.displaced_file()
                if file and not self._connections.is_given_up():
                    self._rescue(self._connections, file)
        finally:
            self._disconnect(self._connections)

    def _disconnect(self, connections: _Connections) -> None:
        connections.close()
        self._connections = None

    def _fold_log(self) -> bool:
        try:
            with self._turn:
                if self._connections is None or self._connections.displaced_file():
                    return True
            with self._file_held_in_place(0):
                return fold_log(self.path)
        except (OSError, Locked):
            return False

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
        while self._connections and self._connections.is_disturbed():
            if self._transactions:
                self._turn.wait()
            elif self._follow_overwrite(self._connections):
                self._disconnect(self._connections)
            elif file := self._connections.displaced_file():
                self._rescue(self._connections, file)
                self._disconnect(self._connections)
                raise StorageError(f"{self._mishap} This call did nothing.")
            else:
                break  # a false alarm
        if self._connections is None:
            if self._make_ready:
                self._make_ready(self.stopping)
                self._make_ready = None
            elif self._mishap and inspect(self.path) != "current":
                raise StorageError(f"{self._mishap} Put it back, or `mms restore` that copy.")
            with self._file_held_in_place(self._lock_wait):
                self._connections = _Connections(self.path, self.read_only, self._lock_wait)
        return self._connections

    def _file_held_in_place(self, seconds: float) -> AbstractContextManager[None]:
        """For opening it to write. In mid-swap, the old file would get the new one's log."""
        if self.read_only or why_unwritable(self.path):
            return nullcontext()
        return locked(self.path, seconds, self.stopping)

    def _follow_overwrite(self, connections: _Connections) -> bool:
        """Whether the file was overwritten, and a process has put a new one in its place."""
        if connections.displaced_file() and not connections.is_given_up():
            return False
        with locked(self.path, self._lock_wait, self.stopping):
            if not connections.displaced_file() and not take_up(self.path, self._lock_wait):
                raise StorageError(
                    f"{self.path} was overwritten while in use, and holds no whole memory of this "
                    "mms. Let the copying finish, or use `mms restore`."
                )
        if not connections.is_given_up():
            return False
        self._mishap = f"{self.path} was overwritten or touched while in use, and was read anew."
        log.warning("%s", self._mishap)
        return True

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
