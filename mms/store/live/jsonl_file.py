"""A JSONL file as the memory itself, served from an index that follows it.

Every call first compares the file with the version that the index holds: by `stat`, and if that
differs, by checksum. If another program has changed it, `mirror` brings the index up to date. Then
the call runs on the index, like any call on a database. A write goes on like this:

    lock the file              other mms processes wait; other programs take no lock
    BEGIN, run the tool        on the index
    render the changed lines   and write the whole file under a temporary name
    look at the file again     if it has changed meanwhile, the call starts again
    rename                     from here on, the write has happened
    COMMIT                     if this fails, the next call reads the write back from the file

Reading an unchanged file imports neither trio nor the parser, since a hook has no time for those.
"""

import io
import logging
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

import apsw

from mms import times
from mms.database import Connection
from mms.database.connection import LOCK_WAIT_SECONDS, transaction
from mms.errors import StorageError
from mms.store import copies
from mms.store.atomic_files import (
    atomic_write,
    dated_name,
    file_version,
    make_private_file,
    make_private_folder,
    replace,
)
from mms.store.backend import Backend
from mms.store.errors import Overtaken, explained, require_writable
from mms.store.live.jsonl_index import Index, Version
from mms.store.live.other_writers import (
    PAUSE_SECONDS,
    RecentWrite,
    ReplacedFile,
    is_being_saved,
    stripped_lines,
    swap,
)
from mms.store.locks import has_waited_enough, locked
from mms.store.sqlite import wal
from mms.store.user_files import remember_live

if TYPE_CHECKING:
    from mms.store.live.mirror import Lines, Rendered

log = logging.getLogger(__name__)

_SECOND = 1_000_000_000
_SAVE_WAIT_SECONDS = 2.0
# A program that has just written may be about to write again, from what it has read already.
_QUIET_NS = _SECOND // 20
_POLL_SECONDS = 0.005


