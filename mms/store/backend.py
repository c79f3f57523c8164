"""What a store stands on: where its transactions come from."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from mms.database import Connection
from mms.errors import StorageError
from mms.store.copies import changed_sources

log = logging.getLogger(__name__)


class Backend(Protocol):
    """Its methods block, so the store calls them on threads. They raise StorageError, also for an
    error of the disk or the file that surfaces inside a `reading` or `writing` block."""

    read_only: bool
    # Set when the process is about to end, to cut short a migration or a wait for a lock.
    stopping: threading.Event
    # A server's log is all that its owner sees. A command reports its own call's failure.
    logs_failed_start: bool = True

    def prepare(self) -> None:
        """Do what may take long, such as migrating, which the first transaction sets off."""
        try:
            with self.reading() as db:
                for notice in self.notices(db):
                    log.warning("%s", notice)
        except StorageError as error:
            if self.logs_failed_start:
                log.error("%s", error)  # each call tries again, and is told the same

    def reading(self) -> AbstractContextManager[Connection]:
        """One snapshot, on a read-only connection. Several threads may be reading at once."""

    def reading_inline(self) -> AbstractContextManager[Connection]:
        """As `reading`, for trio's thread: it raises BlockingIOError rather than wait."""
        raise BlockingIOError

    def writing(self) -> AbstractContextManager[Connection]:
        """One write transaction: on disk if the block ends well, and otherwise rolled back."""

    def erase(self, forget: Callable[[Connection, Connection], None]) -> list[str]:
        """Finish a permanent deletion that was just committed, so that no byte of it is left.

        `forget(memory, copy)` repeats it in a copy. Returns the files that could not be cleared,
        each with its reason.
        """
        return []

    def take_snapshot(self) -> None:
        """Take the day's snapshot, if one is due."""
        return

    def release(self) -> bool:
        """Close the files until the next transaction. Returns False to be asked again later."""
        return True

    def version(self) -> object:
        """A value that changes whenever the memory may have. It opens nothing and never waits."""
        return object()

    def notices(self, db: Connection) -> list[str]:
        """What the owner should know about the files, such as records that could not be read."""

    def search_notices(self, db: Connection) -> list[str]:
        """Those of the notices that put an answer in doubt. Cheap enough for every search."""
        return changed_sources(db)

    def copies(self, db: Connection) -> list[str]:
        """The other files known to hold memories from this store."""

    def close(self) -> None:
        """Let go of the files, once no transaction is running."""
