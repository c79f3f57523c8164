"""What 2026-07-28 adds to the rules that bind every message."""

from mcp_types.methods import CACHEABLE_METHODS

from .. import spec
from ..check import MUST, SHOULD
from ..client import Client
from ..messages import dig, is_request
from ..spec import MODERN
from ..tool_schemas import is_of_type
from .subscriptions import subscription_id
from .traffic import CHANGES, Heard, audit, errors, heard, results

CACHING = "server/utilities/caching"
CODES = "basic#error-codes"
DEFINED_CODES = (spec.HEADER_MISMATCH, spec.MISSING_CAPABILITY, spec.UNSUPPORTED_VERSION)
RETIRED_CODES = (spec.RESOURCE_NOT_FOUND, -32042)


@audit("modern/result-type", MUST, "basic#resulttype", MODERN)
async def result_type(client: Client) -> None:
    """Every result has a `resultType`. This client declares no extension, so it knows two."""
    for each in await results(client):
        each.require(
            each.result.get("resultType") in ("complete", "input_required"), 'resultType "complete"'
        )


@audit("modern/server-info", SHOULD, "basic#_meta", MODERN)
async def server_info(client: Client) -> None:
    """Every result names the server in `_meta`."""
    for each in await results(client):
        each.require(
            dig(each.result, "_meta", spec.SERVER_INFO_KEY), f"{spec.SERVER_INFO_KEY} in _meta"
        )


async def cacheable(client: Client) -> list[Heard]:
    return [
        each
        for each in await results(client)
        if dig(each.request, "method") in CACHEABLE_METHODS
        and each.result.get("resultType") != "input_required"
    ]


@audit("modern/ttl", MUST, f"{CACHING}#cacheable-results", MODERN)
async def ttl(client: Client) -> None:
    """Discovery, lists and resource contents have a `ttlMs` of 0 or more."""
    for each in await cacheable(client):
        value = each.result.get("ttlMs")
        each.require(
            is_of_type(value, "integer") and each.result["ttlMs"] >= 0,
            "an integer ttlMs of 0 or more",
        )


@audit("modern/cache-scope", MUST, f"{CACHING}#cache-scope-field", MODERN)
async def cache_scope(client: Client) -> None:
    """They also have a `cacheScope`, public or private."""
    for each in await cacheable(client):
        each.require(
            each.result.get("cacheScope") in ("public", "private"),
            'cacheScope "public" or "private"',
        )


@audit("modern/reserved-codes", MUST, CODES, MODERN)
async def reserved_codes(client: Client) -> None:
    """No error has a retired code, or an undefined one from -32099 to -32020."""
    for each in await errors(client):
        code = dig(each.message, "error", "code")
        undefined = code in range(-32099, -32019) and code not in DEFINED_CODES
        each.require(not undefined and code not in RETIRED_CODES, f"a code other than {code}")


@audit("modern/legacy-codes", SHOULD, CODES, MODERN)
async def legacy_codes(client: Client) -> None:
    """No error has a code from -32019 to -32000."""
    for each in await errors(client):
        code = dig(each.message, "error", "code")
        each.require(code not in range(-32019, -31999), f"a code other than {code}")


@audit("modern/no-server-requests", MUST, "basic/patterns", MODERN)
async def no_server_requests(client: Client) -> None:
    """The server sends no requests."""
    for each in await heard(client):
        each.require(not is_request(each.message), "no request")


@audit("modern/no-unasked-logs", MUST, "server/utilities/logging#per-request-log-level", MODERN)
async def no_unasked_logs(client: Client) -> None:
    """A request that gives no log level causes no log messages."""
    for each in await heard(client):
        each.require(each.message.get("method") != "notifications/message", "no log message")


@audit("listen/only-requested", MUST, "basic/patterns/subscriptions#opening-a-stream", MODERN)
async def only_requested(client: Client) -> None:
    """A change is announced only under the id of a subscription that asked for it."""
    for each in await heard(client):
        if change := CHANGES.get(str(each.message.get("method"))):
            listen = client.journal.request_for(subscription_id(each.message))
            asked = dig(listen, "params", "notifications", change[1])
            each.require(asked, f"the id of a subscription to {change[1]}")
