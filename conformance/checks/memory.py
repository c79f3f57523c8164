"""The memory profile: a knowledge graph server keeps, finds and changes what it is told to.

Servers word their replies differently, so each write is judged by reading it back.
"""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterable

from ..check import MEMORY, SHOULD, STDIO, Body, Check, check
from ..client import Client, Reply
from ..graph import ENTITY_TYPE, View, content, relation, scratch_graph
from ..links.inbox import Exchange
from ..messages import Json, Message, dig, show
from ..spec import V2025_06, since
from ..survey import MAX_SAMPLES, resources
from ..target import Transport
from ..verdicts import Skip
from .http import endpoint
from .stdio import process
from .subscriptions import listening

UPDATED = "notifications/resources/updated"
PARALLEL_WRITES = 20
MAX_GRAPH_PAGES = 2000
AWKWARD_TEXTS = (
    "東京に住んでいる",
    "naïve café, and cafe\u0301 decomposed",
    "👩\u200d💻 𝄞 שלום",
    'a "quote", a back\\slash and 100%',
    "two\nlines\tand a separator\u2028too",
    "'); DROP TABLE entities; --",
)


def profile(
    name: str, transports: Iterable[Transport] = tuple(Transport)
) -> Callable[[Body], Check]:
    return check(f"memory/{name}", MEMORY, "the memory profile", transports=transports, once=True)


@profile("create-entities")
async def create_entities(client: Client) -> None:
    """An entity that was created can be opened, with its type and observations."""
    async with scratch_graph(client) as graph:
        ada = await graph.create("ada", "Writes programs", "Likes tea")
        view = await graph.open(ada)
        view.require_observations(ada, "Writes programs", "Likes tea")
        view.reply.require(
            view.named(ada)[0].get("entityType") == ENTITY_TYPE, f"the type {ENTITY_TYPE}"
        )


@profile("create-again")
async def create_again(client: Client) -> None:
    """Creating a name again makes no second entity, and loses no observation."""
    async with scratch_graph(client) as graph:
        ada = await graph.create("ada", "Writes programs")
        await client.call(graph.creation(ada, "Likes tea"))
        view = await graph.open(ada)
        kept = len(view.named(ada)) == 1 and "Writes programs" in view.observations(ada)
        view.reply.require(kept, "one entity, which still has its first observation")


@profile("open-nodes")
async def open_nodes(client: Client) -> None:
    """`open_nodes` returns the entities named and no others, even if one name is unknown."""
    async with scratch_graph(client) as graph:
        ada, bob, eve = [await graph.create(label, "Exists") for label in ("ada", "bob", "eve")]
        view = await graph.open(ada, graph.name("nobody"), bob)
        view.reply.require(
            view.named(ada) and view.named(bob) and not view.named(eve), f"{ada} and {bob}"
        )


@profile("add-observations")
async def add_observations(client: Client) -> None:
    """`add_observations` adds to what is there, without repeats."""
    async with scratch_graph(client, "add_observations") as graph:
        ada = await graph.create("ada", "Writes programs")
        addition = {"entityName": ada, "contents": ["Likes tea", "Writes programs"]}
        await graph.call("add_observations", observations=[addition])
        (await graph.open(ada)).require_observations(ada, "Writes programs", "Likes tea")


@profile("no-silent-loss")
async def no_silent_loss(client: Client) -> None:
    """An observation for an unknown entity is not reported as added and then dropped."""
    async with scratch_graph(client, "add_observations") as graph:
        nobody = graph.name("nobody")
        addition = {"entityName": nobody, "contents": ["Likes tea"]}
        reply = await client.call(graph.request("add_observations", observations=[addition]))
        if acknowledged(reply) and "Likes tea" in show(reply.result()):
            kept = (await graph.open(nobody)).named(nobody)
            reply.require(kept, "an error, since the observation was not kept")


@profile("create-relations")
async def create_relations(client: Client) -> None:
    """A relation is kept with its direction, and once however often it is created."""
    async with scratch_graph(client, "create_relations") as graph:
        ada, bob = await graph.create("ada"), await graph.create("bob")
        for _ in range(2):
            await graph.call("create_relations", relations=[relation(ada, bob)])
        view = await graph.open(ada, bob)
        view.reply.require(
            view.relations == [relation(ada, bob)], f"just {show(relation(ada, bob))}"
        )


@profile("delete-observations")
async def delete_observations(client: Client) -> None:
    """`delete_observations` removes those named, from that entity alone."""
    async with scratch_graph(client, "delete_observations") as graph:
        ada = await graph.create("ada", "Writes programs", "Likes tea")
        bob = await graph.create("bob", "Likes tea")
        await graph.call(
            "delete_observations", deletions=[{"entityName": ada, "observations": ["Likes tea"]}]
        )
        view = await graph.open(ada, bob)
        view.require_observations(ada, "Writes programs")
        view.require_observations(bob, "Likes tea")


