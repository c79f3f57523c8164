"""Which hosts and web pages are answered.

A browser sends requests on behalf of any page, even to loopback. The `Origin` check keeps other
pages out, and the `Host` check stops a page from pointing its own name at this machine.
"""

import re
from collections.abc import Collection

from mms.protocol.asgi import TEXT, App, Receive, Refusal, Scope, Send, header, reply
from mms.protocol.hosts import is_loopback
from mms.protocol.params import shorten

ANY = "*"

_AUTHORITY = re.compile(
    r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>\d{1,5}))?"
)
_EXPOSED = ("access-control-expose-headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After")


def _split(authority: str) -> tuple[str, int]:
    """The host and port in `host[:port]`. The host is empty if it is malformed."""
    found = _AUTHORITY.fullmatch(authority.lower())
    if not found:
        return "", 0
    return found["address"] or found["name"], int(found["port"] or 80)


def answer_health(app: App) -> App:
    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/healthz" and scope["method"] in ("GET", "HEAD"):
            await reply(send, 200, b"ok\n", TEXT, [("cache-control", "no-store")])
        else:
            await app(scope, receive, send)

    return checked


def check_host(app: App, allowed: Collection[str]) -> App:
    """Answer only for loopback and the `allowed` hosts, on any port."""
    if ANY in allowed:
        return app
    names = {_split(host)[0] or host.lower() for host in allowed}

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        host = header(scope, "host") or ""
        name, _ = _split(host)
        if not (name in names or is_loopback(name)):
            raise Refusal(
                403,
                f'The host "{shorten(host)}" is not served. Name it in --allowed-host, '
                "or turn on authentication.",
            )
        await app(scope, receive, send)

    return checked


def check_origin(app: App, allowed: Collection[str], exempt_paths: Collection[str] = ()) -> App:
    """Answer only our own pages and those of the `allowed` origins, and tell browsers so (CORS).

    Credentials are never allowed, so a page can only use a token that it was given.
    """
    origins = {_as_browsers_send(origin) for origin in allowed}

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        origin = header(scope, "origin")
        if origin is None or scope["path"] in exempt_paths:
            return await app(scope, receive, send)
        if not (ANY in origins or origin.lower() in origins or _is_own(origin, scope)):
            raise Refusal(
                403, f'The origin "{shorten(origin)}" is not served. Name it in --cors-origin.'
            )
        scope["reply_headers"] = [
            ("access-control-allow-origin", ANY if ANY in origins else origin),
            ("vary", "Origin"),
            _EXPOSED,
        ]
        if scope["method"] == "OPTIONS":
            return await _answer_preflight(scope, send)
        return await app(scope, receive, send)

    return checked


def _as_browsers_send(origin: str) -> str:
    origin = origin.lower().rstrip("/")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def _is_own(origin: str, scope: Scope) -> bool:
    scheme, _, authority = origin.partition("://")
    host, port = _split(authority)
    return scheme == "http" and is_loopback(host) and port == scope["server"][1]


async def _answer_preflight(scope: Scope, send: Send) -> None:
    headers = [
        ("access-control-allow-methods", "GET, POST, DELETE"),
        ("access-control-max-age", "7200"),
    ]
    if wanted := header(scope, "access-control-request-headers"):
        headers.append(("access-control-allow-headers", wanted))
    await reply(send, 204, headers=headers)
