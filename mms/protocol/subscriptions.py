"""Who is to hear of which resource. One task checks each watched URI, however many watch it."""

import logging
from collections.abc import Collection
from typing import NoReturn

import trio

from mms.errors import MmsError
from mms.protocol.bugs import log_bug
from mms.protocol.params import invalid
from mms.protocol.service import Service

logger = logging.getLogger(__name__)

URIS_PER_SUBSCRIBER = 1_000
# Room for the longest name in four-byte characters, percent-encoded.
URI_CHARACTERS = 16_384
# After a check the watcher rests, so that a burst of writes makes one notification. It rests
# longer after a long check, so that many subscribers cannot take most of the server's time.
_SHORTEST_REST = 0.05
_LONGEST_REST = 1.0
_REST_PER_SECOND_SPENT = 4
_UNKNOWN = object()


class _Topic:
    def __init__(self) -> None:
        self.fingerprint = _UNKNOWN
        self.subscribers: set[Subscriber] = set()


class Watcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._topics: dict[str, _Topic] = {}
        self._idle = trio.lowlevel.ParkingLot()

    def add(self, uri: str, subscriber: "Subscriber") -> None:
        self._topics.setdefault(uri, _Topic()).subscribers.add(subscriber)
        self._idle.unpark_all()

    def remove(self, uri: str, subscriber: "Subscriber") -> None:
        subscribers = self._topics[uri].subscribers
        subscribers.remove(subscriber)
        if not subscribers:
            del self._topics[uri]

    async def settle(self, uris: Collection[str]) -> None:
        """Return once any later change to these resources is sure to be noticed."""
        for uri in uris:
            topic = self._topics.get(uri)
            if topic and topic.fingerprint is _UNKNOWN:
                fingerprint = await self._service.fingerprint(uri)
                if topic.fingerprint is _UNKNOWN:
                    topic.fingerprint = fingerprint

    async def run(self) -> NoReturn:
        seen = None
        while True:
            if not self._topics:
                await self._idle.park()
            rest = _LONGEST_REST
            try:
                state = await self._service.wait_for_change(seen)
                started = trio.current_time()
                for uri, topic in list(self._topics.items()):
                    await self._check(uri, topic)
                seen = state
                spent = trio.current_time() - started
                rest = min(rest, _SHORTEST_REST + spent * _REST_PER_SECOND_SPENT)
            except MmsError:
                logger.debug("The memory cannot be read, so subscribers must wait.")
            except Exception as error:
                log_bug("a check for changes", error)
            await trio.sleep(rest)

    async def _check(self, uri: str, topic: _Topic) -> None:
        fingerprint = await self._service.fingerprint(uri)
        before, topic.fingerprint = topic.fingerprint, fingerprint
        if before is not _UNKNOWN and before != fingerprint:
            for subscriber in list(topic.subscribers):
                subscriber.notify(uri)
                # Waking a thousand at once would put them all ahead of the next call.
                await trio.lowlevel.checkpoint()


class Subscriber:
    """Yields the URIs that change, until closed. Unread changes to one URI count once."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._uris: set[str] = set()
        self._changed: dict[str, None] = {}
        self._waiting = trio.lowlevel.ParkingLot()
        self._closed = False

    def subscribe(self, uris: Collection[str]) -> None:
        if len(self._uris.union(uris)) > URIS_PER_SUBSCRIBER:
            raise invalid(f"No more than {URIS_PER_SUBSCRIBER:,} resources can be watched at once.")
        if any(len(uri) > URI_CHARACTERS for uri in uris):
            raise invalid(f"A URI can have at most {URI_CHARACTERS:,} characters.")
        if not self._closed:
            for uri in uris:
                self._uris.add(uri)
                self._watcher.add(uri, self)

    def unsubscribe(self, uri: str) -> None:
        if uri in self._uris:
            self._uris.remove(uri)
            self._changed.pop(uri, None)
            self._watcher.remove(uri, self)

    def notify(self, uri: str) -> None:
        if uri in self._uris:
            self._changed[uri] = None
            self._waiting.unpark_all()

    def close(self) -> None:
        self._closed = True
        for uri in list(self._uris):
            self.unsubscribe(uri)
        self._waiting.unpark_all()

    def __aiter__(self) -> "Subscriber":
        return self

    async def __anext__(self) -> str:
        await trio.lowlevel.checkpoint()
        while not self._changed:
            if self._closed:
                raise StopAsyncIteration
            await self._waiting.park()
        uri = next(iter(self._changed))
        del self._changed[uri]
        return uri
