"""Tools: their definitions, their results and their errors."""

import re
from collections.abc import Iterator

from ..check import MUST, SHOULD, check, shared, some
from ..client import Client, Reply
from ..messages import Json, Message, decode, dig, objects, repeated, show, strings
from ..spec import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    INVALID_REQUEST,
    MODERN,
    V2024_11,
    V2025_06,
    V2025_11,
    since,
)
from ..survey import (
    NOTHING,
    TOOLS,
    fetch_listing,
    harmless_tools,
    named,
    tool_results,
    tools,
)
from ..tool_schemas import defects, type_names, violations, walk
from .lists import require_unique, require_valid

PAGE = "server/tools"
ERRORS = f"{PAGE}#error-handling"
VALID_SCHEMA = {V2024_11: f"{PAGE}#tool", V2025_11: "basic#schema-validation"}


def texts(result: Json) -> list[str]:
    return strings([block.get("text") for block in objects(dig(result, "content"))])


@check("tools/list", MUST, f"{PAGE}#listing-tools")
async def list_shape(client: Client) -> None:
    """`tools/list` returns tools with a name and an object as input."""
    require_valid(await tools(client))


@check("tools/unique-names", SHOULD, f"{PAGE}#tool")
async def unique_names(client: Client) -> None:
    """No two tools share a name."""
    require_unique(await tools(client))


@check("tools/name-format", SHOULD, f"{PAGE}#tool-names", since(V2025_11))
async def name_format(client: Client) -> None:
    """A tool's name is 1 to 128 letters, digits, underscores, hyphens and dots."""
    listing = await tools(client)
    odd = [
        t["name"] for t in listing.some() if not re.fullmatch(r"[\w.-]{1,128}", t["name"], re.ASCII)
    ]
    listing.refuse([show(name) for name in odd], "names that match [A-Za-z0-9_.-]{1,128}")


@check("tools/stable-order", SHOULD, f"{PAGE}#capabilities", MODERN)
async def stable_order(client: Client) -> None:
    """The same tools are listed in the same order each time."""
    first, second = await fetch_listing(client, TOOLS), await fetch_listing(client, TOOLS)
    first.some()
    if first.names != second.names and sorted(first.names) == sorted(second.names):
        raise second.failure(f"the order {show(first.names)}", show(second.names))


async def require_valid_schemas(client: Client, key: str) -> None:
    listing = await tools(client)
    having = some((tool for tool in listing.items if key in tool), f"no tool has an {key}")
    found = [named(tool, defect) for tool in having for defect in defects(tool[key])]
    listing.refuse(found, f"valid JSON Schema in each {key}")


@check("tools/input-schema", MUST, VALID_SCHEMA)
async def input_schema(client: Client) -> None:
    """Each `inputSchema` is valid JSON Schema."""
    await require_valid_schemas(client, "inputSchema")


@check("tools/output-schema", MUST, VALID_SCHEMA, since(V2025_06))
async def output_schema(client: Client) -> None:
    """Each `outputSchema` is valid JSON Schema."""
    await require_valid_schemas(client, "outputSchema")


def mirrored(tool: Message) -> list[tuple[str, Message]]:
    return [(path, part) for path, part in walk(tool.get("inputSchema")) if "x-mcp-header" in part]


def mirroring_defects(tool: Message) -> Iterator[str]:
    for path, part in mirrored(tool):
        name = part["x-mcp-header"]
        if not isinstance(name, str) or not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            yield f"{show(name)} is not a header name"
        if {"number", "object", "array"} & set(strings(type_names(part))):
            yield f"{path} is not a string, an integer or a boolean"
        if not re.fullmatch(r"#(/properties/[^/]+)+", path):
            yield f"{path} is not reached through `properties` alone"
    for name in repeated([str(part["x-mcp-header"]).lower() for _, part in mirrored(tool)]):
        yield f"{name} is used twice"


