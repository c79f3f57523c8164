"""Building the HTTP stack from the settings, and serving it."""

import contextlib
import logging
import os
import socket
import sys
from collections.abc import Callable

import trio

from mms.auth.bearer import require_bearer
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.errors import UsageError
from mms.protocol.asgi import App
from mms.protocol.dispatcher import open_dispatcher
from mms.protocol.hosts import is_loopback
from mms.protocol.service import Service
from mms.store.paths import expand_path, locate
from mms.transports import server
from mms.transports.events import Streams
from mms.transports.guards import ANY, answer_health, check_host, check_origin
from mms.transports.sse import STREAM_PATH, HttpSse
from mms.transports.streamable import StreamableHttp

logger = logging.getLogger(__name__)


async def serve_http(
    service: Service,
    settings: Settings,
    stop: trio.Event,
    *,
    task_status: trio.TaskStatus[str] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve until `stop` is set. The endpoint's URL is logged, and reported to `task_status`."""
    address = server.resolve(settings.host)
    _check_exposure(settings, address.ip)
    server.allow_many_connections()
    streams = Streams(settings.http_heartbeat, stop)
    with server.listen(address, settings.port) as listener:
        async with open_dispatcher(service) as dispatcher:
            app: App
            if settings.transport == "sse":
                path, app = STREAM_PATH, HttpSse(dispatcher, streams)
            else:
                path = settings.http_endpoint
                app = StreamableHttp(dispatcher, streams, path, stateless=settings.http_stateless)
            async with _authenticate(app, settings, path) as app:
                url = server.url_of(listener) + path
                logger.info("Serving MCP at %s", url)
                _tell_systemd_ready()
                task_status.started(url)
                await server.serve_app(answer_health(_guard(app, settings)), listener, stop)


async def serve_page(
    service: Service,
    token: str,
    wrap: Callable[[App], App],
    stop: trio.Event,
    *,
    task_status: trio.TaskStatus[str] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve `wrap(MCP at /mcp, behind the token)` on a free loopback port, until `stop` is set.

    The server's URL, with no path, is reported to `task_status`.
    """
    defaults = Settings()
    with server.listen(server.resolve(defaults.host), 0) as listener:
        async with open_dispatcher(service) as dispatcher:
            streams = Streams(defaults.http_heartbeat, stop)
            mcp = StreamableHttp(dispatcher, streams, defaults.http_endpoint)
            task_status.started(server.url_of(listener))
            await server.serve_app(
                _guard(wrap(require_bearer(mcp, token)), defaults), listener, stop
            )


def _is_authenticated(settings: Settings) -> bool:
    return settings.auth_bearer is not None or settings.oauth_user is not None


def _check_exposure(settings: Settings, ip: str) -> None:
    if is_loopback(ip):
        return
    if not _is_authenticated(settings):
        if not settings.allow_unauthenticated:
            raise UsageError(
                f"--host {settings.host} would open your memory to the network. Add --auth-bearer "
                "or --oauth-user and --oauth-pass, or else --allow-unauthenticated."
            )
        logger.warning("Anyone who can reach %s can read and change this memory.", ip)
    elif settings.oauth_user is not None and settings.oauth_issuer is None:
        logger.warning("Set --oauth-issuer to the public URL; until then each request names it.")


def _guard(app: App, settings: Settings) -> App:
    hosts: tuple[str, ...] = settings.allowed_host
    origins: tuple[str, ...] = ()
    if _is_authenticated(settings):
        # A page that has no token can do nothing, so all may ask.
        hosts = origins = (ANY,)
    if settings.cors_origin is not None:
        origins = settings.cors_origin
    # The login form guards itself, and browsers post it with `Origin: null`.
    exempt = ["/authorize"] if settings.oauth_user is not None else []
    return check_host(check_origin(app, origins, exempt), hosts)


def _authenticate(
    app: App, settings: Settings, endpoint: str
) -> contextlib.AbstractAsyncContextManager[App]:
    if settings.oauth_user is None or settings.oauth_pass is None:
        token = settings.auth_bearer
        return contextlib.nullcontext(app if token is None else require_bearer(app, token))

    from mms.auth.oauth.app import open_oauth
    from mms.auth.oauth.settings import OAuthSettings, default_store

    memory = locate(memory_options(settings)).path
    store = expand_path(settings.oauth_store) if settings.oauth_store else default_store(memory)
    if store.resolve() == memory.resolve():
        raise UsageError("--oauth-store must not be the memory's own file.")
    oauth = OAuthSettings(
        user=settings.oauth_user,
        password=settings.oauth_pass,
        store=store,
        issuer=settings.oauth_issuer or "",
        replay_grace=settings.oauth_refresh_replay_grace,
    )
    return open_oauth(app, oauth, endpoint=endpoint)


def _tell_systemd_ready() -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if sys.platform != "win32" and address:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            try:
                manager.sendto(b"READY=1", "\0" + address[1:] if address[0] == "@" else address)
            except OSError as error:
                logger.warning("Cannot tell systemd that mms is ready: %s", error.strerror)
