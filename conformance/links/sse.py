"""HTTP+SSE, the transport of 2024-11-05: one event stream, and an endpoint to post to."""

import re
from urllib.parse import urljoin, urlsplit

import trio

from ..messages import Json, as_text
from ..target import Target, origin
from .http import EVENT_STREAM, JSON, Headers, HttpClient, HttpExchange, Request
from .inbox import Exchange, Observer


class SseLink:
    stream: HttpExchange

    def __init__(self, target: Target, nursery: trio.Nursery, observer: Observer) -> None:
        self.http = HttpClient(target, nursery)
        self._observer = observer
        self._endpoint = ""

    @property
    def alive(self) -> bool:
        return bool(self._endpoint) and not self.stream.inbox.ended

    async def open(self) -> None:
        target = self.http.target
        stream = self.stream = await self.http.fetch(self.request("GET"), self._observer)
        stream.require(stream.streams, f"HTTP 200 with {EVENT_STREAM}")
        await stream.inbox.until(lambda: announced_endpoint(stream), target.timeout)
        endpoint = announced_endpoint(stream)
        if not endpoint:
            raise stream.failure("an `endpoint` event")
        if not is_uri(endpoint):
            raise stream.failure("an endpoint that is a URI", endpoint)
        url = urljoin(target.address, endpoint)
        # The token goes to the endpoint too, so it has to be the server that the user named.
        if origin(url) != origin(target.address):
            raise stream.failure("an endpoint on the stream's own origin", endpoint)
        self._endpoint = url

    async def send(self, data: bytes, about: Json) -> Exchange:
        on_stream = Exchange(as_text(data), self.stream.inbox)
        posted = await self.http.fetch(self.request("POST", data))
        return on_stream if posted.succeeded else posted

    def request(
        self, method: str, body: bytes = b"", about: Json = None, changes: Headers | None = None
    ) -> Request:
        """Build what a correct client would send, but for `changes` to its headers."""
        url, usual = (
            (self._endpoint, {"Content-Type": JSON})
            if method == "POST"
            else (self.http.target.address, {"Accept": EVENT_STREAM})
        )
        return Request(method, url, {**usual, **self.http.credentials, **(changes or {})}, body)

    async def aclose(self) -> None:
        self.http.close()


def announced_endpoint(stream: HttpExchange) -> str | None:
    return next((as_text(event.data) for event in stream.events if event.name == "endpoint"), None)


def is_uri(text: str) -> bool:
    try:
        urlsplit(text)
    except ValueError:
        return False
    return not re.search(r'[\s"<>\\{}]', text)
