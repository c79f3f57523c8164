"""The OAuth store under a running server: which thread uses it when."""

import hashlib
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from typing import TypeVar

import apsw
import trio

from mms.auth.bearer import digest
from mms.auth.credentials import LastUses
from mms.auth.oauth import schema
from mms.auth.oauth.records import Records, sweep
from mms.auth.oauth.settings import OAuthSettings
from mms.database import Connection
from mms.database.connection import connect, transaction
from mms.times import Clock

SWEEP_SECONDS = 15 * 60

log = logging.getLogger(__name__)
T = TypeVar("T")


class LoginStore:
    def __init__(
        self,
        writer: Connection,
        reader: Connection,
        fingerprint: bytes,
        nursery: trio.Nursery,
        clock: Clock,
    ) -> None:
        self._writer = writer
        self._reader = reader
        self._fingerprint = fingerprint
        self._clock = clock
        self._turn = trio.CapacityLimiter(1)
        self.last_uses = LastUses(self._save_use, nursery, clock)

    def reading(self, issuer: str) -> Records:
        """For looking a token up on the event loop.

        One indexed read costs less than a hop to a thread, and under WAL it waits for no writer.
        """
        return Records(self._reader, issuer, self._fingerprint, self._clock())

    async def transact(self, issuer: str, job: Callable[[Records], T]) -> T:
        """Run `job` on a thread, in a transaction of its own that is on disk when this returns.

        Jobs take turns. Cancelling the caller does not stop one that is running.
        """

        def run() -> T:
            with transaction(self._writer):
                return job(Records(self._writer, issuer, self._fingerprint, self._clock()))

        return await trio.to_thread.run_sync(run, limiter=self._turn)

    async def sweep_forever(self) -> None:
        while True:
            await trio.sleep(SWEEP_SECONDS)
            try:
                await trio.to_thread.run_sync(_sweep, self._writer, self._clock, limiter=self._turn)
            except apsw.Error as error:
                log.warning("Could not clear expired tokens from the OAuth store: %s", error)

    async def _save_use(self, family_id: int, at: int) -> None:
        await self.transact("", lambda records: records.note_use(family_id, at))


@asynccontextmanager
async def open_login_store(settings: OAuthSettings, clock: Clock) -> AsyncIterator[LoginStore]:
    """Raises StorageError if the file cannot be used. Requests must end before this does."""
    with ExitStack() as stack:
        writer = stack.enter_context(schema.open_store_file(settings.store))
        with schema.explaining_failure(settings.store):
            _sweep(writer, clock)
            fingerprint = _fingerprint(writer, settings)
            reader = connect(settings.store, read_only=True, lock_wait=schema.LOCK_WAIT_SECONDS)
            stack.enter_context(closing(reader))
        async with trio.open_nursery() as nursery:
            store = LoginStore(writer, reader, fingerprint, nursery, clock)
            nursery.start_soon(store.sweep_forever)
            yield store
            nursery.cancel_scope.cancel()


def _fingerprint(db: Connection, settings: OAuthSettings) -> bytes:
    """Of this server's user and password. Logins work only while the stored one is the same."""
    [(salt, stored, has_logins)] = db.execute(
        "SELECT salt, fingerprint, EXISTS (SELECT 1 FROM mms_oauth_family) FROM mms_oauth_state"
    )
    credentials = digest(settings.user) + digest(settings.password)
    fingerprint = hashlib.scrypt(credentials, salt=salt, n=2**14, r=8, p=1)
    if has_logins and fingerprint != stored:
        log.warning(
            "The OAuth user or password has changed, so earlier logins are refused. If that is a"
            " typo, restart with the old ones. Signing in with the new ones deletes those logins."
        )
    return fingerprint


def _sweep(db: Connection, clock: Clock) -> None:
    with transaction(db):
        sweep(db, clock())
    # Otherwise erased salts would linger in the WAL.
    db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
