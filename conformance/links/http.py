"""One HTTP/1.1 request on a connection of its own."""

import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

import h11
import trio

from ..messages import as_text, dig
from ..target import Target, origin
from ..verdicts import Failure
from .events import Event, EventParser
from .inbox import FLOODED, Exchange, Frame, Inbox, Observer

JSON = "application/json"
EVENT_STREAM = "text/event-stream"

# A header whose value is None is left out, which lets a check remove one of the usual ones.
Headers = Mapping[str, str | None]

NETWORK_ERRORS = (OSError, UnicodeError, trio.BrokenResourceError, h11.ProtocolError)
UNREMARKABLE_HEADERS = ("accept", "content-type")
TELLING_HEADERS = ("content-type", "location", "www-authenticate", "mcp-session-id")


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: Headers
    body: bytes = b""

    def __str__(self) -> str:
        shown = [
            f"[{name}: {value}]"
            for name, value in self.headers.items()
            if value is not None and name.lower() not in UNREMARKABLE_HEADERS
        ]
        return " ".join([self.method, self.path, *shown, as_text(self.body)]).rstrip()

    @property
    def path(self) -> str:
        parts = urlsplit(self.url)
        path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        return quote(path, safe=string.punctuation, errors="replace")

    def head(self) -> h11.Request:
        given = {name: value for name, value in self.headers.items() if value is not None}
        if self.method == "POST" and "Transfer-Encoding" not in given:
            given["Content-Length"] = str(len(self.body))
        host = urlsplit(self.url).netloc.rpartition("@")[2].encode("idna")
        headers = [(name.encode(), value.encode()) for name, value in given.items()]
        return h11.Request(
            method=self.method, target=self.path, headers=[(b"Host", host), *headers]
        )


class HttpExchange(Exchange):
    """A request and its response. An event stream goes on filling the inbox until closed."""

    status: int

    def __init__(self, request: Request, observer: Observer | None) -> None:
        super().__init__(str(request), Inbox(observer))
        self.status = 0
        self.headers: dict[str, str] = {}
        self.body = b""
        self.events: list[Event] = []
        self.parser = EventParser()
        self.reading = trio.CancelScope()

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    @property
    def streams(self) -> bool:
        return self.succeeded and self.media_type == EVENT_STREAM

    def close(self) -> None:
        self.reading.cancel()

    def received(self) -> str:
        shown = [
            f"[{name}: {value}]" for name, value in self.headers.items() if name in TELLING_HEADERS
        ]
        content = super().received() if self.streams else as_text(self.body)
        return " ".join([f"HTTP {self.status}", *shown, content]).rstrip()

    def require_status(self, *statuses: int) -> None:
        self.require(self.status in statuses, "HTTP " + " or ".join(map(str, statuses)))


@dataclass
class HttpClient:
    """Makes requests, and closes what remains of them."""

    target: Target
    nursery: trio.Nursery
    exchanges: list[HttpExchange] = field(default_factory=list)

    @property
    def credentials(self) -> Headers:
        return {"Authorization": f"Bearer {self.target.bearer}" if self.target.bearer else None}

    async def fetch(self, request: Request, observer: Observer | None = None) -> HttpExchange:
        """Return once the response is whole or, for an event stream, once it has begun."""
        exchange = HttpExchange(request, observer)
        self.exchanges.append(exchange)
        self.nursery.start_soon(_perform, request, exchange)
        await exchange.inbox.until(lambda: exchange.streams, self.target.timeout)
        if exchange.streams or (exchange.status and exchange.inbox.ended):
            return exchange
        exchange.close()
        received = exchange.inbox.ended or f"none within {self.target.timeout:g} s"
        raise Failure(exchange.sent, "a whole HTTP response", received)

    def close(self) -> None:
        for exchange in self.exchanges:
            exchange.close()


async def _perform(request: Request, exchange: HttpExchange) -> None:
    with exchange.reading:
        try:
            stream = await _connect(request.url)
            try:
                await _converse(stream, request, exchange)
            finally:
                await trio.aclose_forcefully(stream)
        except NETWORK_ERRORS as error:
            exchange.inbox.end(f"the connection failed: {error.__cause__ or error}")
    exchange.inbox.end("the stream ended")


async def _connect(url: str) -> trio.abc.Stream:
    address = origin(url)
    assert address
    scheme, host, port = address
    if scheme == "https":
        return await trio.open_ssl_over_tcp_stream(host, port, https_compatible=True)
    return await trio.open_tcp_stream(host, port)


async def _converse(stream: trio.abc.Stream, request: Request, exchange: HttpExchange) -> None:
    connection = h11.Connection(h11.CLIENT)
    parts = (request.head(), h11.Data(data=request.body), h11.EndOfMessage())
    await stream.send_all(b"".join(connection.send(part) or b"" for part in parts))
    body = bytearray()
    size = 0
    while not isinstance(event := await _next_event(stream, connection), h11.EndOfMessage):
        if isinstance(event, h11.Response):
            _take_head(exchange, event)
        elif isinstance(event, h11.Data):
            size += len(event.data)
            if exchange.inbox.flooded(size):
                exchange.inbox.end(FLOODED)
                return
            if exchange.streams:
                _take_events(exchange, bytes(event.data))
            else:
                body += event.data
        exchange.inbox.wake()
    exchange.body = bytes(body)
    frame = Frame(exchange.body, status=exchange.status)
    # The body of an HTTP error is free to be anything, and so is that of a 202.
    if body and (exchange.status == 200 or dig(frame.value, "jsonrpc")):
        exchange.inbox.add(frame)


async def _next_event(stream: trio.abc.Stream, connection: h11.Connection) -> object:
    while (event := connection.next_event()) is h11.NEED_DATA:
        data = await stream.receive_some()
        if not data and connection.their_state is h11.SEND_RESPONSE:
            raise ConnectionError("it was closed without a response")
        connection.receive_data(bytes(data))
    return event


def _take_head(exchange: HttpExchange, response: h11.Response) -> None:
    exchange.status = response.status_code
    for raw_name, raw_value in response.headers:
        name, value = raw_name.decode(), raw_value.decode("latin-1")
        earlier = exchange.headers.get(name)
        exchange.headers[name] = value if earlier is None else f"{earlier}, {value}"


def _take_events(exchange: HttpExchange, chunk: bytes) -> None:
    for event in exchange.parser.feed(chunk):
        exchange.events.append(event)
        if event.data and event.name == "message":
            exchange.inbox.add(Frame(event.data))
