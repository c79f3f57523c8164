"""Replacing all of a database that servers may have open: by an upgrade, or by other contents."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect, copy_pages, transaction, use_wal
from mms.store import copies
from mms.store.atomic_files import dated_name, make_private_folder, sidecar_files
from mms.store.databases import (
    atomic_database,
    bring_up_to_date,
    copy_database,
    held_alone,
    inspect,
    note_inherited,
    overwrite,
)
from mms.store.errors import Damaged, Locked, explained
from mms.store.locks import locked
from mms.store.sqlite import wal

_REPLACED = "replaced by a restore or a forced migration"


def upgrade(path: Path, finish: Callable[[Connection], None]) -> Path:
    """The caller holds the lock on `path`. Returns where the earlier version is kept.

    A 0.1.0 server checks a file's version only when it opens it, and would go on using tables
    whose rules have changed. So the upgrade is a new file. Those servers see theirs replaced, open
    the new one, and answer each call with "written by a newer mms".
    """
    kept = dated_name(path, "before-upgrade")
    with (
        _closed_to_writers(path) as former,
        atomic_database(path, former, holding_lock=True, keep_mode=True) as db,
    ):
        with transaction(db):
            bring_up_to_date(db, path)
            finish(db)
        with atomic_database(kept, former):
            pass
        if sys.platform == "win32":
            former.close()
        else:
            # 0.1.0's sign that a file was replaced on purpose, so that it writes no more to it
            # and saves no copy: an empty WAL whose mtime spells the file's inode number.
            os.utime(sidecar_files(path).wal, (0, path.stat().st_ino % 1_000_000_000))
    return kept


@contextmanager
def _closed_to_writers(path: Path) -> Iterator[Connection]:
    """Yields a connection for reading, once the WAL is empty and nobody can add to it."""
    if sys.platform == "win32":  # which cannot replace a file that anyone has open
        with held_alone(path, "an older mms") as db:
            wal.checkpoint(db)
            yield db
        return
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    with closing(connect(path)) as db:
        use_wal(db)
        while True:
            wal.checkpoint(db)
            db.execute("BEGIN IMMEDIATE")
            if not wal.size(path):
                break
            db.execute("ROLLBACK")
            if time.monotonic() > deadline:
                raise Locked(path)
            time.sleep(0.002)
        with closing(connect(path, read_only=True)) as reader:
            yield reader


def replace_database(path: Path, contents: Connection) -> Path | None:
    """Give a memory other contents, while servers may be using it.

    Returns where the former contents are kept, if there were any.
    """
    with explained(path):
        make_private_folder(path.parent)
        with locked(path, LOCK_WAIT_SECONDS):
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
        wal.stamp_copy(contents)
        with held_alone(path, "the Go server") as db:
            copy_database(db, kept)
            overwrite(db, path, contents)
        return kept
    if kind == "older":
        upgrade(path, lambda db: note_inherited(db, None))

    def with_writers_kept_out() -> None:
        with closing(connect(path, read_only=True)) as former:
            _carry_over(former, contents)
            wal.stamp_commit(contents, starts_wal=not wal.size(path))
            copy_database(former, kept)

    with closing(connect(path)) as db:
        use_wal(db)  # in which the former contents can be read under our own lock
        overwrite(db, path, contents, with_writers_kept_out)
        wal.checkpoint(db)
    return kept


def _carry_over(former: Connection, contents: Connection) -> None:
    """Clients hold ids from before, which must never come to mean something else."""
    contents.execute(
        "UPDATE state SET last_change_id = max(last_change_id, ?) + 1,"
        " last_entity_id = max(last_entity_id, ?), last_relation_id = max(last_relation_id, ?),"
        " stamp = ?, previous_stamp = ?",
        former.execute(
            "SELECT last_change_id, last_entity_id, last_relation_id, stamp, previous_stamp"
            " FROM state"
        ).fetchone(),
    )
    contents.execute("UPDATE embedder SET epoch = random()")  # servers hold vectors in memory
    contents.executemany(
        "INSERT OR IGNORE INTO copy VALUES (?, ?, ?, ?, ?, ?)", former.execute("SELECT * FROM copy")
    )
    contents.execute("DELETE FROM inherited")
    contents.executemany(
        "INSERT INTO inherited VALUES (?)", former.execute("SELECT * FROM inherited")
    )
    # Going back must not shorten how long history and snapshots are kept.
    contents.executemany(
        "INSERT OR REPLACE INTO setting VALUES (?, ?)", former.execute("SELECT * FROM setting")
    )


def _set_aside(path: Path) -> Path:
    """SQLite cannot copy a damaged file, so it is moved, which running servers notice."""
    kept = dated_name(path, "damaged")
    for old, new in zip([path, *sidecar_files(path)], [kept, *sidecar_files(kept)], strict=True):
        if os.path.exists(old):
            old.rename(new)
    return kept
