"""Scenarios for the tools and resources that read."""

import time

from scripts.benchmark.checks import (
    expect_entity,
    expect_graph,
    expect_match,
    expect_totals,
    joined,
    listed,
)
from scripts.benchmark.client import encode
from scripts.benchmark.data import Record
from scripts.benchmark.scenario import Round, Scenario
from scripts.benchmark.session import PROCESS_TIMEOUTS, Session, expect

# A round asks one query of each pattern, so a slow server's few rounds hold the same mix.
QUERY_PATTERNS = ("R", "C", "RR", "RC", "RCR", "CCR", "RCCR")
SINGLE_WORDS = {"R": "search_nodes, a rare word", "C": "search_nodes, a common word"}

SPAWN = "spawn to first result"
FIRST_SPAWN = "spawn to first result, on a new file"
OUTSIDE_EDIT = "open_nodes, after an outside edit"
IDLE_SEARCH = "search_nodes, after a pause"
SUMMARY = "read_graph, summary"
WHOLE_GRAPH = "read_graph, full, all pages"
HUB = "open_nodes, a hub, all pages"
CONFLICTS = "detect_conflicts, one entity"
ALL_CONFLICTS = "detect_conflicts, whole graph, all pages"


def open_entity(session: Session, round: Round) -> None:
    entity = round.rng.choice(session.graph.ordinary)
    expect_entity(session.graph, [session.call("open_nodes", {"names": [entity["name"]]})], entity)


def search(session: Session, round: Round) -> None:
    for pattern in QUERY_PATTERNS:
        query = session.graph.phrase(round.rng, pattern)
        reply = session.call("search_nodes", {"query": query, "limit": 10})
        expect_match(session.graph, query, reply)
        if pattern in SINGLE_WORDS:
            session.record(SINGLE_WORDS[pattern], *session.samples["search_nodes"][-1])


def search_cjk(session: Session, round: Round) -> None:
    query = round.rng.choice(round.rng.choice(session.graph.in_cjk)["observations"])[3:5]
    reply = session.call("search_nodes", {"query": query, "limit": 10}, "search_nodes, CJK")
    expect_match(session.graph, query, reply)


def open_hub(session: Session, _: Round) -> None:
    hub = session.graph.hub
    expect_entity(session.graph, session.pages("open_nodes", {"names": [hub["name"]]}, HUB), hub)


def open_huge(session: Session, _: Round) -> None:
    huge = session.graph.huge
    operation = "open_nodes, the huge entity, first page"
    reply = session.call("open_nodes", {"names": [huge["name"]]}, operation)
    found, stored = set(reply["entities"][0]["observations"]), set(huge["observations"])
    expect(found and found <= stored, "the observations differ from those stored")
    expect(found == stored or reply.get("truncated"), "observations are missing, unannounced")


def summary(session: Session, _: Round) -> None:
    expect_totals(session.graph, session.call("read_graph", {"mode": "summary"}, SUMMARY))


def whole_graph(session: Session, round: Round) -> None:
    graph, pages = session.graph, session.pages("read_graph", {"mode": "full"}, WHOLE_GRAPH)
    if round.first:
        expect_graph(pages, graph.entities.values(), graph.relations)
    expect(len(joined(pages, "relations")) == len(graph.relations), "relations are missing")


def conflicts(session: Session, round: Round) -> None:
    entity = round.rng.choice(session.graph.contradictory)
    reply = session.call("detect_conflicts", {"entityName": entity["name"]}, CONFLICTS)
    _expect_conflicts(listed(reply, "conflicts"), [entity])


def all_conflicts(session: Session, _: Round) -> None:
    pages = session.pages("detect_conflicts", {}, ALL_CONFLICTS)
    _expect_conflicts(joined(pages, "conflicts"), session.graph.contradictory)


def _expect_conflicts(reported: list[Record], entities: list[Record]) -> None:
    pairs = {frozenset((pair["observation1"], pair["observation2"])) for pair in reported}
    planted = {frozenset(entity["observations"][:2]) for entity in entities}
    expect(planted <= pairs, f"{len(planted - pairs)} contradictions were missed")


