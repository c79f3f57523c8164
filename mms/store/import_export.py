"""Adding a file to a memory, and writing a memory out as text."""

from collections.abc import Generator
from contextlib import ExitStack, closing
from pathlib import Path

from mms import times
from mms.database import Connection
from mms.database.connection import transaction
from mms.errors import StorageError
from mms.formats.exports import FORMATS
from mms.formats.from_graph import graph_records
from mms.formats.report import Report
from mms.graph.editor import Editor
from mms.store import copies, migrate
from mms.store.atomic_files import atomic_write, write_text
from mms.store.backup import note_copy, require_no_source, require_other_file
from mms.store.databases import is_database, scratch_memory
from mms.store.errors import explained
from mms.store.open import open_backend, read_memory
from mms.store.paths import Location, MemoryOptions, locate
from mms.store.sources import open_source


def import_file(
    options: MemoryOptions, path: Path, *, dry_run: bool, keep_history: bool
) -> tuple[int | None, Report]:
    """Returns the id of the change, if it made one, and the account of what was new."""
    location = locate(options)
    require_other_file(location, path)
    with explained(path):
        signature = copies.signature(path) if path.is_file() else None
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
            copies.remember(db, path, migrate.MIGRATED, signature, unread)
        elif signature:
            copies.remember(db, path, "imported")
    return change_id, source.report


def _scratch_copy(options: MemoryOptions, location: Location) -> Connection:
    if not location.holds_memory():
        return scratch_memory(location.path)
    with read_memory(options) as db:
        return scratch_memory(location.path, db)


def exported(options: MemoryOptions, format: str) -> Generator[str, None, None]:
    """The text of an export, piece by piece, from one snapshot."""
    with read_memory(options) as db:
        yield from FORMATS[format](graph_records(db))


def export_to_file(options: MemoryOptions, format: str, path: Path) -> None:
    location = locate(options)
    require_other_file(location, path)
    with read_memory(options) as db, explained(path), closing(graph_records(db)) as records:
        require_no_source(db, location, path)
        text = FORMATS[format](records)
        if path.exists() and not path.is_file():  # such as a pipe, which cannot be replaced
            write_text(path, text)
            return
        if is_database(path):
            raise StorageError(f"{path} is a database. Export to a file of its own.")
        with atomic_write(path.resolve(), keep_mode=True) as draft:
            write_text(draft, text)
    note_copy(location, path, "export")
