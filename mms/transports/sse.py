"""HTTP+SSE, the transport of 2024-11-05: messages are posted, and answered on one stream."""

from collections.abc import Hashable
from typing import NamedTuple
from urllib.parse import parse_qs

import trio

from mms import limits
from mms.protocol import jsonrpc
from mms.protocol.asgi import Receive, Refusal, Scope, Send, login_id, reply
from mms.protocol.dispatcher import Dispatcher, Session
from mms.transports.duplex import Duplex
from mms.transports.events import Streams, event
from mms.transports.posts import read_message, rpc_refusal, terms_of, wrong_method
from mms.transports.sessions import new_session_id, too_many_sessions

STREAM_PATH = "/sse"
MESSAGE_PATH = "/message"


class _Connection(NamedTuple):
    session: Session
    duplex: Duplex
    login: Hashable


class HttpSse:
    """The ASGI app. A session lives as long as its stream."""

    def __init__(self, dispatcher: Dispatcher, streams: Streams) -> None:
        self._dispatcher = dispatcher
        self._streams = streams
        self._connections: dict[str, _Connection] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        routes = {STREAM_PATH: ("GET", self._stream), MESSAGE_PATH: ("POST", self._post)}
        route = routes.get(scope["path"].rstrip("/"))
        if route is None:
            raise Refusal(404, f"Nothing is here. MCP is served at {STREAM_PATH}.")
        method, handler = route
        if scope["method"] != method:
            raise wrong_method(method)
        await handler(scope, receive, send)

    async def _stream(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(self._connections) >= limits.SESSIONS:
            raise too_many_sessions()
        id, session = new_session_id(), Session(self._dispatcher, terms=terms_of(scope))
        address = f"{scope['root_path']}{MESSAGE_PATH}?sessionId={id}"
        # Ending with its token would cost the client its session every hour.
        login = scope.get("login")
        async with (
            self._streams.open(session, receive, send, login and login.is_live) as stream,
            trio.open_nursery() as calls,
        ):
            duplex = Duplex(stream.emit, calls)
            self._connections[id] = _Connection(session, duplex, login_id(scope))
            try:
                await stream.write(event(address.encode(), b"endpoint"))
                await session.send_updates(stream.emit)
            finally:
                del self._connections[id]
                session.close()

    async def _post(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = await read_message(scope, receive)
        ids = parse_qs(scope["query_string"].decode("latin-1")).get("sessionId")
        if not ids:
            raise Refusal(400, f"Post to the address that the stream at {STREAM_PATH} gave.")
        connection = self._connections.get(ids[0])
        if connection is None or connection.login != login_id(scope):
            raise Refusal(404, f"Unknown session. Open {STREAM_PATH} to start another.")
        session, duplex, _ = connection
        try:
            value = jsonrpc.parse(body)
        except jsonrpc.RpcError as error:
            raise rpc_refusal(400, error, session.revision) from None
        await duplex.deliver(session.handle(value), len(body))
        await reply(send, 202)
