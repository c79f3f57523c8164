"""Streamable HTTP: posts, streams and the `Origin` header."""

from .. import spec
from ..check import HTTP, MUST, SHOULD, SSE, check, shared, some
from ..client import Client, Reply
from ..links.http import EVENT_STREAM, JSON, Headers, HttpExchange, Request
from ..links.streamable import StreamableLink
from ..messages import encode, is_response, notification, repeated
from ..spec import LEGACY, REVISIONS, V2025_03, V2025_06, V2025_11, moved, since
from ..survey import NOTHING
from ..target import is_loopback
from ..verdicts import Skip

PAGE = "basic/transports/streamable-http"
SENDING = moved("basic/transports#sending-messages-to-the-server", f"{PAGE}#sending-messages")
RECEIVING = moved("basic/transports#sending-messages-to-the-server", f"{PAGE}#receiving-messages")
SECURITY = moved("basic/transports#security-warning", f"{PAGE}#security--endpoint")
LISTENING = "basic/transports#listening-for-messages-from-the-server"
RESUMING = "basic/transports#resumability-and-redelivery"
VERSION_HEADER = "basic/transports#protocol-version-header"

STREAMABLE = since(V2025_03)
WITH_SESSIONS = since(V2025_03, LEGACY)

# A page on another site can make a browser send this, but not the user's token.
FOREIGN_PAGE: Headers = {"Origin": "https://conformance.invalid", "Authorization": None}


def endpoint(client: Client) -> StreamableLink:
    assert isinstance(client.link, StreamableLink)
    return client.link


def response_of(reply: Reply) -> HttpExchange:
    assert isinstance(reply.exchange, HttpExchange)
    return reply.exchange


@check("http/content-type", MUST, SENDING, STREAMABLE, HTTP)
async def content_type(client: Client) -> None:
    """A request is answered as `application/json` or `text/event-stream`."""
    response = await client.http("POST", client.simplest())
    response.require(response.media_type in (JSON, EVENT_STREAM), f"{JSON} or {EVENT_STREAM}")


@check("http/one-object", MUST, SENDING, since(V2025_06), HTTP)
async def one_object(client: Client) -> None:
    """A JSON answer is one object."""
    response = await client.http("POST", client.simplest())
    if response.streams:
        raise Skip("the server answers with event streams")
    response.require([type(frame.value) for frame in response.frames] == [dict], "one JSON object")


@check("http/stream-ends", SHOULD, RECEIVING, STREAMABLE, HTTP)
async def stream_ends(client: Client) -> None:
    """A request's event stream ends after the response."""
    response = response_of(await client.call(client.simplest()))
    if not response.streams:
        raise Skip("the server answers with JSON")
    await response.inbox.until_ended(client.target.timeout)
    response.require(response.inbox.ended, "the end of the stream")


@shared
async def notification_response(client: Client) -> HttpExchange:
    response = await client.http("POST", notification(f"notifications/{NOTHING}"))
    if response.status >= 400:
        raise Skip("the server refuses an unknown notification, as it may")
    return response


@check("http/notification-accepted", MUST, SENDING, STREAMABLE, HTTP)
async def notification_accepted(client: Client) -> None:
    """An accepted notification gets 202."""
    (await notification_response(client)).require_status(202)


@check("http/accepted-is-empty", MUST, SENDING, STREAMABLE, HTTP)
async def accepted_is_empty(client: Client) -> None:
    """The answer to an accepted notification has no body."""
    response = await notification_response(client)
    response.require(not response.body and not response.streams, "no body")


@check("http/response-accepted", MUST, SENDING, WITH_SESSIONS, HTTP)
async def response_accepted(client: Client) -> None:
    """A posted response gets 202, or else an HTTP error."""
    response = await client.http("POST", {"jsonrpc": "2.0", "id": NOTHING, "result": {}})
    response.require(response.status == 202 or response.status >= 400, "HTTP 202 or an error")


@check("http/unreadable-body", SHOULD, SENDING, STREAMABLE, HTTP)
async def unreadable_body(client: Client) -> None:
    """A body that is not JSON is refused, not accepted or taken for the server's own fault."""
    link = endpoint(client)
    response = await link.http.fetch(link.request("POST", b"{oops", client.simplest()))
    refused = 400 <= response.status < 500 or await response.wait(
        lambda m: "error" in m, client.target.grace
    )
    response.require(refused, "HTTP 4xx or a JSON-RPC error")


async def require_served(client: Client, changes: Headers) -> None:
    request = client.simplest()
    response = await client.http("POST", request, changes)
    response.require_status(200)
    (await client.reply(request, response)).result()


