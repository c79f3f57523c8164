"""From the flags that choose a memory to a store that serves it."""

import logging
import math
import os
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from functools import partial
from pathlib import Path

from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect, transaction
from mms.errors import StorageError
from mms.search import index
from mms.store import copies
from mms.store.atomic_files import dated_name, lock_file, locked
from mms.store.backend import Backend
from mms.store.databases import (
    atomic_database,
    bring_up_to_date,
    can_be_shared,
    connect_untouched,
    copy_database,
    inspect,
)
from mms.store.errors import explained, require_writable
from mms.store.paths import Location, MemoryOptions, locate, make_private_folder
from mms.store.sqlite_file import SqliteFile, is_overwritten, take_up
from mms.store.threads import Store, open_store

# A file up to this size is read whole before the handshake, so that its faults stop the start.
_QUICK_BYTES = 1_000_000


@asynccontextmanager
async def open_memory(options: MemoryOptions, *, create: bool = True) -> AsyncIterator[Store]:
    """Raises MmsError on entry for a path that cannot work. Calls wait for a long migration."""
    with open_backend(options, create=create) as backend:
        async with open_store(backend) as store:
            try:
                yield store
            finally:
                backend.stopping.set()


@contextmanager
def open_backend(options: MemoryOptions, *, create: bool = True) -> Iterator[Backend]:
    """As `open_memory`, for a command that needs no threads."""
    location = locate(options)
    if not location.holds_memory() and (options.read_only or not create):
        raise StorageError(
            f"There is no memory at {location.path} ({location.why}). Name another with "
            "--memory, or start one: connect an assistant with `mms setup`, or use `mms import`."
        )
    with explained(location.path):
        if not location.is_live_jsonl and is_overwritten(location.path):
            with locked(location.path, LOCK_WAIT_SECONDS):
                take_up(location.path, LOCK_WAIT_SECONDS)
        backend = _choose_backend(location, options.read_only)
    with closing(backend):
        if _is_quick(location):
            with backend.reading():
                pass
        else:
            _refuse_foreign_file(location)
        yield backend


def _choose_backend(location: Location, read_only: bool) -> Backend:
    path = location.path
    if location.is_live_jsonl:
        from mms.store.jsonl_file import JsonlFile

        if not read_only:
            require_writable(path)
        return JsonlFile(path, read_only=read_only)

    if read_only:
        if _can_read_in_place(location):
            return SqliteFile(path, named=location.named, read_only=True)
        from mms.store.private_copy import PrivateCopy

        return PrivateCopy(location)

    require_writable(path)
    # An upgrade under way keeps even readers out, and the handshake must not wait for it.
    is_ready = not os.path.exists(lock_file(path)) and inspect(path) == "current"
    preparation = None if is_ready else partial(make_ready, location)
    return SqliteFile(path, preparation, named=location.named)


def _can_read_in_place(location: Location) -> bool:
    if inspect(location.path) != "current" or not can_be_shared(location.path):
        return False
    with closing(connect_untouched(location.path)) as db:
        return index.is_current(db)


def _refuse_foreign_file(location: Location) -> None:
    """Of a file that will take long to read, read as far as the first record."""
    if location.is_live_jsonl or not os.path.exists(location.path):
        from mms.store.sources import open_source

        with open_source(location.source or location.path):
            pass


def _is_quick(location: Location) -> bool:
    existing = [path for path in (location.path, location.source) if path and os.path.exists(path)]
    return all(os.path.getsize(path) <= _QUICK_BYTES for path in existing)


log = logging.getLogger(__name__)


def make_ready(location: Location, stopping: threading.Event) -> None:
    """Of several processes that start together, one does the work and the others wait for it.

    Setting `stopping` gives up, and leaves things as they were.
    """
    with explained(location.path):
        make_private_folder(location.path.parent)
        with locked(location.path, math.inf, stopping):
            _make_ready(location, stopping)


def _make_ready(location: Location, stopping: threading.Event) -> None:
    path = location.path
    kind = inspect(path)
    if kind == "older":
        _upgrade_schema(path)
    elif kind == "blank" and location.source is None:
        with atomic_database(path, holding_lock=True) as db, transaction(db):
            bring_up_to_date(db, path)
    elif kind != "current":
        from mms.store import migrate

        if location.source is None or kind == "go":
            outcome = migrate.upgrade_go_database(path, location.named, stopping)
        else:
            outcome = migrate.migrate_to_new_file(location.source, path, stopping)
        log.info("%s", outcome.summary)
        for remark in outcome.report.remarks(most=10):
            log.warning("%s", remark)


def _upgrade_schema(path: Path) -> None:
    kept = dated_name(path, "before-upgrade")
    with closing(connect(path)) as db:
        copy_database(db, kept)
        with transaction(db):
            bring_up_to_date(db, path)
            copies.remember(db, kept, "kept from before an upgrade")
            from mms.store.migrate import adopt_sources

            adopt_sources(db)
    log.info("Upgraded %s. The earlier version is kept as %s.", path, kept)


@contextmanager
def read_memory(options: MemoryOptions) -> Iterator[Connection]:
    with open_backend(options._replace(read_only=True)) as backend, backend.reading() as db:
        yield db