@check("tools/header-parameters", MUST, f"{PAGE}#x-mcp-header", MODERN)
async def header_parameters(client: Client) -> None:
    """`x-mcp-header` gives a unique header name to a plain property of a primitive type."""
    listing = await tools(client)
    having = some(filter(mirrored, listing.items), "no tool uses x-mcp-header")
    found = [named(tool, defect) for tool in having for defect in mirroring_defects(tool)]
    listing.refuse(found, "valid uses of x-mcp-header")


@check("tools/result", MUST, f"{PAGE}#tool-result")
async def result_shape(client: Client) -> None:
    """A tool's result has a list of valid content blocks."""
    for _, reply in await tool_results(client):
        reply.require_valid_result()


def is_finished(reply: Reply) -> bool:
    result = reply.result()
    return not result.get("isError") and result.get("resultType", "complete") == "complete"


@check("tools/structured-result", MUST, f"{PAGE}#output-schema", since(V2025_06))
async def structured_result(client: Client) -> None:
    """A tool with an `outputSchema` returns `structuredContent` that conforms to it."""
    promised = (
        (t, r) for t, r in await tool_results(client) if t.get("outputSchema") and is_finished(r)
    )
    for tool, reply in some(promised, "no read-only tool with an outputSchema gave a result"):
        reply.require("structuredContent" in reply.result(), "structuredContent")
        for violation in violations(reply.result()["structuredContent"], tool["outputSchema"]):
            raise reply.failure(f"content that fits the outputSchema, but {violation}")


@check("tools/structured-as-text", SHOULD, f"{PAGE}#structured-content", since(V2025_06))
async def structured_as_text(client: Client) -> None:
    """Structured content is also given as JSON in a text block."""
    structured = (r for _, r in await tool_results(client) if "structuredContent" in r.result())
    for reply in some(structured, "no read-only tool returned structured content"):
        as_json = [decode(text) for text in texts(reply.result())]
        reply.require(reply.result()["structuredContent"] in as_json, "the same JSON as text")


@check("tools/unknown-tool", SHOULD, ERRORS)
async def unknown_tool(client: Client) -> None:
    """A call to an unknown tool is a protocol error, not a result."""
    client.need("tools")
    reply = await client.ask("tools/call", {"name": NOTHING, "arguments": {}})
    reply.require(not reply.succeeded, f"a JSON-RPC error, such as {INVALID_PARAMS}")


async def require_params_checked(client: Client, method: str) -> None:
    # On Streamable HTTP the header that mirrors the missing name is missing too.
    also = [HEADER_MISMATCH] if client.modern else []
    (await client.ask(method, {})).require_error(INVALID_PARAMS, INVALID_REQUEST, *also)


@check("tools/name-required", SHOULD, ERRORS)
async def name_required(client: Client) -> None:
    """A call that names no tool is the client's error, not the server's."""
    client.need("tools")
    await require_params_checked(client, "tools/call")


def required(tool: Message) -> list[str]:
    return strings(dig(tool, "inputSchema", "required"))


@check("tools/arguments-optional", MUST, "schema: CallToolRequest")
async def arguments_optional(client: Client) -> None:
    """A tool that requires nothing may be called without `arguments`."""
    easy = (t for t, reply in await tool_results(client) if not required(t) and is_finished(reply))
    tool = some(easy, "no read-only tool works without arguments")[0]
    reply = await client.ask("tools/call", {"name": tool["name"]})
    reply.require(not reply.result().get("isError"), "the result that empty arguments get")


@shared
async def call_without_required(client: Client) -> Reply:
    tool = some(
        filter(required, await harmless_tools(client)), "no read-only tool requires an argument"
    )[0]
    return await client.ask("tools/call", {"name": tool["name"], "arguments": {}})


@check("tools/input-validated", MUST, f"{PAGE}#security-considerations")
async def input_validated(client: Client) -> None:
    """A call that lacks a required argument does not succeed."""
    reply = await call_without_required(client)
    reply.require(not reply.succeeded or not is_finished(reply), "an error, or isError")


@check("tools/input-error-is-result", SHOULD, ERRORS, since(V2025_11))
async def input_error_is_result(client: Client) -> None:
    """Invalid arguments are reported in a result, where the model can read and mend them."""
    reply = await call_without_required(client)
    reply.require(reply.succeeded, "a result with isError")
