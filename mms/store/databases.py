"""Whole databases: telling what one holds, and making, copying or overwriting one."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal

import apsw

from mms.database import Connection, schema
from mms.database.connection import (
    LOCK_WAIT_SECONDS,
    SQLITE_HEADER,
    connect,
    connect_immutable,
    connect_scratch,
    copy_pages,
    transaction,
    uri,
)
from mms.errors import StorageError
from mms.search import index
from mms.store.atomic_files import atomic_write, sidecar_files
from mms.store.errors import Damaged, Locked, explained, why_unwritable
from mms.store.paths import has_own_ending
from mms.store.sqlite import wal

Kind = Literal["blank", "current", "older", "go"]

_GO_COLUMNS = {
    "entities": {"id", "name", "entity_type", "created_at", "updated_at"},
    "observations": {"id", "entity_id", "content", "created_at"},
    "relations": {"id", "from_entity_id", "to_entity_id", "relation_type", "created_at"},
}
# Long enough for other mms processes, which only inspect the file before they wait for its lock.
_ALONE_WAIT_SECONDS = 1.5


def is_database(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with explained(path), path.open("rb") as file:
        return file.read(len(SQLITE_HEADER)) == SQLITE_HEADER


def inspect(path: Path, lock_wait: float = LOCK_WAIT_SECONDS) -> Kind:
    """Raises StorageError for a file that is damaged, foreign, or from a newer mms."""
    if not os.path.exists(path):
        return "blank"
    with explained(path), closing(connect_untouched(path, lock_wait)) as db:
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


def was_made_for(database: Path, named: Path) -> bool:
    """Whether notes.db is the memory of notes.2025, as 0.1.0 and the Go server had it.

    They gave it to every name that began with `notes.`. It stays with the name that it was
    migrated from, or else with the one that it was upgraded under.
    """
    with explained(database), closing(connect_untouched(database)) as db:
        kind = kind_of(db, database)
        if kind in ("blank", "go"):
            return kind == "go"
        if kind == "current":
            owner = db.execute("SELECT name FROM inherited").fetchone()
            if owner is None or owner[0]:
                return bool(owner == (named.name,))
        sources = db.execute("SELECT path FROM copy WHERE role = 'migrated from'").fetchall()
    return not sources or named.name in {Path(source).name for (source,) in sources}


def note_inherited(db: Connection, named: Path | None) -> None:
    name = named.name if named and has_own_ending(named) else None
    db.execute("INSERT INTO inherited VALUES (?)", (name,))


def connect_untouched(path: Path, lock_wait: float = LOCK_WAIT_SECONDS) -> Connection:
    """For reading anyone's database. It leaves the bytes as they are, and no new files behind."""
    wal.make_safe(path.resolve(), lock_wait, read_only=True)
    # Only a connection that can write removes the WAL that it made, but it also checkpoints.
    db = connect_reader(path, lock_wait, read_only=bool(_logs(path)))
    db.execute("PRAGMA query_only = ON")
    return db


def connect_reader(path: Path, lock_wait: float, *, read_only: bool = True) -> Connection:
    """Reading in WAL mode starts by making files. Where it cannot, the file is read alone."""
    if _logs(path) or not why_unwritable(path):
        with ExitStack() as undo:
            db = undo.enter_context(
                closing(connect(path, read_only=read_only, lock_wait=lock_wait))
            )
            try:
                db.execute("PRAGMA user_version").fetchall()
            except (apsw.IOError, apsw.FullError, apsw.CantOpenError):
                if wal.size(path.resolve()):
                    raise
            else:
                undo.pop_all()
                return db
    return connect_immutable(path)


def _logs(path: Path) -> list[Path]:
    sidecars = sidecar_files(path.resolve())
    return list(filter(os.path.exists, (sidecars.wal, sidecars.journal)))


@contextmanager
def held_alone(path: Path, suspect: str) -> Iterator[Connection]:
    """The only connection to the file. `suspect` is who else is likely to have it open."""
    with closing(connect(path, lock_wait=_ALONE_WAIT_SECONDS)) as db:
        db.execute("PRAGMA locking_mode = EXCLUSIVE")
        try:
            with explained(path):
                db.execute("BEGIN EXCLUSIVE")
        except Locked:
            raise StorageError(
                f"{path} is open in another program, probably {suspect}. "
                "Quit every client that runs it, then try again."
            ) from None
        db.execute("COMMIT")
        yield db


def bring_up_to_date(db: Connection, path: Path) -> None:
    schema.upgrade(db, path)
    index.ensure_current(db)


def scratch_memory(path: Path, original: Connection | None = None) -> Connection:
    """A nameless database in the current schema, empty or a copy. Errors name it as `path`."""
    with ExitStack() as undo:
        db = undo.enter_context(closing(connect_scratch()))
        if original:
            copy_pages(original, db)
            if schema.version(db, path) == 1:
                db.execute("VACUUM")  # 0.1.0 left deleted text in free pages
        with transaction(db):
            bring_up_to_date(db, path)
        undo.pop_all()
    return db


@contextmanager
def atomic_database(
    path: Path,
    compacted: Connection | None = None,
    *,
    holding_lock: bool = False,
    keep_mode: bool = False,
) -> Iterator[Connection]:
    """As `atomic_write`, for a database.

    It starts blank, or as a copy of `compacted` that has the rows and no trace of deleted ones.
    """
    with atomic_write(path, holding_lock=holding_lock, keep_mode=keep_mode) as draft:
        if compacted:
            compacted.execute("VACUUM INTO ?", (uri(draft),))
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
            wal.stamp_copy(db)
        wal.set_aside(path)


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
