"""Forgetting takes what it was asked to, and no more."""

import pytest

from mms.errors import InvalidRequest
from tests.support.graphs import entity, relation


def forget(local, name, *contents):
    deletions = [{"entityName": name, "observations": list(contents)}]
    return local.delete_observations(deletions=deletions, permanent=True)


def reword(local, old, new, name="Ash", **arguments):
    return local.update_observations(entityName=name, oldContent=old, newContent=new, **arguments)


async def stored(local):
    def rows(db):
        tables = "entity", "alias", "observation", "edit"
        return [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]

    return str(await local.service.store.read(rows))


async def facts(local, name="Ash"):
    (shown,) = (await local.open_nodes(names=[name], details=True))["entities"]
    return shown["observations"], [it["content"] for it in shown.get("pastObservations", ())]


@pytest.fixture
async def pins(local):
    await local.create_entities(entities=[entity("Ash", "Sings", "PIN is aardvark")])
    for old, new in ("aardvark", "badger"), ("badger", "cheetah"):
        local.now += 1000
        await reword(local, f"PIN is {old}", f"PIN is {new}")
    return local


@pytest.mark.parametrize("first", ["nothing", "history expires", "deleted", "merged", "repeated"])
async def test_a_fact_takes_its_past_wordings_with_it(pins, first):
    if first == "history expires":
        pins.now += 10**11
        await pins.service.prune()
    elif first == "deleted":
        deletions = [{"entityName": "Ash", "observations": ["PIN is cheetah"]}]
        await pins.delete_observations(deletions=deletions)
    elif first != "nothing":
        await pins.create_entities(
            entities=[entity("Elm", *["PIN is cheetah"][: first == "repeated"])]
        )
        await pins.merge_entities(sourceName="Ash", targetName="Elm")
    assert (await forget(pins, "Ash", "PIN is cheetah"))["deleted"] == 1
    assert await facts(pins) == (["Sings"], [])
    assert "PIN" not in await stored(pins)


async def test_a_past_wording_goes_alone(pins):
    await forget(pins, "Ash", "PIN is badger")
    assert await facts(pins) == (["Sings", "PIN is cheetah"], ["PIN is aardvark"])
    assert "badger" not in await stored(pins)
    await forget(pins, "Ash", "PIN is cheetah")
    assert "PIN" not in await stored(pins)


async def test_a_wording_that_was_corrected_away_goes_alone(local):
    await local.create_entities(entities=[entity("Ash", "Banks at Nord, PIN badger")])
    await reword(local, "Banks at Nord, PIN badger", "Banks at Nord", correction=True)
    assert (await forget(local, "Ash", "Banks at Nord, PIN badger"))["deleted"] == 1
    assert await facts(local) == (["Banks at Nord"], [])
    assert "badger" not in await stored(local)


async def test_an_earlier_wording_that_was_stated_again_is_another_fact(pins):
    await pins.create_entities(entities=[entity("Ash", "PIN is aardvark")])
    await forget(pins, "Ash", "PIN is cheetah")
    assert await facts(pins) == (["Sings", "PIN is aardvark"], [])


async def test_the_rest_of_a_deletion_or_a_merge_can_still_be_undone(local):
    await local.create_entities(entities=[entity("Ash", "Sings", "PIN is badger"), entity("Elm")])
    merge = await local.merge_entities(sourceName="Ash", targetName="Elm")
    deletion = await local.delete_entities(entityNames=["Elm"])
    await forget(local, "Elm", "PIN is badger")
    for change in deletion, merge:
        await local.undo_change(changeId=change["changeId"])
    graph = await local.read_graph(mode="full")
    assert graph["entities"] == [entity("Ash", "Sings"), entity("Elm")]
    assert "badger" not in await stored(local)


async def test_a_change_with_nothing_left_says_so(local):
    await local.create_entities(entities=[entity("Ash")])
    added = await local.create_entities(entities=[entity("Ash", "PIN is badger")])
    await forget(local, "Ash", "PIN is badger")
    with pytest.raises(InvalidRequest, match="deleted permanently"):
        await local.undo_change(changeId=added["changeId"])