def summary_resource(session: Session, _: Round) -> None:
    expect_totals(session.graph, session.read("memory://graph/summary"))


def types_resource(session: Session, _: Round) -> None:
    counts = session.read("memory://graph/types")["entityTypes"]
    expect(sum(counts.values()) == session.graph.size, "the counts don't add up to the graph")


def recent_resource(session: Session, round: Round) -> None:
    if round.first:
        session.client.call("open_nodes", {"names": [session.graph.ordinary[0]["name"]]})
        time.sleep(0.05)  # a use may be recorded after the reply
    names = {entity["name"] for entity in session.read("memory://graph/recent")["entities"]}
    expect(names and names <= session.graph.entities.keys(), "it lists no entity of the graph")


def entity_resource(session: Session, round: Round) -> None:
    # Go doesn't decode an escaped space.
    entity = round.rng.choice(session.graph.without_spaces)
    reply = session.read(f"memory://entities/{entity['name']}", "memory://entities/{name}")
    expect_entity(session.graph, [reply], entity)


def graph_resource(session: Session, _: Round) -> None:
    reply = session.read("memory://knowledge-graph", "memory://knowledge-graph, first page")
    names = {entity["name"] for entity in reply["entities"]}
    expect(names and names <= session.graph.entities.keys(), "it lists no entity of the graph")
    expect(len(names) == session.graph.size or reply.get("truncated"), "entities are missing")


def search_when_idle(session: Session, round: Round) -> None:
    query = session.graph.phrase(round.rng, "RC")
    reply = session.call("search_nodes", {"query": query, "limit": 10}, IDLE_SEARCH)
    expect_match(session.graph, query, reply)


def outside_edit(session: Session, round: Round) -> None:
    """Another program adds a line to the JSONL file, and the next call must see it."""
    entity = session.graph.new_entity(round.rng)
    session.begin(OUTSIDE_EDIT)
    session.client.request("ping", {})  # starts the server, if need be
    with session.server.store(session.folder).open("ab") as file:
        file.write(b"\n" + encode({"type": "entity", **entity}) + b"\n")
    reply = session.call("open_nodes", {"names": [entity["name"]]}, OUTSIDE_EDIT)
    expect_graph([reply], [entity], [])


def first_spawn(session: Session, round: Round) -> None:
    """On a JSONL file that has never been served, and so has no index."""
    session.reset()
    spawn(session, round, FIRST_SPAWN)


def spawn(session: Session, round: Round, operation: str = SPAWN) -> None:
    entity = round.rng.choice(session.graph.ordinary)
    session.stop()
    session.copy_store()
    session.begin(operation, session.timeout * PROCESS_TIMEOUTS)
    started = time.perf_counter()
    reply = session.start(entity["name"])
    session.record(operation, time.perf_counter() - started, reply.size)
    expect_entity(session.graph, [reply.data], entity)


OPEN = Scenario(open_entity, "open_nodes")
SEARCH = Scenario(search, "search_nodes", budgets=2)
EVERYDAY_READS = (OPEN, SEARCH)
OTHER_READS = (
    Scenario(search_cjk, "search_nodes", budgets=0.5),
    Scenario(open_hub, "open_nodes", budgets=0.5),
    Scenario(open_huge, "open_nodes", budgets=0.5),
    Scenario(summary, "read_graph.mode", budgets=0.5),
    Scenario(conflicts, "detect_conflicts", budgets=0.5),
    Scenario(summary_resource, "memory://graph/summary", budgets=0.5),
    Scenario(types_resource, "memory://graph/types", budgets=0.5),
    Scenario(recent_resource, "memory://graph/recent", budgets=0.5),
    Scenario(entity_resource, "memory://entities/{name}", budgets=0.5),
    Scenario(graph_resource, "memory://knowledge-graph", budgets=0.5),
    Scenario(whole_graph, "read_graph", budgets=0.5),
    Scenario(all_conflicts, "detect_conflicts", budgets=0.5),
)
STARTUP = (Scenario(spawn, budgets=5),)
LIVE_READS = (Scenario(outside_edit, leaves_changes=True), Scenario(first_spawn))
IDLE_READS = (Scenario(search_when_idle, "search_nodes", budgets=80, idles=True),)
