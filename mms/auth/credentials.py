"""What named tokens and OAuth logins have in common."""

import logging
import unicodedata
from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

import apsw
import trio

from mms.errors import StorageError
from mms.times import Clock

_LAST_USE_PRECISION = 60_000

log = logging.getLogger(__name__)


class Credential(NamedTuple):
    """One line of `mms access`. Times are None where unknown, or if it was never used."""

    kind: Literal["token", "login"]
    name: str
    read_only: bool
    created_at: int | None
    last_used_at: int | None
    sent_to: str = ""  # where a login's code went


def same_name(one: str, other: str) -> bool:
    return _folded(one) == _folded(other)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip()


class LastUses:
    """Records when each credential was last used: once a minute at most, and behind the request."""

    def __init__(
        self, save: Callable[[int, int], Awaitable[None]], nursery: trio.Nursery, clock: Clock
    ) -> None:
        self._save = save
        self._nursery = nursery
        self._clock = clock
        self._tried_at: dict[int, int] = {}

    def note(self, id: int, saved: int | None) -> None:
        now = self._clock()
        if abs(now - max(saved or 0, self._tried_at.get(id, 0))) >= _LAST_USE_PRECISION:
            self._tried_at[id] = now
            self._nursery.start_soon(self._try_saving, id, now)

    async def _try_saving(self, id: int, now: int) -> None:
        try:
            await self._save(id, now)
        except (apsw.Error, StorageError) as error:
            log.debug("The time of a token's use was not saved: %s", error)
