"""An MCP client for one revision that hides nothing and remembers everything."""

import contextlib
import itertools
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace

import trio

from . import spec
from .links.http import Headers, HttpExchange
from .links.inbox import Exchange, Frame, Link
from .links.sse import SseLink
from .links.stdio import StdioLink
from .links.streamable import StreamableLink
from .messages import (
    Json,
    Message,
    dig,
    encode,
    is_anonymous_error,
    is_request,
    is_response,
    members,
    notification,
    same,
    show,
)
from .shapes import BadShape, parse_result
from .target import Target, Transport
from .verdicts import Failure, Skip

CLIENT_INFO = {"name": "mcp-conformance", "version": "1"}


@dataclass
class Journal:
    """All that passed, over every connection, for the rules that bind every message."""

    frames: list[Frame] = field(default_factory=list)
    requests: dict[str, Message] = field(default_factory=dict)
    malformed: int = 0  # each of these entitles the server to one error without an id

    def request_for(self, request_id: Json) -> Message | None:
        return self.requests.get(show(request_id))


@dataclass(frozen=True)
class Reply:
    request: Message
    exchange: Exchange
    message: Message
    revision: str

    @property
    def succeeded(self) -> bool:
        return "result" in self.message

    @property
    def code(self) -> Json:
        return dig(self.message, "error", "code")

    def failure(self, expected: str, received: str | None = None) -> Failure:
        status = self.exchange.status
        whole = (f"HTTP {status} " if status else "") + show(self.message)
        return self.exchange.failure(expected, received or whole)

    def require(self, condition: object, expected: str) -> None:
        if not condition:
            raise self.failure(expected)

    def require_error(self, *codes: int) -> None:
        self.require(self.code in codes, "error " + " or ".join(map(str, codes)))

    def result(self) -> Message:
        self.require(isinstance(self.message.get("result"), dict), "a result")
        return members(self.message["result"])

    def require_valid_result(self) -> None:
        try:
            parse_result(self.request["method"], self.revision, self.result())
        except BadShape as error:
            raise self.failure(str(error)) from error


