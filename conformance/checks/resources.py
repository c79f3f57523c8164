"""Resources and their templates."""

import base64
import re

from ..check import MUST, SHOULD, check, shared, some
from ..client import Client, Reply
from ..messages import objects, show
from ..spec import INVALID_PARAMS, LEGACY, METHOD_NOT_FOUND, MODERN, RESOURCE_NOT_FOUND
from ..survey import NOTHING, resource_contents, resources, templates
from .lists import require_unique, require_valid
from .tools import require_params_checked

PAGE = "server/resources"
ERRORS = f"{PAGE}#error-handling"

URI = r"[A-Za-z][A-Za-z0-9+.-]*:(?:[\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*"
VARIABLE = r"(?:[\w.]|%[0-9A-Fa-f]{2})+(?:\*|:[1-9][0-9]{0,3})?"
URI_TEMPLATE = rf"""(?:[^\x00-\x20"<>\\^`{{|}}]|\{{[+#./;?&]?{VARIABLE}(?:,{VARIABLE})*\}})*"""


@check("resources/list", MUST, f"{PAGE}#listing-resources")
async def list_shape(client: Client) -> None:
    """`resources/list` returns resources with a URI and a name."""
    require_valid(await resources(client))


@check("resources/uri-syntax", MUST, f"{PAGE}#resource")
async def uri_syntax(client: Client) -> None:
    """A resource's URI follows RFC 3986."""
    listing = await resources(client)
    odd = [show(r["uri"]) for r in listing.some() if not re.fullmatch(URI, r["uri"], re.ASCII)]
    listing.refuse(odd, "URIs with a scheme, and other characters percent-encoded")


@check("resources/unique-uris", SHOULD, f"{PAGE}#resource")
async def unique_uris(client: Client) -> None:
    """No two resources share a URI."""
    require_unique(await resources(client))


@check("resources/templates", MUST, f"{PAGE}#resource-templates")
async def templates_shape(client: Client) -> None:
    """`resources/templates/list` returns templates with a name."""
    require_valid(await templates(client))


@check("resources/template-syntax", MUST, f"{PAGE}#resource-templates")
async def template_syntax(client: Client) -> None:
    """A URI template follows RFC 6570."""
    listing = await templates(client)
    listing.some()
    odd = [show(name) for name in listing.names if not re.fullmatch(URI_TEMPLATE, name, re.ASCII)]
    listing.refuse(odd, "RFC 6570 templates")


@check("resources/read", MUST, f"{PAGE}#resource-contents")
async def read_shape(client: Client) -> None:
    """`resources/read` returns contents with a URI and either text or a blob."""
    for reply in await resource_contents(client):
        reply.require_valid_result()


@check("resources/blob-encoding", MUST, f"{PAGE}#security-considerations")
async def blob_encoding(client: Client) -> None:
    """Binary contents are base64."""
    blobs = (
        (reply, content["blob"])
        for reply in await resource_contents(client)
        for content in objects(reply.result().get("contents"))
        if isinstance(content.get("blob"), str)
    )
    for reply, blob in some(blobs, "no resource that was read is binary"):
        try:
            base64.b64decode("".join(blob.split()), validate=True)
        except ValueError as error:
            raise reply.failure(f"a blob in base64 ({error})") from error


@shared
async def read_of_nothing(client: Client) -> Reply:
    client.need("resources")
    return await client.ask("resources/read", {"uri": f"{NOTHING}://no/such/resource"})


@check("resources/not-found-legacy", SHOULD, ERRORS, LEGACY)
async def not_found_legacy(client: Client) -> None:
    """Reading a resource that does not exist gets -32002."""
    (await read_of_nothing(client)).require_error(RESOURCE_NOT_FOUND)


@check("resources/not-found", MUST, ERRORS, MODERN)
async def not_found(client: Client) -> None:
    """Reading a resource that does not exist gets -32602, never empty contents."""
    (await read_of_nothing(client)).require_error(INVALID_PARAMS)


@check("resources/uri-required", SHOULD, "JSON-RPC 2.0 section 5.1")
async def uri_required(client: Client) -> None:
    """A read that names no URI is the client's error, not the server's."""
    client.need("resources")
    await require_params_checked(client, "resources/read")


@check("resources/subscribe", MUST, f"{PAGE}#capabilities", LEGACY)
async def subscribe(client: Client) -> None:
    """A server that declares subscriptions has the methods to begin and end one."""
    client.need("resources", "subscribe")
    uri = (await resources(client)).some()[0]["uri"]
    for method in ("resources/subscribe", "resources/unsubscribe"):
        reply = await client.ask(method, {"uri": uri})
        reply.require(reply.code != METHOD_NOT_FOUND, "a method that exists, as it is declared")
