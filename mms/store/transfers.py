"""Moving memories in and out on request: migrate, import, export, back up and restore."""

import os
import shutil
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from mms import times
from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect, transaction
from mms.errors import StorageError, UsageError
from mms.formats.exports import FORMATS
from mms.formats.from_graph import graph_records
from mms.formats.jsonl_writer import jsonl
from mms.formats.report import Report, counted
from mms.graph import reads
from mms.graph.editor import Editor
from mms.store import copies, migrating
from mms.store.faults import Damaged, explained, require_writable
from mms.store.folding import fold_log
from mms.store.inspecting import connect_untouched, inspect
from mms.store.locks import locked
from mms.store.migrating import Outcome
from mms.store.opening import open_backend
from mms.store.paths import Location, MemoryOptions, locate, make_private_folder, names_database
from mms.store.publishing import companions, copy_database, dated_name, published
from mms.store.replacing import replace_database
from mms.store.scratch import scratch_memory
from mms.store.sources import SQLITE_HEADER, open_source

# Noting a copy is a courtesy, which must not hold up the command for long.
_NOTE_WAIT_SECONDS = 5.0


def migrate(source: Path, target: Path, *, dry_run: bool, force: bool) -> Outcome:
    target = target.resolve()
    if not names_database(target):
        raise UsageError(f"--migrate-to {target} must end in .db, .sqlite or .sqlite3")
    named = None
    # The Go server has been writing to the database that it made, not to this file.
    if not force and target == source.with_suffix(".db").resolve() and inspect(target) == "go":
        named, source = None if _is_same_file(source, target) else source, target
    in_place = _is_same_file(source, target)
    if in_place and inspect(target) != "go":
        raise StorageError(f"{source} is not an older server's file, so it needs no migration.")
    if not in_place and not force:
        _require_blank(target)
    if dry_run:
        with migrating.staged(source, watch=False) as (_, report):
            what = f"migrate {report.counts()} from {source} to {target}"
            if in_place:
                what = f"upgrade the Go server's {target} with its {report.counts()}"
            return Outcome(f"Would {what}.", report)

    require_writable(target)
    if force and not in_place:
        with explained(target), migrating.staged(source, watch=True) as (db, report):
            kept = replace_database(target, db)
        return Outcome(
            f"Migrated {report.counts()} from {source} to {target}.{_kept(kept)}", report
        )
    with explained(target):
        make_private_folder(target.parent)
        with locked(target, LOCK_WAIT_SECONDS):
            if in_place and inspect(target) == "go":
                return migrating.upgrade_go_database(target, named)
            _require_blank(target)
            return migrating.migrate_to_new_file(source, target)


def _require_blank(target: Path) -> None:
    if inspect(target) != "blank":
        raise StorageError(
            f"{target} already holds a memory. --force replaces it and keeps a copy; "
            "`mms import` adds to it."
        )


def import_file(
    options: MemoryOptions, path: Path, *, dry_run: bool, keep_history: bool
) -> tuple[int | None, Report]:
    """Returns the id of the change, if it made one, and the account of what was new."""
    location = locate(options)
    _require_other_file(location, path)
    with explained(path):
        likeness = copies.likeness(path) if path.is_file() else None
    with open_source(path) as source, ExitStack() as stack:
        if dry_run:
            db = stack.enter_context(closing(_scratch_copy(options, location)))
            stack.enter_context(transaction(db))
        else:
            db = stack.enter_context(stack.enter_context(open_backend(options)).writing())
        editor = Editor(db, tool="import", now=times.now(), keep_history=keep_history)
        change_id = source.load_into(editor, merging=True)
        if copies.is_watched(db, path):
            unread = source.report.unreadable.count
            copies.remember(db, path, migrating.MIGRATED, likeness, unread)
        elif likeness:
            copies.remember(db, path, "imported")
    return change_id, source.report


@contextmanager
def _reading(options: MemoryOptions) -> Iterator[Connection]:
    with open_backend(options._replace(read_only=True)) as backend, backend.reading() as db:
        yield db


def _scratch_copy(options: MemoryOptions, location: Location) -> Connection:
    if not location.holds_memory():
        return scratch_memory(location.path)
    with _reading(options) as db:
        return scratch_memory(location.path, db)


