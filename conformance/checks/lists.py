"""What the lists of tools, prompts, resources and templates have in common."""

from ..check import MUST, SHOULD, check, some
from ..client import Client
from ..messages import dig, repeated, show
from ..spec import INVALID_PARAMS, MODERN
from ..survey import (
    MAX_PAGES,
    NOTHING,
    PROMPTS,
    RESOURCES,
    TOOLS,
    Listing,
    declared_kinds,
    listings,
)
from ..verdicts import Skip

PAGINATION = "server/utilities/pagination"


def require_valid(listing: Listing) -> None:
    for page in listing.pages:
        page.require_valid_result()


def require_unique(listing: Listing) -> None:
    listing.some()
    listing.refuse(
        [f"{name} again" for name in repeated(listing.names)], f"each {listing.kind.key} once"
    )


async def paged_listings(client: Client) -> list[Listing]:
    paged = (listing for listing in await listings(client) if len(listing.pages) > 1)
    return some(paged, "every list fits on one page")


@check("lists/declared", MUST, "server/tools#capabilities")
async def declared(client: Client) -> None:
    """A server that has tools, prompts or resources declares that capability."""
    for kind in (TOOLS, PROMPTS, RESOURCES):
        if client.capability(kind.capability) is None:
            reply = await client.ask(kind.method)
            has_any = dig(reply.message, "result", kind.field)
            reply.require(not has_any, f"none, as `{kind.capability}` is not declared")


@check("lists/pages-end", SHOULD, f"{PAGINATION}#response-format")
async def pages_end(client: Client) -> None:
    """Following `nextCursor` leads to a last page."""
    for listing in await paged_listings(client):
        if len(listing.pages) == MAX_PAGES:
            raise Skip(f"{listing.kind.method} has over {MAX_PAGES} pages")
        last = listing.pages[-1]
        last.require(last.result().get("nextCursor") is None, "a new cursor, or none")


@check("lists/invalid-cursor", SHOULD, f"{PAGINATION}#error-handling")
async def invalid_cursor(client: Client) -> None:
    """A cursor that the server never issued gets -32602."""
    for kind in declared_kinds(client):
        (await client.ask(kind.method, {"cursor": f"!{NOTHING}"})).require_error(INVALID_PARAMS)


@check(
    "lists/one-cache-scope", MUST, "server/utilities/caching#interaction-with-pagination", MODERN
)
async def one_cache_scope(client: Client) -> None:
    """All pages of a list have the same `cacheScope`."""
    for listing in await paged_listings(client):
        first = listing.pages[0].result().get("cacheScope")
        for page in listing.pages:
            page.require(page.result().get("cacheScope") == first, f"cacheScope {show(first)}")
