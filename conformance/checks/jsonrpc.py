"""JSON-RPC: requests, notifications, malformed messages and batches."""

import trio

from .. import spec
from ..check import MUST, SHOULD, check
from ..client import Client, answers
from ..links.http import HttpExchange
from ..links.inbox import Exchange
from ..messages import (
    Json,
    Message,
    dig,
    encode,
    is_anonymous_error,
    is_response,
    notification,
    same,
    show,
)
from ..spec import INVALID_PARAMS, INVALID_REQUEST, LEGACY, V2025_03
from ..survey import NOTHING, declared_kinds
from ..verdicts import Failure, Skip

REQUEST = "JSON-RPC 2.0 section 4"
RESPONSE = "JSON-RPC 2.0 section 5"
ERRORS = "JSON-RPC 2.0 section 5.1"
BATCH = "JSON-RPC 2.0 section 6"
ENCODING = {spec.V2024_11: "RFC 8259 section 8.1", V2025_03: "basic/transports"}


@check("jsonrpc/unknown-method", MUST, ERRORS)
async def unknown_method(client: Client) -> None:
    """A request for an unknown method gets error -32601."""
    (await client.ask(f"no/{NOTHING}")).require_error(spec.METHOD_NOT_FOUND)


async def require_id_echoed(client: Client, *ids: Json) -> None:
    for request_id in ids:
        reply = await client.call(client.simplest() | {"id": request_id})
        reply.require(same(reply.message.get("id"), request_id), f"id {show(request_id)}")


@check("jsonrpc/string-id", MUST, RESPONSE)
async def string_id(client: Client) -> None:
    """A string id comes back as a string, even if it looks like a number."""
    await require_id_echoed(client, "first", "900001")


@check("jsonrpc/zero-id", MUST, REQUEST)
async def zero_id(client: Client) -> None:
    """A message with id 0 is a request, not a notification."""
    await require_id_echoed(client, 0)


@check("jsonrpc/integer-id", MUST, RESPONSE)
async def integer_id(client: Client) -> None:
    """An integer id comes back unchanged, however large or negative."""
    await require_id_echoed(client, -7, 2**53 - 1)


@check("jsonrpc/reads-utf-8", MUST, ENCODING)
async def reads_utf_8(client: Client) -> None:
    """Messages are read as UTF-8."""
    await require_id_echoed(client, "é-東京-🙂")


@check("jsonrpc/params-optional", MUST, REQUEST, LEGACY)
async def params_optional(client: Client) -> None:
    """A method with no required parameter takes no `params`, or empty ones."""
    method = declared_kinds(client)[0].method
    (await client.ask(method)).result()
    (await client.ask(method, {})).result()


@check("jsonrpc/requests-in-flight", MUST, RESPONSE)
async def requests_in_flight(client: Client) -> None:
    """Each of several requests sent without waiting gets its response."""
    await client.call_together([client.simplest() for _ in range(8)])


async def require_silence(client: Client, message: Json) -> None:
    """Send what deserves no answer. One that comes late is caught by traffic/no-stray-response."""
    exchange = await client.link.send(
        encode(message), None if isinstance(message, list) else message
    )
    await client.settle()
    if isinstance(exchange, HttpExchange) and not exchange.succeeded:
        return  # HTTP lets a server refuse a notification, with an error as the body
    strays = (m for m in exchange.messages if is_response(m) and m.get("id") is None)
    exchange.require(not any(strays), "no response")


@check("jsonrpc/notification-unanswered", MUST, "JSON-RPC 2.0 section 4.1")
async def notification_unanswered(client: Client) -> None:
    """A notification gets no response, even if its method is unknown."""
    await require_silence(client, notification(f"notifications/{NOTHING}"))


async def follow_up(client: Client) -> float:
    """Wait until the server has read all that was sent so far. Returns how long that took."""
    started, request = trio.current_time(), client.simplest()
    await (await client.send(request)).wait(answers(request), client.target.timeout)
    return trio.current_time() - started


