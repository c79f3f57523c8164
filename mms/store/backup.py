"""Backing up a memory, and restoring one."""

import os
import shutil
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from mms import times
from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect
from mms.errors import StorageError
from mms.formats.from_graph import graph_records
from mms.formats.jsonl_writer import jsonl
from mms.formats.report import Report, counted
from mms.graph import reads
from mms.store import copies, migrate
from mms.store.atomic_files import (
    atomic_write,
    dated_name,
    is_same_file,
    locked,
    sidecar_files,
    write_text,
)
from mms.store.databases import (
    connect_untouched,
    copy_database,
    inspect,
    is_database,
    scratch_memory,
)
from mms.store.errors import Damaged, explained, require_writable
from mms.store.migrate import Outcome, kept_as
from mms.store.open import read_memory
from mms.store.paths import Location, MemoryOptions, locate, make_private_folder
from mms.store.sqlite_file import checkpoint, replace_database

# Noting a copy is a courtesy, which must not hold up the command for long.
_NOTE_WAIT_SECONDS = 5.0


def back_up(options: MemoryOptions, path: Path, *, force: bool) -> str:
    """A database is copied with its history, and a live JSONL file byte for byte."""
    location = locate(options)
    require_other_file(location, path)
    path = path.resolve()
    if os.path.exists(path) and not (force and os.path.isfile(path)):
        raise StorageError(
            f"{path} already exists. Choose another name, or replace it with --force."
        )
    if any(map(os.path.exists, sidecar_files(path))):
        raise StorageError(f"{path} is a database that is in use. Choose another name.")
    with read_memory(options) as db:
        require_no_source(db, location, path)
        totals = reads.totals(db, times.now())
        if location.is_live_jsonl:
            _copy_file(location.path, path)
        else:
            copy_database(db, path)
    note_copy(location, path, "backup")
    return f"Backed up {counted(*totals)} to {path}."


def restore(options: MemoryOptions, path: Path) -> Outcome:
    """Any file that can be imported will do. An mms database brings its history back too."""
    location = locate(options)
    require_other_file(location, path)
    if os.path.isfile(path) and not os.path.getsize(path):
        raise StorageError(f"{path} is empty, so there is nothing to restore.")
    require_writable(location.path)
    with explained(location.path), ExitStack() as stack:
        if is_database(path) and inspect(path) != "go":
            db, report = stack.enter_context(closing(_checked_copy(path))), Report()
        else:
            db, report = stack.enter_context(migrate.staged(path, watch=False))
        totals = reads.totals(db, times.now())
        if location.is_live_jsonl:
            kept = _restore_live_file(location.path, path, db)
        else:
            copies.remember(db, path, "restored from")
            kept = replace_database(location.path, db)
    return Outcome(f"Restored {counted(*totals)} from {path}.{kept_as(kept)}", report)


def _checked_copy(path: Path) -> Connection:
    with explained(path), closing(connect_untouched(path)) as db:
        if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            raise Damaged(path)
        return scratch_memory(path, db)


def _restore_live_file(live: Path, backup: Path, contents: Connection) -> Path | None:
    make_private_folder(live.parent)
    with locked(live, LOCK_WAIT_SECONDS):
        kept = dated_name(live, "replaced") if live.exists() else None
        if kept:
            _copy_file(live, kept)
        with atomic_write(live, holding_lock=True, keep_mode=True) as draft:
            if backup.is_file() and not is_database(backup):
                shutil.copyfile(backup, draft)
            else:
                write_text(draft, jsonl(graph_records(contents)))
    return kept


def note_copy(location: Location, copy: Path, role: str) -> None:
    """So that a purge can name it. A memory that cannot be written goes without."""
    with suppress(StorageError), explained(location.path):
        if not location.is_live_jsonl and inspect(location.path) == "current":
            require_writable(location.path)
            with closing(connect(location.path, lock_wait=_NOTE_WAIT_SECONDS)) as db:
                copies.remember(db, copy, role)
            checkpoint(location.path)


def _copy_file(source: Path, target: Path) -> None:
    with atomic_write(target) as draft:
        shutil.copyfile(source, draft)


def require_other_file(location: Location, path: Path) -> None:
    if any(is_same_file(path, own) for own in (location.path, *sidecar_files(location.path))):
        raise StorageError(f"{path} is the memory itself. Name another file.")


def require_no_source(db: Connection, location: Location, path: Path) -> None:
    """The older server's file may hold what mms could not read, or news from another client."""
    is_named = location.named is not None and is_same_file(path, location.named)
    if is_named or (os.path.exists(path) and copies.is_watched(db, path)):
        raise StorageError(f"{path} is the file that this memory came from. Name another file.")
