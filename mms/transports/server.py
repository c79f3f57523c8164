"""Running an ASGI app, from binding the port to a prompt shutdown."""

import contextlib
import errno
import os
import socket
import sys
from functools import partial
from typing import NamedTuple

import trio

from mms.errors import MmsError, UsageError
from mms.protocol.asgi import App
from mms.transports import GRACE_SECONDS
from mms.transports.connections import Connections
from mms.transports.exchange import complete_exchanges

_BACKLOG = 2048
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
    connections = Connections(complete_exchanges(app))
    listeners = [trio.SocketListener(trio.socket.from_stdlib_socket(listener))]
    async with trio.open_nursery() as handlers:
        accept = partial(trio.serve_listeners, handler_nursery=handlers)
        try:
            async with trio.open_nursery() as accepting:
                accepting.start_soon(accept, connections.serve, listeners)
                await stop.wait()
                accepting.cancel_scope.cancel()
            with trio.move_on_after(GRACE_SECONDS):
                await connections.wind_down()
        finally:
            connections.hang_up()
        handlers.cancel_scope.cancel()
