"""Backing up a memory, and restoring one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mms import times
from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS
from mms.database.ids import entity_of
from mms.errors import StorageError
from mms.formats.from_graph import graph_records
from mms.formats.jsonl_writer import jsonl
from mms.formats.report import Report, counted
from mms.graph import reads
from mms.store import copies
from mms.store.atomic_files import (
    atomic_write,
    dated_name,
    is_same_file,
    make_private_folder,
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
from mms.store.live.jsonl_file import JsonlFile
from mms.store.locks import locked
from mms.store.open import read_memory
from mms.store.paths import Location, MemoryOptions, locate
from mms.store.sqlite import migrate, snapshots
from mms.store.sqlite.migrate import Outcome, kept_as
from mms.store.sqlite.replace import replace_database
from mms.store.sqlite.sqlite_file import SqliteFile

# Recording where a copy went is optional, so it does not wait long for the write lock.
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


class Difference(NamedTuple):
    """What a restore changes, with a line for each entity, observation and relation."""

    returns: list[str]
    goes: list[str]


def restore(options: MemoryOptions, path: Path) -> Outcome:
    """Any file that can be imported will do. An mms database brings its history back too."""
    location = locate(options)
    require_writable(location.path)
    with explained(location.path), _read_backup(location, path) as (db, report):
        totals = reads.totals(db, times.now())
        if location.is_live_jsonl:
            kept = _restore_live_file(location.path, path, db)
        else:
            if path.resolve() not in snapshots.listed(location.path):
                copies.remember(db, path, "restored from")
            kept = replace_database(location.path, db)
    return Outcome(f"Restored {counted(*totals)} from {path}.{kept_as(kept)}", report)


def rehearse_restore(options: MemoryOptions, path: Path) -> tuple[Outcome, Difference]:
    location = locate(options)
    with _read_backup(location, path) as (db, report), explained(path):
        summary = f"Would restore {counted(*reads.totals(db, times.now()))} from {path}."
        then = dict.fromkeys(_statements(db))
    now: dict[str, None] = {}
    try:
        if location.holds_memory():
            with read_memory(options) as db:
                now = dict.fromkeys(_statements(db))
    except Damaged:
        summary += f" {location.path} is damaged, so what would go cannot be told."
    difference = Difference(
        [it for it in then if it not in now], [it for it in now if it not in then]
    )
    return Outcome(summary, report), difference


@contextmanager
def _read_backup(location: Location, path: Path) -> Iterator[tuple[Connection, Report]]:
    require_other_file(location, path)
    if os.path.isfile(path) and not os.path.getsize(path):
        raise StorageError(f"{path} is empty, so there is nothing to restore.")
    if is_database(path) and inspect(path) != "go":
        with closing(_checked_copy(path)) as db:
            yield db, Report()
    else:
        to_replace = None if location.is_live_jsonl else location.path
        with migrate.staged(path, watch=False, to_replace=to_replace) as staged:
            yield staged


def _statements(db: Connection) -> Iterator[str]:
    names = {}
    for entity_id, name, type in db.execute("SELECT id, name, type FROM entity"):
        names[entity_id] = name
        yield f"{name} ({type})"
    for name, entity_id in db.execute("SELECT name, entity_id FROM alias"):
        yield f"{names.get(entity_id)}, also called {name}"
    until = "coalesce(' (until ' || valid_until || ')', '')"
    for id, content in db.execute(f"SELECT id, content || {until} FROM observation"):
        yield f"{names.get(entity_of(id))}: {content}"
    query = f"SELECT from_id, type, to_id, {until} FROM relation"
    for from_id, type, to_id, end in db.execute(query):
        yield f"{names.get(from_id)} -> {type} -> {names.get(to_id)}{end}"


def describe_snapshots(options: MemoryOptions) -> list[tuple[Path, str]]:
    """Newest first, each with what it holds."""
    described = []
    for path in reversed(snapshots.listed(locate(options).path)):
        try:
            with explained(path), closing(connect_untouched(path)) as db:
                described.append((path, counted(*reads.totals(db, times.now()))))
        except StorageError:
            described.append((path, "cannot be read"))
    return described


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
    """So that forgetting can name it. A memory that cannot be written goes without."""
    backend = (
        JsonlFile(location.path, read_only=True, lock_wait=_NOTE_WAIT_SECONDS)  # only its index
        if location.is_live_jsonl
        else SqliteFile(location.path, lock_wait=_NOTE_WAIT_SECONDS)
    )
    with suppress(StorageError), closing(backend), backend.writing() as db:
        copies.remember(db, copy, role)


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
