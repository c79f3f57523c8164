"""A memory served from a database that only this process can see."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NoReturn

from mms.database import Connection
from mms.database.connection import transaction
from mms.errors import StorageError
from mms.store import copies
from mms.store.backend import Backend
from mms.store.databases import connect_scratch, connect_untouched, inspect, scratch_memory
from mms.store.errors import explained
from mms.store.migrate import fill
from mms.store.paths import Location

log = logging.getLogger(__name__)


class PrivateCopy(Backend):
    """The Backend for --read-only on a file that cannot be read as it is."""

    read_only = True

    def __init__(self, location: Location) -> None:
        self._location = location
        self.stopping = threading.Event()
        self._turn = threading.Lock()
        self._named = location.named
        self._db: Connection | None = None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._turn, explained(self._location.path):
            self._db = self._db or self._copy()
            with transaction(self._db, write=False) as db:
                yield db

    def _copy(self) -> Connection:
        path = self._location.path
        kind = inspect(path)
        if kind in ("current", "older"):
            with closing(connect_untouched(path)) as db:
                return scratch_memory(path, db)
        if kind == "go":
            self._named = None  # Go has migrated that file itself
        source = self._location.source if kind == "blank" else None
        db = connect_scratch()
        try:
            report = fill(db, source or path, self.stopping, watch=source is not None)
        except BaseException:
            db.close()
            raise
        for remark in report.remarks(most=10):
            log.warning("%s", remark)
        return db

    def writing(self) -> NoReturn:
        raise StorageError("This memory is open with --read-only, so it cannot be changed.")

    def notices(self, db: Connection) -> list[str]:
        return copies.notices(db, self._named)

    def copies(self, db: Connection) -> list[str]:
        return copies.copies(db, self._location.path, self._location.named)

    def close(self) -> None:
        if self._db:
            self._db.close()
