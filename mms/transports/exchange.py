"""The outermost ASGI layer: every request is read, answered, and logged if it fails.

Apps inside it see only HTTP requests. They may raise Refusal, leave a body unread, and set
`scope["reply_headers"]` to add headers to whatever is sent.
"""

import logging
from contextlib import suppress
from functools import partial

import h11
import trio

from mms.protocol.asgi import JSON, TEXT, App, Event, Receive, Refusal, Scope, Send, reply
from mms.protocol.bugs import APOLOGY, log_bug
from mms.protocol.params import shorten

logger = logging.getLogger(__name__)

# Most clients finish sending before they read, so an early reply would reach them as a reset.
_DRAIN_SECONDS = 5


def complete_exchanges(app: App) -> App:
    return partial(_serve, app)


async def _serve(app: App, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        await _Exchange(scope, receive, send).run(app)
    else:
        # Hypercorn may have refused this WebSocket already, and would log a traceback.
        with suppress(h11.LocalProtocolError):
            await send({"type": "websocket.close"})


class _Exchange:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope = scope
        self._receive = receive
        self._send = send
        self._is_read = False
        self._status = 0
        self._reason = ""

    async def run(self, app: App) -> None:
        try:
            await app(self._scope, self.receive, self.send)
        except Refusal as refusal:
            await self._refuse(refusal)
        except Exception as error:
            log_bug("an HTTP request", error)
            if not self._status:
                await self._refuse(Refusal(500, APOLOGY))

    async def receive(self) -> Event:
        event = await self._receive()
        if not event.get("more_body"):
            self._is_read = True
        return event

    async def send(self, event: Event) -> None:
        if event["type"] == "http.response.start":
            await self._prepare(event)
        if self._is_read:
            await self._send(event)
            return
        # Hypercorn queues its last event behind the unread body, and would wait for ever.
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._drain)
            await self._send(event)
            nursery.cancel_scope.cancel()

    async def _prepare(self, start: Event) -> None:
        self._status = start["status"]
        if added := self._scope.get("reply_headers"):
            encoded = [(name.encode(), value.encode("latin-1")) for name, value in added]
            start["headers"] = [*start["headers"], *encoded]
        if self._status >= 400:
            self._log_failure()
        if not self._is_read:
            with trio.move_on_after(_DRAIN_SECONDS):
                await self._drain()

    async def _drain(self) -> None:
        while not self._is_read:
            await self.receive()

    async def _refuse(self, refusal: Refusal) -> None:
        self._reason = str(refusal)
        body = refusal.json or f"{refusal}\n".encode(errors="replace")
        headers = [*refusal.headers, ("x-content-type-options", "nosniff")]
        await reply(self.send, refusal.status, body, JSON if refusal.json else TEXT, headers)

    def _log_failure(self) -> None:
        # The query is left out, since it can hold a session id or an OAuth code.
        request = shorten(f"{self._scope['method']} {self._scope['path']}")
        line = f"{request} from {self._scope['client'][0]}: {self._status} {self._reason}"
        logger.info("%s", "".join(c if c.isprintable() else "?" for c in line.rstrip()))
