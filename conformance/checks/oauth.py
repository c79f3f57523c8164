"""OAuth discovery: the documents that lead a client from a 401 to a login page."""

from collections.abc import Awaitable
from typing import NamedTuple
from urllib.parse import urlsplit

from ..check import MUST, SHOULD, shared, some
from ..client import Client
from ..links.http import JSON, HttpExchange, Request
from ..links.sse import SseLink
from ..links.streamable import StreamableLink
from ..messages import Message, decode, show, strings
from ..spec import MODERN, V2025_06, V2025_11, V2026_07, since
from ..target import is_loopback, origin
from ..verdicts import Failure, Skip
from .auth import challenge, refusal, tokenless_check

DISCOVERY = "basic/authorization/authorization-server-discovery"
SECURITY = "basic/authorization/security-considerations"
LOCATION = {
    V2025_06: "basic/authorization#authorization-server-location",
    V2026_07: f"{DISCOVERY}#authorization-server-location",
}
METADATA = {
    V2025_06: "basic/authorization#overview",
    V2026_07: f"{DISCOVERY}#authorization-server-metadata-discovery",
}
PKCE = {
    V2025_11: "basic/authorization#authorization-code-protection",
    V2026_07: f"{SECURITY}#authorization-code-protection",
}
HTTPS = {
    V2025_06: "basic/authorization#communication-security",
    V2026_07: f"{SECURITY}#communication-security",
}
WITH_RESOURCE_METADATA = since(V2025_06)


class Document(NamedTuple):
    response: HttpExchange
    content: Message


