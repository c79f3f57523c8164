"""Emptying the log once writes pause, so that the database's own file holds the whole memory."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import apsw

from mms.database.connection import connect
from mms.store.publishing import companions

_PAUSE_SECONDS = 0.5
_ATTEMPTS = 60  # to outlast a long read


def fold_log(path: Path) -> bool:
    """Waits for nobody. Returns whether the log is now empty."""
    try:
        # Cutting an empty log would renew its date, by which an overwrite is told.
        if not os.path.getsize(companions(path)[0]):
            return True
        with closing(connect(path, lock_wait=0)) as db:
            # The first does the copying and keeps no writer out, which the second does.
            _, pages, copied = db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            return (
                pages == copied and not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
            )
    except (apsw.Error, OSError) as error:
        logging.getLogger(__name__).debug("The log was not folded in: %s", error)
        return False


class AfterWrites:
    """Calls `fold` on a thread of its own when writes pause, and last when it is closed."""

    def __init__(self, fold: Callable[[], bool]) -> None:
        self._fold = fold
        self._written = threading.Event()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="mms log", daemon=True)

    def note_write(self) -> None:
        if not self._written.is_set():
            self._written.set()
            if self._thread.ident is None:
                self._thread.start()

    def close(self) -> None:
        if self._thread.ident is not None:
            self._closed.set()
            self._written.set()
            self._thread.join()
            self._fold()

    def _run(self) -> None:
        while not self._closed.is_set() and self._written.wait():
            self._written.clear()
            for _ in range(_ATTEMPTS):
                is_closed = self._closed.wait(_PAUSE_SECONDS)
                if is_closed or self._written.is_set() or self._fold():
                    break
