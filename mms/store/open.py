"""From the flags that choose a memory to a store that serves it.

Only `open_memory` loads trio, so that a command which needs no threads starts quickly.
"""

import logging
import os
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect, transaction, use_wal
from mms.errors import StorageError
from mms.search import index
from mms.store.atomic_files import make_private_folder
from mms.store.backend import Backend
from mms.store.databases import atomic_database, bring_up_to_date, inspect
from mms.store.errors import Locked, NotReady, explained, require_writable
from mms.store.locks import BRIEF_SECONDS, lock_file, locked
from mms.store.paths import Location, MemoryOptions, locate
from mms.store.sqlite import wal
from mms.store.sqlite.sqlite_file import SqliteFile
from mms.store.user_files import index_file

if TYPE_CHECKING:
    from mms.store.threads import Store

log = logging.getLogger(__name__)

# A file up to this size is read whole before the handshake, so that its faults stop the start.
_QUICK_BYTES = 1_000_000


@asynccontextmanager
async def open_memory(
    options: MemoryOptions, *, create: bool = True, is_brief: bool = False
) -> AsyncIterator["Store"]:
    """Raises MmsError on entry for a path that cannot work. Calls wait for a long migration."""
    from mms.store.threads import open_store

    with open_backend(options, create=create) as backend:
        backend.logs_failed_start = not is_brief
        async with open_store(backend) as store:
            try:
                yield store
            finally:
                backend.stopping.set()


@contextmanager
def read_memory(options: MemoryOptions) -> Iterator[Connection]:
    """One snapshot. Nothing is created, upgraded or written."""
    with open_backend(options._replace(read_only=True)) as backend, backend.reading() as db:
        for notice in backend.search_notices(db):
            log.warning("%s", notice)
        yield db


@contextmanager
def open_backend(
    options: MemoryOptions, *, create: bool = True, lock_wait: float | None = None
) -> Iterator[Backend]:
    """As `open_memory`, for a command that needs no threads.

    With `read_only`, a file that needs upgrading or migrating is read into a private copy. A
    caller that sets `lock_wait` is in a hurry, so for a large file it gets NotReady instead.
    """
    location = locate(options)
    if not location.holds_memory() and (options.read_only or not create):
        raise StorageError(
            f"There is no memory at {location.path} ({location.why}). Name another with "
            "--memory. A new one is made by `mms import`, or when an assistant that `mms setup` "
            "connected first starts."
        )
    with explained(location.path):
        backend = _choose_backend(location, options.read_only, lock_wait)
    with closing(backend):
        # Whoever holds a lock may be suspended, and the handshake must not wait for them.
        with suppress(Locked), explained(location.path):
            _refuse_bad_file(location, backend)
        yield backend


def _choose_backend(location: Location, read_only: bool, patience: float | None) -> Backend:
    path = location.path
    lock_wait = LOCK_WAIT_SECONDS if patience is None else patience
    if not read_only:
        require_writable(path)
    if location.is_live_jsonl:
        from mms.store.live.jsonl_file import JsonlFile

        return JsonlFile(path, read_only=read_only, lock_wait=lock_wait)
    if not read_only:
        make_ready = partial(_make_ready, location, lock_wait)
        return SqliteFile(path, make_ready, named=location.named, lock_wait=lock_wait)

    backend = SqliteFile(path, named=location.named, read_only=True, lock_wait=lock_wait)
    try:
        with suppress(Locked):
            backend.connect(min(BRIEF_SECONDS, lock_wait))
    except NotReady:
        if patience is not None and not _is_small(location):
            raise
        from mms.store.sqlite.private_copy import PrivateCopy

        return PrivateCopy(location)
    return backend


def _refuse_bad_file(location: Location, backend: Backend) -> None:
    """Do as much of the opening as is sure to be quick."""
    path = location.path
    if isinstance(backend, SqliteFile):
        if backend.read_only:
            return
        wal.make_safe(path, BRIEF_SECONDS, read_only=False)
        if inspect(path, BRIEF_SECONDS) in ("current", "older"):
            return
    if _is_small(location):
        if not os.path.exists(lock_file(path)):
            with backend.reading():
                pass
    elif not os.path.exists(index_file(path) if location.is_live_jsonl else path):
        from mms.store.transfer.sources import open_source

        with open_source(location.source or path):  # reads as far as the first record
            pass


def _is_small(location: Location) -> bool:
    files = (file for file in (location.path, location.source) if file and os.path.exists(file))
    return all(os.path.getsize(file) <= _QUICK_BYTES for file in files)


def _make_ready(location: Location, lock_wait: float, stopping: threading.Event) -> None:
    """Bring the path to the point where it holds a database of the current schema.

    Of several processes that start together, one does the work and the others wait for it.
    Setting `stopping` gives up, and leaves things as they were.
    """
    path = location.path
    make_private_folder(path.parent)
    with locked(path, lock_wait, stopping):
        kind = inspect(path)
        if kind == "blank" and location.source is None:
            with atomic_database(path, holding_lock=True) as db, transaction(db):
                bring_up_to_date(db, path)
            if os.path.exists(f"{path}.snapshots"):
                log.warning("%s was missing. `mms restore` lists its snapshots.", path)
        elif kind == "current":
            _reindex(location, lock_wait)
        else:
            from mms.store.sqlite import migrate

            if kind == "older":
                outcome = migrate.upgrade_schema(path, location.named)
            elif location.source is None or kind == "go":
                outcome = migrate.upgrade_go_database(path, location.named, stopping)
            else:
                outcome = migrate.migrate_to_new_file(location.source, path, stopping)
            log.info("%s", outcome.summary)
            for remark in outcome.report.remarks(most=10):
                log.warning("%s", remark)


def _reindex(location: Location, lock_wait: float) -> None:
    """Rebuild the search index, if it was made by other rules than this release's."""
    with closing(connect(location.path, lock_wait=lock_wait)) as db:
        if not index.is_current(db):
            use_wal(db, lock_wait)
            with transaction(db):
                starts_wal = not wal.size(location.path)
                index.ensure_current(db)
                wal.stamp_commit(db, starts_wal=starts_wal)
