"""`subscriptions/listen`, the stream of change notifications in 2026-07-28."""

import contextlib
from collections.abc import AsyncIterator
from typing import NamedTuple

from ..check import HTTP, MUST, SHOULD, STDIO, check, shared
from ..client import Client, answers
from ..links.http import EVENT_STREAM, HttpExchange
from ..links.inbox import Exchange
from ..messages import Json, Message, dig, members, same, show
from ..spec import METHOD_NOT_FOUND, MODERN, SUBSCRIPTION_KEY
from ..verdicts import Skip
from .http import PAGE as HTTP_PAGE

PAGE = "basic/patterns/subscriptions"
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"


class Subscription(NamedTuple):
    request: Message
    exchange: Exchange
    first: Message


def subscription_id(message: Message) -> Json:
    return dig(message, "params", "_meta", SUBSCRIPTION_KEY)


@contextlib.asynccontextmanager
async def listening(
    client: Client, wanted: Message, *, string_id: bool = False
) -> AsyncIterator[Subscription]:
    request = client.request("subscriptions/listen", {"notifications": wanted})
    if string_id:
        request["id"] = f"{request['id']}00000"
    exchange = await client.send(request)

    def belongs(message: Message) -> bool:
        tagged = same(subscription_id(message), request["id"])
        return tagged or message.get("method") == ACKNOWLEDGED or answers(request)(message)

    try:
        first = await exchange.wait(belongs, client.target.timeout)
        if first is None:
            raise exchange.failure(ACKNOWLEDGED)
        capabilities = [
            members(client.capability(kind)) for kind in ("tools", "prompts", "resources")
        ]
        announces = any(each.get("listChanged") or each.get("subscribe") for each in capabilities)
        if dig(first, "error", "code") == METHOD_NOT_FOUND and not announces:
            raise Skip("the server announces no changes")
        yield Subscription(request, exchange, first)
    finally:
        await client.cancel(request, exchange)


@shared
async def tools_subscription(client: Client) -> Subscription:
    async with listening(client, {"toolsListChanged": True}) as subscription:
        return subscription


@check("listen/acknowledged-first", MUST, f"{PAGE}#acknowledgment", MODERN)
async def acknowledged_first(client: Client) -> None:
    """A subscription's first message acknowledges it."""
    _, exchange, first = await tools_subscription(client)
    exchange.require(first.get("method") == ACKNOWLEDGED, ACKNOWLEDGED)


@check("listen/acknowledges-subset", MUST, f"{PAGE}#acknowledgment", MODERN)
async def acknowledges_subset(client: Client) -> None:
    """The acknowledgment promises nothing that was not asked for."""
    _, exchange, first = await tools_subscription(client)
    promised = {
        key for key, value in members(dig(first, "params", "notifications")).items() if value
    }
    exchange.require(promised <= {"toolsListChanged"}, "toolsListChanged at most")


def require_own_id(subscription: Subscription) -> None:
    request, exchange, first = subscription
    exchange.require(
        same(subscription_id(first), request["id"]), f"the subscription id {show(request['id'])}"
    )


@check("listen/subscription-id", MUST, f"{PAGE}#receiving-notifications", MODERN)
async def has_subscription_id(client: Client) -> None:
    """The subscription's id is that of the request, with the same type."""
    require_own_id(await tools_subscription(client))
    async with listening(client, {"toolsListChanged": True}, string_id=True) as subscription:
        require_own_id(subscription)


@check("listen/several", MUST, f"{PAGE}#multiple-concurrent-subscriptions", MODERN)
async def several(client: Client) -> None:
    """A client may hold several subscriptions, and make requests meanwhile."""
    async with (
        listening(client, {"toolsListChanged": True}),
        listening(client, {"resourcesListChanged": True}) as second,
    ):
        require_own_id(second)
        await client.settle()


@check("listen/cancelled", MUST, "basic/transports/stdio#cancellation", MODERN, STDIO)
async def cancelled(client: Client) -> None:
    """A subscription that the client has cancelled gets no response."""
    async with listening(client, {"toolsListChanged": True}) as (request, exchange, _):
        await client.settle()
        if any(map(answers(request), exchange.messages)):
            raise Skip("the server ended the subscription itself")
    await client.settle()
    exchange.require(
        not any(map(answers(request), exchange.messages)), "no response once cancelled"
    )


@check("listen/unbuffered", SHOULD, f"{HTTP_PAGE}#receiving-messages", MODERN, HTTP)
async def unbuffered(client: Client) -> None:
    """The subscription is an event stream that tells proxies not to buffer it."""
    response = (await tools_subscription(client)).exchange
    assert isinstance(response, HttpExchange)
    unbuffered = response.streams and response.headers.get("x-accel-buffering") == "no"
    response.require(unbuffered, f"{EVENT_STREAM} with X-Accel-Buffering: no")
