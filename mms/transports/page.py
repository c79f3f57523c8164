"""Serving the page's static files, and what it needs to know of its launch."""

from pathlib import Path

from pydantic_core import to_json

from mms.protocol.asgi import App, Receive, Scope, Send, reply

_FOLDER = Path(__file__).parent.parent / "ui"
_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
# With no Trusted Types policy allowed, the browser refuses to turn any string into markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = (
    ("cache-control", "no-cache"),
    ("content-security-policy", _POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
)


def serve_files(app: App) -> App:
    """Answer for the files, and pass on the rest. No request's path reaches the file system.

    They hold no memories, so they need no token.
    """
    files = {
        f"/{path.relative_to(_FOLDER).as_posix()}": (path.read_bytes(), _TYPES[path.suffix])
        for path in _FOLDER.rglob("*")
        if path.suffix in _TYPES
    }
    files["/"] = files.pop("/index.html")

    async def served(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in files and scope["method"] in ("GET", "HEAD"):
            await reply(send, 200, *files[scope["path"]], _HEADERS)
        else:
            await app(scope, receive, send)

    return served


def tell_of_launch(app: App, launch: object) -> App:
    """Answer `/launch` with `launch`, as JSON. Pass on the rest."""

    async def told(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != "/launch":
            return await app(scope, receive, send)
        return await reply(send, 200, to_json(launch), headers=[("cache-control", "no-store")])

    return told