def exported(options: MemoryOptions, format: str) -> Generator[str, None, None]:
    """The text of an export, piece by piece, from one snapshot."""
    with _reading(options) as db:
        yield from FORMATS[format](graph_records(db))


def export_to_file(options: MemoryOptions, format: str, path: Path) -> None:
    location = locate(options)
    _require_other_file(location, path)
    with _reading(options) as db, explained(path), closing(graph_records(db)) as records:
        _require_no_source(db, location, path)
        text = FORMATS[format](records)
        if path.exists() and not path.is_file():  # such as a pipe, which cannot be replaced
            _write_text(path, text)
            return
        if _is_database(path):
            raise StorageError(f"{path} is a database. Export to a file of its own.")
        with published(path.resolve(), keep_mode=True) as draft:
            _write_text(draft, text)
    _note_copy(location, path, "export")


def back_up(options: MemoryOptions, path: Path, *, force: bool) -> str:
    """A database is copied with its history, and a live JSONL file byte for byte."""
    location = locate(options)
    _require_other_file(location, path)
    path = path.resolve()
    if os.path.exists(path) and not (force and os.path.isfile(path)):
        raise StorageError(
            f"{path} already exists. Choose another name, or replace it with --force."
        )
    if any(map(os.path.exists, companions(path))):
        raise StorageError(f"{path} is a database that is in use. Choose another name.")
    with _reading(options) as db:
        _require_no_source(db, location, path)
        totals = reads.totals(db)
        if location.is_live_jsonl:
            _copy_file(location.path, path)
        else:
            copy_database(db, path)
    _note_copy(location, path, "backup")
    return f"Backed up {counted(*totals)} to {path}."


def restore(options: MemoryOptions, path: Path) -> Outcome:
    """Any file that can be imported will do. An mms database brings its history back too."""
    location = locate(options)
    _require_other_file(location, path)
    if os.path.isfile(path) and not os.path.getsize(path):
        raise StorageError(f"{path} is empty, so there is nothing to restore.")
    require_writable(location.path)
    with explained(location.path), ExitStack() as stack:
        if _is_database(path) and inspect(path) != "go":
            db, report = stack.enter_context(closing(_checked_copy(path))), Report()
        else:
            db, report = stack.enter_context(migrating.staged(path, watch=False))
        totals = reads.totals(db)
        if location.is_live_jsonl:
            kept = _restore_live_file(location.path, path, db)
        else:
            copies.remember(db, path, "restored from")
            kept = replace_database(location.path, db)
    return Outcome(f"Restored {counted(*totals)} from {path}.{_kept(kept)}", report)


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
        with published(live, holding_lock=True, keep_mode=True) as draft:
            if backup.is_file() and not _is_database(backup):
                shutil.copyfile(backup, draft)
            else:
                _write_text(draft, jsonl(graph_records(contents)))
    return kept


def _note_copy(location: Location, copy: Path, role: str) -> None:
    """So that a purge can name it. A memory that cannot be written goes without."""
    with suppress(StorageError), explained(location.path):
        if not location.is_live_jsonl and inspect(location.path) == "current":
            require_writable(location.path)
            with closing(connect(location.path, lock_wait=_NOTE_WAIT_SECONDS)) as db:
                copies.remember(db, copy, role)
            fold_log(location.path)


def _kept(path: Path | None) -> str:
    return f" What it replaced is kept as {path}." if path else ""


def _copy_file(source: Path, target: Path) -> None:
    with published(target) as draft:
        shutil.copyfile(source, draft)


def _write_text(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(pieces)


def _is_database(path: Path) -> bool:
    if not os.path.isfile(path):
        return False
    with explained(path), path.open("rb") as file:
        return file.read(len(SQLITE_HEADER)) == SQLITE_HEADER


def _require_other_file(location: Location, path: Path) -> None:
    if any(_is_same_file(path, own) for own in (location.path, *companions(location.path))):
        raise StorageError(f"{path} is the memory itself. Name another file.")


def _require_no_source(db: Connection, location: Location, path: Path) -> None:
    """The older server's file may hold what mms could not read, or news from another client."""
    is_named = location.named is not None and _is_same_file(path, location.named)
    if is_named or (os.path.exists(path) and copies.is_watched(db, path)):
        raise StorageError(f"{path} is the file that this memory came from. Name another file.")


def _is_same_file(first: Path, second: Path) -> bool:
    with suppress(OSError):
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)
