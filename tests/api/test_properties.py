"""Random sequences of calls, against a plain model and against undo."""

import random
from collections import Counter
from operator import itemgetter

import pytest

from mms.errors import InvalidRequest
from mms.graph import integrity
from tests.api.model import NAMES, Model, random_call
from tests.support.graphs import entity
from tests.support.service import open_local

QUERIES = ["tea oboe", "ash", "elm tree", "部署", "C++ oslo"]


async def attempt(local, tool, arguments):
    local.now += 1000
    try:
        return await getattr(local, tool)(**arguments)
    except InvalidRequest:
        return None


@pytest.mark.parametrize("seed", range(4))
async def test_mms_agrees_with_the_model(local, seed):
    rng, model, changed = random.Random(seed), Model(), Counter()
    for _ in range(400):
        tool, arguments = random_call(rng)
        before = model.graph()
        result = await attempt(local, tool, arguments)
        assert (result is not None) == model.call(tool, arguments), (tool, arguments)
        assert await local.read_graph(mode="full") == model.graph(), (tool, arguments)
        if model.graph() != before:
            assert "changeId" in result
            changed[tool] += 1
    assert len(changed) == 9
    summary = await local.read_graph()
    assert summary["entityTypes"] == Counter(it["entityType"] for it in model.entities)
    assert summary["totalObservations"] == sum(len(it["observations"]) for it in model.entities)
    assert await local.service.store.read(integrity.problems) == []


async def state(local):
    """Everything that can be seen, read without leaving uses behind."""
    seen = [await local.read_graph(mode="full"), await local.read_graph()]
    calls = [local.search_nodes(query=query) for query in QUERIES]
    for call in [local.open_nodes(names=NAMES, details=True), *calls]:
        seen.append(await call)
        local.service.uses.unsaved.clear()
    return seen


@pytest.fixture
async def unused(tmp_path, monkeypatch):
    """A memory whose uses are never saved, since reading a state must not change it."""
    monkeypatch.setattr("mms.api.uses._GATHERING_SECONDS", float("inf"))
    async with open_local(tmp_path / "memory.db") as local:
        yield local


@pytest.mark.parametrize("seed", range(2))
async def test_undoing_newest_first_finds_each_earlier_state(unused, seed):
    local, rng, earlier = unused, random.Random(seed), []
    before = await state(local)
    while len(earlier) < 200:
        undoing = earlier and rng.random() < 0.15
        call = (
            ("undo_change", {"changeId": rng.choice(earlier)[0]}) if undoing else random_call(rng)
        )
        now = local.now
        if change_id := (await attempt(local, *call) or {}).get("changeId"):
            earlier.append((change_id, before, now))
            before = await state(local)
        else:
            local.now = now
    for change_id, expected, now in reversed(earlier):
        await local.undo_change(changeId=change_id)
        local.now = now
        assert await state(local) == expected, change_id
    assert await local.service.store.read(integrity.problems) == []


def atoms(db):
    """The graph as a set of single statements, each about rows rather than names."""
    return {
        (what, *row)
        for what, query in {
            "name": "SELECT id, name FROM entity",
            "type": "SELECT id, type FROM entity",
            "alias": "SELECT entity_id, name FROM alias",
            "observation": "SELECT id, content, source, confidence, tags FROM observation",
            "relation": "SELECT * FROM relation",
        }.items()
        for row in db.execute(query)
    }


@pytest.mark.parametrize("history_sees_all", [True, False])
@pytest.mark.parametrize("seed", range(3))
async def test_undoing_in_any_order_reverses_just_that_change_or_refuses(
    tmp_path, seed, history_sees_all
):
    rng, effects, outcomes = random.Random(seed), {}, Counter()
    async with (
        open_local(tmp_path / "m.db") as local,
        open_local(tmp_path / "m.db", history_days=90 * history_sees_all) as other,
    ):
        read = local.service.store.read
        for _ in range(500):
            before = await read(atoms)
            if effects and rng.random() < 0.5:
                target = rng.choice(list(effects)[-8:])
                result = await attempt(local, "undo_change", {"changeId": target})
                added, removed = effects[target] if result else (set(), set())
                assert added <= before
                assert await read(atoms) == before - added | removed
                outcomes[result is not None] += 1
            else:
                result = await attempt(rng.choice([local, other]), *random_call(rng))
            if result and "changeId" in result:
                after = await read(atoms)
                effects[result["changeId"]] = (after - before, before - after)
        assert await read(integrity.problems) == []
    assert min(outcomes[True], outcomes[False]) > 20


def reshaping_call(rng, entities, step):
    """A call that moves facts about. Each fact starts with a label that its rewordings keep."""
    one, other = rng.choice(NAMES), rng.choice(NAMES)
    held = next((it["observations"] for it in entities if it["name"] == one), None)
    fact = rng.choice(held or ["none"])
    return rng.choice(
        [
            ("create_entities", {"entities": [entity(one, f"<{step}> as first told")]}),
            ("create_entities", {"entities": [entity(other, f"<{step}> as first told")]}),
            ("merge_entities", {"sourceName": one, "targetName": other}),
            ("update_entities", {"name": one, "newName": other}),
            ("update_entities", {"name": one, "aliases": []}),
            ("delete_entities", {"entityNames": [one]}),
            (
                "update_observations",
                {
                    "entityName": one,
                    "oldContent": fact,
                    "newContent": f"{fact.split()[0]} {step}",
                    "correction": step % 3 == 0,
                },
            ),
        ]
    )


@pytest.mark.parametrize("seed", range(2))
async def test_a_forgotten_fact_is_gone_in_every_wording_wherever_it_has_been(unused, seed):
    local, rng, changes, forgotten = unused, random.Random(seed), [], set()
    for step in range(400):
        entities = (await local.read_graph(mode="full"))["entities"]
        if step % 20 == 19 and (knowing := [it for it in entities if it["observations"]]):
            name, facts = itemgetter("name", "observations")(rng.choice(knowing))
            if rng.random() < 0.5:
                await local.delete_entities(entityNames=[name], permanent=True)
            else:
                deletions = [{"entityName": name, "observations": facts}]
                await local.delete_observations(deletions=deletions, permanent=True)
            forgotten.update(fact.split()[0] for fact in facts)
            left = str(
                [
                    await local.service.store.read(atoms),
                    await local.pages("read_history", limit=0),
                    await state(local),
                ]
            )
            assert [label for label in forgotten if label in left] == []
            continue
        call = reshaping_call(rng, entities, step)
        if changes and rng.random() < 0.3:
            call = "undo_change", {"changeId": rng.choice(changes[-3:])}
        if change_id := (await attempt(local, *call) or {}).get("changeId"):
            changes.append(change_id)
    assert len(forgotten) > 10
    assert await local.service.store.read(integrity.problems) == []
