"""`mms ui --url`: passing the page's requests to a server, whose token no browser sees."""

import http.client
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TypeVar

import trio

from mms.cli.remote import Server, ServerError
from mms.protocol.asgi import JSON, App, Receive, Refusal, Scope, Send, header, start_reply
from mms.transports.events import cancel_on_disconnect
from mms.transports.posts import read_message, wrong_method

T = TypeVar("T")

_MIRRORED_HEADERS = ("mcp-protocol-version", "mcp-method", "mcp-name")
_CHUNK_BYTES = 64 * 1024


def relay(server: Server) -> App:
    return partial(_relay, server)


async def _relay(server: Server, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["method"] != "POST":
        raise wrong_method("POST")
    body = await read_message(scope, receive)
    headers = {name: value for name in _MIRRORED_HEADERS if (value := header(scope, name))}
    opened = ExitStack()
    try:
        connection = opened.enter_context(closing(await trio.to_thread.run_sync(server.connect)))
        wait = partial(_wait, connection.sock)
        response = opened.enter_context(await wait(lambda: server.post(connection, body, headers)))
        kind = response.getheader("Content-Type", JSON)
        await start_reply(send, 200, [("content-type", kind), ("cache-control", "no-store")])
        async with trio.open_nursery() as nursery:
            nursery.start_soon(cancel_on_disconnect, receive, nursery.cancel_scope)
            with suppress(OSError, http.client.HTTPException):  # the page asks again
                while chunk := await wait(lambda: response.read1(_CHUNK_BYTES)):
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            nursery.cancel_scope.cancel()
    except ServerError as error:
        raise Refusal(502, str(error)) from None
    except (OSError, http.client.HTTPException) as error:
        raise Refusal(502, str(server.no_answer(error))) from None
    finally:
        # Closing waits for a read that was abandoned. On Windows, that read outlasts our shutdown
        # of the socket, until the server hangs up too.
        trio.lowlevel.start_thread_soon(opened.close, lambda _: None)
    await send({"type": "http.response.body"})


async def _wait(link: socket.socket, blocking: Callable[[], T]) -> T:
    """Run socket I/O on a thread. Only shutting the socket down can get that thread back early."""
    try:
        return await trio.to_thread.run_sync(blocking, abandon_on_cancel=True)
    except trio.Cancelled:
        with suppress(OSError):
            link.shutdown(socket.SHUT_RDWR)
        raise
