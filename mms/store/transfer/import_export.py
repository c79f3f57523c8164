"""Adding a file to a memory, and writing a memory out as text."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from mms import times
from mms.database import Connection
from mms.database.connection import transaction
from mms.errors import StorageError
from mms.formats.from_graph import graph_records
from mms.formats.graphml import graphml
from mms.formats.jsonl_writer import jsonl
from mms.formats.markdown_export import markdown
from mms.formats.records import Record
from mms.formats.report import Report
from mms.graph.editor import Editor
from mms.store import copies
from mms.store.atomic_files import atomic_write, write_text
from mms.store.databases import is_database, scratch_memory
from mms.store.errors import explained
from mms.store.open import open_backend, read_memory
from mms.store.paths import Location, MemoryOptions, locate
from mms.store.sqlite import migrate
from mms.store.transfer import readings
from mms.store.transfer.backup import note_copy, require_no_source, require_other_file
from mms.store.transfer.readings import Reading

FORMATS: Mapping[str, Callable[[Iterable[Record]], Iterator[str]]] = {
    "jsonl": jsonl,
    "markdown": markdown,
    "graphml": graphml,
}

Selection = Callable[[Connection], Generator[Record, None, None]]


def import_readings(
    options: MemoryOptions,
    read: Callable[[Connection], Iterable[Reading]],
    report: Report,
    *,
    dry_run: bool,
    keep_history: bool,
    force: bool = False,
) -> int | None:
    """Import any number of files as one change. `force` disregards what was read before."""
    with ExitStack() as stack:
        if dry_run:
            db = stack.enter_context(closing(_scratch_copy(options, locate(options))))
            stack.enter_context(transaction(db))
        else:
            db = stack.enter_context(stack.enter_context(open_backend(options)).writing())
        editor = Editor(db, tool="import", now=times.now(), keep_history=keep_history)
        return readings.load(
            editor, _noted(db, read(db), report), report, merging=True, force=force
        )


def _noted(db: Connection, files: Iterable[Reading], report: Report) -> Iterator[Reading]:
    """List each file among the memory's copies, once it has been read."""
    unread = 0
    for reading in files:
        path = reading.path
        is_watched = path is not None and path.is_file() and copies.is_watched(db, path)
        signature = copies.signature(path) if path and is_watched else None
        yield reading
        if path and signature:
            copies.remember(db, path, migrate.MIGRATED, signature, report.unreadable.count - unread)
        elif path and not reading.is_note:
            copies.remember(db, path, "imported")
        unread = report.unreadable.count


def _scratch_copy(options: MemoryOptions, location: Location) -> Connection:
    if not location.holds_memory():
        return scratch_memory(location.path)
    with read_memory(options) as db:
        return scratch_memory(location.path, db)


def exported(
    options: MemoryOptions, format: str, select: Selection = graph_records
) -> Generator[str, None, None]:
    """The text of an export, piece by piece, from one snapshot."""
    with read_memory(options) as db:
        yield from FORMATS[format](select(db))


def export_to_file(
    options: MemoryOptions, format: str, path: Path, select: Selection = graph_records
) -> None:
    location = locate(options)
    require_other_file(location, path)
    with read_memory(options) as db, explained(path), closing(select(db)) as records:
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
