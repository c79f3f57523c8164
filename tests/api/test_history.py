import json

import apsw
import pytest

from mms import times
from mms.api.tools.history import read_history
from mms.errors import InvalidRequest
from tests.support.graphs import entity, join, relation
from tests.support.service import open_local


async def add(local, name, *contents):
    result = await local.add_observations(
        observations=[{"entityName": name, "contents": [*contents]}]
    )
    return result["changeId"]


async def reword(local, name, old, new, **meta):
    result = await local.update_observations(
        entityName=name, oldContent=old, newContent=new, **meta
    )
    return result["changeId"]


async def forget(local, name, *contents):
    deletions = [{"entityName": name, "observations": [*contents]}]
    return await local.delete_observations(deletions=deletions, permanent=True)


async def tools_in(local, **arguments):
    return [
        change["tool"] for change in join(await local.pages("read_history", **arguments), "changes")
    ]


async def everything(local):
    """Every row of every ordinary table."""

    def dump(db):
        tables = db.execute("SELECT name FROM pragma_table_list WHERE type = 'table'").fetchall()
        ours = [name for (name,) in tables if not name.startswith("sqlite_")]
        return repr([db.execute(f"SELECT * FROM {name}").fetchall() for name in ours])

    return (await local.service.store.read(dump)).lower()


async def test_an_undo_that_would_lose_later_work_names_it(local):
    created = (await local.create_entities(entities=[entity("Ash")]))["changeId"]
    await local.create_entities(entities=[entity("Elm")])
    added = await add(local, "Ash", "Plays oboe")
    with pytest.raises(InvalidRequest, match=rf"overwritten: {added} \(add_observations\)\. "):
        await local.undo_change(changeId=created)
    await local.undo_change(changeId=added)
    await local.undo_change(changeId=created)
    assert (await local.read_graph(mode="full"))["entities"] == [entity("Elm")]


async def test_a_later_change_blocks_even_if_it_came_back_to_the_same_value(local):
    await local.create_entities(entities=[entity("Ash", type="a")])
    for type in "bcb":
        await local.update_entities(name="Ash", entityType=type)
    with pytest.raises(InvalidRequest, match=r"4 \(update_entities\), 3 \(update_entities\)"):
        await local.undo_change(changeId=2)


async def test_a_deletion_cannot_be_undone_onto_a_name_taken_since(local):
    await local.create_entities(entities=[entity("Ash", "old"), entity("Elm")])
    await local.delete_entities(entityNames=["Ash"])
    await local.update_entities(name="Elm", aliases=["Ash"])
    with pytest.raises(InvalidRequest, match=r"3 \(update_entities\)"):
        await local.undo_change(changeId=2)


async def test_a_merge_blocks_taking_away_a_repeat_that_it_dropped(local):
    await local.create_entities(entities=[entity("A", "shared"), entity("B"), entity("C")])
    await local.create_relations(relations=[relation(it, "knows", "A") for it in "AC"])
    loop = (await local.create_relations(relations=[relation("B", "knows", "B")]))["changeId"]
    fact = await add(local, "B", "shared")
    link = (await local.create_relations(relations=[relation("C", "knows", "B")]))["changeId"]
    unrelated = await add(local, "B", "own")
    await local.merge_entities(sourceName="A", targetName="B")
    for change_id in (fact, link, loop):
        with pytest.raises(InvalidRequest, match="merge_entities"):
            await local.undo_change(changeId=change_id)
    await local.undo_change(changeId=unrelated)
    assert (await local.open_nodes(names=["B"]))["entities"][0]["observations"] == ["shared"]


async def test_an_undo_can_be_undone(local):
    await local.create_entities(entities=[entity("Ash", "x")])
    await local.undo_change(changeId=1)
    with pytest.raises(InvalidRequest, match="already undone, by change 2"):
        await local.undo_change(changeId=1)
    await local.undo_change(changeId=2)
    assert (await local.open_nodes(names=["Ash"]))["entities"] == [entity("Ash", "x")]
    changes = (await local.read_history())["changes"]
    assert [(it["changeId"], it.get("undoneBy")) for it in changes] == [
        (3, None),
        (2, 3),
        (1, None),
    ]
    with pytest.raises(InvalidRequest, match="Change 9 doesn't exist"):
        await local.undo_change(changeId=9)


async def test_a_large_deletion_is_undone_after_a_restart(tmp_path):
    async with open_local(tmp_path / "m.db") as local:
        others = [entity(f"Friend {n}") for n in range(50)]
        ash = entity("Ash", *(f"Fact {n}" for n in range(200)), source="chat", tags=["a"])
        await local.create_entities(entities=[ash, *others])
        await local.create_relations(
            relations=[relation(it["name"], "knows", "Ash") for it in others]
        )
        before = await local.pages("open_nodes", names=["Ash"], details=True)
        local.now += 1000
        deleted = await local.delete_entities(entityNames=["Ash"])
    async with open_local(tmp_path / "m.db") as local:
        await local.undo_change(changeId=deleted["changeId"])
        assert await local.pages("open_nodes", names=["Ash"], details=True) == before


