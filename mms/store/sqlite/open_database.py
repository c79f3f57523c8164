"""The connections to one database file, and whether its path still leads to it."""

import os
from contextlib import ExitStack, closing
from pathlib import Path

import apsw

from mms.database import Connection
from mms.database.connection import (
    connect,
    use_wal,
)
from mms.store.atomic_files import file_version, stat_or_none
from mms.store.errors import require_writable
from mms.store.locks import BRIEF_SECONDS
from mms.store.sqlite import wal


def is_same_inode(first: os.stat_result | None, second: os.stat_result | None) -> bool:
    return first is not None and second is not None and os.path.samestat(first, second)


class OpenDatabase:
    """All that is open on one file. The path may come to name another, or none."""

    def __init__(self, path: Path, lock_wait: float) -> None:
        self._path = path
        self._wal_path = f"{path}-wal"
        self._lock_wait = lock_wait
        self.file = path.stat()
        self.wal: os.stat_result | None = None  # stays None if the file is being read alone
        self.idle_readers: list[Connection] = []
        self.writer: Connection | None = None

    def note_wal(self) -> None:
        """Call this once the first reader has made the WAL, or found that it cannot."""
        if self.idle_readers[0].execute("PRAGMA journal_mode").fetchall() == [("wal",)]:
            self.wal = stat_or_none(self._wal_path)

    def open_writer(self) -> Connection:
        if self.writer is None:
            if self.wal is None:
                require_writable(self._path)
            with ExitStack() as undo:
                db = undo.enter_context(closing(connect(self._path, lock_wait=self._lock_wait)))
                # By the time that it closes, the path may name another file.
                db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
                use_wal(db, self._lock_wait)
                db.set_busy_timeout(round(min(BRIEF_SECONDS, self._lock_wait) * 1000))
                undo.pop_all()
            self.writer = db
        return self.writer

    def is_in_place(self) -> bool:
        return is_same_inode(self.file, stat_or_none(self._path))

    def has_wal_in_place(self) -> bool:
        return is_same_inode(self.wal, stat_or_none(self._wal_path))

    def is_undisturbed(self, *, quickly: bool = False) -> bool:
        """Whether these connections still see the truth. `quickly` answers No when in doubt."""
        file, wal_file = stat_or_none(self._path), stat_or_none(self._wal_path)
        is_unchanged = file_version(file) == file_version(self.file)
        if self.wal is None:
            return is_unchanged and not (wal_file and wal_file.st_size)
        if not (
            file
            and wal_file
            and is_same_inode(file, self.file)
            and is_same_inode(wal_file, self.wal)
        ):
            return False
        # A checkpoint changes the file, and so does `cp`. The WAL's stamps tell them apart.
        if not is_unchanged:
            if quickly or not wal_file.st_size or not wal.belongs(self._path, self._lock_wait):
                return False
            self.file = file
        return True

    def close(self) -> None:
        for db in filter(None, (*self.idle_readers, self.writer)):
            db.close()