class JsonlFile(Backend):
    """There is one connection, so calls take turns."""

    def __init__(
        self, path: Path, *, read_only: bool = False, lock_wait: float = LOCK_WAIT_SECONDS
    ) -> None:
        self.path = path
        self.read_only = read_only
        self.stopping = threading.Event()
        self._lock_wait = lock_wait
        self._turn = threading.Lock()
        self._index = Index(path, lock_wait)
        # By serial. Fetching them all would double a write's cost.
        self._lines: dict[int, Lines] = {}
        self._is_behind = False  # whether the last call was served from before a save under way
        self._replaced: list[ReplacedFile] = []
        self._recent: list[RecentWrite] = []
        self._rescued: Path | None = None
        if not read_only:
            if not os.path.exists(path):
                self._create()
            remember_live(path)

    def _create(self) -> None:
        """An earlier file's index must go first: once the file is there, others open the index."""
        make_private_folder(self.path.parent)
        with locked(self.path, self._lock_wait):
            if not os.path.exists(self.path):
                self._index.discard()
                make_private_file(self.path)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._turn, self._explained():
            db = self._index.connection()
            self._catch_up(db, is_writing=False)
            with transaction(db, write=False):
                yield db

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        from mms.store.live import mirror

        # In this order, so that reads go on while another process holds the file.
        lock = locked(self.path, self._lock_wait, self.stopping)
        with explained(self.path), lock, self._turn, self._explained():
            db = self._index.connection()
            self._catch_up(db, is_writing=True)
            is_saved = False
            try:
                with transaction(db):
                    yield db
                    rendered = mirror.render_stale(db)
                    if rendered.before != rendered.after:
                        self._save(db, rendered)
                        is_saved = True
            except apsw.Error as error:
                if not is_saved:
                    raise
                log.warning("A write is in %s, but not in its history: %s", self.path, error)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        with explained(self.path):
            try:
                yield
            except (apsw.CorruptError, apsw.NotADBError):
                self._index.discard()
                raise StorageError(
                    f"The index of {self.path} was damaged, and will be made afresh. Try again."
                ) from None

    # Following the file

    def _catch_up(self, db: Connection, *, is_writing: bool) -> None:
        started = time.monotonic()
        wait = 0 if self._is_behind and not is_writing else _SAVE_WAIT_SECONDS
        while True:
            try:
                self._is_behind = not self._follow(db)
            except FileNotFoundError:
                # git, and some editors, remove a file a moment before they write it again.
                if self._rescued or has_waited_enough(started, 0.1, self.stopping):
                    raise StorageError(self._rescue(db)) from None
            except PermissionError:
                # Windows denies access to a file while it is being renamed, or saved unshared.
                is_late = has_waited_enough(started, _SAVE_WAIT_SECONDS, self.stopping)
                if sys.platform != "win32" or is_late:
                    raise
            else:
                self._rescued = None
                version = Version.of(db)
                is_quiet = not 0 <= time.time_ns() - version.foreign_ns < _QUIET_NS
                if not self._is_behind and (is_quiet or not is_writing):
                    break
                if has_waited_enough(started, wait, self.stopping):
                    if is_writing or not version.digest:
                        raise StorageError(
                            f"Another program is writing {self.path}. "
                            "Nothing was written; try again."
                        )
                    break
            time.sleep(_POLL_SECONDS)
        self._keep_late_writes()

    def _follow(self, db: Connection) -> bool:
        """Returns False if the index cannot follow yet, since the file is being saved."""
        version, looked_at, stat = Version.of(db), time.time_ns(), self.path.stat()
        if version.stamp == file_version(stat):
            return True
        if _digest(self.path.read_bytes()) == version.digest:
            # Files' clocks tick coarsely, so a fresh time could be given to another version too.
            tick = _SECOND // 50 if stat.st_mtime_ns % _SECOND else 2 * _SECOND
            if looked_at - stat.st_mtime_ns > tick:
                self._index.store_if_free(version._replace(stamp=file_version(stat)), version)
            return True
        # With the index locked, look again: it may have been another mms, about to commit.
        with transaction(db), self.path.open("rb") as file:
            version, stat, content = Version.of(db), os.fstat(file.fileno()), file.read()
            if _digest(content) == version.digest:
                return True
            if is_being_saved(file, content, version.size):
                return False
            if file_version(os.fstat(file.fileno())) != file_version(stat):
                return False
            stripped = stripped_lines(db, content)
            at_risk = [
                it
                for it in (self._recent if content.strip() else ())
                if it.could_be_unseen(_digest(content), stat.st_mtime_ns) and it.stands(db)
            ]
            self._load(db, content, stat.st_mtime_ns)
            self._recent.clear()
            self._keep(stripped + b"".join(it.new_lines for it in at_risk if not it.stands(db)))
        # The WAL must not keep what the other program took out. If it only appended, nothing was.
        if version.size and _digest(content[: version.size]) != version.digest:
            with suppress(apsw.Error):
                wal.checkpoint(db)
        return True

    def _load(self, db: Connection, content: bytes, modified_ns: int) -> None:
        from mms.formats.report import Report
        from mms.store.live import mirror

        report, is_first = Report(), not Version.of(db).digest
        undated = min(times.now(), modified_ns // 1_000_000)
        mirror.follow(db, io.BytesIO(content), self.path, report, undated)
        if is_first:
            mirror.track_changes(db)
            for remark in report.remarks(most=10):
                log.warning("%s", remark)
        Version(
            _new_serial(),
            _digest(content),
            len(content),
            foreign_ns=modified_ns if content or not is_first else 0,
            uses_crlf=content.partition(b"\n")[0].endswith(b"\r"),
            has_conflict=all(b"\n" + mark * 7 in b"\n" + content for mark in (b"<", b">")),
            unreadable="; ".join(report.unreadable.describe("unreadable", most=3)),
        ).store(db)

    # Writing the file

    def _save(self, db: Connection, rendered: "Rendered") -> None:
        from mms.store.live import mirror

        former = Version.of(db)
        if former.has_conflict:
            raise StorageError(f"Nothing was written. {self._conflict()}")
        require_writable(self.path)
        lines = self._lines.pop(former.serial, None) or mirror.all_lines(db)
        lines |= rendered.by_position
        content = mirror.content(db, lines)
        if former.uses_crlf:
            content = content.replace(b"\n", b"\r\n")
        version = former._replace(
            serial=_new_serial(), digest=_digest(content), size=len(content), stamp=""
        )
        version.store(db)
        db.cache_flush()  # so that a full disk is found while the call can still fail
        rename = partial(self._rename_over, former)
        with atomic_write(self.path, holding_lock=True, keep_mode=True, rename=rename) as draft:
            draft.write_bytes(content)
        self._lines = {version.serial: lines}
        now = time.time_ns()
        self._recent = [it for it in self._recent if now - it.at_ns < PAUSE_SECONDS * _SECOND]
        self._recent.append(RecentWrite(now, former.digest, rendered.before, rendered.after))

    def _rename_over(self, former: Version, draft: Path, path: Path) -> None:
        with ExitStack() as stack:
            old = stack.enter_context(path.open("rb"))
            seen = os.fstat(old.fileno())
            is_same = former.stamp == file_version(seen) or _digest(old.read()) == former.digest
            if not is_same or file_version(path.stat()) != file_version(seen):
                raise Overtaken(path)
            if swap(draft, path):
                # The write has happened, and nothing may fail it now.
                with suppress(OSError):
                    self._replaced.append(ReplacedFile(draft.open("rb"), seen))
                    draft.unlink()
            elif sys.platform == "win32":
                old.close()  # there, the rename fails while anyone has the file open
                replace(draft, path)
            else:
                replace(draft, path)
                self._replaced.append(ReplacedFile(old, seen))
                stack.pop_all()

    # Forgetting

    def erase(self, forget: object = None) -> list[str]:
        from mms.store.live import mirror

        try:
            with self._turn, self._explained():
                self._recent.clear()
                self._index.remove_orphans()
                db = self._index.connection()
                with transaction(db):
                    mirror.drop_leftovers(db)
                wal.empty(db, self._lock_wait)
        except StorageError as error:
            return [f"{self._index.path} ({error})"]
        return []

    def purge(self) -> int:
        """Leave nothing deleted in the index. Returns how many changes its history held."""
        from mms.graph.retention import drop_history
        from mms.search.index import compact

        with self.writing() as db:
            dropped = drop_history(db)
            compact(db)
        if left := self.erase():
            raise StorageError(f"History is dropped, but deleted words remain in {left[0]}.")
        return dropped

    # What would otherwise be lost

    def _keep_late_writes(self) -> None:
        for replaced in [it for it in self._replaced if it.is_settled()]:
            self._replaced.remove(replaced)
            self._keep(replaced.close())

    def _keep(self, displaced: bytes) -> None:
        if displaced:
            try:
                log.error("%s", self._displaced(self._copy(displaced, "displaced")))
            except StorageError as error:
                log.error("A write to %s was displaced, and cannot be kept: %s", self.path, error)

    def _rescue(self, db: Connection) -> str:
        from mms.store.live import mirror

        mishap = f"{self.path} was deleted or moved while in use."
        if self.read_only or not Version.of(db).size:
            return f"{mishap} Put it back, or restart mms."
        if self._rescued is None:
            self._rescued = self._copy(mirror.content(db, mirror.all_lines(db)), "rescued")
            log.error("%s All that it held is saved in %s.", mishap, self._rescued)
        return f"{mishap} Put it back, or `mms restore` the copy in {self._rescued}."

    def _copy(self, content: bytes, label: str) -> Path:
        copy = dated_name(self.path, label)
        with atomic_write(copy) as draft:
            draft.write_bytes(content)
        return copy

    # Telling the owner

    def notices(self, db: Connection) -> list[str]:
        found = self.search_notices(db)
        if (places := Version.of(db).unreadable) and not found:
            found.append(f"{self.path} has records that mms keeps but cannot read ({places}).")
        kept = sorted(copies.kept_beside(self.path))
        return found + [self._displaced(path) for path, role in kept if role == "displaced"]

    def search_notices(self, db: Connection) -> list[str]:
        if self._is_behind:
            return [f"Another program is writing {self.path}. This is from before it began."]
        return [self._conflict()] if Version.of(db).has_conflict else []

    def _conflict(self) -> str:
        return (
            f"{self.path} holds git's conflict markers, so reads show both sides and writes are "
            "refused. Resolve it by hand, or run `mms setup git --write --memory FILE` and then "
            "`git checkout --merge FILE`."
        )

    def _displaced(self, copy: Path) -> str:
        return (
            f"Another program writes {self.path} too, and part of the memory was displaced. It is "
            f"kept in {copy}: `mms import` that file, then delete it."
        )

    def copies(self, db: Connection) -> list[str]:
        found = copies.copies(db, self.path)
        if db.execute("SELECT 1 FROM line WHERE kind = 'other'").fetchone():
            found.append(f"{self.path} (its lines that mms cannot read or does not use)")
        if any(os.path.exists(folder / ".git") for folder in self.path.parents):
            found.append(f"{self.path} (any versions of it in git's history)")
        return found

    def close(self) -> None:
        try:
            if not self.read_only and not os.path.exists(self.path):
                self._rescue(self._index.connection())
            elif self._recent:
                with suppress(StorageError), self.reading():
                    pass  # a last look for a write that was overwritten
        finally:
            for replaced in self._replaced:
                self._keep(replaced.close())
            self._index.close()


def _new_serial() -> int:
    return int.from_bytes(os.urandom(8))


def _digest(content: bytes) -> str:
    """It has to notice edits and not to resist forgery, and is taken several times for a write."""
    return f"{len(content)} {crc32(content)}"
