"""What a server offers, and a harmless sample of each thing."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from .check import shared, some
from .client import Client, Reply, answers
from .links.http import HttpExchange
from .messages import Message, dig, members, objects, show
from .spec import METHOD_NOT_FOUND, V2024_11
from .tool_schemas import example
from .verdicts import Failure, Skip

NOTHING = "zqxconformancezqx"  # names nothing and matches nothing
MAX_PAGES = 200
MAX_SAMPLES = 10


class Kind(NamedTuple):
    capability: str
    method: str
    field: str
    key: str


TOOLS = Kind("tools", "tools/list", "tools", "name")
PROMPTS = Kind("prompts", "prompts/list", "prompts", "name")
RESOURCES = Kind("resources", "resources/list", "resources", "uri")
TEMPLATES = Kind("resources", "resources/templates/list", "resourceTemplates", "uriTemplate")
KINDS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)


@dataclass(frozen=True)
class Listing:
    kind: Kind
    pages: list[Reply]

    @property
    def items(self) -> list[Message]:
        """The items whole enough to have a name. The rest fail the check of the list's shape."""
        return [
            item
            for page in self.pages
            for item in objects(dig(page.message, "result", self.kind.field))
            if isinstance(item.get(self.kind.key), str)
        ]

    @property
    def names(self) -> list[str]:
        return [item[self.kind.key] for item in self.items]

    def some(self) -> list[Message]:
        return some(self.items, f"the server lists no {self.kind.field}")

    def failure(self, expected: str, received: str) -> Failure:
        return self.pages[0].failure(expected, received)

    def refuse(self, offenders: list[str], expected: str) -> None:
        if offenders:
            raise self.failure(expected, "; ".join(offenders))


async def fetch_listing(client: Client, kind: Kind) -> Listing:
    client.need(kind.capability)
    pages = [await client.ask(kind.method)]
    if kind is TEMPLATES and pages[0].code == METHOD_NOT_FOUND:
        raise Skip("the server has no resource templates")
    used = set()
    while isinstance(cursor := dig(pages[-1].message, "result", "nextCursor"), str):
        if cursor in used or len(pages) == MAX_PAGES:
            break
        used.add(cursor)
        pages.append(await client.ask(kind.method, {"cursor": cursor}))
    return Listing(kind, pages)


@shared
async def tools(client: Client) -> Listing:
    return await fetch_listing(client, TOOLS)


@shared
async def prompts(client: Client) -> Listing:
    return await fetch_listing(client, PROMPTS)


@shared
async def resources(client: Client) -> Listing:
    return await fetch_listing(client, RESOURCES)


@shared
async def templates(client: Client) -> Listing:
    return await fetch_listing(client, TEMPLATES)


async def listings(client: Client) -> list[Listing]:
    found = []
    for listing in (tools, prompts, resources, templates):
        try:
            found.append(await listing(client))
        except Skip:
            continue
    return found


def declared_kinds(client: Client) -> list[Kind]:
    declared = (
        k for k in (TOOLS, PROMPTS, RESOURCES) if client.capability(k.capability) is not None
    )
    return some(declared, "the server declares no tools, prompts or resources")


async def harmless_tools(client: Client) -> list[Message]:
    """The tools that declare that they change nothing. No others are called on a guess."""
    return some(
        (
            tool
            for tool in (await tools(client)).items
            if dig(tool, "annotations", "readOnlyHint") is True
            and dig(tool, "annotations", "destructiveHint") is not True
            and dig(tool, "annotations", "openWorldHint") is not True
            and dig(tool, "execution", "taskSupport") != "required"
        ),
        "no tool is marked read-only",
    )


async def sample(client: Client, method: str, all_params: list[Message]) -> list[Reply]:
    """Return the requests that succeed. Their arguments are guesses, so errors prove nothing."""
    replies = []
    for params in all_params[:MAX_SAMPLES]:
        await client.ensure_connected()
        request = client.request(
            method, params, progressToken=f"sample-{len(client.journal.requests)}"
        )
        exchange = await client.send(request)
        message = await exchange.wait(answers(request), client.target.timeout)
        if message is None and not exchange.inbox.ended:
            await client.cancel(request, exchange)  # slow work is no fault
        elif message or not isinstance(exchange, HttpExchange) or exchange.succeeded:
            replies.append(await client.reply(request, exchange))
    return [reply for reply in replies if reply.succeeded]


@shared
async def tool_results(client: Client) -> list[tuple[Message, Reply]]:
    by_name = {tool["name"]: tool for tool in await harmless_tools(client)}
    calls = [
        {"name": name, "arguments": members(example(tool.get("inputSchema"), NOTHING))}
        for name, tool in by_name.items()
    ]
    replies = some(await sample(client, "tools/call", calls), "no read-only tool gave a result")
    return [(by_name[reply.request["params"]["name"]], reply) for reply in replies]


@shared
async def resource_contents(client: Client) -> list[Reply]:
    reads = [{"uri": resource["uri"]} for resource in (await resources(client)).some()]
    return some(await sample(client, "resources/read", reads), "no listed resource could be read")


def argument_names(prompt: Message, *, required: bool = False) -> list[str]:
    return [
        argument["name"]
        for argument in objects(prompt.get("arguments"))
        if isinstance(argument.get("name"), str) and (argument.get("required") or not required)
    ]


@shared
async def prompt_results(client: Client) -> list[Reply]:
    gets = [
        {
            "name": prompt["name"],
            "arguments": dict.fromkeys(argument_names(prompt, required=True), NOTHING),
        }
        for prompt in (await prompts(client)).some()
    ]
    return some(
        await sample(client, "prompts/get", gets), "no listed prompt took made-up arguments"
    )


async def completion_params(client: Client) -> list[Message]:
    """One request for each argument of a prompt and each variable of a template."""
    places: list[tuple[Message, str]] = []
    for listing in await listings(client):
        for item in listing.items:
            if listing.kind is PROMPTS:
                reference = {"type": "ref/prompt", "name": item["name"]}
                places += [(reference, name) for name in argument_names(item)]
            elif listing.kind is TEMPLATES:
                reference = {"type": "ref/resource", "uri": item["uriTemplate"]}
                places += [
                    (reference, name) for name in re.findall(r"\{\W?(\w+)", item["uriTemplate"])
                ]
    return some(
        ({"ref": reference, "argument": {"name": name, "value": ""}} for reference, name in places),
        "no prompt or template has an argument",
    )


@shared
async def completions(client: Client) -> list[Reply]:
    if client.revision != V2024_11:  # which has completion, but no capability for it
        client.need("completions")
    replies = await sample(client, "completion/complete", await completion_params(client))
    return some(replies, "no argument could be completed")


def named(item: Message, detail: object) -> str:
    return f"{show(item.get('name'))}: {detail}"
