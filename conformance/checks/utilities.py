"""Cancellation, logging and request metadata."""

from .. import spec
from ..check import MUST, SHOULD, check
from ..client import Client
from ..messages import Message, notification
from ..spec import INVALID_PARAMS, LEGACY, V2025_06, moved, since
from ..survey import NOTHING
from ..target import Transport
from ..verdicts import Skip
from .jsonrpc import require_silence

LOGGING = "server/utilities/logging"
PROGRESS = moved("basic/utilities/progress", "basic/patterns/progress")


def cancellation(section: str) -> spec.Place:
    return moved(
        f"basic/utilities/cancellation#{section}", f"basic/patterns/cancellation#{section}"
    )


async def require_cancellation_ignored(client: Client, params: Message) -> None:
    if client.modern and client.target.transport is Transport.HTTP:
        raise Skip("here a client cancels by disconnecting")
    await require_silence(client, notification("notifications/cancelled", params))


@check("cancellation/too-late", MUST, cancellation("timing-considerations"))
async def too_late(client: Client) -> None:
    """Cancelling a request that has been answered does no harm."""
    reply = await client.call(client.simplest())
    await require_cancellation_ignored(client, {"requestId": reply.request["id"]})


@check("cancellation/unknown-request", SHOULD, cancellation("error-handling"))
async def unknown_request(client: Client) -> None:
    """Cancelling a request that was never made is ignored."""
    await require_cancellation_ignored(client, {"requestId": NOTHING, "reason": "a test"})


@check("cancellation/malformed", SHOULD, cancellation("error-handling"))
async def malformed(client: Client) -> None:
    """A malformed cancellation is ignored."""
    await require_cancellation_ignored(client, {"requestId": {"not": "an id"}})


@check("meta/own-keys", MUST, "basic#_meta", since(V2025_06))
async def own_keys(client: Client) -> None:
    """A request may carry `_meta` keys of the client's own."""
    (await client.call(client.simplest(**{"org.example/note": {"a": [1]}}))).result()


@check("meta/progress-token", MUST, PROGRESS)
async def progress_token(client: Client) -> None:
    """A request may carry a progress token, be it a string or an integer."""
    for token in ("a-token", 7):
        (await client.call(client.simplest(progressToken=token))).result()


@check("logging/set-level", SHOULD, f"{LOGGING}#setting-log-level", LEGACY)
async def set_level(client: Client) -> None:
    """A server that declares logging lets the client set the level."""
    client.need("logging")
    (await client.ask("logging/setLevel", {"level": "info"})).require_valid_result()


@check("logging/invalid-level", SHOULD, f"{LOGGING}#error-handling")
async def invalid_level(client: Client) -> None:
    """An unknown log level gets -32602."""
    client.need("logging")
    request = (
        client.simplest(**{spec.LOG_LEVEL_KEY: NOTHING})
        if client.modern
        else client.request("logging/setLevel", {"level": NOTHING})
    )
    (await client.call(request)).require_error(INVALID_PARAMS)
