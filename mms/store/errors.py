"""Turning the errors of disks and files into one line that names the cause."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from mms.errors import MmsError, StorageError

READ_ONLY = "This memory is open with --read-only, so it cannot be changed."

_NO_ROOM = "the disk is full, or a quota or file size limit was reached"
# Damage that leaves the pages well formed has no error code of its own.
_SIGNS_OF_DAMAGE = ("unsupported file format", "no such column")


class Damaged(StorageError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged, cut short, or not a database. "
            "`mms doctor --repair` mends a memory's indexes; other damage needs a backup."
        )


class NotReady(StorageError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} has yet to be upgraded or migrated. A server that can write does that."
        )


class Locked(StorageError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is locked by another process. Try again when that has finished.")


class Overtaken(StorageError):
    """The write was rolled back, and can be run again on what the other program wrote."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"Another program changed {path} during this call. Nothing was written; try again."
        )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Raise StorageError for a fault of this file. A bug stays what it is."""
    try:
        yield
    except (MmsError, apsw.InterruptError, BrokenPipeError):
        raise
    except UnicodeDecodeError as error:
        raise Damaged(path) from error  # mms stores only valid UTF-8
    except Exception as error:
        if isinstance(error, apsw.Error | OSError) and (explanation := _explain(error, path)):
            raise explanation from error
        blame_damage(error, path)
        raise


def blame_damage(error: Exception, path: Path) -> None:
    """Raise Damaged if the file is, and so is the likely cause of an unexpected error."""
    from mms.store.damage import is_damaged

    if os.path.isfile(path) and is_damaged(path):
        raise Damaged(path) from error


def _explain(error: apsw.Error | OSError, path: Path) -> StorageError | None:
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return StorageError(f"Cannot write {path}: {_NO_ROOM}.")
        is_refusal = error.errno in (errno.EACCES, errno.EPERM, errno.EROFS)
        return (is_refusal and _refusal(path)) or StorageError(f"{path}: {error.strerror}.")

    if any(sign in str(error) for sign in _SIGNS_OF_DAMAGE):
        return Damaged(path)
    code = getattr(error, "extendedresult", 0)
    if code in (apsw.SQLITE_FULL, apsw.SQLITE_IOERR_WRITE, apsw.SQLITE_IOERR_SHMSIZE):
        return StorageError(f"Cannot write {path}: {_NO_ROOM}.")
    match code & 0xFF:
        case apsw.SQLITE_BUSY | apsw.SQLITE_PROTOCOL:
            return Locked(path)
        case apsw.SQLITE_CORRUPT | apsw.SQLITE_NOTADB:
            return Damaged(path)
        case apsw.SQLITE_READONLY | apsw.SQLITE_CANTOPEN | apsw.SQLITE_PERM:
            return _refusal(path) or StorageError(f"{path}: {error}.")
        case apsw.SQLITE_IOERR:
            return StorageError(
                f"{path}: {error} ({apsw.mapping_extended_result_codes.get(code)})."
            )
    return None


def _refusal(path: Path) -> StorageError | None:
    if os.path.exists(path) and not os.access(path, os.R_OK):
        return StorageError(f"Cannot read {path}: permission denied.")
    return why_unwritable(path)


def why_unwritable(path: Path) -> StorageError | None:
    """A memory needs its folder too, for the files that make each write all-or-nothing."""
    folder = next(filter(os.path.exists, path.parents))
    if not os.path.isdir(folder):
        return StorageError(f"Cannot write {path}: {folder} is not a folder.")
    if not os.access(folder, os.W_OK | os.X_OK):
        return StorageError(f"Cannot write {path}: the folder {folder} is read-only.")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        return StorageError(f"Cannot write {path}: the file is read-only.")
    return None


def require_writable(path: Path) -> None:
    if refusal := why_unwritable(path):
        raise refusal
