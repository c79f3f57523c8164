import json

import pytest

from mms.errors import InvalidRequest
from tests.support.graphs import entity, relation


async def opened(local, name, **arguments):
    return (await local.open_nodes(names=[name], **arguments))["entities"][0]


async def test_creating_an_existing_name_adds_to_it_and_keeps_its_type(local):
    await local.create_entities(entities=[entity("Ash", "one"), entity("Elm", type="unknown")])
    result = await local.create_entities(
        entities=[
            entity("Ash", "one", "two", "two", type="tree"),
            entity("Elm", type="tree"),
            entity("Oak", "a"),
            entity("Oak", "a", "b"),
        ]
    )
    assert result["entities"] == [entity("Ash", "two"), entity("Oak", "a", "b")]
    assert [(it["name"], it["entityType"]) for it in result["existing"]] == [
        ("Ash", "person"),
        ("Elm", "tree"),
        ("Oak", "person"),
    ]


async def test_a_write_that_changes_nothing_has_no_change_id(local):
    await local.create_entities(entities=[entity("Ash", "one")])
    for result in [
        await local.create_entities(entities=[entity("Ash", "one")]),
        await local.add_observations(observations=[{"entityName": "Ash", "contents": ["one"]}]),
        await local.create_relations(relations=[]),
        await local.delete_entities(entityNames=["Elm"], permanent=True),
        await local.update_entities(name="Ash", entityType="person", newName="Ash", aliases=[]),
        await local.update_observations(entityName="Ash", oldContent="one", newContent="one"),
    ]:
        assert "changeId" not in result
    assert len((await local.read_history())["changes"]) == 1


async def test_a_name_that_differs_by_case_is_new_but_similar(local):
    await local.create_entities(entities=[entity("Alice Chen")])
    assert (await opened(local, "ALICE CHEN"))["name"] == "Alice Chen"
    result = await local.create_entities(entities=[entity("alice chen")])
    assert result["similar"] == {"alice chen": ["Alice Chen"]}
    ambiguous = await local.open_nodes(names=["ALICE CHEN"])
    assert ambiguous["notFound"] == ["ALICE CHEN"]
    assert sorted(ambiguous["suggestions"]["ALICE CHEN"]) == ["Alice Chen", "alice chen"]


async def test_an_alias_stands_for_its_entity_only_if_the_types_agree(local):
    await local.create_entities(entities=[entity("Ash")])
    await local.update_entities(name="Ash", aliases=["Ashley", "A."])
    result = await local.create_entities(entities=[entity("Ashley", "Sings")])
    assert result["entities"] == [entity("Ash", "Sings")]
    with pytest.raises(InvalidRequest, match='alias of "Ash", whose type is "person"'):
        await local.create_entities(entities=[entity("Ashley", type="town")])
    assert (await opened(local, "ashley"))["aliases"] == ["Ashley", "A."]


async def test_deleting_merging_and_updating_need_the_exact_name(local):
    await local.create_entities(entities=[entity("Ash", "x"), entity("Elm")])
    await local.update_entities(name="Ash", aliases=["Ashley"])
    for name, hint in [("ash", 'Did you mean "Ash"'), ("Ashley", 'only an alias of "Ash"')]:
        for permanent in {False, name == "ash"}:  # to forget an alias is to forget just that name
            result = await local.delete_entities(entityNames=[name], permanent=permanent)
            assert (result["deleted"], result["notFound"]) == (0, [name])
            assert hint in result["message"]
        for call in (
            local.merge_entities(sourceName=name, targetName="Elm"),
            local.update_entities(name=name, entityType="tree"),
            local.update_observations(entityName=name, oldContent="x", newContent="y"),
        ):
            with pytest.raises(InvalidRequest, match=hint):
                await call


async def test_a_name_belongs_to_one_entity(local):
    await local.create_entities(entities=[entity("Ash"), entity("Elm")])
    await local.update_entities(name="Elm", newName="Ulmus")
    for taking in ({"newName": "Ulmus"}, {"newName": "Elm"}, {"aliases": ["Fine", "Elm"]}):
        with pytest.raises(InvalidRequest, match="merge_entities"):
            await local.update_entities(name="Ash", entityType="tree", **taking)
    assert await opened(local, "Ash") == entity("Ash")
    await local.update_entities(name="Ulmus", newName="Elm")
    assert await opened(local, "Ulmus") == entity("Elm", aliases=["Ulmus"])


