"""Running an ASGI app on hypercorn, from binding the port to a prompt shutdown."""

import contextlib
import errno
import logging
import os
import socket
import sys
from functools import partial
from typing import Any, NamedTuple, cast

import trio
from hypercorn.config import Config
from hypercorn.trio import serve

from mms.errors import MmsError, UsageError
from mms.protocol.asgi import App
from mms.transports import GRACE_SECONDS
from mms.transports.exchange import complete_exchanges

logger = logging.getLogger(__name__)

_BACKLOG = 2048
# Also the time allowed for a request's headers. Hypercorn holds a connection this long even
# after its client has closed it, so more would cost descriptors and memory.
_IDLE_SECONDS = 10
# How long a client may refuse to read before the kernel drops it (Linux only).
_STALL_SECONDS = 60
_OPEN_FILES = 65_536


class Address(NamedTuple):
    family: socket.AddressFamily
    ip: str


def resolve(host: str) -> Address:
    """The address that `host` stands for, IPv4 if it has one."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), 0, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise UsageError(f'--host: "{host}" is neither an address nor a known name.') from None
    return min(Address(family, str(address[0])) for family, _, _, _, address in found)


def listen(address: Address, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (address.ip, port),
            family=address.family,
            backlog=_BACKLOG,
            dualstack_ipv6=address.ip == "::" and socket.has_dualstack_ipv6(),
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            why = "it is in use. Stop what is using it, or choose another with --port"
        else:
            why = os.strerror(error.errno or errno.EINVAL)
        raise MmsError(f"Cannot listen on port {port} of {address.ip}: {why}.") from None
    if sys.platform == "linux":
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STALL_SECONDS * 1000)
    return listener


def url_of(listener: socket.socket) -> str:
    ip, port = listener.getsockname()[:2]
    return f"http://[{ip}]:{port}" if ":" in ip else f"http://{ip}:{port}"


def allow_many_connections() -> None:
    """Raise the limit on descriptors, which often starts at 1,024 and on macOS at 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            with contextlib.suppress(OSError, ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def serve_app(app: App, listener: socket.socket, stop: trio.Event) -> None:
    """Serve until `stop` is set, and then for as long as requests run, up to the grace period."""
    port = listener.getsockname()[1]

    async def hang_up_after_grace() -> None:
        await stop.wait()
        listener.close()
        await trio.sleep(GRACE_SECONDS)
        _hang_up(port)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(hang_up_after_grace)
        run = partial(serve, cast(Any, complete_exchanges(app)), mode="asgi")
        while not stop.is_set():
            try:
                await run(_configure(listener), shutdown_trigger=stop.wait)
            except* Exception as errors:
                # Hypercorn lets an error on one connection, as from bad HTTP/2, end them all.
                logger.warning("Dropped all connections after %s in hypercorn.", _name(errors))
                await trio.sleep(0.01)
        nursery.cancel_scope.cancel()


def _name(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _name(error.exceptions[0])
    return type(error).__name__


def _configure(listener: socket.socket) -> Config:
    config = Config()
    config.bind = [f"fd://{listener.dup().detach()}"]
    config.backlog = _BACKLOG
    config.errorlog = logging.getLogger("hypercorn.error")
    config.graceful_timeout = GRACE_SECONDS + 0.1
    config.include_server_header = False
    config.keep_alive_max_requests = sys.maxsize
    config.keep_alive_timeout = _IDLE_SECONDS
    # A modern request repeats a resource's URI in a header, and Base64 makes it longer.
    config.h11_max_incomplete_size = 32 * 1024
    return config


def _hang_up(port: int) -> None:
    """Break every connection that was accepted on `port`.

    Hypercorn shields its writes from cancellation and does not hand out its sockets, so a client
    that has stopped reading would otherwise hold up the exit. Windows has no list of descriptors.
    """
    if sys.platform == "win32":
        return
    for name in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):
            borrowed = socket.socket(fileno=int(name))
            try:
                if borrowed.family != socket.AF_UNIX and borrowed.getsockname()[1] == port:
                    borrowed.shutdown(socket.SHUT_RDWR)
            finally:
                borrowed.detach()
