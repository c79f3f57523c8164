"""The SQLite file of clients and logins: opening it, and which thread uses it when."""

import hashlib
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

import apsw
import trio

from mms.auth.oauth.models import digest
from mms.auth.oauth.records import Records, sweep
from mms.auth.oauth.settings import OAuthSettings
from mms.database import Connection
from mms.database.connection import connect, transaction, use_wal
from mms.errors import StorageError
from mms.store.paths import make_private_file
from mms.times import Clock

SCHEMA_VERSION = 1
SWEEP_SECONDS = 15 * 60
LOCK_WAIT_SECONDS = 2.0  # Claude gives a request ten

log = logging.getLogger(__name__)
T = TypeVar("T")


class LoginStore:
    def __init__(self, writer: Connection, reader: Connection, clock: Clock) -> None:
        self._writer = writer
        self._reader = reader
        self._clock = clock
        self._turn = trio.CapacityLimiter(1)

    def reading(self, issuer: str) -> Records:
        """For looking a token up on the event loop.

        One indexed read costs less than a hop to a thread, and under WAL it waits for no writer.
        """
        return Records(self._reader, issuer, self._clock())

    async def transact(self, issuer: str, job: Callable[[Records], T]) -> T:
        """Run `job` on a thread, in a transaction of its own that is on disk when this returns.

        Jobs take turns. Cancelling the caller does not stop one that is running.
        """

        def run() -> T:
            with transaction(self._writer):
                return job(Records(self._writer, issuer, self._clock()))

        return await trio.to_thread.run_sync(run, limiter=self._turn)

    async def sweep_forever(self) -> None:
        while True:
            await trio.sleep(SWEEP_SECONDS)
            try:
                await trio.to_thread.run_sync(_sweep, self._writer, self._clock, limiter=self._turn)
            except apsw.Error as error:
                log.warning("Could not clear expired tokens from the OAuth store: %s", error)


@asynccontextmanager
async def open_login_store(settings: OAuthSettings, clock: Clock) -> AsyncIterator[LoginStore]:
    """Raises StorageError if the file cannot be used. Requests must end before this does."""
    with ExitStack() as connections:
        try:
            make_private_file(settings.store)
            writer = connect(settings.store, lock_wait=LOCK_WAIT_SECONDS)
            connections.callback(writer.close)
            await trio.to_thread.run_sync(_prepare, writer, settings, clock)
            reader = connect(settings.store, read_only=True, lock_wait=LOCK_WAIT_SECONDS)
            connections.callback(reader.close)
        except (OSError, apsw.Error, StorageError) as error:
            raise StorageError(
                f"Cannot use {settings.store} as the OAuth store (--oauth-store): {error}"
            ) from error
        store = LoginStore(writer, reader, clock)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(store.sweep_forever)
            yield store
            nursery.cancel_scope.cancel()


def _prepare(db: Connection, settings: OAuthSettings, clock: Clock) -> None:
    _refuse_unless_usable(db)
    # SQLite gives the files that it makes later the database's mode, whatever the umask.
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            Path(f"{settings.store.resolve()}{suffix}").chmod(0o600)
    use_wal(db, LOCK_WAIT_SECONDS)
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA secure_delete = ON")
    with transaction(db):
        if _version(db) == 0:
            db.execute(Path(__file__).with_name("schema.sql").read_text(encoding="utf-8"))
        _note_credentials(db, settings)
    _sweep(db, clock)


def _refuse_unless_usable(db: Connection) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0]:
        raise StorageError("it holds a memory, or another program's data")
    if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
        raise StorageError("it is damaged")
    if _version(db) > SCHEMA_VERSION:
        raise StorageError("a newer mms wrote it")


def _version(db: Connection) -> int:
    if not db.execute("PRAGMA table_info(mms_oauth_state)").fetchall():
        return 0
    return int(db.execute("SELECT version FROM mms_oauth_state").fetchone()[0])


def _note_credentials(db: Connection, settings: OAuthSettings) -> None:
    """End every login that was made with another user or password."""
    [(salt, known)] = db.execute("SELECT salt, fingerprint FROM mms_oauth_state")
    credentials = digest(settings.user) + digest(settings.password)
    fingerprint = hashlib.scrypt(credentials, salt=salt, n=2**14, r=8, p=1)
    if fingerprint != known:
        db.execute("UPDATE mms_oauth_state SET fingerprint = ?", (fingerprint,))
        db.execute("DELETE FROM mms_oauth_family")
        if db.changes():
            log.warning("The OAuth user or password has changed, so every client is signed out.")


def _sweep(db: Connection, clock: Clock) -> None:
    with transaction(db):
        sweep(db, clock())
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # else erased salts would linger in the WAL
