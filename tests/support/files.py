"""Looking into files that a running server may be using."""

from contextlib import suppress

import apsw


def connect(path):
    """A plain connection. Unlike apsw's default, it waits for a server's background write."""
    db = apsw.Connection(str(path))
    db.set_busy_timeout(10_000)
    return db


def contents_of(folder):
    """Each file's bytes. A WAL goes when its server falls idle, and then all are read again."""
    while True:
        with suppress(FileNotFoundError):
            files = (path for path in folder.rglob("*") if path.is_file())
            return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
