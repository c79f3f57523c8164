"""Handing each accepted connection to hypercorn, so that it fails, idles and ends on its own.

Hypercorn's `serve` would do the accepting too, but there an error on one connection, as from a
malformed upgrade, ends them all, and one whose client has stopped reading cannot be closed.
"""

import logging
import math
import sys
from typing import Any, cast

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext

from mms.protocol.asgi import App, Receive, Scope, Send

logger = logging.getLogger(__name__)

# Also the time allowed for a request's headers. Hypercorn holds a connection this long even
# after its client has closed it, so more would cost descriptors and memory.
IDLE_SECONDS = 10


class Connections:
    def __init__(self, app: App) -> None:
        self._app = app
        self._config = _configure()
        self._context = WorkerContext(max_requests=None)
        self._streams: set[trio.SocketStream] = set()
        self._departures = trio.lowlevel.ParkingLot()

    async def serve(self, stream: trio.SocketStream) -> None:
        watch = _IdleWatch(self._app)
        app = ASGIWrapper(cast(Any, watch))
        peer = "a client that has left"
        self._streams.add(stream)
        try:
            peer = stream.socket.getpeername()[0]
            with watch.scope:
                await TCPServer(app, self._config, self._context, {}, cast(Any, stream)).run()
        except Exception as error:
            # Its message may quote the request.
            logger.info("Dropped a connection from %s after %s.", peer, _name(error))
        finally:
            self._streams.remove(stream)
            self._departures.unpark_all()

    async def wind_down(self) -> None:
        """Close each connection as soon as it has no request to answer, and wait for them all."""
        await self._context.terminated.set()
        while self._streams:
            await self._departures.park()

    def hang_up(self) -> None:
        """Cancelling is not enough, since hypercorn shields a write that waits for its reader."""
        for stream in self._streams:
            stream.socket.close()


class _IdleWatch:
    """An idle timeout: wraps one connection's app, and cancels `scope` if no request comes.

    Hypercorn's own timer stops for good when a client switches protocols and then says nothing.
    """

    def __init__(self, app: App) -> None:
        self._app = app
        self._requests = 0
        self.scope = trio.CancelScope(deadline=trio.current_time() + IDLE_SECONDS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._requests += 1
        self.scope.deadline = math.inf
        try:
            await self._app(scope, receive, send)
        finally:
            self._requests -= 1
            if not self._requests:
                self.scope.deadline = trio.current_time() + IDLE_SECONDS


def _configure() -> Config:
    config = Config()
    config.errorlog = logging.getLogger("hypercorn.error")
    config.include_server_header = False
    config.keep_alive_max_requests = sys.maxsize
    config.keep_alive_timeout = math.inf
    # A modern request repeats a resource's URI in a header, and Base64 makes it longer.
    config.h11_max_incomplete_size = 32 * 1024
    return config


def _name(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _name(error.exceptions[0])
    return type(error).__name__