class Client:
    """Checks share one connection, which is replaced whenever it can no longer be trusted."""

    link: Link
    greeting: Reply  # the answer to `initialize` or `server/discover`

    def __init__(self, target: Target, revision: str, nursery: trio.Nursery) -> None:
        self.target = target
        self.revision = revision
        self.modern = revision in spec.MODERN
        self.journal = Journal()
        self.findings: dict[object, object] = {}
        self._nursery = nursery
        self._ids = itertools.count(1)
        self._open = False
        self._greeted = False

    async def open(self) -> None:
        """Replace the connection with one on which nothing has been said."""
        await self.close()
        match self.target.transport:
            case Transport.STDIO:
                self.link = StdioLink(self.target, self._nursery, self._observe)
            case Transport.HTTP:
                self.link = StreamableLink(self.target, self._nursery, self._observe, self.revision)
            case Transport.SSE:
                self.link = SseLink(self.target, self._nursery, self._observe)
        self._open = True
        await self.link.open()

    async def close(self) -> None:
        was_open, self._open, self._greeted = self._open, False, False
        if was_open:
            with trio.CancelScope(shield=True):
                await self.link.aclose()

    async def connect(self) -> None:
        """Make a new connection ready for use. Raises Skip if the revision is not offered."""
        await self.open()
        await (self._discover() if self.modern else self._shake_hands())
        self._greeted = True

    async def ensure_connected(self) -> None:
        if not (self._greeted and self.link.alive):
            await self.connect()

    async def _shake_hands(self) -> None:
        self.greeting = await self.initialize(self.revision)
        if not self.greeting.succeeded and self.greeting.exchange.status in (None, 200, 400):
            raise Skip(f"initialize got the error {show(self.greeting.message.get('error'))}")
        offered = self.greeting.result().get("protocolVersion")
        if isinstance(offered, str) and offered != self.revision:
            raise Skip(f"the server answers initialize with {offered}")
        await self.send(notification("notifications/initialized"))

    async def _discover(self, *, is_retry: bool = False) -> None:
        started = trio.current_time()
        try:
            self.greeting = await self.ask("server/discover")
            # Before this revision no result had a type, so one that has gives the server away.
            if self.greeting.succeeded or (
                self.greeting.code == spec.METHOD_NOT_FOUND
                and dig((await self.ask("tools/list")).message, "result", "resultType")
            ):
                return
            raise self.greeting.failure("a result")
        except Failure as failure:
            # An older server may say anything or, on a shared stream, nothing.
            unreached = self.target.transport is Transport.HTTP and failure.status is None
            if unreached or failure.status in (401, 403):
                raise
            # Silence may also be a slow first start, as of a launcher that installs the server.
            silent = trio.current_time() - started >= self.target.timeout
            if silent and not is_retry and self.target.transport is Transport.STDIO:
                await self.open()
                await self._discover(is_retry=True)
                return
            raise Skip(f"server/discover got: {failure.received}") from failure

    async def initialize(self, revision: str, capabilities: Message | None = None) -> Reply:
        params = {
            "protocolVersion": revision,
            "capabilities": capabilities or {},
            "clientInfo": CLIENT_INFO,
        }
        return await self.ask("initialize", params)

    @contextlib.asynccontextmanager
    async def another(
        self, revision: str | None = None, *, token: bool = True
    ) -> AsyncIterator["Client"]:
        """A second client, not yet connected, with a journal of its own."""
        target = self.target if token else replace(self.target, bearer=None)
        other = Client(target, revision or self.revision, self._nursery)
        try:
            yield other
        finally:
            await other.close()

    def capability(self, *path: str) -> Json:
        return dig(self.greeting.message, "result", "capabilities", *path)

    def need(self, *path: str) -> None:
        if self.capability(*path) in (None, False):
            raise Skip(f"the server does not declare {'.'.join(path)}")

    def request(self, method: str, params: Message | None = None, **meta: Json) -> Message:
        if self.modern:
            meta = {
                spec.VERSION_KEY: self.revision,
                spec.CAPABILITIES_KEY: {},
                spec.CLIENT_INFO_KEY: CLIENT_INFO,
            } | meta
        # None takes a usual key out.
        if meta := {key: value for key, value in meta.items() if value is not None}:
            params = {**(params or {}), "_meta": meta}
        return {"jsonrpc": "2.0", "id": next(self._ids)} | notification(method, params)

    def simplest(self, **meta: Json) -> Message:
        """A request that every server of this revision answers, and that does nothing."""
        return self.request("server/discover" if self.modern else "ping", **meta)

    def expect(self, *requests: Message) -> None:
        """Note requests as sent, so that their responses are not taken for strays."""
        self.journal.requests |= {show(request["id"]): request for request in requests}

    async def send(self, message: Message) -> Exchange:
        if is_request(message):
            self.expect(message)
        return await self.link.send(encode(message), message)

    async def ask(self, method: str, params: Message | None = None) -> Reply:
        return await self.call(self.request(method, params))

    async def call(self, request: Message) -> Reply:
        return await self.reply(request, await self.send(request))

    async def call_together(self, requests: list[Message]) -> list[Reply]:
        """Send every request before waiting for any."""
        exchanges: dict[int, Exchange | Failure] = {}

        async def send(index: int) -> None:
            try:
                exchanges[index] = await self.send(requests[index])
            except Failure as failure:
                exchanges[index] = failure

        async with trio.open_nursery() as nursery:
            for index in range(len(requests)):
                nursery.start_soon(send, index)
        replies = []
        for index, exchange in sorted(exchanges.items()):
            if isinstance(exchange, Failure):
                raise exchange
            replies.append(await self.reply(requests[index], exchange))
        return replies

    async def reply(self, request: Message, exchange: Exchange) -> Reply:
        wanted = answers(request, anonymously=exchange.status is not None)
        message = await exchange.wait(wanted, self.target.timeout)
        with trio.move_on_after(self.target.timeout):
            while not message and (resumed := await self._resume(exchange)):
                exchange = resumed
                message = await exchange.wait(wanted, self.target.timeout)
        if not message:
            self._greeted = False
            raise exchange.failure(f"a response with id {show(request['id'])}")
        return Reply(request, exchange, message, self.revision)

    async def _resume(self, exchange: Exchange) -> Exchange | None:
        if isinstance(self.link, StreamableLink) and isinstance(exchange, HttpExchange):
            return await self.link.resume(exchange)
        return None

    async def cancel(self, request: Message, exchange: Exchange) -> None:
        if self.modern and isinstance(exchange, HttpExchange):
            exchange.close()
        else:
            await self.send(notification("notifications/cancelled", {"requestId": request["id"]}))

    async def settle(self) -> None:
        """Make one round trip, by the end of which earlier messages have been read."""
        await self.call(self.simplest())

    async def http(
        self, method: str, message: Message | None = None, changes: Headers | None = None
    ) -> HttpExchange:
        """Make an HTTP request with some headers changed. The journal does not hear of it."""
        assert isinstance(self.link, StreamableLink | SseLink)
        if message and is_request(message):
            self.expect(message)  # on HTTP+SSE its response may yet come down the stream
        body = encode(message) if message else b""
        return await self.link.http.fetch(self.link.request(method, body, message, changes))

    def _observe(self, frame: Frame) -> None:
        self.journal.frames.append(frame)
        for message in frame.messages:
            if is_request(message) and not self.modern and self._open:
                self._nursery.start_soon(self._answer, self.link, message)

    async def _answer(self, link: Link, request: Message) -> None:
        unknown = {"error": {"code": spec.METHOD_NOT_FOUND, "message": "Method not found"}}
        outcome = {"result": {}} if request["method"] == "ping" else unknown
        with contextlib.suppress(Failure):
            await link.send(encode({"jsonrpc": "2.0", "id": request["id"], **outcome}), None)


def answers(request: Message, *, anonymously: bool = False) -> Callable[[Message], bool]:
    """Match the request's response and, if asked to, an error that could not name it."""
    return lambda message: (
        (is_response(message) and same(message.get("id"), request["id"]))
        or (anonymously and is_anonymous_error(message))
    )
