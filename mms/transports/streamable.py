"""Streamable HTTP: one endpoint for both eras.

A legacy client opens a session with `initialize`, posts to it, and may hold a GET stream for
notifications; a stateless server keeps no sessions and offers no stream. A modern client only
posts, and cancels a request by hanging up.
"""

from contextlib import AbstractAsyncContextManager, closing
from typing import Any, cast

import trio

from mms.protocol import jsonrpc, revisions
from mms.protocol.asgi import JSON, Headers, Receive, Refusal, Scope, Send, header, login_id, reply
from mms.protocol.dispatcher import Answer, Dispatcher, Session, Work, response_to, unsupported
from mms.protocol.jsonrpc import INVALID_REQUEST, Id, Request, RpcError
from mms.protocol.revisions import LEGACY, MODERN
from mms.transports.events import EVENT_STREAM, EventStream, Streams, cancel_on_disconnect, event
from mms.transports.posts import (
    accepts,
    check_mirrored_headers,
    read_message,
    rpc_refusal,
    terms_of,
    wrong_method,
)
from mms.transports.sessions import Lease, Sessions

_SESSION_HEADER = "mcp-session-id"
_MODERN_STATUS = {jsonrpc.UNSUPPORTED_VERSION: 400, jsonrpc.METHOD_NOT_FOUND: 404}


