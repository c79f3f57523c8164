"""Writing files that only their owner can read, and that appear whole or not at all."""

import itertools
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mms.errors import StorageError
from mms.store.errors import explained

if sys.platform != "win32":
    import fcntl

_POLL_SECONDS = 0.004
_READER_WAIT_SECONDS = 5.0


@contextmanager
def atomic_write(
    path: Path,
    *,
    holding_lock: bool = False,
    keep_mode: bool = False,
    rename: Callable[[Path, Path], None] | None = None,
) -> Iterator[Path]:
    """Yield an empty private file, which durably takes the place of `path` if the block ends well.

    Whoever holds the path's lock always uses one name, so a killed writer's draft gets cleared.
    """
    draft = path.with_name(f".{path.name}.{'new' if holding_lock else os.urandom(4).hex()}.tmp")
    with explained(path):
        try:
            draft.unlink(missing_ok=True)
            make_private_file(draft)
            yield draft
            sync_file(draft)
            if keep_mode and path.exists():
                _copy_mode(path.stat(), draft)
            (rename or replace)(draft, path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise
        sync_folder(path.parent)


def make_private_folder(folder: Path) -> None:
    """Make the folder and those missing above it, 0700. Existing ones keep their mode."""
    if folder.is_dir():
        return
    make_private_folder(folder.parent)
    folder.mkdir(0o700, exist_ok=True)
    folder.chmod(0o700)


def make_private_file(path: Path) -> bool:
    """Make an empty file, 0600, and its folders. Returns False if it was there already."""
    make_private_folder(path.parent)
    try:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return False
    path.chmod(0o600)
    return True


def _copy_mode(original: os.stat_result, draft: Path) -> None:
    if sys.platform != "win32":
        with suppress(PermissionError):
            os.chown(draft, original.st_uid, original.st_gid)
    draft.chmod(original.st_mode & 0o7777)


def sync_file(path: Path, *, flush_drive: bool = True) -> None:
    """Flushing the drive is slow and covers all that was synced before, so once serves many."""
    _sync(path, os.O_RDWR, flush_drive)


def sync_folder(folder: Path, *, flush_drive: bool = True) -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # some network file systems cannot sync a folder
            _sync(folder, os.O_RDONLY, flush_drive)


def _sync(path: Path, flags: int, flush_drive: bool) -> None:
    descriptor = os.open(path, flags)
    try:
        if sys.platform == "darwin" and flush_drive:
            # There fsync stops at the drive's cache. Some file systems offer nothing better.
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace(draft: Path, path: Path) -> None:
    """Windows refuses while anyone has the target open, as a reader briefly does."""
    deadline = time.monotonic() + _READER_WAIT_SECONDS
    while True:
        try:
            draft.replace(path)
        except PermissionError:
            if sys.platform != "win32" or not os.access(path, os.W_OK):
                raise
            if time.monotonic() > deadline:
                raise StorageError(f"{path} is open in another program. Close it there.") from None
            time.sleep(_POLL_SECONDS)
        else:
            return


def file_version(stat: os.stat_result | None) -> str:
    """Differs once the file has changed. `cp -p` sets the mtime back, but not the ctime."""
    if not stat:
        return ""
    # On Windows, ctime is the time of creation to `stat`, but of the last change to `fstat`.
    changed = 0 if sys.platform == "win32" else stat.st_ctime_ns
    return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {changed}"


def stat_or_none(path: Path | str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


class Sidecars(NamedTuple):
    """The files that SQLite keeps beside a database."""

    wal: Path
    shm: Path  # the WAL's index
    journal: Path


def sidecar_files(database: Path) -> Sidecars:
    return Sidecars(*(database.with_name(f"{database.name}-{kind}") for kind in Sidecars._fields))


def dated_name(path: Path, label: str) -> Path:
    """A free name beside the path, such as memory.replaced-20260131-094500.db."""
    moment = time.strftime("%Y%m%d-%H%M%S", time.gmtime())
    return free_name(path.with_name(f"{path.stem}.{label}-{moment}{path.suffix}"))


def free_name(wanted: Path) -> Path:
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([wanted], numbered) if not os.path.lexists(path))


def write_text(path: Path, pieces: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(pieces)


def is_same_file(first: Path, second: Path) -> bool:
    with suppress(OSError):
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)
