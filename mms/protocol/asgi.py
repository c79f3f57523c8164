"""The parts of ASGI that the HTTP transports, their guards and authentication share."""

from collections.abc import Awaitable, Callable, Hashable, Iterable
from typing import Any, NamedTuple

import trio

Scope = dict[str, Any]
Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]
Headers = Iterable[tuple[str, str]]

JSON = "application/json"
TEXT = "text/plain; charset=utf-8"
BODY_SECONDS = 30


class Refusal(Exception):
    """Raised by an app before it has begun to reply. The server sends it, and logs the reason.

    The reason must hold no secret. It is also the reply's text, unless `json` is given.
    """

    def __init__(
        self, status: int, reason: str, *, headers: Headers = (), json: bytes | None = None
    ) -> None:
        super().__init__(reason)
        self.status = status
        self.headers = headers
        self.json = json


class Login(NamedTuple):
    """`scope["login"]`: whom authentication let in. Open streams keep asking if that holds."""

    id: Hashable  # a session serves only the login that opened it
    is_live: Callable[[], bool] | None = None  # None if it cannot end
    # Whether the token that this request came with would still be let in.
    token_is_live: Callable[[], bool] | None = None
    name: str = ""
    read_only: bool = False


def login_id(scope: Scope) -> Hashable:
    login: Login | None = scope.get("login")
    return login.id if login else None


def header(scope: Scope, name: str) -> str | None:
    """The value of a header, given its lowercase name. Repeats are joined with commas."""
    wanted = name.encode()
    values = [value for key, value in scope["headers"] if key == wanted]
    return b", ".join(values).decode("latin-1") if values else None


def media_type(scope: Scope) -> str:
    return (header(scope, "content-type") or "").partition(";")[0].strip().lower()


def bearer_token(scope: Scope) -> str | None:
    scheme, _, token = (header(scope, "authorization") or "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


async def read_body(receive: Receive, limit: int) -> bytes:
    """The request's body. Refuses one that is over `limit` bytes, too slow or cut short."""
    body = bytearray()
    with trio.move_on_after(BODY_SECONDS):
        while True:
            event = await receive()
            if event["type"] != "http.request":
                raise Refusal(400, "The client left before sending the whole request.")
            body += event["body"]
            if len(body) > limit:
                raise Refusal(413, f"The request is larger than the limit of {limit:,} bytes.")
            if not event["more_body"]:
                return bytes(body)
    raise Refusal(408, f"The request took more than {BODY_SECONDS} seconds to arrive.")


async def start_reply(send: Send, status: int, headers: Headers) -> None:
    encoded = [(name.lower().encode(), value.encode("latin-1")) for name, value in headers]
    await send({"type": "http.response.start", "status": status, "headers": encoded})


async def reply(
    send: Send, status: int, body: bytes = b"", content_type: str = JSON, headers: Headers = ()
) -> None:
    """Send a whole reply."""
    described = [("content-type", content_type)] if body else []
    if status not in (204, 304):
        described.append(("content-length", str(len(body))))
    await start_reply(send, status, [*described, *headers])
    await send({"type": "http.response.body", "body": body})
