"""Scenarios for mms's commands and for migration, each timed from spawn to exit."""

import json
import shutil
from xml.etree import ElementTree

from scripts.benchmark.checks import expect_entity, expect_graph, expect_match, expect_totals
from scripts.benchmark.client import encode
from scripts.benchmark.scenario import Round, Scenario
from scripts.benchmark.session import Session, expect

MIGRATE = "--migrate"
IMPORTED = 1_000


def _run(session: Session, command: str, *arguments: str) -> str:
    session.stop()
    session.copy_store()
    return session.command(f"mms {command}", *command.split(), *arguments)


def _expect_whole(session: Session) -> None:
    expect_totals(session.graph, session.client.call("read_graph", {}).data)


def lookup_commands(session: Session, round: Round) -> None:
    graph, entity = session.graph, round.rng.choice(session.graph.ordinary)
    query = graph.phrase(round.rng, "RC")
    expect_match(graph, query, json.loads(_run(session, "search", query, "--json")))
    expect_entity(graph, [json.loads(_run(session, "show", entity["name"], "--json"))], entity)
    expect("kubernetes" in _run(session, "synonyms"), "a standard synonym is missing")


def change_commands(session: Session, round: Round) -> None:
    deletion = json.dumps({"entityNames": [round.rng.choice(session.graph.ordinary)["name"]]})
    change = json.loads(_run(session, "call", "delete_entities", deletion))["changeId"]
    newest = json.loads(_run(session, "history", "--json"))["changes"][0]
    expect(newest["changeId"] == change, "the last change isn't first")
    _run(session, "undo", str(change))
    if round.first:
        _expect_whole(session)


def import_command(session: Session, round: Round) -> None:
    graph, path = session.graph, session.folder / "more.jsonl"
    session.stop()
    session.copy_store()
    new = ({"type": "entity", **graph.new_entity(round.rng)} for _ in range(IMPORTED))
    path.write_bytes(b"\n".join(map(encode, new)))
    session.command(f"mms import, {IMPORTED:,} entities", "import", str(path))
    total = session.client.call("read_graph", {}).data["totalEntities"]
    expect(total == graph.size + IMPORTED, f"the graph has {total} entities")
    session.reset()


def export_jsonl(session: Session, _: Round) -> None:
    records = [json.loads(line) for line in _export(session, "jsonl").splitlines()]
    exported = {
        "entities": [record for record in records if record["type"] == "entity"],
        "relations": [record for record in records if record["type"] == "relation"],
    }
    expect_graph([exported], session.graph.entities.values(), session.graph.relations)


def export_markdown(session: Session, _: Round) -> None:
    last_fact = session.graph.ordinary[-1]["observations"][-1]
    expect(last_fact.encode() in _export(session, "markdown"), "the last fact is missing")


def export_graphml(session: Session, _: Round) -> None:
    nodes = ElementTree.fromstring(_export(session, "graphml")).findall(".//{*}node")
    expect(len(nodes) == session.graph.size, f"it has {len(nodes)} nodes")


def _export(session: Session, form: str) -> bytes:
    path = session.folder / f"export.{form}"
    path.unlink(missing_ok=True)
    _run(session, f"export --format {form}", "-o", str(path))
    return path.read_bytes()


def backup_and_restore(session: Session, _: Round) -> None:
    backup = str(session.folder / "backup.db")
    _run(session, "backup", backup)
    session.client.call("delete_entities", {"entityNames": [session.graph.hub["name"]]})
    _run(session, "restore", backup)
    _expect_whole(session)
    session.reset()


def doctor(session: Session, _: Round) -> None:
    report = _run(session, "doctor").replace(",", "")
    expect(str(session.graph.size) in report, "the count of entities is missing")


def purge(session: Session, _: Round) -> None:
    _run(session, "purge", "--yes")
    _expect_whole(session)


def migrate(session: Session, _: Round) -> None:
    session.reset()
    session.folder.mkdir(parents=True)
    source = shutil.copy(session.stores.source, session.folder / "source.jsonl")
    session.command(MIGRATE, "--migrate", str(source), "--migrate-to", "{memory}")
    _expect_whole(session)
    session.reset()


COMMANDS = (
    Scenario(lookup_commands),
    Scenario(change_commands),
    *(
        Scenario(run, budgets=0.25)
        for run in (
            import_command,
            export_jsonl,
            export_markdown,
            export_graphml,
            backup_and_restore,
            doctor,
            purge,
        )
    ),
)
MIGRATION = (Scenario(migrate),)
