"""Noticing that something like `cp` wrote over a database in use, and taking up the new contents.

SQLite writes to the file only from its log, and empties the log afterwards. So a file that changed
after its log was emptied was changed by something else. A log that holds anything is never judged
or dropped, which is why a false alarm, as from `touch`, costs a copy and loses nothing.
"""

import os
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from mms.database import Connection
from mms.database.connection import connect, copy_pages
from mms.errors import StorageError
from mms.store.faults import Damaged, explained, why_unwritable
from mms.store.inspecting import connect_without_log, kind_of
from mms.store.locks import BRIEF_SECONDS
from mms.store.publishing import companions, published_database


def changed_after_log(file: os.stat_result, log: os.stat_result) -> bool:
    # `cp -p` sets the file's mtime back, but cannot do so to its ctime, which Windows lacks.
    return sys.platform != "win32" and not log.st_size and file.st_ctime_ns > log.st_mtime_ns


def is_overwritten(path: Path) -> bool:
    try:
        is_changed = changed_after_log(path.stat(), companions(path)[0].stat())
    except OSError:
        return False
    return is_changed and not why_unwritable(path)


def is_given_up(file: os.stat_result, log: os.stat_result) -> bool:
    """Whether `take_up` found this file overwritten, so that it holds nothing to rescue."""
    return not log.st_size and log.st_mtime == _mark(file)


def take_up(path: Path, lock_wait: float) -> bool:
    """Put a copy of an overwritten file in its place. Call this holding the path's lock.

    Every process has pages and the size of the former contents in memory, and only a new file
    with a new log is free of them. Returns False if the file holds no whole memory, or not yet.
    """
    if not is_overwritten(path):
        return True
    before = path.stat()
    with ExitStack() as stack:
        contents = stack.enter_context(closing(connect_without_log(path)))
        is_whole = _holds_memory(contents, path)
        if is_whole:
            # If this was a false alarm, others may be writing. If it reads as damaged, none can.
            with suppress(Damaged), explained(path):
                db = stack.enter_context(closing(connect(path, lock_wait=lock_wait)))
                db.execute("BEGIN IMMEDIATE")
        if not is_overwritten(path):
            return True
        os.utime(companions(path)[0], (0, _mark(before)))
        if is_whole:
            with published_database(path, holding_lock=True, keep_mode=True) as copy:
                copy_pages(contents, copy)
                time.sleep(BRIEF_SECONDS)  # some programs write in place, at the full size
                if path.stat().st_ctime_ns != before.st_ctime_ns:
                    raise StorageError(f"Another program is writing over {path}. Try again.")
    return is_whole


def _holds_memory(db: Connection, path: Path) -> bool:
    try:
        with explained(path):
            size = db.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
            return size.fetchone()[0] <= path.stat().st_size and kind_of(db, path) == "current"
    except StorageError:
        return False


def _mark(file: os.stat_result) -> int:
    """A date long past that names the file. On its log, it reaches all who have that open."""
    return file.st_ino % 1_000_000_000
