"""Streamable HTTP, with or without a session."""

import base64
import contextlib
import re

import trio

from ..messages import Json, dig
from ..spec import MODERN, V2025_06, VERSION_KEY
from ..target import Target
from ..verdicts import Failure
from .http import EVENT_STREAM, JSON, Headers, HttpClient, HttpExchange, Request
from .inbox import Observer

NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}


def in_base64(value: str) -> str:
    return f"=?base64?{base64.b64encode(value.encode(errors='replace')).decode()}?="


class StreamableLink:
    def __init__(
        self, target: Target, nursery: trio.Nursery, observer: Observer, revision: str
    ) -> None:
        self.http = HttpClient(target, nursery)
        self.session: str | None = None
        self.alive = True
        self._observer = observer
        self._revision = revision

    async def open(self) -> None:
        """Each request makes its own connection."""

    async def send(self, data: bytes, about: Json) -> HttpExchange:
        exchange = await self.http.fetch(self.request("POST", data, about), self._observer)
        if dig(about, "method") == "initialize":
            self.session = exchange.headers.get("mcp-session-id")
        return exchange

    def request(
        self, method: str, body: bytes = b"", about: Json = None, changes: Headers | None = None
    ) -> Request:
        """Build what a correct client would send, but for `changes` to its headers."""
        headers = {
            "Accept": EVENT_STREAM if method == "GET" else f"{JSON}, {EVENT_STREAM}",
            "Content-Type": JSON if method == "POST" else None,
            "Mcp-Session-Id": self.session,
            **self.http.credentials,
            **self._protocol_headers(about),
            **(changes or {}),
        }
        return Request(method, self.http.target.address, headers, body)

    async def open_stream(self, changes: Headers | None = None) -> HttpExchange:
        return await self.http.fetch(self.request("GET", changes=changes), self._observer)

    async def resume(self, exchange: HttpExchange) -> HttpExchange | None:
        """Pick up a stream that the server closed early, if it left an event id to go by."""
        ids = [event.id for event in exchange.events if event.id]
        if not ids or not exchange.inbox.ended or self._revision in MODERN:
            return None
        await trio.sleep(exchange.parser.retry_ms / 1000)
        resumed = await self.open_stream({"Last-Event-ID": ids[-1]})
        resumed.sent = exchange.sent
        return resumed

    async def end_session(self) -> HttpExchange:
        self.alive = False
        return await self.http.fetch(self.request("DELETE"))

    async def aclose(self) -> None:
        self.http.close()
        if self.session and self.alive:
            with contextlib.suppress(Failure), trio.move_on_after(self.http.target.grace):
                await self.end_session()
            self.http.close()

    def _protocol_headers(self, message: Json) -> Headers:
        method = dig(message, "method")
        if self._revision not in MODERN:
            wanted = self._revision >= V2025_06 and method != "initialize"
            return {"MCP-Protocol-Version": self._revision if wanted else None}
        name = dig(message, "params", NAMED_BY[method]) if method in NAMED_BY else None
        if name is not None and not re.fullmatch(r"(?!=\?base64\?)[!-~]+", name):
            name = in_base64(name)
        return {
            "MCP-Protocol-Version": dig(message, "params", "_meta", VERSION_KEY) or self._revision,
            "Mcp-Method": method,
            "Mcp-Name": name,
        }
