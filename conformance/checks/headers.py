"""The headers and status codes of Streamable HTTP in 2026-07-28."""

from .. import spec
from ..check import HTTP, MUST, SHOULD, check
from ..client import Client, Reply
from ..links.http import Headers
from ..links.streamable import NAMED_BY, in_base64
from ..messages import Message, same, show
from ..spec import HEADER_MISMATCH, MODERN
from ..survey import NOTHING, declared_kinds
from ..verdicts import Failure, Skip
from .http import PAGE, require_served, response_of
from .modern import META, with_unknown_version, without_capabilities

VALIDATION = f"{PAGE}#server-validation"
VERSION = f"{PAGE}#protocol-version-header"
ENCODING = f"{PAGE}#value-encoding"
EARLIER = f"{PAGE}#earlier-streamable-http-revisions"


async def post(client: Client, request: Message, changes: Headers) -> Reply:
    return await client.reply(request, await client.http("POST", request, changes))


async def require_mismatch(client: Client, request: Message, changes: Headers, *also: int) -> None:
    reply = await post(client, request, changes)
    refused = reply.exchange.status == 400 and reply.code in (HEADER_MISMATCH, *also)
    reply.require(refused, f"HTTP 400 with error {HEADER_MISMATCH}")


def named_request(client: Client, name: str = NOTHING) -> Message:
    """A request that needs `Mcp-Name`. It names nothing real, so no tool can run."""
    capability = declared_kinds(client)[0].capability
    method = next(method for method in NAMED_BY if method.startswith(capability))
    return client.request(method, {NAMED_BY[method]: name})


@check("headers/version-required", MUST, VERSION, MODERN, HTTP)
async def version_required(client: Client) -> None:
    """A request without `MCP-Protocol-Version` gets 400 and -32020."""
    try:
        await require_mismatch(client, client.simplest(), {"MCP-Protocol-Version": None})
    except Failure as failure:
        async with client.another(spec.V2025_03) as older:
            try:
                await older.connect()
            except (Failure, Skip):
                raise failure from None
        raise Skip("the server also serves 2025-03-26, and may take the request for that") from None


@check("headers/version-matches", MUST, VERSION, MODERN, HTTP)
async def version_matches(client: Client) -> None:
    """A version header that differs from the version in `_meta` gets 400 and -32020."""
    request = client.simplest(**{spec.VERSION_KEY: spec.V2025_11})
    changes = {"MCP-Protocol-Version": client.revision}
    # A server without the older version may notice that first.
    await require_mismatch(client, request, changes, spec.UNSUPPORTED_VERSION)


@check("headers/method-required", MUST, VALIDATION, MODERN, HTTP)
async def method_required(client: Client) -> None:
    """A request without `Mcp-Method` gets 400 and -32020."""
    await require_mismatch(client, client.simplest(), {"Mcp-Method": None})


@check("headers/method-matches", MUST, VALIDATION, MODERN, HTTP)
async def method_matches(client: Client) -> None:
    """An `Mcp-Method` that differs from the body's gets 400 and -32020."""
    await require_mismatch(client, client.simplest(), {"Mcp-Method": "tools/list"})


@check("headers/value-case", MUST, f"{PAGE}#case-sensitivity", MODERN, HTTP)
async def value_case(client: Client) -> None:
    """Header values are compared with regard to case."""
    await require_mismatch(client, client.simplest(), {"Mcp-Method": "SERVER/DISCOVER"})


@check("headers/name-required", MUST, VALIDATION, MODERN, HTTP)
async def name_required(client: Client) -> None:
    """A request for a named thing without `Mcp-Name` gets 400 and -32020."""
    await require_mismatch(client, named_request(client), {"Mcp-Name": None})


@check("headers/name-matches", MUST, VALIDATION, MODERN, HTTP)
async def name_matches(client: Client) -> None:
    """An `Mcp-Name` that differs from the body's gets 400 and -32020."""
    await require_mismatch(client, named_request(client), {"Mcp-Name": f"other-{NOTHING}"})


@check("headers/base64-decoded", MUST, ENCODING, MODERN, HTTP)
async def base64_decoded(client: Client) -> None:
    """A name in the base64 wrapper is decoded before it is compared."""
    reply = await client.call(named_request(client, f"{NOTHING}:東 京"))
    reply.require(reply.code != HEADER_MISMATCH, f"any answer but error {HEADER_MISMATCH}")


@check("headers/base64-markers", MUST, ENCODING, MODERN, HTTP)
async def base64_markers(client: Client) -> None:
    """The wrapper counts only in lower case."""
    shouted = in_base64(NOTHING).replace("base64", "BASE64", 1)
    await require_mismatch(client, named_request(client), {"Mcp-Name": shouted})


@check("headers/error-has-id", MUST, "basic#error-responses", MODERN, HTTP)
async def error_has_id(client: Client) -> None:
    """The error for bad headers carries the request's id."""
    request = client.simplest()
    reply = await post(client, request, {"Mcp-Method": "tools/list"})
    reply.require(same(reply.message.get("id"), request["id"]), f"id {show(request['id'])}")


@check("status/unknown-method", MUST, VERSION, MODERN, HTTP)
async def unknown_method(client: Client) -> None:
    """An unknown method gets 404."""
    response_of(await client.ask(f"no/{NOTHING}")).require_status(404)


@check("status/unsupported-version", MUST, VERSION, MODERN, HTTP)
async def unsupported_version(client: Client) -> None:
    """An unknown version gets 400."""
    response_of(await with_unknown_version(client)).require_status(400)


@check("status/incomplete-meta", MUST, META, MODERN, HTTP)
async def incomplete_meta(client: Client) -> None:
    """A request that lacks a required `_meta` field gets 400."""
    response_of(await without_capabilities(client)).require_status(400)
    versionless = client.simplest(**{spec.VERSION_KEY: None})
    (await client.http("POST", versionless)).require_status(400)


@check("stateless/no-session-id", SHOULD, EARLIER, MODERN, HTTP)
async def no_session_id(client: Client) -> None:
    """No session id is issued."""
    response = response_of(client.greeting)
    response.require("mcp-session-id" not in response.headers, "no Mcp-Session-Id")


@check("stateless/ignores-session-id", SHOULD, EARLIER, MODERN, HTTP)
async def ignores_session_id(client: Client) -> None:
    """An `Mcp-Session-Id` on a request is ignored."""
    await require_served(client, {"Mcp-Session-Id": NOTHING})


@check("stateless/ignores-last-event-id", SHOULD, EARLIER, MODERN, HTTP)
async def ignores_last_event_id(client: Client) -> None:
    """A `Last-Event-ID` on a request is ignored."""
    await require_served(client, {"Last-Event-ID": NOTHING})