async def test_a_change_larger_than_the_editors_buffer_is_undone_and_redone(local):
    entities = [entity(f"E{n}", *(f"Fact {m}" for m in range(5))) for n in range(2_000)]
    await local.create_entities(entities=entities)
    before = await local.pages("read_graph", mode="full")
    await local.undo_change(changeId=1)
    assert (await local.read_graph())["totalObservations"] == 0
    await local.undo_change(changeId=2)
    assert await local.pages("read_graph", mode="full") == before


async def test_history_follows_renames_and_merges_and_outlives_the_entity(local):
    await local.create_entities(entities=[entity("Ash", "Lives in Hue")])
    await local.create_entities(entities=[entity("Ashley")])
    await local.create_entities(entities=[entity("Elm")])
    await reword(local, "Ash", "Lives in Hue", "Lives in Oslo", source="chat")
    await local.merge_entities(sourceName="Ash", targetName="Ashley")
    await local.update_entities(name="Ashley", newName="A. Lee")
    await local.create_relations(relations=[relation("Elm", "knows", "Ash")])
    story = ["create_relations", "update_entities", "merge_entities", "update_observations"]
    story += ["create_entities"] * 2
    assert await tools_in(local, entityName="a. lee", limit=2) == story
    await local.delete_entities(entityNames=["A. Lee"])
    for name in ("A. Lee", "Ashley", "Ash"):
        assert await tools_in(local, entityName=name) == ["delete_entities", *story]
    changes = (await local.read_history(entityName="Ash"))["changes"]
    assert changes[1]["edits"] == [
        {"entityName": "Elm", "kind": "relation", "new": "Elm → knows → A. Lee"}
    ]
    assert [(it["kind"], it.get("old"), it["new"]) for it in changes[4]["edits"]] == [
        ("observation", "Lives in Hue", "Lives in Oslo"),
        ("meta", "Lives in Oslo {}", 'Lives in Oslo {"source":"chat"}'),
        ("past observation", None, "Lives in Hue"),
    ]
    with pytest.raises(InvalidRequest, match="History holds no such name"):
        await local.read_history(entityName="Nobody")


async def test_history_since_and_before(local):
    await local.create_entities(entities=[entity("Ash")])
    local.now += 10 * times.DAY
    await add(local, "Ash", "x")
    assert await tools_in(local, before=2) == ["create_entities"]
    assert await tools_in(local, since="7d") == ["add_observations"]
    assert await tools_in(local, since="2026-01-01") == ["add_observations", "create_entities"]


@pytest.mark.parametrize("deleted_first", [False, True])
async def test_a_forgotten_observation_leaves_no_wording_behind(local, deleted_first):
    await local.create_entities(entities=[entity("Ash", "Plays oboe"), entity("Ashley")])
    kept = await add(local, "Ash", "Sings")
    held = await add(local, "Ash", "PIN is zebra")
    await reword(local, "Ash", "PIN is zebra", "PIN is quokka")
    await local.merge_entities(sourceName="Ash", targetName="Ashley")
    await reword(local, "Ashley", "PIN is quokka", "PIN is axolotl")
    if deleted_first:
        await local.delete_entities(entityNames=["Ashley"])
    result = await forget(local, "Ashley", "PIN is axolotl")
    assert result["deleted"] == 1
    left = await everything(local)
    assert [word for word in ("zebra", "quokka", "axolotl", "oboe") if word in left] == ["oboe"]
    assert (await local.search_nodes(query="zebra quokka axolotl axolotk"))["entities"] == []
    for change_id in (held, result["changeId"]):
        with pytest.raises(InvalidRequest, match="deleted permanently"):
            await local.undo_change(changeId=change_id)
    changes = {it["changeId"]: it for it in (await local.read_history())["changes"]}
    assert (changes[held]["permanent"], changes[held]["edits"]) == (True, [])
    assert "permanent" not in changes[kept]


async def test_forgetting_an_old_wording_keeps_the_present_one(local):
    await local.create_entities(entities=[entity("Ash", "PIN is zebra")])
    await reword(local, "Ash", "PIN is zebra", "Has a PIN")
    assert (await forget(local, "Ash", "PIN is zebra"))["deleted"] == 1
    assert "zebra" not in await everything(local)
    assert (await local.open_nodes(names=["Ash"]))["entities"] == [entity("Ash", "Has a PIN")]