def well_known(name: str, url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/.well-known/{name}{parts.path.rstrip('/')}"


def root_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


async def first_document(client: Client, urls: list[str]) -> Document:
    assert isinstance(client.link, StreamableLink | SseLink)
    for url in urls:
        # A server under test does not get to choose what else this machine connects to.
        if origin(url) != origin(client.target.address):
            raise Skip(f"{url} is not on the origin under test")
        response = await client.link.http.fetch(Request("GET", url, {"Accept": JSON}))
        if response.status == 200 and isinstance(content := decode(response.body), dict):
            return Document(response, content)
    raise response.failure(f"a JSON object at {' or '.join(urls)}")


@shared
async def resource_metadata(client: Client) -> Document:
    if named := (challenge(await refusal(client)) or {}).get("resource_metadata"):
        return await first_document(client, [named])
    address, root = client.target.address, root_of(client.target.address)
    try:
        return await first_document(
            client, [well_known("oauth-protected-resource", url) for url in (address, root)]
        )
    except Failure as failure:
        try:
            await first_document(client, [well_known("oauth-authorization-server", root)])
        except Failure:
            raise Skip("the server takes a token, but not through OAuth") from None
        raise failure from None


async def found(document: Awaitable[Document]) -> Document:
    """Leave the blame for a missing document to the check that is about that."""
    try:
        return await document
    except Failure as failure:
        raise Skip("the document that this rule is about is missing") from failure


async def issuer(client: Client) -> str:
    _, content = await found(resource_metadata(client))
    issuers = [url for url in strings(content.get("authorization_servers")) if origin(url)]
    return some(issuers, "the server names no authorization server")[0]


@shared
async def server_metadata(client: Client) -> Document:
    url = await issuer(client)
    places = [
        well_known("oauth-authorization-server", url),
        well_known("openid-configuration", url),
        f"{url.rstrip('/')}/.well-known/openid-configuration",
    ]
    return await first_document(client, list(dict.fromkeys(places)))


@tokenless_check("oauth/resource-metadata", MUST, LOCATION, WITH_RESOURCE_METADATA)
async def has_resource_metadata(client: Client) -> None:
    """Protected resource metadata is where the challenge says, or at a well-known path."""
    await resource_metadata(client)


@tokenless_check("oauth/resource", MUST, "RFC 9728 section 3.3", WITH_RESOURCE_METADATA)
async def resource(client: Client) -> None:
    """Its `resource` is the server's URL, or a part of that URL from its start."""
    response, content = await found(resource_metadata(client))
    named, address = str(content.get("resource")), client.target.address
    covers = origin(named) == origin(address) and f"{urlsplit(address).path}/".startswith(
        urlsplit(named).path.rstrip("/") + "/"
    )
    response.require(covers, f"`resource` {address}")


@tokenless_check("oauth/authorization-servers", MUST, LOCATION, WITH_RESOURCE_METADATA)
async def authorization_servers(client: Client) -> None:
    """It names at least one authorization server."""
    response, content = await found(resource_metadata(client))
    urls = strings(content.get("authorization_servers"))
    response.require(urls and all(map(origin, urls)), "URLs in `authorization_servers`")


@tokenless_check(
    "oauth/challenge-scope", SHOULD, "basic/authorization#scope-selection-strategy", since(V2025_11)
)
async def challenge_scope(client: Client) -> None:
    """The challenge names the scopes to ask for, if the server has any."""
    _, content = await found(resource_metadata(client))
    some(strings(content.get("scopes_supported")), "the server lists no scopes")
    response = await refusal(client)
    response.require((challenge(response) or {}).get("scope"), "`scope` in the challenge")


@tokenless_check("oauth/no-offline-access", SHOULD, "basic/authorization#refresh-tokens", MODERN)
async def no_offline_access(client: Client) -> None:
    """`offline_access` is not among the scopes that the resource asks for."""
    response, content = await found(resource_metadata(client))
    response.require(
        "offline_access" not in strings(content.get("scopes_supported")), "no offline_access"
    )
    response = await refusal(client)
    scopes = (challenge(response) or {}).get("scope", "").split()
    response.require("offline_access" not in scopes, "no offline_access")


@tokenless_check("oauth/server-metadata", MUST, METADATA, WITH_RESOURCE_METADATA)
async def has_server_metadata(client: Client) -> None:
    """The authorization server publishes its metadata at a well-known path."""
    await server_metadata(client)


@tokenless_check("oauth/issuer", MUST, "RFC 8414 section 3.3", WITH_RESOURCE_METADATA)
async def same_issuer(client: Client) -> None:
    """Its `issuer` is identical to the name by which it was found."""
    response, content = await found(server_metadata(client))
    expected = await issuer(client)
    if content.get("issuer") != expected:
        raise response.failure(f"`issuer` {show(expected)}", show(content.get("issuer")))


@tokenless_check("oauth/required-metadata", MUST, "RFC 8414 section 2", WITH_RESOURCE_METADATA)
async def required_metadata(client: Client) -> None:
    """It gives its response types, its token endpoint and, for codes, where to log in."""
    response, content = await found(server_metadata(client))
    response.require(
        isinstance(content.get("response_types_supported"), list), "`response_types_supported`"
    )
    response.require(origin(str(content.get("token_endpoint"))), "a URL as `token_endpoint`")
    if "code" in content["response_types_supported"]:
        response.require(
            origin(str(content.get("authorization_endpoint"))), "a URL as `authorization_endpoint`"
        )


@tokenless_check("oauth/pkce", MUST, PKCE, since(V2025_11))
async def pkce(client: Client) -> None:
    """It lists the PKCE method S256, without which a client may not go on."""
    response, content = await found(server_metadata(client))
    methods = strings(content.get("code_challenge_methods_supported"))
    response.require("S256" in methods, "S256 in `code_challenge_methods_supported`")


@tokenless_check("oauth/https", MUST, HTTPS, WITH_RESOURCE_METADATA)
async def https(client: Client) -> None:
    """Its endpoints use HTTPS. Loopback is excused, so that a server can be tried out."""
    response, content = await found(server_metadata(client))
    for key, url in content.items():
        if key.endswith("_endpoint") and str(url).startswith("http:") and not is_loopback(url):
            raise response.failure(f"an https URL as `{key}`", url)


@tokenless_check(
    "oauth/iss", SHOULD, "basic/authorization#authorization-response-validation", MODERN
)
async def iss(client: Client) -> None:
    """It declares that authorization responses name their issuer."""
    response, content = await found(server_metadata(client))
    key = "authorization_response_iss_parameter_supported"
    response.require(content.get(key) is True, f"`{key}` true")