@check("http/chunked-body", MUST, "RFC 9112 section 7.1", STREAMABLE, HTTP)
async def chunked_body(client: Client) -> None:
    """A body sent in chunks is read, unless the server asks for a length with 411."""
    request = client.simplest()
    response = await client.http("POST", request, {"Transfer-Encoding": "chunked"})
    if response.status != 411:
        (await client.reply(request, response)).result()


@check(
    "http/header-name-case",
    MUST,
    moved("RFC 9110 section 5.1", f"{PAGE}#case-sensitivity"),
    STREAMABLE,
    HTTP,
)
async def header_name_case(client: Client) -> None:
    """Header names are read in any case."""
    link, message = endpoint(client), client.simplest()
    client.expect(message)
    usual = link.request("POST", encode(message), message)
    headers = {name.swapcase(): value for name, value in usual.headers.items()}
    response = await link.http.fetch(Request("POST", usual.url, headers, usual.body))
    (await client.reply(message, response)).result()


@check("http/unknown-version-header", MUST, VERSION_HEADER, since(V2025_06, LEGACY), HTTP)
async def unknown_version_header(client: Client) -> None:
    """An unknown `MCP-Protocol-Version` gets 400."""
    changes = {"MCP-Protocol-Version": spec.UNKNOWN_REVISION}
    (await client.http("POST", client.simplest(), changes)).require_status(400)


@check("http/absent-version-header", SHOULD, VERSION_HEADER, since(V2025_06, LEGACY), HTTP)
async def absent_version_header(client: Client) -> None:
    """A request without `MCP-Protocol-Version` is served."""
    await require_served(client, {"MCP-Protocol-Version": None})


@shared
async def stream_beside_requests(client: Client) -> tuple[HttpExchange, list[HttpExchange]]:
    """Hold a GET stream open during two requests. Return it, and all the session's responses."""
    await client.connect()
    stream = await endpoint(client).open_stream()
    try:
        await client.settle()
        await client.settle()
    finally:
        stream.close()
    return stream, list(endpoint(client).http.exchanges)


@check("http/get", MUST, LISTENING, WITH_SESSIONS, HTTP)
async def get(client: Client) -> None:
    """GET opens an event stream, or gets 405."""
    response, _ = await stream_beside_requests(client)
    response.require(response.streams or response.status == 405, f"{EVENT_STREAM} or HTTP 405")


@check("http/no-response-on-get", MUST, LISTENING, WITH_SESSIONS, HTTP)
async def no_response_on_get(client: Client) -> None:
    """The GET stream carries no responses."""
    stream, _ = await stream_beside_requests(client)
    if not stream.streams:
        raise Skip("the server offers no GET stream")
    stream.require(not any(map(is_response, stream.messages)), "no response on this stream")


@check("http/unique-event-ids", MUST, RESUMING, WITH_SESSIONS, HTTP)
async def unique_event_ids(client: Client) -> None:
    """No event id is used twice, on any of a client's streams."""
    _, responses = await stream_beside_requests(client)
    ids = (event.id for response in responses for event in response.events if event.id)
    for event_id in repeated(some(ids, "the server sends no event ids")):
        raise responses[-1].failure("a new id for each event", f"the id {event_id} twice")


async def from_foreign_page(client: Client, method: str) -> HttpExchange:
    response = await client.http(
        method, client.simplest() if method == "POST" else None, FOREIGN_PAGE
    )
    response.close()
    if response.succeeded and not is_loopback(client.target.address):
        raise Skip("a public server may allow every origin")
    return response


async def require_foreign_page_refused(client: Client, method: str) -> None:
    response = await from_foreign_page(client, method)
    response.require(response.status >= 400, "an HTTP error")


@check("origin/post", MUST, SECURITY, REVISIONS, HTTP + SSE)
async def origin_post(client: Client) -> None:
    """A POST from a page on another site, which has no token, is refused."""
    await require_foreign_page_refused(client, "POST")


@check("origin/get", MUST, SECURITY, LEGACY, HTTP + SSE)
async def origin_get(client: Client) -> None:
    """Such a page cannot open an event stream either."""
    await client.connect()  # a session that already has a stream might refuse any other
    await require_foreign_page_refused(client, "GET")


@check("origin/forbidden", MUST, SECURITY, since(V2025_11), HTTP)
async def origin_forbidden(client: Client) -> None:
    """The status for an invalid `Origin` is 403."""
    response = await from_foreign_page(client, "POST")
    if response.status == 401:
        raise Skip("the server keeps other sites out by asking for a token")
    response.require_status(403)
