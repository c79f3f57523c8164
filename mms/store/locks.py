"""Lock files, which keep two processes from replacing the same file at once."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mms.store.errors import Locked

if sys.platform != "win32":
    import fcntl

# The longest wait for a lock while a handshake or a shutdown is held up by it.
BRIEF_SECONDS = 0.25
_POLL_SECONDS = 0.004


def lock_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.lock")


def has_waited_enough(started: float, seconds: float, stopping: threading.Event | None) -> bool:
    is_stopping = stopping is not None and stopping.is_set()
    return time.monotonic() - started >= (BRIEF_SECONDS if is_stopping else seconds)


@contextmanager
def locked(path: Path, seconds: float, stopping: threading.Event | None = None) -> Iterator[None]:
    """Hold the path's lock file, which exists only meanwhile."""
    lock = lock_file(path)
    started = time.monotonic()
    while (descriptor := _try_lock(lock)) is None:
        if has_waited_enough(started, seconds, stopping):
            raise Locked(path)
        time.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        if sys.platform != "win32":
            with suppress(OSError):
                lock.unlink()
        os.close(descriptor)


if sys.platform == "win32":

    def _try_lock(lock: Path) -> int | None:
        # Windows deletes a temporary file with its last handle, and denies access meanwhile.
        try:
            return os.open(lock, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_TEMPORARY)
        except (FileExistsError, PermissionError):
            return None

else:

    def _try_lock(lock: Path) -> int | None:
        descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The last holder may have unlinked the file since we opened it.
            if os.path.samestat(os.fstat(descriptor), lock.stat()):
                return descriptor
        except (BlockingIOError, FileNotFoundError):
            pass
        except OSError:
            os.close(descriptor)
            raise
        os.close(descriptor)
        return None
