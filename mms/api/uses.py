"""Uses that reads have made, held in memory so that recording them never delays a read."""

import logging
import threading
from copy import copy
from typing import NoReturn

import trio

from mms.errors import StorageError
from mms.graph import usage
from mms.graph.usage import Use
from mms.store.threads import Store

_GATHERING_SECONDS = 0.5  # less than the store waits before it closes an idle database


class UseLog:
    def __init__(self, store: Store, *, counting: bool) -> None:
        self._store = store
        self._counting = counting and not store.backend.read_only
        self._lock = threading.Lock()
        self._token = trio.lowlevel.current_trio_token()
        self._has_unsaved = trio.Event()
        # By entity id. Readers add these to the stored ones, so that a use counts at once. Other
        # threads change it: look entries up, or iterate over a copy. Between a save's commit and
        # its removal from here a use counts twice; a lock would make reads wait for the writer.
        self.unsaved: dict[int, Use] = {}

    def add(self, entity_id: int, at: int) -> None:
        """Call this from any thread."""
        if self._counting:
            with self._lock:
                if not self.unsaved:
                    self._token.run_sync_soon(self._wake)
                earlier = self.unsaved.get(entity_id)
                self.unsaved[entity_id] = Use(at, earlier.times + 1 if earlier else 1)

    def without_counting(self) -> "UseLog":
        """A view that shows the same unsaved uses, and adds none."""
        view = copy(self)
        view._counting = False
        return view

    async def keep_saving(self) -> NoReturn:
        while True:
            if not self.unsaved:
                await self._has_unsaved.wait()
                self._has_unsaved = trio.Event()
            await trio.sleep(_GATHERING_SECONDS)
            await self.save()

    async def save(self) -> None:
        """Cancellation waits for this, so that no use is counted twice."""
        saving = self.unsaved.copy()
        if not saving:
            return
        try:
            with trio.CancelScope(shield=True):
                await self._store.write(lambda db: usage.record(db, saving))
        except StorageError as error:
            logging.getLogger(__name__).debug("Use counts were not saved: %s", error)
        with self._lock:
            for entity_id, saved in saving.items():
                latest = self.unsaved.pop(entity_id)
                if latest.times > saved.times:
                    self.unsaved[entity_id] = Use(latest.at, latest.times - saved.times)

    def _wake(self) -> None:
        self._has_unsaved.set()
