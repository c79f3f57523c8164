"""From the flags that choose a memory to a store that serves it."""

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from functools import partial

from mms.database.connection import LOCK_WAIT_SECONDS
from mms.errors import StorageError
from mms.search import index
from mms.store.backend import Backend
from mms.store.database_file import DatabaseFile
from mms.store.faults import explained, require_writable
from mms.store.inspecting import can_be_shared, connect_untouched, inspect
from mms.store.locks import lock_file, locked
from mms.store.overwrites import is_overwritten, take_up
from mms.store.paths import Location, MemoryOptions, locate
from mms.store.preparing import make_ready
from mms.store.store import Store, open_store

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
        from mms.store.live import LiveFile

        if not read_only:
            require_writable(path)
        return LiveFile(path, read_only=read_only)

    if read_only:
        if _can_read_in_place(location):
            return DatabaseFile(path, named=location.named, read_only=True)
        from mms.store.private import PrivateCopy

        return PrivateCopy(location)

    require_writable(path)
    # An upgrade under way keeps even readers out, and the handshake must not wait for it.
    is_ready = not os.path.exists(lock_file(path)) and inspect(path) == "current"
    preparation = None if is_ready else partial(make_ready, location)
    return DatabaseFile(path, preparation, named=location.named)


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