@profile("delete-relations")
async def delete_relations(client: Client) -> None:
    """`delete_relations` removes those named, and no other between the same entities."""
    async with scratch_graph(client, "create_relations", "delete_relations") as graph:
        ada, bob = await graph.create("ada"), await graph.create("bob")
        others = [relation(bob, ada), relation(ada, bob, "teaches")]
        await graph.call("create_relations", relations=[relation(ada, bob), *others])
        await graph.call("delete_relations", relations=[relation(ada, bob)])
        view = await graph.open(ada, bob)
        view.reply.require(
            sorted(map(show, view.relations)) == sorted(map(show, others)), f"just {show(others)}"
        )


@profile("delete-entities")
async def delete_entities(client: Client) -> None:
    """A deleted entity's observations and relations go with it, and do not return with its name."""
    async with scratch_graph(client, "create_relations") as graph:
        ada, bob = await graph.create("ada", "Exists"), await graph.create("bob", "Likes tea")
        await graph.call("create_relations", relations=[relation(ada, bob)])
        await graph.call("delete_entities", entityNames=[bob])
        view = await graph.open(ada, bob)
        view.reply.require(view.named(ada) and not view.named(bob), f"{ada} alone")
        content(await client.call(graph.creation(bob, "Is new")))
        view = await graph.open(ada, bob)
        view.require_observations(bob, "Is new")
        view.reply.require(not view.relations, "no relations")


@profile("search-nodes")
async def search_nodes(client: Client) -> None:
    """`search_nodes` finds an entity by a word of an observation, in any case."""
    async with scratch_graph(client, "search_nodes") as graph:
        word = graph.word[::-1]
        ada = await graph.create("ada", f"Keeps a {word} at home")
        for query in (word, word.upper()):
            view = View(await graph.call("search_nodes", query=query))
            view.reply.require(view.named(ada), f"the entity {ada}")


@profile("read-graph")
async def read_graph(client: Client) -> None:
    """The whole graph, over all its pages, holds what was written."""
    async with scratch_graph(client, "read_graph", "create_relations") as graph:
        ada, bob = await graph.create("ada", "Likes tea"), await graph.create("bob")
        await graph.call("create_relations", relations=[relation(ada, bob)])
        whole = {"mode": "full"} if graph.takes("read_graph", "mode") else {}
        pages = [await graph.call("read_graph", **whole)]
        while cursor := dig(content(pages[-1]), "nextCursor"):
            if len(pages) == MAX_GRAPH_PAGES:
                raise Skip(f"the graph has over {MAX_GRAPH_PAGES} pages")
            pages.append(await graph.call("read_graph", **whole, cursor=cursor))
        view = View(*pages)
        view.require_observations(ada, "Likes tea")
        view.reply.require(relation(ada, bob) in view.relations, show(relation(ada, bob)))


@profile("unicode")
async def unicode(client: Client) -> None:
    """Names and observations come back exactly as written, in any script."""
    async with scratch_graph(client) as graph:
        name = await graph.create("张 三 é🙂", *AWKWARD_TEXTS)
        (await graph.open(name)).require_observations(name, *AWKWARD_TEXTS)


def acknowledged(reply: Reply) -> bool:
    return reply.succeeded and not reply.result().get("isError")


async def write_together(client: Client, writes: dict[str, Message]) -> dict[str, Reply]:
    """Return the writes that were acknowledged. A busy server may refuse some, but not all."""
    replies = dict(zip(writes, await client.call_together(list(writes.values())), strict=True))
    accepted = {key: reply for key, reply in replies.items() if acknowledged(reply)}
    next(iter(replies.values())).require(accepted, "at least one of the writes to succeed")
    return accepted


def require_all_kept(accepted: dict[str, Reply], kept: list[str]) -> None:
    if lost := [key for key in accepted if key not in kept]:
        raise accepted[lost[0]].failure(
            f"all {len(accepted)} acknowledged writes, sent together, to be there afterwards",
            f"{len(accepted) - len(lost)} of them; this one is among the {len(lost)} lost",
        )


@profile("parallel-creates")
async def parallel_creates(client: Client) -> None:
    """Entities created by calls in flight together are all kept."""
    async with scratch_graph(client) as graph:
        names = [graph.name(str(number)) for number in range(PARALLEL_WRITES)]
        accepted = await write_together(
            client, {name: graph.creation(name, "Exists") for name in names}
        )
        view = await graph.open(*names)
        require_all_kept(accepted, [name for name in names if view.named(name)])


@profile("parallel-observations")
async def parallel_observations(client: Client) -> None:
    """Observations added to one entity by calls in flight together are all kept."""
    async with scratch_graph(client, "add_observations") as graph:
        ada = await graph.create("ada")
        writes = {
            text: graph.request(
                "add_observations", observations=[{"entityName": ada, "contents": [text]}]
            )
            for text in (f"Fact number {number}" for number in range(PARALLEL_WRITES))
        }
        accepted = await write_together(client, writes)
        require_all_kept(accepted, (await graph.open(ada)).observations(ada))


