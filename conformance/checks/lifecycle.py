"""The handshake of the revisions up to 2025-11-25."""

from typing import NamedTuple

from ..check import MUST, SHOULD, Needs, check, shared
from ..client import Client, Reply
from ..messages import Message, dig, is_request, show
from ..spec import LEGACY, UNKNOWN_REVISION
from ..survey import NOTHING
from ..verdicts import Skip

INITIALIZATION = "basic/lifecycle#initialization"
NEGOTIATION = "basic/lifecycle#version-negotiation"
PING = "basic/utilities/ping#behavior-requirements"


@check("lifecycle/initialize-result", MUST, INITIALIZATION, LEGACY)
async def initialize_result(client: Client) -> None:
    """`initialize` returns a version, capabilities, and the server's name and version."""
    client.greeting.require_valid_result()


@check("lifecycle/ping", MUST, PING, LEGACY)
async def ping(client: Client) -> None:
    """`ping` returns an empty result."""
    reply = await client.ask("ping")
    reply.require(reply.result().keys() <= {"_meta"}, "an empty result")


class HalfOpen(NamedTuple):
    greeting: Reply
    ping: Reply | None
    requests: list[str]


@shared
async def half_open(client: Client) -> HalfOpen:
    """Stop short of `notifications/initialized`, having offered all that a server might use."""
    await client.close()
    async with client.another() as other:
        await other.open()
        offer: Message = {"roots": {}, "sampling": {}, "experimental": {NOTHING: {}}, NOTHING: {}}
        greeting = await other.initialize(client.revision, offer)
        pong = await other.ask("ping") if greeting.succeeded else None
        messages = [message for frame in other.journal.frames for message in frame.messages]
        return HalfOpen(greeting, pong, [m["method"] for m in messages if is_request(m)])


@check(
    "lifecycle/unknown-capability",
    MUST,
    "schema: ClientCapabilities",
    LEGACY,
    once=True,
    needs=Needs.REVISION,
)
async def unknown_capability(client: Client) -> None:
    """A client may declare capabilities that the server has never heard of."""
    (await half_open(client)).greeting.result()


@check("lifecycle/early-ping", SHOULD, INITIALIZATION, LEGACY, once=True, needs=Needs.REVISION)
async def early_ping(client: Client) -> None:
    """`ping` is answered before `notifications/initialized` has come."""
    pong = (await half_open(client)).ping
    if pong is None:
        raise Skip("initialize failed")
    pong.result()


@check(
    "lifecycle/no-early-request", SHOULD, INITIALIZATION, LEGACY, once=True, needs=Needs.REVISION
)
async def no_early_request(client: Client) -> None:
    """The server asks nothing but `ping` until `notifications/initialized` has come."""
    greeting, _, requests = await half_open(client)
    if early := [method for method in requests if method != "ping"]:
        raise greeting.failure("no request yet", f"requests for {show(early)}")


@shared
async def answer_to_unknown_version(client: Client) -> Reply:
    await client.open()
    return await client.initialize(UNKNOWN_REVISION)


async def counter_offer(client: Client) -> tuple[Reply, str]:
    reply = await answer_to_unknown_version(client)
    offer = dig(reply.message, "result", "protocolVersion")
    if not isinstance(offer, str) or offer == UNKNOWN_REVISION:
        raise Skip("the server made no counter-offer")
    return reply, offer


@check("lifecycle/unknown-version", MUST, NEGOTIATION, LEGACY, once=True, needs=Needs.REVISION)
async def unknown_version(client: Client) -> None:
    """A request for an unknown version is answered with another version."""
    reply = await answer_to_unknown_version(client)
    # The specification's own example of an error lists the supported versions instead.
    if not dig(reply.message, "error", "data", "supported"):
        offer = reply.result().get("protocolVersion")
        reply.require(offer not in (None, UNKNOWN_REVISION), "a version that the server supports")


@check("lifecycle/offers-latest", SHOULD, NEGOTIATION, LEGACY, once=True, needs=Needs.REVISION)
async def offers_latest(client: Client) -> None:
    """The version offered in place of an unknown one is the server's latest."""
    reply, offer = await counter_offer(client)
    reply.require(offer >= client.revision, f"{client.revision} or later, as the server has it")


@check("lifecycle/honours-offer", MUST, NEGOTIATION, LEGACY, once=True, needs=Needs.REVISION)
async def honours_offer(client: Client) -> None:
    """The version offered in place of an unknown one is accepted when asked for."""
    _, offer = await counter_offer(client)
    await client.open()
    reply = await client.initialize(offer)
    reply.require(reply.result().get("protocolVersion") == offer, f"protocolVersion {offer}")
