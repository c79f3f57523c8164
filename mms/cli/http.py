"""Building the HTTP stack from the settings, and serving it."""

import contextlib
import logging
import os
import socket
import sys

import trio

from mms.api.service import MemoryService
from mms.auth.bearer import TokenCheck, fixed_token, require_bearer
from mms.auth.latch import Latch
from mms.auth.oauth.settings import OAuthSettings, store_for
from mms.auth.tokens import NamedTokens, TokenFile
from mms.cli.memory import memory_options
from mms.cli.settings import Settings
from mms.errors import UsageError
from mms.protocol.asgi import App
from mms.protocol.dispatcher import open_dispatcher
from mms.protocol.hosts import is_loopback
from mms.store.paths import locate
from mms.transports import server
from mms.transports.events import Streams
from mms.transports.guards import ANY, answer_health, check_host, check_origin
from mms.transports.sse import STREAM_PATH, HttpSse
from mms.transports.streamable import StreamableHttp

logger = logging.getLogger(__name__)


async def serve_http(
    service: MemoryService,
    settings: Settings,
    stop: trio.Event,
    *,
    task_status: trio.TaskStatus[str] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve until `stop` is set. The endpoint's URL is logged, and reported to `task_status`."""
    address = server.resolve(settings.host)
    location = locate(memory_options(settings))
    path = _mcp_path(settings)
    server.allow_many_connections()
    streams = Streams(settings.http_heartbeat, stop)
    async with trio.open_nursery() as background, open_dispatcher(service) as dispatcher:
        latch = Latch(location, service.store, background)
        await _check_exposure(settings, address.ip, latch)
        mcp: App
        if settings.transport == "sse":
            mcp = HttpSse(dispatcher, streams)
        else:
            mcp = StreamableHttp(dispatcher, streams, path, stateless=settings.http_stateless)
        tokens = NamedTokens(TokenFile(location.path), background)
        async with _authenticate(mcp, settings, tokens) as authenticated:
            app = _guard(authenticated, settings, is_authenticated=True)
            if not _asks_for_authentication(settings):
                unauthenticated = _guard(mcp, settings, is_authenticated=False)
                app = latch.choose(when_open=unauthenticated, when_closed=app)
            with server.listen(address, settings.port) as listener:
                url = server.url_of(listener) + path
                logger.info("Serving MCP at %s", url)
                _tell_systemd_ready()
                task_status.started(url)
                await server.serve_app(answer_health(app), listener, stop)
        background.cancel_scope.cancel()


async def serve_page(
    app: App,
    port: int,
    stop: trio.Event,
    *,
    task_status: trio.TaskStatus[str] = trio.TASK_STATUS_IGNORED,
) -> None:
    """Serve this machine alone. The server's URL is reported to `task_status`."""
    with server.listen(server.resolve("127.0.0.1"), port) as listener:
        task_status.started(server.url_of(listener))
        await server.serve_app(check_host(check_origin(app, ()), ()), listener, stop)


def _asks_for_authentication(settings: Settings) -> bool:
    return settings.auth_bearer is not None or settings.oauth_user is not None


async def _check_exposure(settings: Settings, ip: str, latch: Latch) -> None:
    if is_loopback(ip):
        return
    if not _asks_for_authentication(settings) and await latch.check():
        if not settings.allow_unauthenticated:
            raise UsageError(
                f"--host {settings.host} would open your memory to the network. Make a token with"
                " `mms access add NAME`, or add --auth-bearer, --oauth-user and --oauth-pass, or"
                " else --allow-unauthenticated."
            )
        logger.warning("Anyone who can reach %s can read and change this memory.", ip)
    elif settings.oauth_user is not None and settings.oauth_issuer is None:
        logger.warning("Set --oauth-issuer to the public URL; until then each request names it.")


def _guard(app: App, settings: Settings, *, is_authenticated: bool) -> App:
    hosts: tuple[str, ...] = settings.allowed_host
    origins: tuple[str, ...] = ()
    if is_authenticated:
        # A page that has no token can do nothing, so all may ask.
        hosts = origins = (ANY,)
    if settings.cors_origin is not None:
        origins = settings.cors_origin
    # The login form guards itself, and browsers post it with `Origin: null`.
    exempt = ["/authorize"] if settings.oauth_user is not None else []
    return check_host(check_origin(app, origins, exempt), hosts)


def _authenticate(
    app: App, settings: Settings, tokens: TokenCheck
) -> contextlib.AbstractAsyncContextManager[App]:
    if oauth := oauth_settings(settings):
        from mms.auth.oauth.app import open_oauth

        return open_oauth(app, oauth, tokens)
    fixed = [] if settings.auth_bearer is None else [fixed_token(settings.auth_bearer)]
    return contextlib.nullcontext(require_bearer(app, *fixed, tokens))


def oauth_settings(settings: Settings) -> OAuthSettings | None:
    """None if OAuth is off. Raises UsageError for a value that it cannot work with."""
    if settings.oauth_user is None or settings.oauth_pass is None:
        return None
    memory = locate(memory_options(settings)).path
    return OAuthSettings(
        user=settings.oauth_user,
        password=settings.oauth_pass,
        store=store_for(memory, settings.oauth_store),
        issuer=settings.oauth_issuer or "",
        replay_grace=settings.oauth_refresh_replay_grace,
        endpoint=_mcp_path(settings),
        space=memory.stem if memory.stem != "memory" else "",
        read_only=settings.read_only,
        client_documents=settings.oauth_client_documents,
    )


def _mcp_path(settings: Settings) -> str:
    return STREAM_PATH if settings.transport == "sse" else settings.http_endpoint


def _tell_systemd_ready() -> None:
    address = os.environ.get("NOTIFY_SOCKET")
    if sys.platform != "win32" and address:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
            try:
                manager.sendto(b"READY=1", "\0" + address[1:] if address[0] == "@" else address)
            except OSError as error:
                logger.warning("Cannot tell systemd that mms is ready: %s", error.strerror)
