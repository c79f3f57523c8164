"""A memory kept in a SQLite file, which other processes may be using too."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from itertools import filterfalse
from pathlib import Path

import apsw

from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect, copy_pages, transaction, use_wal
from mms.errors import StorageError
from mms.graph.retention import drop_history
from mms.search import index
from mms.store import copies
from mms.store.atomic_files import (
    BRIEF_SECONDS,
    dated_name,
    has_waited_enough,
    locked,
    sidecar_files,
)
from mms.store.backend import Backend
from mms.store.databases import (
    atomic_database,
    connect_untouched,
    connect_without_log,
    copy_database,
    held_from_go,
    inspect,
    kind_of,
    overwrite,
)
from mms.store.errors import Damaged, Locked, explained, why_unwritable
from mms.store.paths import make_private_folder

log = logging.getLogger(__name__)


class _Connections:
    """All that is open on one file. The path may come to name another, or none."""

    def __init__(self, path: Path, read_only: bool, lock_wait: float) -> None:
        self.idle_readers: list[Connection] = []
        self.inline_reader: Connection | None = None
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
            log_files = sidecar_files(path)[:2]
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
        for db in filter(None, (*self.idle_readers, self.inline_reader, self.main)):
            db.close()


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
        self._connections: _Connections | None = None
        self._turn = threading.Condition()
        self._transactions = 0
        self._mishap = ""  # what last befell the file, as told to the owner
        self._after_writes = AfterWrites(self._checkpoint)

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
    def reading_inline(self) -> Iterator[Connection]:
        # The turn is kept throughout, since taking it again to count a transaction out could wait.
        if not self._turn.acquire(blocking=False):
            raise BlockingIOError
        try:
            connections = self._connections
            if connections is None or connections.is_disturbed():
                raise BlockingIOError
            if connections.inline_reader is None:
                connections.inline_reader = connect(self.path, read_only=True, lock_wait=0)
            with transaction(connections.inline_reader, write=False) as db:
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

    def _checkpoint(self) -> bool:
        try:
            with self._turn:
                if self._connections is None or self._connections.displaced_file():
                    return True
            with self._file_held_in_place(0):
                return checkpoint(self.path)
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


_PAUSE_SECONDS = 0.5
_ATTEMPTS = 60  # to outlast a long read


def checkpoint(path: Path) -> bool:
    """Waits for nobody. Returns whether the log is now empty."""
    try:
        # Cutting an empty log would renew its date, by which an overwrite is told.
        if not os.path.getsize(sidecar_files(path)[0]):
            return True
        with closing(connect(path, lock_wait=0)) as db:
            # The first does the copying and keeps no writer out, which the second does.
            _, pages, copied = db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            return (
                pages == copied and not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            )
    except (apsw.Error, OSError) as error:
        logging.getLogger(__name__).debug("The log was not folded in: %s", error)
        return False


class AfterWrites:
    """Calls `fold` on a thread of its own when writes pause, and last when it is closed."""

    def __init__(self, fold: Callable[[], bool]) -> None:
        self._fold = fold
        self._written = threading.Event()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="mms log", daemon=True)

    def note_write(self) -> None:
        if not self._written.is_set():
            self._written.set()
            if self._thread.ident is None:
                self._thread.start()

    def close(self) -> None:
        if self._thread.ident is not None:
            self._closed.set()
            self._written.set()
            self._thread.join()
            self._fold()

    def _run(self) -> None:
        while not self._closed.is_set() and self._written.wait():
            self._written.clear()
            for _ in range(_ATTEMPTS):
                is_closed = self._closed.wait(_PAUSE_SECONDS)
                if is_closed or self._written.is_set() or self._fold():
                    break


def changed_after_log(file: os.stat_result, log: os.stat_result) -> bool:
    # `cp -p` sets the file's mtime back, but cannot do so to its ctime, which Windows lacks.
    return sys.platform != "win32" and not log.st_size and file.st_ctime_ns > log.st_mtime_ns


def is_overwritten(path: Path) -> bool:
    try:
        is_changed = changed_after_log(path.stat(), sidecar_files(path)[0].stat())
    except OSError:
        return False
    return is_changed and not why_unwritable(path)


def is_given_up(file: os.stat_result, log: os.stat_result) -> bool:
    """Whether `take_up` found this file overwritten, so that it holds nothing to rescue."""
    return not log.st_size and log.st_mtime == _mark(file)


def take_up(path: Path, lock_wait: float) -> bool:
    """Put a copy of an overwritten file in its place. Call this holding the path's lock.

    Every process has pages and the size of the former contents in memory, and only a new file
    with a new log is free of them. Returns False if the file holds no whole memory, or not yet.
    """
    if not is_overwritten(path):
        return True
    before = path.stat()
    with ExitStack() as stack:
        contents = stack.enter_context(closing(connect_without_log(path)))
        is_whole = _holds_memory(contents, path)
        if is_whole:
            # If this was a false alarm, others may be writing. If it reads as damaged, none can.
            with suppress(Damaged), explained(path):
                db = stack.enter_context(closing(connect(path, lock_wait=lock_wait)))
                db.execute("BEGIN IMMEDIATE")
        if not is_overwritten(path):
            return True
        os.utime(sidecar_files(path)[0], (0, _mark(before)))
        if is_whole:
            with atomic_database(path, holding_lock=True, keep_mode=True) as copy:
                copy_pages(contents, copy)
                time.sleep(BRIEF_SECONDS)  # some programs write in place, at the full size
                if path.stat().st_ctime_ns != before.st_ctime_ns:
                    raise StorageError(f"Another program is writing over {path}. Try again.")
    return is_whole


def _holds_memory(db: Connection, path: Path) -> bool:
    try:
        with explained(path):
            size = db.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
            return size.fetchone()[0] <= path.stat().st_size and kind_of(db, path) == "current"
    except StorageError:
        return False


def _mark(file: os.stat_result) -> int:
    """A date long past that names the file. On its log, it reaches all who have that open."""
    return file.st_ino % 1_000_000_000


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


_REPLACED = "replaced by a restore or a forced migration"


def replace_database(path: Path, contents: Connection) -> Path | None:
    """Returns where the former contents are kept, if there were any."""
    with explained(path):
        make_private_folder(path.parent)
        with locked(path, LOCK_WAIT_SECONDS):
            take_up(path, LOCK_WAIT_SECONDS)
            try:
                with explained(path):
                    kept = _replace_in_place(path, contents)
                if kept:
                    return kept
            except Damaged:
                kept = _set_aside(path)
                copies.remember(contents, kept, _REPLACED)
            with atomic_database(path, holding_lock=True) as db:
                copy_pages(contents, db)
            return kept


def _replace_in_place(path: Path, contents: Connection) -> Path | None:
    kind = inspect(path)
    if kind == "blank":
        return None
    kept = dated_name(path, "replaced")
    copies.remember(contents, kept, _REPLACED)
    if kind == "go":
        with held_from_go(path) as db:
            copy_database(db, kept)
            overwrite(db, path, contents)
        return kept

    def with_writers_kept_out() -> None:
        with closing(connect(path, read_only=True)) as former:
            _carry_over(former, contents)
            copy_database(former, kept)

    with closing(connect(path)) as db:
        use_wal(db)  # in which the former contents can be read under our own lock
        overwrite(db, path, contents, with_writers_kept_out)
        checkpoint(path)
    return kept


def _carry_over(former: Connection, contents: Connection) -> None:
    """Clients hold ids from before, which must never come to mean something else."""
    last_ids = former.execute(
        "SELECT last_change_id, last_entity_id, last_relation_id FROM state"
    ).fetchone()
    contents.execute(
        "UPDATE state SET last_change_id = max(last_change_id, ?) + 1,"
        " last_entity_id = max(last_entity_id, ?), last_relation_id = max(last_relation_id, ?)",
        last_ids,
    )
    contents.execute("UPDATE embedder SET epoch = random()")  # servers hold vectors in memory
    contents.executemany(
        "INSERT OR IGNORE INTO copy VALUES (?, ?, ?, ?, ?, ?)", former.execute("SELECT * FROM copy")
    )


def _set_aside(path: Path) -> Path:
    """SQLite cannot copy a damaged file, so it is moved, which running servers notice."""
    kept = dated_name(path, "damaged")
    for old, new in zip([path, *sidecar_files(path)], [kept, *sidecar_files(kept)], strict=True):
        if os.path.exists(old):
            old.rename(new)
    return kept
