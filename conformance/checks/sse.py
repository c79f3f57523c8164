"""HTTP+SSE. Only 2024-11-05 defines it, but a later revision may be negotiated over it."""

from ..check import MUST, SSE, Needs, check, shared
from ..client import Client, answers
from ..links.http import EVENT_STREAM, HttpExchange
from ..links.sse import SseLink, announced_endpoint, is_uri
from ..verdicts import Skip

TRANSPORT = "2024-11-05 basic/transports#http-with-sse"


def link(client: Client) -> SseLink:
    assert isinstance(client.link, SseLink)
    return client.link


@shared
async def opened_stream(client: Client) -> HttpExchange:
    stream = await client.http("GET")
    if stream.status in (401, 403):
        raise Skip("the server refuses this client")
    await stream.inbox.until(lambda: announced_endpoint(stream), client.target.timeout)
    stream.close()
    return stream


@check("sse/event-stream", MUST, TRANSPORT, transports=SSE, once=True, needs=Needs.RESPONSE)
async def event_stream(client: Client) -> None:
    """GET opens an event stream."""
    stream = await opened_stream(client)
    stream.require(stream.streams, f"HTTP 200 with {EVENT_STREAM}")


@check("sse/endpoint-event", MUST, TRANSPORT, transports=SSE, once=True, needs=Needs.RESPONSE)
async def endpoint_event(client: Client) -> None:
    """The server sends an `endpoint` event when a client connects."""
    stream = await opened_stream(client)
    if announced_endpoint(stream) is None:
        names = [event.name for event in stream.events]
        raise stream.failure("an `endpoint` event", f"the events {names}")


@check("sse/endpoint-uri", MUST, TRANSPORT, transports=SSE, once=True, needs=Needs.RESPONSE)
async def endpoint_uri(client: Client) -> None:
    """That event's data is a bare URI, not JSON."""
    stream = await opened_stream(client)
    if (endpoint := announced_endpoint(stream)) is None:
        raise Skip("the server sent no endpoint")
    if not is_uri(endpoint):
        raise stream.failure("a URI", endpoint)


@check("sse/message-events", MUST, TRANSPORT, transports=SSE)
async def message_events(client: Client) -> None:
    """JSON-RPC messages travel only in `message` events."""
    await client.settle()
    stream = link(client).stream
    for event in stream.events:
        if event.name != "message" and b'"jsonrpc"' in event.data:
            raise stream.failure("a `message` event", f"a message in an event named {event.name}")


@check("sse/own-stream", MUST, TRANSPORT, transports=SSE)
async def own_stream(client: Client) -> None:
    """A response goes only to the client that asked."""
    async with client.another() as other:
        await other.connect()
        request = client.simplest() | {"id": "for-the-first-client"}
        reply = await client.call(request)
        await other.settle()
        if any(map(answers(request), link(other).stream.messages)):
            raise reply.failure("a response on this client's stream", "one on another's too")
