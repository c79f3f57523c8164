"""Making a database from an older server's file, all or nothing."""

import glob
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from mms import times
from mms.database import Connection
from mms.database.connection import connect, transaction
from mms.errors import StorageError
from mms.formats.report import Report
from mms.graph.editor import Editor
from mms.store import copies
from mms.store.faults import Locked, explained
from mms.store.publishing import copy_database, free_name, overwrite, published_database
from mms.store.scratch import bring_up_to_date, connect_scratch
from mms.store.sources import open_source

MIGRATED = "migrated from"

# Long enough for other mms processes, which only glance at the file before they wait.
_GO_WAIT_SECONDS = 1.5


class Outcome(NamedTuple):
    summary: str
    report: Report


def fill(
    db: Connection, source: Path, stopping: threading.Event | None = None, *, watch: bool
) -> Report:
    """Build a blank database from a file. With `watch`, later changes to that file get a notice."""
    with explained(source):
        likeness = copies.likeness(source) if watch and source.is_file() else None
    with open_source(source, stopping) as opened, transaction(db):
        bring_up_to_date(db, source)
        opened.load_into(Editor(db, tool="migrate", now=times.now(), keep_history=False))
        if likeness:
            copies.remember(db, source, MIGRATED, likeness, opened.report.unreadable.count)
    return opened.report


@contextmanager
def staged(
    source: Path, stopping: threading.Event | None = None, *, watch: bool
) -> Iterator[tuple[Connection, Report]]:
    """A private database made from the file."""
    with closing(connect_scratch()) as db:
        yield db, fill(db, source, stopping, watch=watch)


def migrate_to_new_file(
    source: Path, path: Path, stopping: threading.Event | None = None
) -> Outcome:
    """The caller holds the lock on `path`, which appears only once it is complete."""
    with published_database(path, holding_lock=True) as db:
        report = fill(db, source, stopping, watch=True)
    return Outcome(f"Migrated {report.counts()} from {source} to {path}.", report)


def upgrade_go_database(
    path: Path, named: Path | None = None, stopping: threading.Event | None = None
) -> Outcome:
    """The caller holds the lock on `path`. `named` is the JSONL file that Go made it from."""
    with held_from_go(path) as db:
        kept = free_name(path.with_suffix(".go-backup"))
        copy_database(db, kept)
        try:
            with staged(kept, stopping, watch=False) as (upgraded, report):
                unread = report.unreadable.count
                watch = copies.likeness(kept) if unread else None
                copies.remember(upgraded, kept, "the Go server's database", watch, unread)
                if named and os.path.isfile(named):
                    _remember_go_source(upgraded, named)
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
    present = copies.likeness(source)
    migrated = copies.likeness(backups[-1]) if backups else present
    is_same = migrated.digest == present.digest
    copies.remember(db, source, MIGRATED, present if is_same else migrated._replace(modified_ns=0))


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
