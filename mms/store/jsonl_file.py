"""A JSONL file as the live store: loaded into a private database, and written at each commit."""

import io
import logging
import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mms import times
from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, transaction
from mms.errors import StorageError
from mms.formats.json_reader import read_records
from mms.formats.report import Report
from mms.store import copies
from mms.store.atomic_files import atomic_write, dated_name, locked
from mms.store.backend import Backend
from mms.store.databases import scratch_memory
from mms.store.errors import explained, require_writable
from mms.store.mirror import Mirror
from mms.store.paths import make_private_file
from mms.store.user_files import remember_live

log = logging.getLogger(__name__)

_SECOND = 1_000_000_000


class JsonlFile(Backend):
    """The Backend for a JSONL file. There is one connection, so calls take turns."""

    def __init__(
        self, path: Path, *, read_only: bool = False, lock_wait: float = LOCK_WAIT_SECONDS
    ) -> None:
        self.path = path
        self.read_only = read_only
        self.stopping = threading.Event()
        self._lock_wait = lock_wait
        self._turn = threading.Lock()
        self._mirror = Mirror({}, {})
        self._content: bytes | None = None  # the file as we last read or wrote it
        self._stamp: tuple[int, ...] | None = None  # while the file has this, it has that content
        self._unreadable: list[str] = []
        self._rescued: Path | None = None
        if not read_only:
            make_private_file(path)
            remember_live(path)
        self._db = scratch_memory(path)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._turn, explained(self.path):
            self._follow_file()
            with transaction(self._db, write=False) as db:
                yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        # In this order, so that reads go on while another process holds the file.
        with explained(self.path), locked(self.path, self._lock_wait, self.stopping), self._turn:
            self._follow_file()
            with transaction(self._db) as db:
                yield db
                if (mirror := self._mirror.after_write(db)) is None:
                    return
                content = self._save(mirror.content(db))
            self._mirror, self._content, self._stamp = mirror, content, None

    def _save(self, content: bytes) -> bytes:
        require_writable(self.path)
        if re.match(rb"[^\n]*\r\n", self._content or b""):
            content = content.replace(b"\n", b"\r\n")
        with atomic_write(self.path, holding_lock=True, keep_mode=True) as draft:
            draft.write_bytes(content)
            # Editors and the older servers take no lock.
            if self._changed_content() is not None:
                raise StorageError(
                    f"Another program changed {self.path} during this call. "
                    "Nothing was written; try again."
                )
        return content

    def _follow_file(self) -> None:
        try:
            content = self._changed_content()
        except FileNotFoundError:
            raise StorageError(self._rescue()) from None
        self._rescued = None
        if content is None:
            return
        report = Report()
        records = read_records(io.BytesIO(content), self.path, report)
        undated = min(times.now(), self.path.stat().st_mtime_ns // 1_000_000)
        with transaction(self._db):
            mirror = self._mirror.after_reading(self._db, records, report, undated)
        if self._content is None:
            for remark in report.remarks(most=10):
                log.warning("%s", remark)
        self._mirror, self._content = mirror, content
        self._unreadable = report.unreadable.describe("unreadable", most=3)

    def _changed_content(self) -> bytes | None:
        now = time.time_ns()
        stat = self.path.stat()
        stamp = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        if stamp == self._stamp:
            return None
        content = self.path.read_bytes()
        if content != self._content:
            self._stamp = None
            return content
        # Files' clocks tick coarsely, so a fresh time could be given to another version too.
        tick = _SECOND // 50 if stat.st_mtime_ns % _SECOND else 2 * _SECOND
        self._stamp = stamp if now - stat.st_mtime_ns > tick else None
        return None

    def _rescue(self) -> str:
        mishap = f"{self.path} was deleted or moved while in use."
        if self.read_only or not self._content:
            return f"{mishap} Put it back, or restart mms."
        if self._rescued is None:
            rescued = dated_name(self.path, "rescued")
            with atomic_write(rescued) as draft:
                draft.write_bytes(self._content)
            self._rescued = rescued
            log.error("%s All that it held is saved in %s.", mishap, rescued)
        return f"{mishap} Put it back, or `mms restore` the copy in {self._rescued}."

    def notices(self, db: Connection) -> list[str]:
        if not self._unreadable:
            return []
        places = "; ".join(self._unreadable)
        return [f"{self.path} has records that mms keeps but cannot read ({places})."]

    def copies(self, db: Connection) -> list[str]:
        own = [f"{self.path} (its lines that mms cannot read or does not use)"]
        return copies.copies(db, self.path) + (own if self._mirror.has_other_lines() else [])

    def close(self) -> None:
        try:
            if self._content and not self.read_only and not os.path.exists(self.path):
                self._rescue()
        finally:
            self._db.close()
