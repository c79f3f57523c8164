"""What a store stands on: where its transactions come from."""

import sqlite3
from contextlib import AbstractContextManager
from typing import Protocol


class Backing(Protocol):
    """Its methods block, so the store calls them on threads. They raise StorageError, also for an
    error of the disk or the file that surfaces inside a `reading` or `writing` block."""

    @property
    def read_only(self) -> bool: ...

    def prepare(self) -> None:
        """Do what may take long, such as migrating. Runs once, first, and logs its faults."""

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """One snapshot, on a read-only connection. Several threads may be reading at once."""

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """One write transaction: on disk if the block ends well, and otherwise rolled back."""

    def notices(self, db: sqlite3.Connection) -> list[str]:
        """What the owner should know about the files, such as records that could not be read."""

    def copies(self, db: sqlite3.Connection) -> list[str]:
        """The other files known to hold memories from this store."""

    def close(self) -> None:
        """Let go of the files, once no transaction is running."""
