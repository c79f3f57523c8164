"""Comparing a reply with the graph, in ways that hold for every server's shape of reply."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from scripts.benchmark.data import Graph, Record
from scripts.benchmark.session import Session, expect


def listed(reply: Any, key: str) -> list[Any]:
    """The peers send some lists bare, and a sentence or null for an empty one."""
    if isinstance(reply, dict):
        reply = reply.get(key)
    return reply if isinstance(reply, list) else []


def joined(pages: Iterable[Any], key: str) -> list[Any]:
    return [item for page in pages for item in listed(page, key)]


def expect_graph(
    pages: Sequence[Any], entities: Iterable[Record], relations: Iterable[Record]
) -> None:
    """Order is free, and an entity may continue on a later page."""
    found = _facts(joined(pages, "entities"))
    expect(found == _facts(entities), "the entities differ from those stored")
    found = _links(joined(pages, "relations"))
    expect(found == _links(relations), "the relations differ from those stored")


def expect_entity(graph: Graph, pages: Sequence[Any], entity: Record) -> None:
    expect_graph(pages, [entity], graph.relations_of[entity["name"]])


def expect_stored(session: Session, entity: Record, extra: Iterable[Record] = ()) -> None:
    """Reads an entity back, untimed; `extra` are its relations beyond the graph's."""
    reply = session.client.call("open_nodes", {"names": [entity["name"]]}).data
    expect_graph([reply], [entity], [*session.graph.relations_of[entity["name"]], *extra])


def expect_gone(session: Session, name: str) -> None:
    reply = session.client.call("open_nodes", {"names": [name]}).data
    expect(not listed(reply, "entities"), "the entity is still there")


def expect_totals(graph: Graph, summary: Any) -> None:
    totals = summary["totalEntities"], summary["totalRelations"]
    expect(totals == (graph.size, len(graph.relations)), f"the totals are {totals}")


def expect_match(graph: Graph, query: str, reply: Any) -> None:
    """Rankings may differ, but the first hit must hold a word of the query."""
    hits = listed(reply, "entities")
    expect(hits, f"nothing was found for {query!r}")
    entity = graph.entities[hits[0]["name"]]
    text = " ".join([entity["name"].lower(), *entity["observations"]])
    expect(any(word in text for word in query.split()), f"the first hit has no word of {query!r}")


def _facts(entities: Iterable[Record]) -> Counter[tuple[str, ...]]:
    return Counter(
        (e["name"], e["entityType"], text) for e in entities for text in e["observations"]
    )


def _links(relations: Iterable[Record]) -> Counter[tuple[str, ...]]:
    return Counter((r["from"], r["to"], r["relationType"]) for r in relations)
