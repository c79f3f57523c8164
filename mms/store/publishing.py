"""Writing files that appear whole or not at all."""

import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mms.database import Connection
from mms.database.connection import connect, copy_pages
from mms.errors import StorageError
from mms.store.faults import explained
from mms.store.paths import make_private_file


@contextmanager
def published(path: Path, *, holding_lock: bool = False, keep_mode: bool = False) -> Iterator[Path]:
    """Yield an empty private file, which durably takes the place of `path` if the block ends well.

    Whoever holds the path's lock always uses one name, so a killed writer's draft gets cleared.
    """
    draft = path.with_name(f".{path.name}.{'new' if holding_lock else os.urandom(4).hex()}.tmp")
    with explained(path):
        try:
            draft.unlink(missing_ok=True)
            make_private_file(draft)
            yield draft
            _sync(draft, os.O_RDWR)
            if keep_mode and path.exists():
                _copy_mode(path.stat(), draft)
            draft.replace(path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise
        if sys.platform != "win32":
            with suppress(OSError):  # some network file systems cannot sync a folder
                _sync(path.parent, os.O_RDONLY)


def _copy_mode(original: os.stat_result, draft: Path) -> None:
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.chown(draft, original.st_uid, original.st_gid)
    draft.chmod(original.st_mode & 0o7777)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def published_database(
    path: Path, *, holding_lock: bool = False, keep_mode: bool = False
) -> Iterator[Connection]:
    """As `published`, for a database that nobody has open."""
    with published(path, holding_lock=holding_lock, keep_mode=keep_mode) as draft:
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
        for companion in companions(path):
            companion.unlink(missing_ok=True)


def copy_database(db: Connection, path: Path) -> None:
    with published_database(path) as copy:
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


def companions(database: Path) -> list[Path]:
    return [database.with_name(f"{database.name}-{kind}") for kind in ("wal", "shm", "journal")]


def dated_name(path: Path, label: str) -> Path:
    """A free name beside the path, such as memory.replaced-20260131-094500.db."""
    moment = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    return free_name(path.with_name(f"{path.stem}.{label}-{moment}{path.suffix}"))


def free_name(wanted: Path) -> Path:
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([wanted], numbered) if not os.path.lexists(path))