async def require_refusal(client: Client, data: bytes, about: Message, *codes: int) -> None:
    """A client may not send such a thing, so a server may ignore it, but not misname the fault."""
    client.journal.malformed += 1
    client.expect(about)
    exchange = await client.link.send(data, about)
    seconds = client.target.grace
    if not isinstance(exchange, HttpExchange):
        # Refusing a message is less work than answering the next, so little more time is due.
        seconds = min(seconds, seconds / 20 + 5 * await follow_up(client))
    answer = await exchange.wait(answers(about, anonymously=True), seconds)
    if answer is None:
        raise Skip("the server gives no JSON-RPC answer to this malformed message")
    code = dig(answer, "error", "code")
    blames_headers = client.modern and code == spec.HEADER_MISMATCH
    if code not in codes and not blames_headers:
        raise exchange.failure("error " + " or ".join(map(str, codes)), show(answer))


async def require_invalid(client: Client, change: Message, *also: int) -> None:
    request = client.simplest()
    await require_refusal(client, encode(request | change), request, INVALID_REQUEST, *also)


@check("malformed/not-json", SHOULD, ERRORS)
async def not_json(client: Client) -> None:
    """The error for text that is not JSON is -32700."""
    await require_refusal(client, b'{"jsonrpc":"2.0",oops}', client.simplest(), spec.PARSE_ERROR)


@check("malformed/not-an-object", SHOULD, ERRORS)
async def not_an_object(client: Client) -> None:
    """The error for JSON that is not a message is -32600."""
    await require_refusal(client, b"42", client.simplest(), INVALID_REQUEST)


@check("malformed/version", SHOULD, REQUEST)
async def wrong_version(client: Client) -> None:
    """A request whose `jsonrpc` is not "2.0" is invalid."""
    await require_invalid(client, {"jsonrpc": "1.0"})


@check("malformed/method", SHOULD, REQUEST)
async def method_type(client: Client) -> None:
    """A request whose method is not a string is invalid."""
    await require_invalid(client, {"method": 7})


@check("malformed/params", SHOULD, "JSON-RPC 2.0 section 4.2")
async def params_type(client: Client) -> None:
    """A request whose params are not a structure is invalid."""
    await require_invalid(client, {"params": "text"}, INVALID_PARAMS)


@check(
    "malformed/null-id",
    SHOULD,
    {spec.V2024_11: "basic/messages#requests", V2025_03: "basic#requests"},
)
async def null_id(client: Client) -> None:
    """A request whose id is null is invalid."""
    request = client.simplest()
    await require_refusal(
        client, encode(request | {"id": None}), request | {"id": None}, INVALID_REQUEST
    )


async def send_batch(client: Client, requests: list[Message], *others: Json) -> Exchange:
    client.expect(*requests)
    client.journal.malformed += 1  # a server without batches sees one invalid request
    exchange = await client.link.send(encode([*others, *requests]), None)
    seconds = client.target.timeout
    if not isinstance(exchange, HttpExchange):
        seconds = min(seconds, client.target.grace + 5 * await follow_up(client))
    for request in requests:
        if not await exchange.wait(answers(request, anonymously=True), seconds):
            break
    return exchange


@check("batch/requests", MUST, "basic#batching", [V2025_03])
async def batch_requests(client: Client) -> None:
    """A batch gets one response for each request, and none for its notifications."""
    requests = [client.simplest(), client.simplest()]
    exchange = await send_batch(client, requests, notification(f"notifications/{NOTHING}"))
    answered = all(any(map(answers(request), exchange.messages)) for request in requests)
    ids = " and ".join(show(request["id"]) for request in requests)
    exchange.require(answered, f"responses with ids {ids}")
    exchange.require(not any(map(is_anonymous_error, exchange.messages)), "no other response")


@check("batch/notifications", MUST, BATCH, [V2025_03])
async def batch_notifications(client: Client) -> None:
    """A batch of notifications gets nothing, not even an empty array."""
    client.journal.malformed += 1
    before = len(client.journal.frames)
    batch = [notification(f"notifications/{NOTHING}")] * 2
    await require_silence(client, batch)
    if any(frame.value == [] for frame in client.journal.frames[before:]):
        raise Failure(show(batch), "no response", "[]")


@check("batch/empty", SHOULD, BATCH, [V2025_03])
async def batch_empty(client: Client) -> None:
    """An empty batch is an invalid request."""
    await require_refusal(client, b"[]", client.simplest(), INVALID_REQUEST)
