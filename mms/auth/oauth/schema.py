"""Opening the OAuth store's file, and bringing it to the current version."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import apsw

from mms.database import Connection
from mms.database.connection import connect, transaction, use_wal
from mms.errors import StorageError
from mms.store.atomic_files import make_private_file

# Step n is the file vn.sql. A released step never changes: add another.
VERSION = 2
LOCK_WAIT_SECONDS = 2.0  # Claude gives a request ten


@contextmanager
def open_store_file(path: Path) -> Iterator[Connection]:
    """A connection for writing. Makes a missing file; raises StorageError for an unusable one."""
    with ExitStack() as stack:
        with explaining_failure(path):
            make_private_file(path)
            db = stack.enter_context(closing(connect(path, lock_wait=LOCK_WAIT_SECONDS)))
            _refuse_unless_usable(db)
            _prepare(db, path)
        yield db


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, apsw.Error, StorageError) as error:
        raise StorageError(
            f"Cannot use {path} as the OAuth store (--oauth-store): {error}"
        ) from error


def _refuse_unless_usable(db: Connection) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0]:
        raise StorageError("it holds a memory, or another program's data")
    if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise StorageError("it is damaged")
    if _version(db) > VERSION:
        raise StorageError("a newer mms wrote it")


def _prepare(db: Connection, path: Path) -> None:
    # SQLite gives the files that it makes later the database's mode, whatever the umask.
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{path.resolve()}{suffix}").chmod(0o600)
    use_wal(db, LOCK_WAIT_SECONDS)
    db.execute("PRAGMA foreign_keys = ON")
    with transaction(db):
        for step in range(_version(db) + 1, VERSION + 1):
            db.execute(Path(__file__).with_name(f"v{step}.sql").read_text(encoding="utf-8"))


def _version(db: Connection) -> int:
    if not db.execute("PRAGMA table_info(mms_oauth_state)").fetchall():
        return 0
    return int(db.execute("SELECT version FROM mms_oauth_state").fetchall()[0][0])
