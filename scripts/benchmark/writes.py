"""Scenarios for the tools that write. Each takes back its own writes, so the size holds."""

from scripts.benchmark.checks import expect_gone, expect_stored, listed
from scripts.benchmark.scenario import Round, Scenario
from scripts.benchmark.session import Session, expect

BULK_ENTITIES = 1_000
BULK = f"create_entities, {BULK_ENTITIES:,} at once"
TO_HUGE = "add_observations, to the huge entity"
IDLE_ADD = "add_observations, after a pause"


def entities(session: Session, round: Round) -> None:
    entity = session.graph.new_entity(round.rng)
    reply = session.call("create_entities", {"entities": [entity]})
    expect(listed(reply, "entities") == [entity], "the reply doesn't list the new entity")
    if round.first:
        expect_stored(session, entity)
    session.call("delete_entities", {"entityNames": [entity["name"]]})
    if round.first:
        expect_gone(session, entity["name"])


def observations(session: Session, round: Round, operation: str = "") -> None:
    entity = round.rng.choice(session.graph.ordinary)
    name, facts = entity["name"], [session.graph.language.sentence(round.rng)]
    addition = {"entityName": name, "contents": facts}
    reply = session.call("add_observations", {"observations": [addition]}, operation)
    results = listed(reply, "results")
    expect(results[0]["addedObservations"] == facts, "the reply doesn't list the new fact")
    if round.first:
        expect_stored(session, {**entity, "observations": entity["observations"] + facts})
    deletion = {"entityName": name, "observations": facts}
    delete = session.client.call if operation else session.call  # only the everyday one is timed
    delete("delete_observations", {"deletions": [deletion]})
    if round.first:
        expect_stored(session, entity)


def add_when_idle(session: Session, round: Round) -> None:
    observations(session, round, IDLE_ADD)


def relations(session: Session, round: Round) -> None:
    source, target = round.rng.sample(session.graph.ordinary, 2)
    new = [{"from": source["name"], "to": target["name"], "relationType": "met"}]
    reply = session.call("create_relations", {"relations": new})
    expect(listed(reply, "relations") == new, "the reply doesn't list the new relation")
    if round.first:
        expect_stored(session, source, new)
    session.call("delete_relations", {"relations": new})
    if round.first:
        expect_stored(session, source)


def huge_observations(session: Session, round: Round) -> None:
    name, facts = session.graph.huge["name"], [session.graph.language.sentence(round.rng)]
    addition = {"observations": [{"entityName": name, "contents": facts}]}
    reply = session.call("add_observations", addition, TO_HUGE)
    expect(listed(reply, "results")[0]["addedObservations"] == facts, "the fact wasn't added")
    deletion = {"entityName": name, "observations": facts}
    session.client.call("delete_observations", {"deletions": [deletion]})


def retype(session: Session, round: Round) -> None:
    entity = round.rng.choice(session.graph.ordinary)
    for entity_type in ("other", entity["entityType"]):
        session.call("update_entities", {"name": entity["name"], "entityType": entity_type})
        if round.first:
            expect_stored(session, {**entity, "entityType": entity_type})


def reword(session: Session, round: Round) -> None:
    entity = round.rng.choice(session.graph.ordinary)
    *kept, stored = entity["observations"]
    other = session.graph.language.sentence(round.rng)
    for old, new in ((stored, other), (other, stored)):
        update = {"entityName": entity["name"], "oldContent": old, "newContent": new}
        session.call("update_observations", update)
        if round.first:
            expect_stored(session, {**entity, "observations": [*kept, new]})


def merge(session: Session, round: Round) -> None:
    source, target = session.graph.new_entity(round.rng), session.graph.new_entity(round.rng)
    session.begin("merge_entities")
    session.client.call("create_entities", {"entities": [source, target]})
    names = {"sourceName": source["name"], "targetName": target["name"]}
    expect(session.call("merge_entities", names)["mergedObservations"] == 5, "facts were lost")
    if round.first:
        facts = target["observations"] + source["observations"]
        expect_stored(session, {**target, "observations": facts})
    session.client.call("delete_entities", {"entityNames": [target["name"]]})


def history_and_undo(session: Session, round: Round) -> None:
    entity = round.rng.choice(session.graph.ordinary)
    session.begin("undo_change")
    deleted = session.client.call("delete_entities", {"entityNames": [entity["name"]]}).data
    for operation, arguments in (
        ("read_history", {}),
        ("read_history, one entity", {"entityName": entity["name"]}),
    ):
        newest = session.call("read_history", arguments, operation)["changes"][0]
        expect(newest["changeId"] == deleted["changeId"], "the last change isn't first")
    session.call("undo_change", {"changeId": deleted["changeId"]})
    expect_stored(session, entity)


def bulk(session: Session, round: Round) -> None:
    """Takes a new copy of the graph each time, since Go can't delete what it made in bulk."""
    first, *rest = (session.graph.new_entity(round.rng) for _ in range(BULK_ENTITIES + 1))
    session.begin(BULK)
    session.client.call("create_entities", {"entities": [first]})
    session.call("create_entities", {"entities": rest}, BULK)
    for entity in (rest[0], round.rng.choice(rest), rest[-1]):
        expect_stored(session, entity)
    session.reset()


EVERYDAY_WRITES = (
    Scenario(entities, "create_entities", budgets=2.5),
    Scenario(observations, "add_observations", budgets=2.5),
    Scenario(relations, "create_relations", budgets=2.5),
)
OTHER_WRITES = (
    Scenario(huge_observations, "add_observations", budgets=0.5),
    Scenario(retype, "update_entities", budgets=0.5),
    Scenario(reword, "update_observations", budgets=0.5),
    Scenario(merge, "merge_entities", budgets=0.5),
    Scenario(history_and_undo, "undo_change"),
)
IDLE_WRITES = (Scenario(add_when_idle, "add_observations", budgets=80, idles=True),)
BULK_WRITES = (Scenario(bulk, "create_entities"),)