class _Call:
    """One HTTP request to the endpoint."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.scope = scope
        self.receive = receive
        self.send = send
        self.login = login_id(scope)
        self.version = header(scope, "mcp-protocol-version")
        self.session_id = header(scope, _SESSION_HEADER)
        self.accept = header(scope, "accept")
        self.takes_json = accepts(self.accept, JSON)
        # An error reply needs these two, which are filled in as the request is parsed.
        self.revision = self.version or revisions.ASSUMED
        self.id: Id | None = None

    def refusal(self, status: int, error: RpcError) -> Refusal:
        if error.id is None:
            error.id = self.id
        return rpc_refusal(status, error, self.revision)

    def require_events(self) -> None:
        if not accepts(self.accept, EVENT_STREAM):
            raise Refusal(406, f"The Accept header must allow {EVENT_STREAM}.")

    def check_version(self) -> None:
        if self.version is not None and self.version not in revisions.SUPPORTED:
            raise self.refusal(400, unsupported(self.version))

    async def answer(self, answer: Answer) -> None:
        if answer is None:
            await reply(self.send, 202)
        else:
            await self.respond(await response_to(answer))

    async def respond(self, message: bytes | None, headers: Headers = ()) -> None:
        if message is None:
            # The request was cancelled. Only a stream can end without a response.
            await reply(self.send, 200, headers=[("content-type", EVENT_STREAM)])
        elif self.takes_json:
            await reply(self.send, 200, message, JSON, headers)
        else:
            await reply(self.send, 200, event(message), EVENT_STREAM, headers)


class StreamableHttp:
    """The ASGI app."""

    def __init__(
        self, dispatcher: Dispatcher, streams: Streams, path: str, *, stateless: bool = False
    ) -> None:
        self._dispatcher = dispatcher
        self._streams = streams
        self._path = path
        self._stateless = stateless
        self._sessions = Sessions()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].rstrip("/") != self._path.rstrip("/"):
            raise Refusal(404, f"Nothing is here. MCP is served at {self._path}.")
        call = _Call(scope, receive, send)
        if scope["method"] == "POST":
            await self._post(call)
        elif self._stateless or call.version == MODERN:
            raise wrong_method("POST")
        elif scope["method"] == "GET":
            await self._stream_updates(call, self._lease(call))
        elif scope["method"] == "DELETE":
            self._sessions.end(self._lease(call))
            await reply(send, 200)
        else:
            raise wrong_method("GET, POST, DELETE")

    async def _post(self, call: _Call) -> None:
        if not call.takes_json:
            call.require_events()
        body = await read_message(call.scope, call.receive)
        try:
            value = jsonrpc.parse(body)
            if isinstance(value, list):
                return await self._post_batch(call, value)
            request = jsonrpc.interpret(value)
        except RpcError as error:
            self._find(call)
            raise call.refusal(400, error) from None
        if request is None:
            if call.version == MODERN:
                raise call.refusal(400, RpcError(INVALID_REQUEST, "No request awaits a response."))
            self._session(call)
            return await call.answer(None)
        call.id = request.id
        if revisions.is_modern(request.params):
            return await self._post_modern(call, request)
        if request.method == "initialize" and request.id is not None:
            return await self._initialize(call, request)
        if call.version == MODERN:
            return await self._post_modern(call, request)
        return await call.answer(self._session(call).handle_request(request))

    async def _post_batch(self, call: _Call, values: list[Any]) -> None:
        modern = call.version == MODERN
        session = self._new_session(call, MODERN) if modern else self._session(call)
        await call.answer(session.begin_batch(values))

    async def _initialize(self, call: _Call, request: Request) -> None:
        session = self._new_session(call, revisions.ASSUMED if self._stateless else None)
        try:
            response = cast(bytes, session.begin(request))
        except RpcError as error:
            return await call.respond(session.refuse(error))
        if self._stateless:
            return await call.respond(response)
        lease = self._sessions.add(session, call.login)
        return await call.respond(response, [(_SESSION_HEADER, lease.id)])

    async def _post_modern(self, call: _Call, request: Request) -> None:
        call.revision = MODERN
        if request.id is None:
            return await call.answer(None)
        try:
            check_mirrored_headers(call.scope, request)
        except RpcError as error:
            raise call.refusal(400, error) from None
        if request.method == "subscriptions/listen":
            call.require_events()
        session = self._new_session(call, MODERN)
        try:
            answer = session.begin(request)
        except RpcError as error:
            if error.code in _MODERN_STATUS:
                raise call.refusal(_MODERN_STATUS[error.code], error) from None
            answer = session.refuse(error)
        if not isinstance(answer, Work):
            await call.answer(answer)
        elif answer.calls:
            await call.respond(await _response_unless_abandoned(answer, call.receive))
        else:
            with closing(session):
                async with self._open_stream(call, session) as stream:
                    await answer.finish(stream.emit)
        return None

    async def _stream_updates(self, call: _Call, lease: Lease) -> None:
        call.require_events()
        async with self._open_stream(call, lease.session) as stream:
            # A client that asks again has usually lost its first stream without our noticing.
            if lease.stream:
                lease.stream.cancel()
            lease.stream = stream.scope
            try:
                await lease.session.send_updates(stream.emit)
            finally:
                if lease.stream is stream.scope:
                    lease.stream = None
                self._sessions.touch(lease)

    def _open_stream(
        self, call: _Call, session: Session
    ) -> AbstractAsyncContextManager[EventStream]:
        """The stream ends when its token does, and the client opens another with a fresh one."""
        login = call.scope.get("login")
        return self._streams.open(session, call.receive, call.send, login and login.token_is_live)

    def _session(self, call: _Call) -> Session:
        if not self._stateless:
            return self._lease(call).session
        call.check_version()
        return self._new_session(call, call.revision)

    def _new_session(self, call: _Call, stateless: str | None) -> Session:
        return Session(self._dispatcher, stateless, terms_of(call.scope))

    def _lease(self, call: _Call) -> Lease:
        call.check_version()
        if lease := self._find(call):
            return lease
        if call.session_id:
            status, reason = 404, 'Unknown session. Send "initialize" to start another.'
        else:
            status, reason = 400, 'Send the Mcp-Session-Id header that "initialize" returned.'
        raise call.refusal(status, RpcError(INVALID_REQUEST, reason))

    def _find(self, call: _Call) -> Lease | None:
        lease = self._sessions.find(call.session_id or "", call.login)
        if lease and call.version in (None, *LEGACY):
            call.revision = lease.session.revision
        return lease


async def _response_unless_abandoned(work: Work, receive: Receive) -> bytes | None:
    response = None
    async with trio.open_nursery() as nursery:
        nursery.start_soon(cancel_on_disconnect, receive, nursery.cancel_scope)
        response = await response_to(work)
        nursery.cancel_scope.cancel()
    return response
