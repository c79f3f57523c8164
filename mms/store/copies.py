"""The other files that hold some of a memory, and what the owner should know about them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mms.database import Connection
from mms.store.atomic_files import stat_or_none
from mms.store.user_files import index_file, secret_key

_WATCHED = "SELECT path, unread, size, modified_ns, digest FROM copy WHERE digest IS NOT NULL"
_KEYED = "keyed:"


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
    row = (stored_path(path), role, *(watch or (None, None, None)), unread)
    db.execute("INSERT OR REPLACE INTO copy VALUES (?, ?, ?, ?, ?, ?)", row)


def is_watched(db: Connection, path: Path) -> bool:
    query = "SELECT 1 FROM copy WHERE path = ? AND digest IS NOT NULL"
    return db.execute(query, (stored_path(path),)).fetchone() is not None


def copies(db: Connection, memory: Path, named: Path | None = None) -> list[str]:
    """Those on record, and those that lie beside the memory, whose folder may have been moved."""
    roles = {stored_path(path): role for path, role in kept_beside(memory)}
    if named:
        roles[stored_path(named)] = "the older server's file"
    roles.update(db.execute("SELECT path, role FROM copy"))
    # A source that was once served live has left an index, which outlasts it.
    roles |= {stored_path(index_file(Path(path))): f"a cache of {path}" for path in roles}
    return [f"{path} ({role})" for path, role in sorted(roles.items()) if os.path.exists(path)]


def kept_beside(memory: Path) -> Iterator[tuple[Path, str]]:
    stem, suffix = re.escape(memory.stem), re.escape(memory.suffix)
    kept = rf"{stem}\.(replaced|displaced|rescued|damaged|stale)-[\d-]+(?:{suffix}|\.wal)"
    kept += rf"|{stem}(?:-\d+)?\.(go-backup)"
    draft = rf"\.(?:{kept}|{stem}(?:\.before-upgrade-[\d-]+)?{suffix})\.\w+\.tmp"
    for path in memory.parent.glob("*"):
        if match := re.fullmatch(kept, path.name):
            yield path, match[1] or match[2]
        elif re.fullmatch(draft, path.name):
            yield path, "an unfinished write"


def changed_sources(db: Connection) -> list[str]:
    """A notice for each source that an older server has written to since it was read."""
    return [
        f"{path} has changed since it was migrated, so some client may still be running the old "
        "server. `mms import` on that file brings across only what is new in it."
        for path, _, *earlier in db.execute(_WATCHED).fetchall()
        if _differs(path, FileSignature(*earlier))
    ]


def key_plain_digests(db: Connection) -> list[Path]:
    """Replace the digests that 0.1.0 stored. Returns the sources that are as they were."""
    unchanged = []
    for path, _, size, modified_ns, digest in db.execute(_WATCHED).fetchall():
        if not digest.startswith(_KEYED):
            earlier = FileSignature(size, modified_ns, _keyed(digest))
            db.execute("UPDATE copy SET digest = ? WHERE path = ?", (earlier.digest, path))
            if os.path.isfile(path) and not _differs(path, earlier):
                unchanged.append(Path(path))
    return unchanged


def notices(db: Connection, named: Path | None) -> list[str]:
    """`named` is the memory file that the user named, if this database stands in for one."""
    rows = db.execute(_WATCHED).fetchall()
    found = changed_sources(db) + [
        f"{path} has records that could not be read ({unread:,}). "
        "`mms import --dry-run` on that file lists them: mend them, then import it."
        for path, unread, *earlier in rows
        if unread and os.path.exists(path) and not _differs(path, FileSignature(*earlier))
    ]
    with suppress(OSError):
        is_known = "SELECT 1 FROM copy WHERE path = ?"
        if (
            named
            and named.stat().st_size
            and not db.execute(is_known, (stored_path(named),)).fetchone()
            # It may have been migrated under another path, before its folder was moved.
            and all(_differs(named, FileSignature(*earlier)) for _, _, *earlier in rows)
        ):
            found.append(
                f"{stored_path(named)} was never migrated, since the database beside it is used "
                "instead. `mms import` on that file brings its memories across."
            )
    return found


def _differs(path: Path | str, earlier: FileSignature) -> bool:
    """Every look-up asks, and making Paths here would add a third to its work."""
    try:
        size, modified_ns = _size_and_time(path)
        # Copying, syncing and checking out all change a file's time and leave its content.
        return size != earlier.size or (
            modified_ns != earlier.modified_ns
            and _recent_digest(path, size, modified_ns) != _keyed(earlier.digest)
        )
    except OSError:
        return False  # a source that has been removed needs no more care


@lru_cache(maxsize=16)
def _recent_digest(path: Path | str, *_version: int) -> str:
    """Searches ask each time, and must not each read a file that was merely touched."""
    return _digest(path)


def _parts(path: Path | str) -> list[Path | str]:
    """A database's latest rows are in its log."""
    wal = f"{path}-wal"
    return [path, wal] if (stat := stat_or_none(wal)) and stat.st_size else [path]


def _size_and_time(path: Path | str) -> tuple[int, int]:
    stats = [os.stat(part) for part in _parts(path)]
    return sum(stat.st_size for stat in stats), max(stat.st_mtime_ns for stat in stats)


def _digest(path: Path | str) -> str:
    import hashlib  # slow to load, and an ordinary start has no use for it

    digests = []
    for part in _parts(path):
        with open(part, "rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return _keyed(" ".join(digests))


def _keyed(digest: str) -> str:
    """The memory holds the rest of its source, so a plain digest would confirm a guess at what was
    forgotten."""
    import hmac

    if digest.startswith(_KEYED):
        return digest
    return _KEYED + hmac.digest(secret_key(), digest.encode(), "sha256").hex()


def stored_path(path: Path) -> str:
    return os.fsencode(path.resolve()).decode(errors="replace")
