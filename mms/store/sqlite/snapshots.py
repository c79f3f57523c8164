"""Daily snapshots: `m.db.snapshots/2026-01-31.db`, taken after the day's first writes.

A lock on the folder keeps a snapshot that is being taken from missing a permanent deletion.
"""

import glob
import os
import shutil
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from mms import times
from mms.database import Connection, schema
from mms.database.connection import LOCK_WAIT_SECONDS, connect, transaction
from mms.errors import StorageError
from mms.graph.settings import SNAPSHOTS
from mms.store import copies
from mms.store.atomic_files import make_private_file
from mms.store.databases import atomic_database, bring_up_to_date
from mms.store.errors import Locked, explained
from mms.store.locks import locked

_DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"


def folder(memory: Path) -> Path:
    return memory.with_name(f"{memory.name}.snapshots")


def listed(memory: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder(memory).glob(f"{_DAY}.db"))


def kept_before_upgrades(memory: Path) -> list[Path]:
    return sorted(memory.parent.glob(f"{glob.escape(memory.stem)}.before-upgrade-*{memory.suffix}"))


def take(db: Connection, memory: Path) -> None:
    """Take today's unless there is one, and drop those beyond the number to keep."""
    kept, earlier = SNAPSHOTS.get(db), listed(memory)
    today = folder(memory) / f"{times.local_day(times.now())}.db"
    if len(earlier) <= kept and (today in earlier or not kept):
        return
    with suppress(Locked), explained(folder(memory)), locked(folder(memory), 0):
        if kept and not today.exists():
            # The memory itself must not be left without room to grow.
            if shutil.disk_usage(memory.parent).free < 3 * memory.stat().st_size:
                raise StorageError(f"The disk that holds {memory} is nearly full.")
            _make_folder(memory)
            with atomic_database(today, db, holding_lock=True):
                pass
        _keep_newest(memory, kept, today)


def trim(memory: Path, kept: int, lock_wait: float = LOCK_WAIT_SECONDS) -> int:
    """Drop all but the newest, and return how many went."""
    if not folder(memory).exists():
        return 0
    with explained(folder(memory)), locked(folder(memory), lock_wait):
        return _keep_newest(memory, kept)


def forget(memory: Path, deletion: Callable[[Connection], None], lock_wait: float) -> list[str]:
    """Repeat a permanent deletion in the copies that mms made unasked. Names those that failed."""
    left = []
    try:
        with explained(folder(memory)), locked(folder(memory), lock_wait):
            _drop_drafts(memory)
            for copy in (*listed(memory), *kept_before_upgrades(memory)):
                try:
                    _forget_in(copy, deletion)
                except StorageError as error:
                    left.append(f"{copy} ({error})")
    except StorageError as error:
        left.append(f"{folder(memory)} ({error})")
    return left


def _forget_in(path: Path, deletion: Callable[[Connection], None]) -> None:
    with explained(path), closing(connect(path)) as db:
        is_current = schema.version(db, path) == schema.VERSION
        with transaction(db):
            bring_up_to_date(db, path)
            if not is_current:
                copies.key_plain_digests(db)
            deletion(db)


def _make_folder(memory: Path) -> None:
    if make_private_file(ignore := folder(memory) / ".gitignore"):
        ignore.write_text("*\n", encoding="ascii")


def _keep_newest(memory: Path, kept: int, today: Path | None = None) -> int:
    # Today's counts as the newest even if a wrong clock has dated others later.
    newest_first = sorted(listed(memory), key=lambda path: (path == today, path), reverse=True)
    for path in newest_first[kept:]:
        os.unlink(path)
    _drop_drafts(memory)
    return len(newest_first[kept:])


def _drop_drafts(memory: Path) -> None:
    """Those of a process that was killed."""
    for draft in folder(memory).glob(".*.tmp*"):
        draft.unlink()
