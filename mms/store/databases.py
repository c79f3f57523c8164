"""Whole databases: telling what one holds, and making, copying or overwriting one."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal

import apsw

from mms.database import Connection, schema
from mms.database.connection import connect, copy_pages, transaction
from mms.errors import StorageError
from mms.search import index
from mms.store.atomic_files import atomic_write, sidecar_files
from mms.store.errors import Damaged, Locked, explained, why_unwritable


@contextmanager
def atomic_database(
    path: Path, *, holding_lock: bool = False, keep_mode: bool = False
) -> Iterator[Connection]:
    """As `atomic_write`, for a database that nobody has open."""
    with atomic_write(path, holding_lock=holding_lock, keep_mode=keep_mode) as draft:
        with closing(connect(draft)) as db:
            # A draft that fails is thrown away, and one that succeeds is synced once.
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.execute("PRAGMA journal_mode = MEMORY")
            db.execute("PRAGMA synchronous = OFF")
            db.execute("PRAGMA cache_size = -32000")
            yield db
            # A copy inherits WAL mode, in which it could not be read on a read-only disk.
            db.execute("SELECT 1 FROM sqlite_schema").fetchall()
            db.execute("PRAGMA journal_mode = MEMORY")
        # SQLite would apply an earlier file's log to this one.
        for companion in sidecar_files(path):
            companion.unlink(missing_ok=True)


def copy_database(db: Connection, path: Path) -> None:
    with atomic_database(path) as copy:
        copy_pages(db, copy)


def overwrite(
    db: Connection,
    path: Path,
    contents: Connection,
    once_locked: Callable[[], None] | None = None,
) -> None:
    """Replace all of an open database in one transaction, which other processes see as a write.

    `once_locked` runs when no other write can come first, and may still change `contents`.
    """
    (page_size,) = db.execute("PRAGMA page_size").fetchone()
    if contents.execute("PRAGMA page_size").fetchone() != (page_size,):
        raise StorageError(
            f"{path} cannot be overwritten, since its pages have another size. "
            "Move it away first, then `mms restore` the file that you want."
        )

    with db.backup("main", contents, "main") as backup:
        backup.step(1)  # takes the lock
        if once_locked:
            once_locked()
        backup.step()


# Long enough for other mms processes, which only glance at the file before they wait.
_GO_WAIT_SECONDS = 1.5


@contextmanager
def held_from_go(path: Path) -> Iterator[Connection]:
    """The only connection to the file. A running Go server would go on writing to its tables."""
    with closing(connect(path, lock_wait=_GO_WAIT_SECONDS)) as db:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        try:
            with explained(path):
                db.execute("BEGIN EXCLUSIVE")
        except Locked:
            raise StorageError(
                f"{path} is open in another program, probably the Go server. "
                "Quit every client that runs it, then try again."
            ) from None
        db.execute("COMMIT")
        yield db


SQLITE_HEADER = b"SQLite format 3\0"

Kind = Literal["blank", "current", "older", "go"]

_GO_COLUMNS = {
    "entities": {"id", "name", "entity_type", "created_at", "updated_at"},
    "observations": {"id", "entity_id", "content", "created_at"},
    "relations": {"id", "from_entity_id", "to_entity_id", "relation_type", "created_at"},
}


def inspect(path: Path) -> Kind:
    """Raises StorageError for a file that is damaged, foreign, or from a newer mms."""
    if not os.path.exists(path):
        return "blank"
    with explained(path), closing(connect_untouched(path)) as db:
        return kind_of(db, path)


def kind_of(db: Connection, path: Path) -> Kind:
    application, page_size = db.execute(
        "SELECT * FROM pragma_application_id, pragma_page_size"
    ).fetchone()
    # SQLite notices missing pages, but pads one that is cut short. A log may hold the rest of it.
    if path.stat().st_size % page_size and not any(map(os.path.getsize, _logs(path))):
        raise Damaged(path)
    if not application and all(
        columns <= {row[1] for row in db.execute(f"PRAGMA table_info({table})").fetchall()}
        for table, columns in _GO_COLUMNS.items()
    ):
        return "go"
    version = schema.version(db, path)
    return "current" if version == schema.VERSION else "older" if version else "blank"


def connect_untouched(path: Path) -> Connection:
    """A connection for reading that leaves the bytes as they are, and no new files behind."""
    if _logs(path):
        return connect(path, read_only=True)  # any other would fold the log in as it closed
    if why_unwritable(path):
        # Reading in WAL mode starts by making a log, unless SQLite is told that none can exist.
        return connect_without_log(path)
    db = connect(path)
    db.execute("PRAGMA query_only = ON")
    return db


def connect_without_log(path: Path) -> Connection:
    """Reads the file alone, and takes no locks."""
    uri = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
    return Connection(uri, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)


def can_be_shared(path: Path) -> bool:
    """Whether this process can follow what others write to the database."""
    return bool(_logs(path)) or not why_unwritable(path)


def _logs(path: Path) -> list[Path]:
    wal, _, journal = sidecar_files(path.resolve())
    return list(filter(os.path.exists, (wal, journal)))


def connect_scratch() -> Connection:
    """A blank one, which vanishes when it is closed."""
    db = Connection("", statementcachesize=256)
    db.execute("PRAGMA cache_size = -32000")
    return db


def scratch_memory(path: Path, original: Connection | None = None) -> Connection:
    """One in the current schema, empty or a copy. Errors name it as `path`."""
    with ExitStack() as undo:
        db = undo.enter_context(closing(connect_scratch()))
        if original:
            copy_pages(original, db)
        with transaction(db):
            bring_up_to_date(db, path)
        undo.pop_all()
    return db


def bring_up_to_date(db: Connection, path: Path) -> None:
    schema.upgrade(db, path)
    index.ensure_current(db)


def is_database(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with explained(path), path.open("rb") as file:
        return file.read(len(SQLITE_HEADER)) == SQLITE_HEADER
