"""The schema's version, and the steps that lead to it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from mms.database import Connection
from mms.errors import StorageError

APPLICATION_ID = int.from_bytes(b"mms\x00")


def _run_scripts(version: int, db: Connection) -> None:
    """A step's SQL is the files in the folder named after the version that it leads to."""
    for script in sorted(Path(__file__).with_name(f"v{version}").glob("*.sql")):
        db.execute(script.read_text(encoding="utf-8")).fetchall()


# Step n takes a file from version n to n + 1. A released step never changes: add another.
STEPS: list[Callable[[Connection], None]] = [partial(_run_scripts, 1), partial(_run_scripts, 2)]
VERSION = len(STEPS)


def version(db: Connection, path: Path) -> int:
    """The file's schema version, 0 if it is empty. Refuses a file that this mms must not touch."""
    application, found, has_tables = db.execute(
        "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or found or has_tables):
        raise StorageError(f"{path} is another program's database, not a memory.")
    if found > VERSION:
        raise StorageError(f"{path} was written by a newer mms. Upgrade mms to open it.")
    return int(found)


def upgrade(db: Connection, path: Path) -> None:
    """Bring the file to VERSION, inside the caller's write transaction."""
    for step in STEPS[version(db, path) :]:
        step(db)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {VERSION}")
