"""A memory that has ever had a token is served over HTTP only with authentication.

No one place can remember that through every accident, so three do, and any one of them is enough:

    the tokens' file, even with none left in it   outlasts a restore of an older backup
    a setting inside the memory's database        travels with a copy or backup of that file
    a marker in the user's data folder            outlasts the loss of the memory's side files,
                                                  as `git clean` does to a live JSONL file

A server that finds one of them puts back the last two.
"""

import hashlib
import logging
import math
import os
from contextlib import suppress
from pathlib import Path

import trio

from mms.auth.tokens import TokenFile
from mms.errors import MmsError, StorageError
from mms.graph.settings import Setting
from mms.protocol.asgi import App, Login, Receive, Scope, Send
from mms.store.atomic_files import make_private_file
from mms.store.paths import Location, data_folder
from mms.store.threads import Store

HAD_TOKEN = Setting("had-token", 0, "Whether HTTP clients must authenticate")
# The setting arrives under a running server only by a restore, and costs a job to read.
_RECHECK_SECONDS = 1

log = logging.getLogger(__name__)


def leave_marker(tokens: TokenFile) -> None:
    try:
        make_private_file(_marker(tokens))
    except (OSError, MmsError) as error:
        log.warning("Cannot note in the data folder that this memory needs a token: %s", error)


def _marker(tokens: TokenFile) -> Path:
    return data_folder() / "had-token" / hashlib.sha256(os.fsencode(tokens.path)).hexdigest()


class Latch:
    """A server's view of the three. Once closed, it stays so."""

    def __init__(self, location: Location, store: Store, nursery: trio.Nursery) -> None:
        self._tokens = TokenFile(location.path)
        self._store = None if location.is_live_jsonl else store
        self._nursery = nursery
        self._is_closed = False
        self._read_at = -math.inf
        with suppress(MmsError):  # there is no home folder
            if os.path.lexists(_marker(self._tokens)):
                self._close()
        self.is_open()

    def is_open(self) -> bool:
        """By the files alone, which is cheap enough for every request and event."""
        if not self._is_closed and os.path.lexists(self._tokens.path):
            self._close()
        return not self._is_closed

    async def check(self) -> bool:
        """Whether it is open, by the database's setting too."""
        if (
            self.is_open()
            and self._store
            and trio.current_time() > self._read_at + _RECHECK_SECONDS
        ):
            # If the memory cannot be read, calls fail as well, and tell the client why.
            with suppress(StorageError):
                if await self._store.read(HAD_TOKEN.get):
                    self._close()
                self._read_at = trio.current_time()
        return not self._is_closed

    def choose(self, *, when_open: App, when_closed: App) -> App:
        anyone = Login(None, self.is_open, self.is_open)

        async def chosen(scope: Scope, receive: Receive, send: Send) -> None:
            if await self.check():
                scope["login"] = anyone
                return await when_open(scope, receive, send)
            return await when_closed(scope, receive, send)

        return chosen

    def _close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            log.info("This memory has had a token, so clients need one. See `mms access`.")
            leave_marker(self._tokens)
            self._nursery.start_soon(self._store_setting)

    async def _store_setting(self) -> None:
        if self._store and not self._store.backend.read_only:
            with suppress(StorageError):
                if not await self._store.read(HAD_TOKEN.get):
                    await self._store.write(lambda db: HAD_TOKEN.put(db, 1))
