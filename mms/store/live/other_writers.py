"""Sharing a live file with editors and the older servers, which take no lock.

Without their help, three races can only be narrowed, and what is lost to one is kept as a copy.

1. They truncate the file and write it again, and mms takes the half for the whole. So a file that
   `is_being_saved` is waited for.
2. They open the file just before mms renames a new one over it, and write to the old one, which has
   no name by then. So mms keeps that open for a while, as a `ReplacedFile`. Or they
   rename a file of their own into place in that moment, so mms swaps the two names where it can.
3. They read the file, mms writes it, and they save what they read plus their own edit. mms cannot
   stop that, but its `RecentWrite` is then missing from the file.

The older servers also drop the keys that they do not know, whenever they save: `stripped_lines`.
"""

import io
import os
import re
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from mms.database import Connection

# How long a pause in the middle of a save can be expected to last.
PAUSE_SECONDS = 1.0
_WATCH_SECONDS = 60
_AT_FDCWD = -100
_EXCHANGE = 2  # RENAME_EXCHANGE, and on macOS RENAME_SWAP
_FIRST_OWN_KEY = re.compile(rb',"(aliases|createdAt)":')
_VALUABLE = re.compile(rb'"(aliases|validUntil|validFrom|source|confidence|tags|words)":')


def is_being_saved(file: BinaryIO, content: bytes, former_size: int) -> bool:
    has_shrunk = len(content) < former_size
    is_fresh = abs(time.time() - os.fstat(file.fileno()).st_mtime) < PAUSE_SECONDS
    if has_writer(file):
        return has_shrunk or is_fresh
    # It may also be written in several goes, or from another machine.
    return has_shrunk and is_fresh and not content[-100:].rstrip().endswith((b"}", b"]"))


def has_writer(file: BinaryIO) -> bool | None:
    """Whether any process has the file open for writing. None if the system does not say."""
    if sys.platform != "linux":
        return None
    import fcntl
    import signal

    try:
        # Linux refuses a read lease on such a file. Should one open it while we hold the lease, we
        # are sent a signal, which must be one that is ignored by default.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        # NFS and SMB refuse in the same words whenever the server has not delegated the file.
        device = os.fstat(file.fileno()).st_dev
        return True if os.major(device) or _is_local(f"0:{os.minor(device)}") else None
    except OSError:
        return None
    return False


def _is_local(device: str) -> bool:
    try:
        mounts = Path("/proc/self/mountinfo").read_bytes().splitlines()
    except OSError:
        return False
    number = f" {device} ".encode()
    return not any(
        number in mount and mount.partition(b" - ")[2].startswith((b"nfs", b"cifs", b"smb"))
        for mount in mounts
    )


def swap(first: Path, second: Path) -> bool:
    """Exchange two files' names in one step. Returns False where that cannot be done."""
    names = os.fsencode(first), os.fsencode(second)
    try:
        if sys.platform == "linux":
            return not _libc().renameat2(_AT_FDCWD, names[0], _AT_FDCWD, names[1], _EXCHANGE)
        return sys.platform == "darwin" and not _libc().renamex_np(*names, _EXCHANGE)
    except (AttributeError, ImportError):
        return False


@cache
def _libc() -> Any:
    import ctypes

    return ctypes.CDLL(None)


class ReplacedFile:
    """A version of the file that mms has renamed another over."""

    def __init__(self, file: BinaryIO, stat: os.stat_result) -> None:
        self._file = file
        self._as_seen = stat.st_ino, stat.st_size, stat.st_mtime_ns
        self._since = time.monotonic()

    def is_settled(self) -> bool:
        """Whether nobody can be expected to write to it any more."""
        is_open, age = has_writer(self._file), time.monotonic() - self._since
        return age > PAUSE_SECONDS if is_open is None else not is_open or age > _WATCH_SECONDS

    def close(self) -> bytes:
        """Returns its content if that is not what mms last saw."""
        with self._file as file:
            stat = os.fstat(file.fileno())
            file.seek(0)
            is_as_seen = (stat.st_ino, stat.st_size, stat.st_mtime_ns) == self._as_seen
            return b"" if is_as_seen else file.read()


def stripped_lines(db: Connection, content: bytes) -> bytes:
    """The index's lines that hold more than dates, if `content` is the file without mms's keys."""
    if b'"createdAt"' in content:
        return b""
    lines = [line for (line,) in db.execute("SELECT text FROM line ORDER BY position")]
    bare = {line[: key.start()] + b"}" for line in lines if (key := _FIRST_OWN_KEY.search(line))}
    if bare.isdisjoint(content.splitlines()):
        return b""
    return b"".join(line + b"\n" for line in lines if _VALUABLE.search(line))


class RecentWrite(NamedTuple):
    at_ns: int
    former_digest: str
    old_lines: bytes
    new_lines: bytes

    def could_be_unseen(self, digest: str, modified_ns: int) -> bool:
        """Whether the writer of this version may have read the file before this write.

        A person is not that quick, and one who goes back to the former version means to.
        """
        return abs(modified_ns - self.at_ns) < PAUSE_SECONDS * 1e9 and digest != self.former_digest

    def stands(self, db: Connection) -> bool:
        """Whether the graph has anything that this write added."""
        added = _statements(self.new_lines) - _statements(self.old_lines)
        return any(db.execute(*it).fetchone() for it in added)


_ENTITY = "SELECT id FROM entity WHERE name = ?"
_RELATION = (
    f"SELECT 1 FROM relation WHERE from_id = ({_ENTITY}) AND to_id = ({_ENTITY}) AND type = ?"
)
_FACT = f"SELECT 1 FROM observation WHERE fingerprint = ({_ENTITY}) << 32 | ? AND content = ?"


def _statements(lines: bytes) -> set[tuple[str, tuple[str | int, ...]]]:
    """What the lines say, as queries that find a row where the graph says it too."""
    from mms.formats.json_reader import read_records
    from mms.formats.records import EntityRecord, RelationRecord
    from mms.formats.report import Report
    from mms.graph.reads import fingerprint

    found: set[tuple[str, tuple[str | int, ...]]] = set()
    for it in read_records(io.BytesIO(lines), Path(), Report()):
        if isinstance(it, EntityRecord):
            found.add((_ENTITY, (it.name,)))
            found.update((_FACT, (it.name, fingerprint(0, text), text)) for text in it.observations)
        elif isinstance(it, RelationRecord):
            found.add((_RELATION, (it.from_name, it.to_name, it.type)))
    return found