@profile("restart", STDIO)
async def restart(client: Client) -> None:
    """What was written is there after the server has been stopped and started."""
    async with scratch_graph(client) as graph:
        ada = await graph.create("ada", *AWKWARD_TEXTS)
        await client.connect()
        (await graph.open(ada)).require_observations(ada, *AWKWARD_TEXTS)


@profile("kill", STDIO)
async def kill(client: Client) -> None:
    """An acknowledged write is there even if the server is killed straight after."""
    async with scratch_graph(client) as graph:
        ada = await graph.create("ada", "Likes tea")
        process(client).kill()
        await client.connect()
        (await graph.open(ada)).require_observations(ada, "Likes tea")


@profile("merge-entities")
async def merge_entities(client: Client) -> None:
    """Merging moves the source's observations and relations to the target, and removes it."""
    async with scratch_graph(client, "merge_entities", "create_relations") as graph:
        source = await graph.create("source", "Likes tea", "Writes programs")
        target, bob = await graph.create("target", "Writes programs"), await graph.create("bob")
        await graph.call("create_relations", relations=[relation(source, bob)])
        await graph.call("merge_entities", sourceName=source, targetName=target)
        view = await graph.open(target, bob)
        view.require_observations(target, "Likes tea", "Writes programs")
        view.reply.require(
            view.relations == [relation(target, bob)], f"just {show(relation(target, bob))}"
        )
        view = await graph.open(source)
        view.reply.require(not view.named(source), f"no entity named {source}")


@profile("update-entities")
async def update_entities(client: Client) -> None:
    """`update_entities` changes the type and keeps the observations."""
    async with scratch_graph(client, "update_entities") as graph:
        ada, retyped = await graph.create("ada", "Likes tea"), f"{ENTITY_TYPE}-changed"
        await graph.call("update_entities", name=ada, entityType=retyped)
        view = await graph.open(ada)
        view.require_observations(ada, "Likes tea")
        view.reply.require(view.named(ada)[0].get("entityType") == retyped, f"the type {retyped}")


@profile("update-observations")
async def update_observations(client: Client) -> None:
    """`update_observations` replaces one observation and keeps the rest."""
    async with scratch_graph(client, "update_observations") as graph:
        ada = await graph.create("ada", "Likes tea", "Writes programs")
        await graph.call(
            "update_observations", entityName=ada, oldContent="Likes tea", newContent="Likes coffee"
        )
        (await graph.open(ada)).require_observations(ada, "Likes coffee", "Writes programs")


@profile("detect-conflicts")
async def detect_conflicts(client: Client) -> None:
    """`detect_conflicts` reports a statement and its opposite, and nothing unrelated."""
    async with scratch_graph(client, "detect_conflicts") as graph:
        pair = ("Dark mode is enabled", "Dark mode is disabled")
        ada = await graph.create("ada", *pair, "Owns three bicycles")
        reply = await graph.call("detect_conflicts", entityName=ada)
        said = show(reply.result())
        reply.require(
            all(text in said for text in pair) and "bicycles" not in said,
            f"just the pair {show(pair)}",
        )


@contextlib.asynccontextmanager
async def watching(client: Client, uris: list[str]) -> AsyncIterator[Exchange]:
    """Subscribe to resources, and give the stream on which their updates will come."""
    if client.modern:
        async with listening(client, {"resourceSubscriptions": uris}) as subscription:
            yield subscription.exchange
        return
    stream: Exchange
    if client.target.transport is Transport.HTTP:
        await client.connect()  # for a session that has no stream yet
        stream = await endpoint(client).open_stream()
    else:
        stream = (await client.call(client.simplest())).exchange
    replies = [await client.ask("resources/subscribe", {"uri": uri}) for uri in uris]
    if stream.inbox.ended or not all(reply.succeeded for reply in replies):
        raise Skip("the server would not take the subscriptions")
    yield stream
    for uri in uris:
        await client.ask("resources/unsubscribe", {"uri": uri})


@check("memory/announces-change", SHOULD, "server/resources#subscriptions", since(V2025_06))
async def announces_change(client: Client) -> None:
    """When a write changes a resource, its subscribers are told."""

    async def contents() -> list[Json]:
        replies = [await client.ask("resources/read", {"uri": uri}) for uri in uris]
        return [dig(reply.message, "result", "contents") for reply in replies]

    async with scratch_graph(client) as graph:
        client.need("resources", "subscribe")
        uris = [resource["uri"] for resource in (await resources(client)).some()[:MAX_SAMPLES]]
        async with watching(client, uris) as stream:
            before = await contents()
            write = await client.call(graph.creation(graph.name("ada"), "Likes tea"))
            if await contents() == before:
                raise Skip("a write changes no listed resource")
            if not await stream.wait(lambda m: m.get("method") == UPDATED, client.target.timeout):
                raise write.failure(UPDATED, "no such notification")
