"""Server-sent events: a reply that stays open for a session's messages."""

import itertools
import math
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple

import trio

from mms.protocol import jsonrpc
from mms.protocol.asgi import Receive, Send, start_reply
from mms.protocol.dispatcher import Session

EVENT_STREAM = "text/event-stream"
# A quiet stream asks this often whether its login still holds. Each check costs a look-up, so
# with hundreds of streams open they ask less often.
RECHECK_SECONDS = 0.5
_RECHECKS_PER_SECOND = 100
_LONGEST_RECHECK_SECONDS = 5

_HEADERS = [
    ("content-type", EVENT_STREAM),
    ("cache-control", "no-cache, no-transform"),
    ("x-accel-buffering", "no"),
]
_COMMENT = b": keep-alive\n\n"


def event(data: bytes, name: bytes = b"message") -> bytes:
    return b"event: %b\ndata: %b\n\n" % (name, data)


async def cancel_on_disconnect(receive: Receive, scope: trio.CancelScope) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    scope.cancel()


class EventStream(NamedTuple):
    """Nothing is queued here: a write waits while the client is not reading."""

    send: Send
    # Cancelling this ends the stream.
    scope: trio.CancelScope
    is_allowed: Callable[[], bool] | None

    async def emit(self, message: bytes) -> None:
        if self.is_allowed and not self.is_allowed():
            self.scope.cancel()
            return
        await self.write(event(message))

    async def write(self, data: bytes) -> None:
        await self.send({"type": "http.response.body", "body": data, "more_body": True})


class Streams:
    """Opens a server's streams. A `heartbeat` of 0 seconds is none."""

    def __init__(self, heartbeat: float, stop: trio.Event) -> None:
        self._heartbeat = heartbeat or math.inf
        self._stop = stop
        self._ping_ids = itertools.count(1)
        self._watched = 0

    @asynccontextmanager
    async def open(
        self, session: Session, receive: Receive, send: Send, is_allowed: Callable[[], bool] | None
    ) -> AsyncIterator[EventStream]:
        """The block is cancelled if the client leaves or is no longer allowed.

        A stopping server closes the session.
        """
        await start_reply(send, 200, _HEADERS)
        async with trio.open_nursery() as nursery:
            stream = EventStream(send, nursery.cancel_scope, is_allowed)
            nursery.start_soon(cancel_on_disconnect, receive, nursery.cancel_scope)
            nursery.start_soon(self._beat_until_stopped, session, stream)
            if is_allowed:
                nursery.start_soon(self._cancel_when_barred, is_allowed, nursery.cancel_scope)
            yield stream
            nursery.cancel_scope.cancel()
        await send({"type": "http.response.body"})

    async def _cancel_when_barred(
        self, is_allowed: Callable[[], bool], scope: trio.CancelScope
    ) -> None:
        self._watched += 1
        try:
            while is_allowed():
                crowded = min(self._watched / _RECHECKS_PER_SECOND, _LONGEST_RECHECK_SECONDS)
                await trio.sleep(max(RECHECK_SECONDS, crowded))
        finally:
            self._watched -= 1
        scope.cancel()

    async def _beat_until_stopped(self, session: Session, stream: EventStream) -> None:
        while True:
            with trio.move_on_after(self._heartbeat):
                await self._stop.wait()
                session.close()
                return
            if session.accepts_pings:
                await stream.emit(jsonrpc.ping(next(self._ping_ids)))
            else:
                await stream.write(_COMMENT)
