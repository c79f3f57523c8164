"""Opening any file that holds memories, to read it as records and leave it as it is."""

import os
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from stat import S_ISREG

from mms import times
from mms.database.connection import SQLITE_HEADER
from mms.errors import StorageError
from mms.formats.from_graph import graph_records
from mms.formats.go_reader import read_go_database
from mms.formats.json_reader import read_records
from mms.formats.records import OtherRecord, Record
from mms.formats.report import Report
from mms.store.databases import connect_untouched, kind_of, scratch_memory
from mms.store.errors import blame_damage, explained
from mms.store.transfer.readings import Reading

_RECORDS_PER_TICK = 500
_QUIET_SECONDS = 0.5
_BAR_WIDTH = 30


class Source:
    """A file's records, which can be loaded once."""

    def __init__(
        self, path: Path, report: Report, stack: ExitStack, stopping: threading.Event | None
    ) -> None:
        self.path = path
        self.report = report
        self._stopping = stopping
        self._taken = 0
        file = stack.enter_context(path.open("rb"))
        stat = os.fstat(file.fileno())
        self._fraction: Callable[[], float]
        if file.peek(len(SQLITE_HEADER)).startswith(SQLITE_HEADER):
            file.close()
            records = self._database_records(stack)
        else:
            self._fraction = lambda: file.tell() / stat.st_size if stat.st_size else 0
            records = stack.enter_context(closing(read_records(file, path, self.report)))
        usable = (record for record in records if not isinstance(record, OtherRecord))
        # Reaching the first one now refuses a foreign file before anything is written.
        watched = self._watched(chain(list(islice(usable, 1)), usable))
        is_file = S_ISREG(stat.st_mode)  # a pipe's name says nothing of what came through it before
        self.reading = Reading(
            path if is_file else None, stack.enter_context(closing(watched)), modified_at(path)
        )

    def _database_records(self, stack: ExitStack) -> Iterator[Record]:
        db = stack.enter_context(closing(connect_untouched(self.path)))
        db.execute("BEGIN")
        kind = kind_of(db, self.path)
        if kind == "go":
            tables, records = ("entities", "relations"), read_go_database(db, self.report)
        else:
            if kind != "current":
                db = stack.enter_context(closing(scratch_memory(self.path, db)))
            tables, records = ("entity", "relation"), graph_records(db)
        total = sum(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables)
        self._fraction = lambda: self._taken / max(total, 1)
        return records

    def _watched(self, records: Iterator[Record]) -> Generator[Record, None, None]:
        with progress_bar(self.path.name) as show:
            while True:
                with explained(self.path):
                    batch = list(islice(records, _RECORDS_PER_TICK))
                if not batch:
                    return
                if self._stopping and self._stopping.is_set():
                    raise StorageError(f"Stopped reading {self.path}. The next start begins again.")
                yield from batch
                self._taken += len(batch)
                show(self._fraction())


@contextmanager
def open_source(
    path: Path, stopping: threading.Event | None = None, *, report: Report | None = None
) -> Iterator[Source]:
    """Raises StorageError on entry if the file is no memory. Setting `stopping` stops a load."""
    with ExitStack() as stack:
        with explained(path):
            source = Source(path, report or Report(), stack, stopping)
        try:
            yield source
        except (AttributeError, TypeError, ValueError) as error:
            blame_damage(error, path)  # a bad value fails only when it is stored
            raise


def modified_at(path: Path) -> int:
    """The date for what has none: nothing in a file can be younger than the file."""
    try:
        return min(times.now(), max(0, path.stat().st_mtime_ns // 1_000_000))
    except OSError:
        return times.now()


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float], None]]:
    """Drawn only on a terminal, and only once the work has proved to be long."""
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    started = time.monotonic()
    width = 0

    def show(fraction: float) -> None:
        nonlocal width
        if is_terminal and time.monotonic() - started > _QUIET_SECONDS:
            done = min(fraction, 1)
            bar = f"Reading {name[:30]!r} [{'#' * int(done * _BAR_WIDTH):{_BAR_WIDTH}}] {done:4.0%}"
            width = len(bar)
            print(f"\r{bar}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if width:
            print(f"\r{' ' * width}\r", end="", file=sys.stderr, flush=True)
