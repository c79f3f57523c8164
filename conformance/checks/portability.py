"""What the specification allows, but widely used clients are reported to reject.

These are never more than warnings. Each one's place is the report that it rests on.
"""

from collections.abc import Callable, Iterable

from ..check import SHOULD, check
from ..client import Client
from ..messages import Message, decode, dig, members
from ..spec import V2025_06, since
from ..survey import named, tool_results, tools
from ..tool_schemas import COMBINATORS, type_names, walk
from .tools import call_without_required, texts

SAYS_WHAT_IT_IS = {"type", "enum", "const", "$ref", *COMBINATORS}
LONGEST_NAME = 63
LONGEST_DESCRIPTION = 2048


async def refuse_tools(
    client: Client, faults: Callable[[Message], Iterable[object]], expected: str
) -> None:
    listing = await tools(client)
    listing.refuse([named(t, fault) for t in listing.some() for fault in faults(t)], expected)


async def refuse_subschemas(
    client: Client, is_faulty: Callable[[Message], object], expected: str
) -> None:
    def faults(tool: Message) -> Iterable[str]:
        return (path for path, schema in walk(tool.get("inputSchema")) if is_faulty(schema))

    await refuse_tools(client, faults, expected)


@check("portability/plain-root", SHOULD, "anthropics/claude-code#657", once=True)
async def plain_root(client: Client) -> None:
    """An input schema has no `allOf`, `anyOf` or `oneOf` at its root, which Claude refuses."""
    await refuse_tools(
        client,
        lambda tool: [key for key in COMBINATORS if key in members(tool.get("inputSchema"))],
        "a plain object at the root",
    )


@check("portability/no-references", SHOULD, "google-gemini/gemini-cli#13326", once=True)
async def no_references(client: Client) -> None:
    """An input schema has no `$ref`, which Gemini refuses."""
    await refuse_subschemas(client, lambda schema: "$ref" in schema, "no $ref")


@check("portability/typed-properties", SHOULD, "google-gemini/gemini-cli#6632", once=True)
async def typed_properties(client: Client) -> None:
    """Every property has a type, or Gemini skips the tool."""

    def has_untyped(schema: Message) -> bool:
        properties = members(schema.get("properties")).values()
        return any(SAYS_WHAT_IT_IS.isdisjoint(members(each)) for each in properties)

    await refuse_subschemas(client, has_untyped, "a type for each property")


@check("portability/one-type", SHOULD, "cursor/cursor#3778", once=True)
async def one_type(client: Client) -> None:
    """`type` is not a list, against which Cursor rejects valid values."""
    await refuse_subschemas(client, lambda schema: len(type_names(schema)) > 1, "one type each")


@check("portability/array-items", SHOULD, "microsoft/vscode#246119", once=True)
async def array_items(client: Client) -> None:
    """An array has `items`, or VS Code refuses the tool."""
    await refuse_subschemas(
        client,
        lambda schema: "array" in type_names(schema) and "items" not in schema,
        "items for each array",
    )


@check(
    "portability/output-dialect", SHOULD, "anthropics/claude-code#86142", since(V2025_06), once=True
)
async def output_dialect(client: Client) -> None:
    """An output schema names no dialect but 2020-12. Claude Desktop has refused draft-07."""

    def other_dialects(tool: Message) -> list[str]:
        dialect = str(dig(tool, "outputSchema", "$schema") or "2020-12")
        return [] if "2020-12" in dialect else [dialect]

    await refuse_tools(client, other_dialects, "no $schema, or that of 2020-12")


@check("portability/short-names", SHOULD, "Gemini CLI", once=True)
async def short_names(client: Client) -> None:
    """A tool's name has at most 63 characters, beyond which Gemini CLI shortens it."""
    await refuse_tools(
        client,
        lambda tool: ["too long"] if len(tool["name"]) > LONGEST_NAME else [],
        f"names of up to {LONGEST_NAME} characters",
    )


@check("portability/descriptions", SHOULD, "anthropics/claude-code#41593", once=True)
async def descriptions(client: Client) -> None:
    """A tool has a description, within the 2,048 characters that Claude Code keeps."""

    def misfits(tool: Message) -> list[str]:
        length = len(str(tool.get("description") or ""))
        return [] if 0 < length <= LONGEST_DESCRIPTION else [f"{length} characters"]

    await refuse_tools(client, misfits, f"descriptions of 1 to {LONGEST_DESCRIPTION} characters")


@check("portability/no-bare-array", SHOULD, "google-gemini/gemini-cli#27045", once=True)
async def no_bare_array(client: Client) -> None:
    """Without structured content, a result's text is not a JSON array, which Gemini CLI rejects."""
    for _, reply in await tool_results(client):
        result = reply.result()
        is_array = any(isinstance(decode(text), list) for text in texts(result)[:1])
        reply.require("structuredContent" in result or not is_array, "an object, or plain text")


@check("portability/plain-errors", SHOULD, "TypeScript SDK 1.x", since(V2025_06), once=True)
async def plain_errors(client: Client) -> None:
    """An error result has no structured content, which the SDK would hold to the output schema."""
    reply = await call_without_required(client)
    result = members(reply.message.get("result"))
    reply.require(not (result.get("isError") and "structuredContent" in result), "text alone")
