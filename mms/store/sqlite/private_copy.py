"""The Backend for --read-only on a file that has yet to be migrated or upgraded.

It reads a private copy, which is made again when the file changes. Once another process has
migrated or upgraded the file, the database is read directly.
"""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, connect_scratch, transaction
from mms.errors import StorageError
from mms.graph import reads
from mms.store import copies
from mms.store.atomic_files import file_version
from mms.store.backend import Backend
from mms.store.databases import (
    connect_untouched,
    inspect,
    scratch_memory,
)
from mms.store.errors import READ_ONLY, NotReady, explained
from mms.store.paths import Location
from mms.store.sqlite.migrate import fill
from mms.store.sqlite.sqlite_file import SqliteFile

log = logging.getLogger(__name__)


class PrivateCopy(Backend):
    read_only = True

    def __init__(self, location: Location) -> None:
        self._location = location
        self.stopping = threading.Event()
        self._lock = threading.Lock()
        self._named = location.named
        self._db: Connection | None = None
        self._copied: object = None  # the version of the files that `_db` holds
        self._file = SqliteFile(location.path, named=location.named, read_only=True)
        self._is_direct = False

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._lock, explained(self._location.path):
            copy = None if self._is_direct else self._follow()
            with transaction(copy, write=False) if copy else self._file.reading() as db:
                yield db

    def _follow(self) -> Connection | None:
        """An up-to-date copy, or None if there is no more need for one."""
        if (version := self.version()) == self._copied:
            return self._db
        former = self._db
        try:
            self._file.connect(LOCK_WAIT_SECONDS)
            self._db, self._is_direct = None, True
        except NotReady:
            self._db, self._copied = self._copy(), version
            if former:  # a higher revision is what tells subscribers of a change
                raise_it = "UPDATE state SET last_change_id = max(last_change_id, ?)"
                self._db.execute(raise_it, (reads.revision(former) + 1,))
        if former:
            former.close()
        return self._db

    def version(self) -> object:
        if self._is_direct:
            return self._file.version()
        path, source = self._location.path, self._location.source
        return [_version(it) for it in (path, f"{path}-wal", source) if it]

    def release(self) -> bool:
        return self._file.release()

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
        raise StorageError(READ_ONLY)

    def notices(self, db: Connection) -> list[str]:
        return copies.notices(db, self._named)

    def copies(self, db: Connection) -> list[str]:
        return copies.copies(db, self._location.path, self._location.named)

    def close(self) -> None:
        self._file.close()
        if self._db:
            self._db.close()


def _version(path: Path | str) -> object:
    with suppress(OSError):
        if (stat := os.stat(path)).st_size:
            return file_version(stat)
    return None
