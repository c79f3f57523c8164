"""The other files that hold some of a memory, and what the owner should know about them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mms.database import Connection
from mms.store.atomic_files import sidecar_files


class FileSignature(NamedTuple):
    """Enough about a file to tell later whether it has changed."""

    size: int
    modified_ns: int
    digest: str


def signature(path: Path) -> FileSignature:
    return FileSignature(*_size_and_time(path), _digest(path))


def remember(
    db: Connection, path: Path, role: str, watch: FileSignature | None = None, unread: int = 0
) -> None:
    """With `watch`, there will be a notice once the file differs from it."""
    row = (_as_text(path), role, *(watch or (None, None, None)), unread)
    db.execute("INSERT OR REPLACE INTO copy VALUES (?, ?, ?, ?, ?, ?)", row)


def is_watched(db: Connection, path: Path) -> bool:
    query = "SELECT 1 FROM copy WHERE path = ? AND digest IS NOT NULL"
    return db.execute(query, (_as_text(path),)).fetchone() is not None


def copies(db: Connection, memory: Path, named: Path | None = None) -> list[str]:
    """Those on record, and those that lie beside the memory, whose folder may have been moved."""
    roles = {_as_text(path): role for path, role in _kept_beside(memory)}
    if named:
        roles[_as_text(named)] = "the older server's file"
    roles.update(db.execute("SELECT path, role FROM copy"))
    return [f"{path} ({role})" for path, role in sorted(roles.items()) if os.path.exists(path)]


def _kept_beside(memory: Path) -> Iterator[tuple[Path, str]]:
    stem, suffix = re.escape(memory.stem), re.escape(memory.suffix)
    kept = rf"{stem}\.(replaced|rescued|damaged|before-upgrade)-[\d-]+{suffix}"
    kept += rf"|{stem}(?:-\d+)?\.(go-backup)"
    draft = rf"\.(?:{kept}|{stem}{suffix})\.\w+\.tmp"
    for path in memory.parent.glob("*"):
        if match := re.fullmatch(kept, path.name):
            yield path, match[1] or match[2]
        elif re.fullmatch(draft, path.name):
            yield path, "an unfinished write"


def notices(db: Connection, named: Path | None) -> list[str]:
    """`named` is the memory file that the user named, if this database stands in for one."""
    found = []
    rows = db.execute(
        "SELECT path, unread, size, modified_ns, digest FROM copy WHERE digest IS NOT NULL"
    ).fetchall()
    for path, unread, *earlier in rows:
        with suppress(OSError):  # a source that has been removed needs no more care
            if _differs(Path(path), FileSignature(*earlier)):
                found.append(
                    f"{path} has changed since it was migrated, so some client may still be "
                    "running the old server. `mms import` on that file brings its news across."
                )
            elif unread:
                found.append(
                    f"{path} has records that could not be read ({unread:,}). "
                    "`mms import --dry-run` on that file lists them: mend them, then import it."
                )
    with suppress(OSError):
        is_known = "SELECT 1 FROM copy WHERE path = ?"
        if (
            named
            and named.stat().st_size
            and not db.execute(is_known, (_as_text(named),)).fetchone()
            # It may have been migrated under another path, before its folder was moved.
            and all(_differs(named, FileSignature(*earlier)) for _, _, *earlier in rows)
        ):
            found.append(
                f"{_as_text(named)} was never migrated, since the database beside it is used "
                "instead. `mms import` on that file brings its memories across."
            )
    return found


def _differs(path: Path, earlier: FileSignature) -> bool:
    size, modified_ns = _size_and_time(path)
    # Copying, syncing and checking out all change a file's time and leave its content.
    return size != earlier.size or (
        modified_ns != earlier.modified_ns and _digest(path) != earlier.digest
    )


def _parts(path: Path) -> list[Path]:
    """A database's latest rows are in its log."""
    wal = sidecar_files(path)[0]
    return [path, wal] if os.path.exists(wal) and os.path.getsize(wal) else [path]


def _size_and_time(path: Path) -> tuple[int, int]:
    stats = [part.stat() for part in _parts(path)]
    return sum(stat.st_size for stat in stats), max(stat.st_mtime_ns for stat in stats)


def _digest(path: Path) -> str:
    import hashlib  # slow to load, and an ordinary start has no use for it

    digests = []
    for part in _parts(path):
        with part.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return " ".join(digests)


def _as_text(path: Path) -> str:
    return os.fsencode(path.resolve()).decode(errors="replace")
