"""Bearer tokens: what a protected server says to a request that lacks a good one."""

import re
from collections.abc import Callable, Iterable

from ..check import HTTP, MUST, SHOULD, SSE, Body, Check, Level, Needs, check, shared
from ..client import Client
from ..links.http import Headers, HttpExchange
from ..spec import V2025_03, Place, since
from ..survey import NOTHING
from ..target import Transport
from ..verdicts import Failure, Skip
from .http import WITH_SESSIONS

ERRORS = "basic/authorization#error-handling"
TOKENS = "basic/authorization#token-handling"
REQUIREMENTS = "basic/authorization#token-requirements"
CHALLENGE = "RFC 6750 section 3"
AUTHORIZED = since(V2025_03)
NO_TOKEN = {"Authorization": None}


async def knock(client: Client, changes: Headers) -> HttpExchange:
    """Make the request with which a client begins."""
    if client.target.transport is Transport.SSE:
        response = await client.http("GET", None, changes)
    else:
        response = await client.http("POST", client.simplest(), changes)
    response.close()
    return response


@shared
async def refusal(client: Client) -> HttpExchange:
    """The answer to a client with no token, if the server is one that wants a token."""
    async with client.another(token=False) as stranger:
        try:
            await stranger.connect()
        except (Failure, Skip):
            response = await knock(client, {**NO_TOKEN, "Mcp-Session-Id": None})
            if response.status == 401 or (client.target.bearer and not response.succeeded):
                return response
    raise Skip("the server needs no token")


def challenge(response: HttpExchange) -> dict[str, str] | None:
    """The parameters of the Bearer challenge, or None if there is no such challenge."""
    header = response.headers.get("www-authenticate", "")
    found: dict[str, str] | None = None
    for name, quoted, bare in re.findall(
        r'([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+)))?', header
    ):
        if quoted or bare:
            if found is not None:
                found[name.lower()] = quoted or bare
        elif found is not None:
            break  # the next scheme
        elif name.lower() == "bearer":
            found = {}
    return found


def tokenless_check(
    name: str, level: Level, place: Place, revisions: Iterable[str] = AUTHORIZED
) -> Callable[[Body], Check]:
    """Declare a check that needs no token, and whose answer does not vary by revision."""
    return check(name, level, place, revisions, HTTP + SSE, once=True, needs=Needs.RESPONSE)


@tokenless_check("auth/unauthorized", MUST, ERRORS)
async def unauthorized(client: Client) -> None:
    """A request without a token gets 401."""
    (await refusal(client)).require_status(401)


@tokenless_check("auth/challenge", MUST, CHALLENGE)
async def has_challenge(client: Client) -> None:
    """The 401 carries a Bearer challenge."""
    response = await refusal(client)
    if (
        not client.target.bearer
        and "www-authenticate" in response.headers
        and challenge(response) is None
    ):
        raise Skip("the server authenticates in another way")
    response.require(challenge(response) is not None, "WWW-Authenticate: Bearer")


@tokenless_check("auth/no-error-without-token", SHOULD, "RFC 6750 section 3.1")
async def no_error_without_token(client: Client) -> None:
    """The challenge has no error code if no token was sent."""
    response = await refusal(client)
    response.require("error" not in (challenge(response) or {}), "no `error` in the challenge")


@shared
async def refusal_of_wrong_token(client: Client) -> HttpExchange:
    await refusal(client)
    return await knock(client, {"Authorization": f"Bearer {NOTHING}"})


@tokenless_check("auth/invalid-token", MUST, TOKENS)
async def invalid_token(client: Client) -> None:
    """An invalid token gets 401."""
    (await refusal_of_wrong_token(client)).require_status(401)


@tokenless_check("auth/invalid-token-named", SHOULD, CHALLENGE)
async def invalid_token_named(client: Client) -> None:
    """The challenge for an invalid token says `invalid_token`."""
    response = await refusal_of_wrong_token(client)
    response.require(
        (challenge(response) or {}).get("error") == "invalid_token", 'error="invalid_token"'
    )


@check("auth/every-request", MUST, REQUIREMENTS, AUTHORIZED, HTTP + SSE)
async def every_request(client: Client) -> None:
    """Having begun with a token does not excuse a later request from showing it."""
    await refusal(client)
    (await client.http("POST", client.simplest(), NO_TOKEN)).require_status(401)


@check("auth/every-method", MUST, REQUIREMENTS, WITH_SESSIONS, HTTP)
async def every_method(client: Client) -> None:
    """GET and DELETE need the token too, where they are offered."""
    await refusal(client)
    responses = [await client.http(method, None, NO_TOKEN) for method in ("GET", "DELETE")]
    await client.close()
    for response in responses:
        response.require_status(401, 405)


@check("auth/scheme-case", SHOULD, "RFC 9110 section 11.1", AUTHORIZED, HTTP + SSE, once=True)
async def scheme_case(client: Client) -> None:
    """The word `Bearer` is read in any case."""
    await refusal(client)
    response = await knock(client, {"Authorization": f"bearer {client.target.bearer}"})
    response.require(response.succeeded, "HTTP 2xx")
