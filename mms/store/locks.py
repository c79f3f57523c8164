"""Lock files, which keep two processes from replacing the same file at once."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mms.store.errors import Locked

if sys.platform == "win32":
    import msvcrt
else:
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
        _unlock(lock, descriptor)


if sys.platform == "win32":

    def _try_lock(lock: Path) -> int | None:
        try:
            descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT)
        except PermissionError:  # as while the last holder is deleting it
            return None
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            os.close(descriptor)
            return None
        return descriptor

    def _unlock(lock: Path, descriptor: int) -> None:
        os.close(descriptor)
        with suppress(OSError):  # Windows refuses if the next holder has it open already
            lock.unlink()

else:

    def _unlock(lock: Path, descriptor: int) -> None:
        with suppress(OSError):
            lock.unlink()
        os.close(descriptor)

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