@pytest.mark.parametrize("deleted_first", [False, True])
async def test_a_forgotten_entity_leaves_no_name_or_fact_behind(local, deleted_first):
    await local.create_entities(entities=[entity("Walrus", "first life")])
    await local.delete_entities(entityNames=["Walrus"])
    await local.create_entities(
        entities=[entity("Zebra", "stripes"), entity("Quokka", "smiles"), entity("Elm", "Sings")]
    )
    await local.create_relations(relations=[relation("Elm", "knows", "Zebra")])
    await local.merge_entities(sourceName="Quokka", targetName="Zebra")
    await local.update_entities(name="Zebra", newName="Walrus")
    merged = await local.merge_entities(sourceName="Walrus", targetName="Elm")
    await local.undo_change(changeId=await reword(local, "Elm", "stripes", "bands"))
    await local.undo_change(changeId=merged["changeId"])
    if deleted_first:
        await local.delete_entities(entityNames=["Walrus"])
    assert (await local.delete_entities(entityNames=["Walrus"], permanent=True))["deleted"] == 1
    left = await everything(local)
    secrets = ("walrus", "zebra", "quokka", "stripes", "bands", "smiles", "first life")
    assert [word for word in secrets if word in left] == []
    assert "Sings" in json.dumps(await local.read_history(entityName="Elm"))


@pytest.mark.parametrize("whole", [False, True])
async def test_forgetting_spares_an_entity_that_was_merged_in_by_mistake(local, whole):
    await local.create_entities(entities=[entity("Elm", "Sings")])
    await local.create_entities(entities=[entity("Zebra", "stripes", "Sings")])
    merged = await local.merge_entities(sourceName="Elm", targetName="Zebra")
    await local.undo_change(changeId=merged["changeId"])
    deleted = await local.delete_entities(entityNames=["Elm"])
    if whole:
        await local.delete_entities(entityNames=["Zebra"], permanent=True)
    else:
        await forget(local, "Zebra", "stripes", "Sings")
    assert "stripes" not in await everything(local)
    await local.undo_change(changeId=deleted["changeId"])
    assert (await local.open_nodes(names=["Elm"]))["entities"] == [entity("Elm", "Sings")]


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("merged", [False, True])
async def test_forgetting_reaches_an_earlier_life_under_an_earlier_name(local, whole, merged):
    await local.create_entities(entities=[entity("Ash", "PIN is zebra")])
    await local.delete_entities(entityNames=["Ash"])
    await local.create_entities(entities=[entity("Ash", "PIN is zebra")])
    if merged:
        await local.create_entities(entities=[entity("Lee")])
        await local.merge_entities(sourceName="Ash", targetName="Lee")
    else:
        await local.update_entities(name="Ash", newName="Lee")
    if whole:
        await local.delete_entities(entityNames=["Lee"], permanent=True)
    else:
        await forget(local, "Lee", "PIN is zebra")
    assert "zebra" not in await everything(local)


async def test_the_history_of_many_merges_takes_work_in_proportion(local):
    def statements(db):
        seen = []
        db.trace_v2(apsw.SQLITE_TRACE_STMT, seen.append)
        job = local.service.job(lambda call: read_history(call, {"entityName": "E0", "limit": 0}))
        assert len(job(db)["changes"]) == 50
        db.trace_v2(0)
        return len(seen)

    await local.create_entities(entities=[entity(f"E{n}") for n in range(50)])
    for n in range(1, 50):
        await local.merge_entities(sourceName=f"E{n}", targetName="E0")
    assert await local.service.store.read(statements) < 50 * 25


async def test_a_capital_m_is_not_taken_for_minutes(local):
    with pytest.raises(InvalidRequest, match="6mo"):
        await local.read_history(since="6M")
    assert await local.read_history(since="6MO") == await local.read_history(since="6m")


async def test_pruning_drops_only_what_has_expired(local):
    await local.create_entities(entities=[entity("Ash", *map(str, range(1200)))])
    local.now += 60 * times.DAY
    await add(local, "Ash", "recent")
    local.now += 31 * times.DAY
    await local.service.prune()
    assert await tools_in(local) == ["add_observations"]
    edits = await local.service.store.read(
        lambda db: db.execute("SELECT change_id FROM edit").fetchall()
    )
    assert set(edits) == {(2,)}
    with pytest.raises(InvalidRequest, match="no longer in history"):
        await local.undo_change(changeId=1)
    assert (await local.undo_change(changeId=2))["changeId"] == 3


async def test_no_history_is_kept_at_zero_days(tmp_path):
    async with open_local(tmp_path / "m.db", history_days=0) as local:
        assert (await local.create_entities(entities=[entity("Ash", "zebra")]))["changeId"] == 1
        assert (await local.delete_entities(entityNames=["Ash"]))["changeId"] == 2
        assert await local.read_history() == {"changes": [], "historyOff": True}
        assert "zebra" not in await everything(local)
        with pytest.raises(InvalidRequest, match="--history-days 0"):
            await local.undo_change(changeId=2)