@pytest.mark.parametrize("how", ["renamed", "renamed, no alias", "merged"])
async def test_a_former_name_goes_alone_and_a_fact_is_followed_from_it(local, how):
    await local.create_entities(entities=[entity("Zelda", "Sings", "PIN is badger"), entity("Oak")])
    await local.create_relations(relations=[relation("Oak", "knows", "Zelda")])
    await local.delete_observations(
        deletions=[{"entityName": "Zelda", "observations": ["PIN is badger"]}]
    )
    if how == "merged":
        await local.create_entities(entities=[entity("Ash")])
        await local.merge_entities(sourceName="Zelda", targetName="Ash")
    else:
        await local.update_entities(name="Zelda", newName="Ash")
    if how == "renamed, no alias":
        await local.update_entities(name="Ash", aliases=[])
    assert (await forget(local, "Zelda", "PIN is badger"))["deleted"] == 1
    result = await local.delete_entities(entityNames=["Zelda"], permanent=True)
    assert 'only another name for "Ash"' in result["message"]
    assert await local.open_nodes(names=["Ash"]) == {
        "entities": [entity("Ash", "Sings")],
        "relations": [relation("Oak", "knows", "Ash")],
    }
    left = await stored(local)
    assert "Zelda" not in left
    assert "badger" not in left
    assert len((await local.read_history(entityName="Ash"))["changes"]) >= 2


async def test_forgetting_an_entity_names_those_that_mention_it(local):
    await local.create_entities(
        entities=[
            entity("Ines Duarte", "Is Ines Duarte"),
            entity("Ash", "Owes ines duarte's firm money"),
            entity("Elm", "Met Ines Duarte once", validUntil="2020"),
            entity("Oak", "Duarte is not Ines"),
        ]
    )
    result = await local.delete_entities(entityNames=["Ines Duarte"], permanent=True)
    assert result["mentionedBy"] == ["Ash", "Elm"]


async def test_a_preview_of_an_entity_names_what_was_merged_in_and_its_earlier_life(local):
    await local.create_entities(entities=[entity("Ash", "Lived once"), entity("Elm", "Is tall")])
    await local.delete_entities(entityNames=["Ash"])
    await local.create_entities(entities=[entity("Ash", "Lives again")])
    await local.merge_entities(sourceName="Elm", targetName="Ash")
    before = await local.read_history()

    async def preview(name):
        asked = {"entityNames": [name], "permanent": True, "preview": True}
        return (await local.delete_entities(**asked)).get("wouldErase")

    assert await preview("Ash") == {
        "entities": ["Ash", "Elm"],
        "present": ["Is tall", "Lives again"],
        "history": ["Lived once"],
    }
    assert await preview("Elm") is None  # only a name by now
    with pytest.raises(InvalidRequest, match="preview needs permanent"):
        await local.delete_entities(entityNames=["Ash"], preview=True)
    assert await local.read_history() == before


async def test_a_preview_names_all_that_would_go_and_changes_nothing(local):
    await local.create_entities(entities=[entity("Ash", "PIN 1", "Other")])
    for old, new, correction in [("PIN 1", "PIN 2", True), ("PIN 2", "PIN 3", False)]:
        await reword(local, old, new, correction=correction)
    before = await local.read_history()

    async def preview(text):
        deletions = [{"entityName": "Ash", "observations": [text]}]
        asked = {"deletions": deletions, "permanent": True, "preview": True}
        return (await local.delete_observations(**asked)).get("wouldErase")

    assert await preview("PIN 3") == {"present": ["PIN 3"], "past": ["PIN 2"], "history": ["PIN 1"]}
    assert await preview("PIN 2") == {"past": ["PIN 2"]}
    assert await preview("PIN 1") == {"history": ["PIN 1"]}
    assert await preview("PIN 4") is None
    assert await local.read_history() == before
    [found] = (await local.search_nodes(query="PIN"))["entities"]
    assert found["snippets"] == ["PIN 3"]


@pytest.mark.parametrize("later_name", ["Robert", "Rob"])
async def test_a_merge_does_not_give_a_forgotten_source_another_name(local, later_name):
    await local.create_entities(entities=[entity("Bob", "Sings"), entity("Robert")])
    await local.merge_entities(sourceName="Bob", targetName="Robert")
    await local.update_entities(name="Robert", newName=later_name)
    await local.delete_entities(entityNames=["Bob"], permanent=True)
    summaries = [it["summary"] for it in (await local.read_history())["changes"] if "summary" in it]
    assert summaries == ["Merged an entity whose name was forgotten into Robert"]
