"""Named tokens, kept as hashes in a small SQLite file beside the memory.

They are not in the memory itself, where restoring a backup would revive a revoked token, and a
JSONL file would carry them into git. The file is opened for each use, so a running server sees
at once what `mms access` did, and copes with the file being deleted or replaced.
"""

import logging
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw
import trio

from mms.auth.bearer import digest
from mms.auth.credentials import Credential, LastUses, same_name
from mms.database import Connection
from mms.database.connection import connect, transaction
from mms.errors import InvalidRequest, StorageError
from mms.protocol.asgi import Login, Refusal
from mms.store.atomic_files import make_private_file
from mms.store.paths import names_database
from mms.times import now

# Secret scanners can look for it, and other kinds of token are spared a look-up here.
PREFIX = "mms_"
_LOCK_WAIT_SECONDS = 2.0
_SCHEMA = """
CREATE TABLE IF NOT EXISTS token (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    hash BLOB NOT NULL UNIQUE,
    read_only INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    last_used_at INTEGER
)"""

log = logging.getLogger(__name__)


class TokenFile:
    """Its methods block, and raise StorageError."""

    def __init__(self, memory: Path) -> None:
        # A JSONL file shares its tokens with the database that it would be migrated to.
        database = memory if names_database(memory) else memory.with_suffix(".db")
        self.path = database.with_name(f"{database.name}.tokens")

    def add(self, name: str, *, read_only: bool, at: int) -> str:
        """Make a token. Nothing can show it again."""
        token = PREFIX + secrets.token_urlsafe(32)
        make_private_file(self.path)
        with self._connect() as db, transaction(db):
            db.execute(_SCHEMA)
            if _named(db, name):
                raise InvalidRequest(f'A token is already named "{name}". Revoke it first.')
            db.execute(
                "INSERT INTO token (name, hash, read_only, created_at) VALUES (?, ?, ?, ?)",
                (name, digest(token), read_only, at),
            )
        return token

    def revoke(self, name: str) -> int:
        """Returns how many tokens had that name."""
        if self._is_empty():
            return 0
        with self._connect() as db, transaction(db):
            ids = _named(db, name)
            db.executemany("DELETE FROM token WHERE id = ?", [(id,) for id in ids])
        return len(ids)

    def credentials(self) -> list[Credential]:
        return [credential for _, credential in self._select("ORDER BY id")]

    def find(self, token: str) -> tuple[int, Credential] | None:
        return next(iter(self._select("WHERE hash = ?", digest(token))), None)

    def note_use(self, id: int, at: int) -> None:
        with self._connect() as db:
            db.execute("UPDATE token SET last_used_at = ? WHERE id = ?", (at, id))

    def _select(self, clause: str, *values: object) -> list[tuple[int, Credential]]:
        if self._is_empty():
            return []
        with self._connect() as db:
            rows = db.execute(
                f"SELECT id, name, read_only, created_at, last_used_at FROM token {clause}", values
            ).fetchall()
        return [
            (id, Credential("token", name, bool(only), *times)) for id, name, only, *times in rows
        ]

    def _is_empty(self) -> bool:
        try:
            return self.path.stat().st_size == 0
        except FileNotFoundError:
            return True

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        try:
            with closing(connect(self.path, lock_wait=_LOCK_WAIT_SECONDS)) as db:
                yield db
        except apsw.Error as error:
            raise StorageError(f"Cannot use the tokens in {self.path}: {error}") from error


def _named(db: Connection, name: str) -> list[int]:
    return [id for id, known in db.execute("SELECT id, name FROM token") if same_name(known, name)]


class NamedTokens:
    """A server's TokenCheck. It reads on the event loop, as that is quicker than a thread."""

    def __init__(self, file: TokenFile, nursery: trio.Nursery) -> None:
        self._file = file
        self._last_uses = LastUses(self._save_use, nursery, now)

    def __call__(self, token: str) -> Login | None:
        try:
            found = self._file.find(token) if token.startswith(PREFIX) else None
        except StorageError as error:
            log.error("%s", error)
            raise Refusal(503, "The server cannot read its tokens just now.") from None
        if found is None:
            return None
        id, credential = found
        self._last_uses.note(id, credential.last_used_at)

        def is_live() -> bool:
            try:
                return self._file.find(token) is not None
            except StorageError:
                return False  # the client's next request gets a 503, and is logged

        return Login(digest(token), is_live, is_live, credential.name, credential.read_only)

    async def _save_use(self, id: int, at: int) -> None:
        await trio.to_thread.run_sync(self._file.note_use, id, at)
