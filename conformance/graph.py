"""A memory server's graph, reached through the tools that such servers have in common."""

import contextlib
import math
import secrets
from collections.abc import AsyncIterator

import trio

from .client import Client, Reply
from .messages import Json, Message, decode, dig, objects, show, strings
from .survey import tools
from .verdicts import Failure, Skip

ENTITY_TYPE = "conformance-test"
# Nothing is written to a server unless it has the tools to find it and remove it again.
ESSENTIAL_TOOLS = ("create_entities", "open_nodes", "delete_entities")


def content(reply: Reply) -> Json:
    """A tool's result as JSON, whether it came structured or as text."""
    result = reply.result()
    reply.require(not result.get("isError"), "a result that is not an error")
    if isinstance(structured := result.get("structuredContent"), dict):
        return structured
    return next((decode(str(block.get("text"))) for block in objects(result.get("content"))), None)


def relation(source: str, target: str, kind: str = "knows") -> Message:
    return {"from": source, "to": target, "relationType": kind}


class View:
    """What one read returned."""

    def __init__(self, *replies: Reply) -> None:
        self.reply = replies[-1]
        pages = [content(reply) for reply in replies]
        self.entities = [entity for page in pages for entity in objects(dig(page, "entities"))]
        self.relations = [
            relation(each.get("from", ""), each.get("to", ""), each.get("relationType", ""))
            for page in pages
            for each in objects(dig(page, "relations"))
        ]

    def named(self, name: str) -> list[Message]:
        return [entity for entity in self.entities if entity.get("name") == name]

    def observations(self, name: str) -> list[str]:
        self.reply.require(self.named(name), f"the entity {name}")
        return [text for entity in self.named(name) for text in strings(entity.get("observations"))]

    def require_observations(self, name: str, *expected: str) -> None:
        found = self.observations(name)
        self.reply.require(
            sorted(found) == sorted(expected), f"{name} with exactly {show(expected)}"
        )


class Graph:
    """Keeps track of what a check makes, so that all of it, and nothing else, can be removed."""

    def __init__(self, client: Client, schemas: dict[str, Json]) -> None:
        self._client = client
        self._schemas = schemas
        # Letters only, so that every server's search takes it for one word.
        self.word = "".join(secrets.choice("bcdfghjklmnpqrstvwxz") for _ in range(16))
        self._names: list[str] = []
        self._relations: list[Message] = []

    def name(self, label: str) -> str:
        self._names.append(f"conformance-{self.word}-{label}")
        return self._names[-1]

    def takes(self, tool: str, argument: str) -> bool:
        return dig(self._schemas.get(tool), "properties", argument) is not None

    def request(self, tool: str, **arguments: Json) -> Message:
        if self.takes(tool, "permanent"):
            arguments["permanent"] = True  # or it would linger in the server's history
        if tool == "create_relations":
            self._relations += arguments["relations"]
        return self._client.request("tools/call", {"name": tool, "arguments": arguments})

    async def call(self, tool: str, **arguments: Json) -> Reply:
        reply = await self._client.call(self.request(tool, **arguments))
        content(reply)
        return reply

    def creation(self, name: str, *observations: str) -> Message:
        entity = {"name": name, "entityType": ENTITY_TYPE, "observations": observations}
        return self.request("create_entities", entities=[entity])

    async def create(self, label: str, *observations: str) -> str:
        name = self.name(label)
        content(await self._client.call(self.creation(name, *observations)))
        return name

    async def open(self, *names: str) -> View:
        return View(await self.call("open_nodes", names=names))

    async def clean(self) -> None:
        if not self._names:
            return
        await self._client.ensure_connected()
        if self._relations and "delete_relations" in self._schemas:
            await self._client.call(self.request("delete_relations", relations=self._relations))
        await self._client.call(self.request("delete_entities", entityNames=self._names))
        view = await self.open(*self._names)
        view.reply.require(not any(map(view.named, self._names)), "none of them, once deleted")


@contextlib.asynccontextmanager
async def scratch_graph(client: Client, *needed: str) -> AsyncIterator[Graph]:
    if not client.target.allow_writes:
        raise Skip("needs --allow-writes")
    schemas = {tool["name"]: tool.get("inputSchema") for tool in (await tools(client)).items}
    for tool in (*ESSENTIAL_TOOLS, *needed):
        if tool not in schemas:
            raise Skip(f"the server has no {tool}")
    graph = Graph(client, schemas)
    try:
        yield graph
    finally:
        cut_short = trio.current_effective_deadline() == -math.inf
        with trio.CancelScope(shield=True):
            if cut_short:  # a write may still be on its way, and must not come after the delete
                await trio.sleep(client.target.grace)
            goal = f"to remove the entities named conformance-{graph.word}-*"
            try:
                await graph.clean()
            except Failure as failure:
                expected = f"{goal}: {failure.expected}"
                raise Failure(failure.sent, expected, failure.received) from failure
            except Skip as skip:
                raise Failure("a new handshake", goal, str(skip)) from skip
