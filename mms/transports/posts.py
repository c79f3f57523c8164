"""Reading an MCP request from HTTP: its body, and the headers that must agree with it."""

import base64
import re
from contextlib import suppress

from mms import limits
from mms.protocol import jsonrpc, revisions
from mms.protocol.asgi import JSON, Receive, Refusal, Scope, header, media_type, read_body
from mms.protocol.jsonrpc import Request, RpcError
from mms.protocol.params import envelope
from mms.protocol.service import Terms

_NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
_WRAPPER_START, _WRAPPER_END = "=?base64?", "?="
_LEAST_REPLY_BYTES, _MOST_REPLY_BYTES = 1_000, 32 * 1024 * 1024


def rpc_refusal(status: int, error: RpcError, revision: str) -> Refusal:
    return Refusal(status, str(error), json=jsonrpc.failure(error.id, error, revision))


def wrong_method(allowed: str) -> Refusal:
    return Refusal(405, f"This address takes only {allowed}.", headers=[("allow", allowed)])


async def read_message(scope: Scope, receive: Receive) -> bytes:
    # A browser lets any page POST other content types with no CORS preflight.
    if media_type(scope) != JSON:
        raise Refusal(415, f"Send the header `Content-Type: {JSON}`.")
    return await read_body(receive, limits.MESSAGE_BYTES)


def terms_of(scope: Scope) -> Terms:
    """What the login allows, and what the `Prefer` header (RFC 7240) asks for.

    Our own commands send that header: a person reads more at once than a model should, and
    looking around should not change what a model's searches rank first.
    """
    login, prefer = scope.get("login"), header(scope, "prefer")
    terms = Terms(login.name, login.read_only) if login else Terms()
    if prefer is None:
        return terms
    if asked := re.search(r"\bmms-reply-bytes=([0-9]{1,20})", prefer):
        size = max(_LEAST_REPLY_BYTES, min(int(asked[1]), _MOST_REPLY_BYTES))
        terms = terms._replace(reply_bytes=size)
    return terms._replace(
        count_uses="mms-count-uses=no" not in prefer,
        read_only=terms.read_only or "mms-read-only" in prefer,
    )


def accepts(accept: str | None, media: str) -> bool:
    """Whether an `Accept` header allows a type. The most exact range that covers it decides."""
    if not accept:
        return True
    ranges = {}
    for item in accept.lower().replace(" ", "").replace("\t", "").split(","):
        name, _, parameters = item.partition(";")
        ranges[name] = parameters
    for name in media, f"{media.partition('/')[0]}/*", "*/*":
        if name in ranges:
            return not any(one.rstrip("0.") == "q=" for one in ranges[name].split(";"))
    return False


def check_mirrored_headers(scope: Scope, request: Request) -> None:
    """A modern request repeats its method and name in headers, for proxies. They must match."""
    mirrored = {
        "MCP-Protocol-Version": envelope(request.params)[revisions.VERSION_KEY],
        "Mcp-Method": request.method,
    }
    if request.method in _NAMED_BY:
        mirrored["Mcp-Name"] = request.params.get(_NAMED_BY[request.method])
    for name, expected in mirrored.items():
        value = header(scope, name.lower())
        if value is None:
            raise RpcError(jsonrpc.HEADER_MISMATCH, f"The header {name} is missing.")
        if name == "Mcp-Name":
            value = decode_name(value)
        if value is None or value != expected:
            raise RpcError(jsonrpc.HEADER_MISMATCH, f"The header {name} does not match the body.")


def decode_name(value: str) -> str | None:
    """The text in an `Mcp-Name` header, or None if it is malformed."""
    if not (value.startswith(_WRAPPER_START) and value.endswith(_WRAPPER_END)):
        return value if value.isascii() else None
    with suppress(ValueError):
        wrapped = value[len(_WRAPPER_START) : -len(_WRAPPER_END)]
        return base64.b64decode(wrapped, validate=True).decode()
    return None
