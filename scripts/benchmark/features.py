"""Scenarios for what no peer has: time, paths, briefings, hooks, notes, `--url` and merging."""

import json
import sys

from scripts.benchmark.checks import expect_entity, expect_match
from scripts.benchmark.client import encode
from scripts.benchmark.data import PAST_YEARS, Record
from scripts.benchmark.http_client import HOST
from scripts.benchmark.scenario import Round, Scenario
from scripts.benchmark.session import Session, expect

OPEN_AS_OF, SEARCH_AS_OF = "open_nodes, asOf", "search_nodes, asOf"
PATH = "search_nodes, a path of two steps"
BRIEFING = "read_briefing"
LARGE_BRIEFING = "read_briefing, an owner with two facts for each entity"
HOOK_START, HOOK_PROMPT = "mms hook, at a start", "mms hook, at a prompt"
IMPORT_TRIO = 'python -c "import trio"'
IMPORT_NOTES = "mms import, a note for each entity"
REMOTE_SEARCH = "mms search --url"
MERGE = "mms merge"

OWNER = "default_user"
AFTER_THE_PAST = f"{PAST_YEARS.stop}-06-01"  # so that the answers are those of the present
FACTS_PER_CALL = 1_000


def as_of(session: Session, round: Round) -> None:
    graph, entity = session.graph, round.rng.choice(session.graph.ordinary)
    arguments = {"names": [entity["name"]], "asOf": AFTER_THE_PAST}
    expect_entity(graph, [session.call("open_nodes", arguments, OPEN_AS_OF)], entity)
    query = graph.phrase(round.rng, "RC")
    arguments = {"query": query, "asOf": AFTER_THE_PAST}
    expect_match(graph, query, session.call("search_nodes", arguments, SEARCH_AS_OF))


def path(session: Session, round: Round) -> None:
    person, sister, employer = (it["name"] for it in round.rng.sample(session.graph.ordinary, 3))
    steps = [
        {"from": sister, "to": person, "relationType": "sister of"},
        {"from": sister, "to": employer, "relationType": "teaches at"},
    ]
    session.begin(PATH)
    session.client.call("create_relations", {"relations": steps})
    reply = session.call("search_nodes", {"query": f"Where does {person}'s sister teach?"}, PATH)
    expect(employer in json.dumps(reply["paths"]), "the path's end is missing")
    session.client.call("delete_relations", {"relations": steps})


def briefing(session: Session, round: Round) -> None:
    _brief(session, round, BRIEFING, 20)


def large_briefing(session: Session, round: Round) -> None:
    _brief(session, round, LARGE_BRIEFING, 2 * session.graph.size)


def _brief(session: Session, round: Round, operation: str, facts: int) -> None:
    session.begin(operation)
    if round.first:
        _create_owner(session, round, facts)
    for _ in range(10):  # creating a large owner may leave no time for a second round
        reply = session.call("read_briefing", {}, operation)
        expect(OWNER in reply["briefing"], "the owner is missing")


def _create_owner(session: Session, round: Round, facts: int) -> None:
    for start in range(0, facts, FACTS_PER_CALL):
        count = min(FACTS_PER_CALL, facts - start)
        texts = [session.graph.language.sentence(round.rng) for _ in range(count)]
        owner = {"name": OWNER, "entityType": "person", "observations": texts}
        session.client.call("create_entities", {"entities": [owner]})


def hook(session: Session, round: Round) -> None:
    session.begin(HOOK_START)
    if round.first:
        _create_owner(session, round, 20)
        session.stop()
    name = round.rng.choice(session.graph.ordinary)["name"]
    for operation, event, wanted in (
        (HOOK_START, {"hook_event_name": "SessionStart", "source": "startup"}, OWNER),
        (HOOK_PROMPT, {"hook_event_name": "UserPromptSubmit", "prompt": f"Who is {name}?"}, name),
    ):
        event |= {"session_id": str(round.rng.random()), "cwd": str(session.folder)}
        answer = session.command(operation, "hook", stdin=encode(event))
        expect(wanted in answer, f"the answer lacks {wanted}")
    session.program(IMPORT_TRIO, [sys.executable, "-c", "import trio"])


def import_notes(session: Session, _: Round) -> None:
    """The whole graph as Markdown notes, into an empty memory."""
    graph, notes = session.graph, session.folder / "notes"
    session.reset()
    notes.mkdir(parents=True)
    for name, entity in graph.entities.items():
        outgoing = (it for it in graph.relations_of[name] if it["from"] == name)
        items = [
            *entity["observations"],
            *(f"{it['relationType']} [[{it['to']}]]" for it in outgoing),
        ]
        text = "".join(f"- {item}\n" for item in items)
        (notes / f"{name}.md").write_text(text, encoding="utf-8")
    session.command(IMPORT_NOTES, "import", str(notes))
    total = session.client.call("read_graph", {}).data["totalEntities"]
    expect(total == graph.size, f"the graph has {total} entities")


def merge_driver(session: Session, round: Round) -> None:
    """Each branch has added a fact to the same entity."""
    entity = round.rng.choice(session.graph.ordinary)
    added = [session.graph.language.sentence(round.rng) for _ in range(2)]
    base = session.stores.source.read_bytes()
    session.copy_store()
    paths = [session.folder / f"{name}.jsonl" for name in ("base", "ours", "theirs")]
    for path, facts in zip(paths, ([], added[:1], added[1:]), strict=True):
        path.write_bytes(base.replace(_line(entity, []), _line(entity, facts)))
    session.command(MERGE, "merge", *map(str, paths))
    merged = paths[1].read_text(encoding="utf-8")
    expect(all(fact in merged for fact in added), "a branch's fact is missing")


def _line(entity: Record, more: list[str]) -> bytes:
    return encode({"type": "entity", **entity, "observations": entity["observations"] + more})


def remote_search(session: Session, round: Round) -> None:
    query = session.graph.phrase(round.rng, "RC")
    session.begin(REMOTE_SEARCH)
    session.client.request("ping", {})  # starts the server, if need be
    url = f"http://{HOST}:{session.port}/mcp"
    printed = session.command(REMOTE_SEARCH, "search", query, "--json", "--url", url)
    expect_match(session.graph, query, json.loads(printed))


AS_OF = (Scenario(as_of, budgets=3),)
FEATURES = (
    Scenario(path),
    *(Scenario(run, leaves_changes=True) for run in (briefing, large_briefing)),
    Scenario(hook, budgets=6, leaves_changes=True),
    *(Scenario(run, budgets=0.5, leaves_changes=True) for run in (import_notes, merge_driver)),
)
REMOTE = (Scenario(remote_search, budgets=2),)