async def test_old_names_keep_working_in_search(local):
    await local.create_entities(entities=[entity("Twitter"), entity("Birdsite"), entity("Other")])
    await local.update_entities(name="Twitter", newName="X")
    await local.merge_entities(sourceName="Birdsite", targetName="X")
    for query in ("twitter", "Birdsite"):
        assert [it["name"] for it in (await local.search_nodes(query=query))["entities"]] == ["X"]


async def test_merging_keeps_dates_and_meta_and_redirects_relations(local):
    source = entity("A", "shared", "own", source="chat", tags=["t"])
    await local.create_entities(entities=[source, entity("C")])
    before = (await opened(local, "A", details=True))["observationDetails"][1]
    local.now += 1000
    await local.create_entities(entities=[entity("B", "shared")])
    links = ["ArB", "BrA", "ArA", "ArC", "BrC", "CrA"]
    await local.create_relations(relations=[relation(*link) for link in links])
    result = await local.merge_entities(sourceName="A", targetName="B")
    assert (result["mergedObservations"], result["mergedRelations"]) == (1, 2)
    merged = await local.open_nodes(names=["B"], details=True)
    assert merged["entities"][0]["observationDetails"][1] == before
    assert merged["relations"] == [relation(*link) for link in ["BrB", "BrC", "CrB"]]
    with pytest.raises(InvalidRequest, match="itself"):
        await local.merge_entities(sourceName="B", targetName="B")


async def test_updating_keeps_the_place_and_the_meta_not_given(local):
    meta = {"source": "chat", "confidence": 0.9, "tags": ["home"]}
    await local.create_entities(entities=[entity("Ash", "first", "Lives in Hue", "last", **meta)])
    local.now += 1500
    await local.update_observations(
        entityName="Ash", oldContent="Lives in Hue", newContent="Lives in Oslo", confidence=0
    )
    ash = await opened(local, "Ash", details=True)
    assert (ash["createdAt"], ash["updatedAt"]) == (
        "2026-01-01T00:00:00Z",
        "2026-01-01T00:00:01.500Z",
    )
    assert ash["observationDetails"][1] == meta | {
        "content": "Lives in Oslo",
        "createdAt": ash["createdAt"],
        "updatedAt": ash["updatedAt"],
        "validFrom": ash["updatedAt"],
        "confidence": 0,
    }
    result = await local.update_observations(
        entityName="Ash", oldContent="first", newContent="last"
    )
    assert "one copy remains" in result["message"]
    assert (await opened(local, "Ash"))["observations"] == ["last", "Lives in Oslo"]
    with pytest.raises(InvalidRequest, match='Did you mean "Lives in Oslo"'):
        await local.update_observations(
            entityName="Ash", oldContent="lives in oslo.", newContent="x"
        )


async def test_an_open_that_moves_to_a_thread_counts_as_one_use(local, monkeypatch):
    await local.create_entities(entities=[entity("Ash"), entity("Big", *map(str, range(2000)))])
    monkeypatch.setattr("mms.store.threads._INLINE_SECONDS", 0)
    await local.open_nodes(names=["Ash", "Big"])
    assert [use.times for use in local.service.uses.unsaved.values()] == [1, 1]


async def test_uses_are_counted_at_once_and_are_not_changes(local):
    await local.create_entities(entities=[entity("Ash", "oboe"), entity("Elm")])
    local.now += 1000
    await local.open_nodes(names=["Ash"])
    await local.search_nodes(query="oboe")
    for _ in ("unsaved", "saved"):
        recent = await local.service.connect().read_resource("memory://graph/recent")
        assert json.loads(recent)["entities"][0] == {
            "name": "Ash",
            "entityType": "person",
            "lastAccessedAt": "2026-01-01T00:00:01Z",
            "accessCount": 3,
        }
        await local.service.uses.save()
    assert (await local.create_entities(entities=[entity("Oak")]))["changeId"] == 2


@pytest.mark.parametrize("meta", [{"source": "chat"}, {"confidence": 0}, {"tags": ["t"]}, {}])
async def test_meta_that_was_not_stored_is_reported(local, meta):
    def adding(*contents):
        item = {"entityName": "Ash", "contents": [*contents], **meta}
        return local.add_observations(observations=[item])

    assert "message" not in await local.create_entities(entities=[entity("Ash", "x", **meta)])
    assert "message" not in await adding("y")
    for result in (
        await local.create_entities(entities=[entity("Elm", **meta)]),
        await local.create_entities(entities=[entity("Ash", "x", **meta)]),
        await adding("y", "z"),
    ):
        assert ("update_observations" in result.get("message", "")) == bool(meta)
