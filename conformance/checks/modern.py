"""2026-07-28, in which there is no handshake and every request describes itself."""

import re

from .. import spec
from ..check import MUST, SHOULD, Needs, check, shared, some
from ..client import Client, Reply
from ..messages import dig, members, strings
from ..spec import MODERN, UNKNOWN_REVISION
from ..survey import declared_kinds, fetch_listing

META = "basic#_meta"
NEGOTIATION = "basic/versioning#protocol-version-negotiation"

LABEL = r"[A-Za-z](?:[A-Za-z0-9-]*[A-Za-z0-9])?"
META_PREFIX = rf"{LABEL}(?:\.{LABEL})*/"
META_NAME = r"(?:[A-Za-z0-9](?:[A-Za-z0-9._-]*[A-Za-z0-9])?)?"


@check("modern/discover", MUST, "server/discover", MODERN)
async def discover(client: Client) -> None:
    """`server/discover` returns the server's versions and capabilities."""
    client.greeting.require_valid_result()


@check("modern/lists-own-version", MUST, "server/discover#discoverresult", MODERN)
async def lists_own_version(client: Client) -> None:
    """`supportedVersions` holds the version that the server has just served."""
    versions = strings(client.greeting.result().get("supportedVersions"))
    client.greeting.require(client.revision in versions, f"{client.revision} in supportedVersions")


@check("modern/extension-names", MUST, "basic/versioning#extension-negotiation", MODERN)
async def extension_names(client: Client) -> None:
    """An extension's identifier is a `_meta` key with a prefix."""
    for name in some(members(client.capability("extensions")), "the server declares no extension"):
        client.greeting.require(re.fullmatch(META_PREFIX + META_NAME, name), f"a prefix in {name}")


@check("modern/client-info-optional", MUST, META, MODERN)
async def client_info_optional(client: Client) -> None:
    """A request without client information is served."""
    (await client.call(client.simplest(**{spec.CLIENT_INFO_KEY: None}))).result()


@shared
async def without_capabilities(client: Client) -> Reply:
    return await client.call(client.simplest(**{spec.CAPABILITIES_KEY: None}))


@check("modern/capabilities-required", MUST, META, MODERN)
async def capabilities_required(client: Client) -> None:
    """A request without client capabilities gets -32602, whatever earlier requests declared."""
    (await without_capabilities(client)).require_error(spec.INVALID_PARAMS)


@shared
async def with_unknown_version(client: Client) -> Reply:
    return await client.call(client.simplest(**{spec.VERSION_KEY: UNKNOWN_REVISION}))


@check("modern/unsupported-version", MUST, NEGOTIATION, MODERN)
async def unsupported_version(client: Client) -> None:
    """A request in an unknown version gets -32022."""
    (await with_unknown_version(client)).require_error(spec.UNSUPPORTED_VERSION)


@check("modern/unsupported-version-data", MUST, "schema: UnsupportedProtocolVersionError", MODERN)
async def unsupported_version_data(client: Client) -> None:
    """That error lists the supported versions and repeats the requested one."""
    reply = await with_unknown_version(client)
    data = dig(reply.message, "error", "data")
    reply.require(
        client.revision in strings(dig(data, "supported")), f"{client.revision} in data.supported"
    )
    reply.require(dig(data, "requested") == UNKNOWN_REVISION, f"data.requested {UNKNOWN_REVISION}")


@check("modern/removed-methods", SHOULD, "changelog#major-changes", MODERN)
async def removed_methods(client: Client) -> None:
    """A method that this revision removed is unknown to it."""
    (await client.ask("ping")).require_error(spec.METHOD_NOT_FOUND)
    (await client.ask("logging/setLevel", {"level": "error"})).require_error(spec.METHOD_NOT_FOUND)


@check("modern/same-lists", MUST, "server/tools#capabilities", MODERN)
async def same_lists(client: Client) -> None:
    """What is listed does not depend on the connection."""
    # A list may change over time, so only one that holds still on a connection proves anything.
    steady = []
    for kind in declared_kinds(client):
        listing = await fetch_listing(client, kind)
        if set(listing.names) == set((await fetch_listing(client, kind)).names):
            steady.append(listing)
    some(steady, "the lists change from one request to the next")
    await client.connect()
    for first in steady:
        second = await fetch_listing(client, first.kind)
        differing = sorted(set(first.names) ^ set(second.names))
        second.refuse(differing, "the items listed on the last connection, and no others")


@check("modern/any-request-first", MUST, "basic#statelessness", MODERN, needs=Needs.REVISION)
async def any_request_first(client: Client) -> None:
    """A request is served without `server/discover` before it."""
    method = declared_kinds(client)[0].method
    await client.open()
    (await client.ask(method)).result()
