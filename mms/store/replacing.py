"""Putting other contents into a database that servers may be using."""

import os
from contextlib import closing
from pathlib import Path

from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect, copy_pages, use_wal
from mms.store import copies
from mms.store.faults import Damaged, explained
from mms.store.folding import fold_log
from mms.store.inspecting import inspect
from mms.store.locks import locked
from mms.store.migrating import held_from_go
from mms.store.overwrites import take_up
from mms.store.paths import make_private_folder
from mms.store.publishing import (
    companions,
    copy_database,
    dated_name,
    overwrite,
    published_database,
)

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
            with published_database(path, holding_lock=True) as db:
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
        fold_log(path)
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
    for old, new in zip([path, *companions(path)], [kept, *companions(kept)], strict=True):
        if os.path.exists(old):
            old.rename(new)
    return kept
