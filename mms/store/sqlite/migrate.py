"""Making a database from an older server's file, all or nothing."""

import glob
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mms import times
from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect_scratch, transaction
from mms.errors import StorageError, UsageError
from mms.formats.report import Report
from mms.graph.editor import Editor
from mms.store import copies
from mms.store.atomic_files import free_name, is_same_file, make_private_folder
from mms.store.databases import (
    atomic_database,
    bring_up_to_date,
    connect_untouched,
    copy_database,
    held_alone,
    inspect,
    note_inherited,
    overwrite,
)
from mms.store.errors import explained, require_writable
from mms.store.locks import locked
from mms.store.paths import database_beside, names_database
from mms.store.sqlite.replace import replace_database, upgrade
from mms.store.transfer import readings
from mms.store.transfer.sources import open_source

MIGRATED = "migrated from"


class Outcome(NamedTuple):
    summary: str
    report: Report


def fill(
    db: Connection,
    source: Path,
    stopping: threading.Event | None = None,
    *,
    watch: bool,
    to_replace: Path | None = None,
) -> Report:
    """Build a blank database from a file. With `watch`, later changes to that file get a notice.

    The ids start beyond those of `to_replace`, which clients may still hold.
    """
    with explained(source):
        signature = copies.signature(source) if watch and source.is_file() else None
    with open_source(source, stopping) as opened, transaction(db):
        bring_up_to_date(db, source)
        if to_replace:
            _skip_ids_of(to_replace, db)
        editor = Editor(db, tool="migrate", now=times.now(), keep_history=False)
        readings.load(editor, [opened.reading], opened.report)
        if signature:
            copies.remember(db, source, MIGRATED, signature, opened.report.unreadable.count)
    return opened.report


def _skip_ids_of(memory: Path, db: Connection) -> None:
    with suppress(StorageError), explained(memory):  # a damaged one is replaced all the same
        if inspect(memory) in ("current", "older"):
            with closing(connect_untouched(memory)) as former:
                last = former.execute(
                    "SELECT last_entity_id, last_relation_id FROM state"
                ).fetchone()
            db.execute("UPDATE state SET last_entity_id = ?, last_relation_id = ?", last)


@contextmanager
def staged(
    source: Path,
    stopping: threading.Event | None = None,
    *,
    watch: bool,
    to_replace: Path | None = None,
) -> Iterator[tuple[Connection, Report]]:
    """A private database made from the file."""
    with closing(connect_scratch()) as db:
        yield db, fill(db, source, stopping, watch=watch, to_replace=to_replace)


def migrate_to_new_file(
    source: Path, path: Path, stopping: threading.Event | None = None
) -> Outcome:
    """The caller holds the lock on `path`, which appears only once it is complete."""
    with atomic_database(path, holding_lock=True) as db:
        report = fill(db, source, stopping, watch=True)
    return Outcome(f"Migrated {report.counts()} from {source} to {path}.", report)


def upgrade_schema(path: Path, named: Path | None) -> Outcome:
    """The caller holds the lock on `path`. `named` is the file that the user named."""

    def finish(db: Connection) -> None:
        adopt_sources(db)
        note_inherited(db, named)

    kept = upgrade(path, finish)
    return Outcome(f"Upgraded {path}. The earlier version is kept as {kept}.", Report())


def upgrade_go_database(
    path: Path, named: Path | None = None, stopping: threading.Event | None = None
) -> Outcome:
    """The caller holds the lock on `path`. `named` is the JSONL file that Go made it from."""
    with held_alone(path, "the Go server") as db:
        kept = free_name(path.with_suffix(".go-backup"))
        copy_database(db, kept)
        try:
            with staged(kept, stopping, watch=False) as (upgraded, report):
                unread = report.unreadable.count
                watch = copies.signature(kept) if unread else None
                copies.remember(upgraded, kept, "the Go server's database", watch, unread)
                if named and os.path.isfile(named):
                    _remember_go_source(upgraded, named)
                note_inherited(upgraded, named)
                overwrite(db, path, upgraded)
        except StorageError as error:
            kept.unlink()
            raise StorageError(str(error).replace(str(kept), str(path))) from error
    return Outcome(
        f"Upgraded {path} with its {report.counts()}. The Go server's version is kept as {kept}.",
        report,
    )


def _remember_go_source(db: Connection, source: Path) -> None:
    """Go's backup shows the file as Go read it. The official server may have written since."""
    backups = sorted(source.parent.glob(f".{glob.escape(source.name)}.backup_*"))
    for backup in backups:
        copies.remember(db, backup, "the Go server's backup")
    present = copies.signature(source)
    migrated = copies.signature(backups[-1]) if backups else present
    is_same = migrated.digest == present.digest
    copies.remember(db, source, MIGRATED, present if is_same else migrated._replace(modified_ns=0))
    _remember_reading(db, source, backups[-1] if backups else source)


def adopt_sources(db: Connection) -> None:
    """Record what a source holds, for a memory migrated before readings were recorded."""
    for source in copies.key_plain_digests(db):
        _remember_reading(db, source, source)


def _remember_reading(db: Connection, source: Path, as_it_was: Path) -> None:
    # With no record, importing the source again has to be forced.
    with suppress(StorageError), open_source(as_it_was) as opened:
        readings.remember(db, opened.reading._replace(path=source))


def migrate(source: Path, target: Path, *, dry_run: bool, force: bool) -> Outcome:
    target = target.resolve()
    if not names_database(target):
        raise UsageError(f"--migrate-to {target} must end in .db, .sqlite or .sqlite3")
    named = None
    # The Go server has been writing to the database that it made, not to this file.
    if not force and target == database_beside(source).resolve() and inspect(target) == "go":
        named, source = None if is_same_file(source, target) else source, target
    in_place = is_same_file(source, target)
    if in_place and inspect(target) != "go":
        raise StorageError(f"{source} is not an older server's file, so it needs no migration.")
    if not in_place and not force:
        _require_blank(target)
    if dry_run:
        with staged(source, watch=False) as (_, report):
            what = f"migrate {report.counts()} from {source} to {target}"
            if in_place:
                what = f"upgrade the Go server's {target} with its {report.counts()}"
            return Outcome(f"Would {what}.", report)

    require_writable(target)
    if force and not in_place:
        with explained(target), staged(source, watch=True, to_replace=target) as (db, report):
            kept = replace_database(target, db)
        return Outcome(
            f"Migrated {report.counts()} from {source} to {target}.{kept_as(kept)}", report
        )
    with explained(target):
        make_private_folder(target.parent)
        with locked(target, LOCK_WAIT_SECONDS):
            if in_place and inspect(target) == "go":
                return upgrade_go_database(target, named)
            _require_blank(target)
            return migrate_to_new_file(source, target)


def _require_blank(target: Path) -> None:
    if inspect(target) != "blank":
        raise StorageError(
            f"{target} already holds a memory. --force replaces it and keeps a copy; "
            "`mms import` adds to it."
        )


def kept_as(path: Path | None) -> str:
    return f" What it replaced is kept as {path}." if path else ""
