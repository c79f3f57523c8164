"""Whatever a call leaves unused, cuts or cannot know, its reply says."""

import json
import logging

import pytest

from mms import times
from mms.api.service import open_service
from mms.errors import InvalidRequest
from mms.graph.settings import HISTORY_DAYS
from mms.store.open import open_memory
from mms.store.paths import MemoryOptions
from tests.support.graphs import entity, relation
from tests.support.service import open_local

ADDITION = [{"entityName": "Ash", "contents": ["Rows"]}]
DELETION = [{"entityName": "Ash", "observations": ["Sings"]}]


@pytest.fixture
async def ash(local):
    await local.create_entities(entities=[entity("Ash", "Sings", source="chat", confidence=0.5)])
    return local


async def details(local):
    return (await local.open_nodes(names=["Ash"], details=True))["entities"][0][
        "observationDetails"
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "stray", "advice"),
    [
        (
            "add_observations",
            {"observations": ADDITION},
            "tags",
            "inside each item of observations",
        ),
        ("create_entities", {"entities": [entity("Elm")]}, "relations", "create_relations"),
        ("search_nodes", {"query": "sings"}, "until", "asOf"),
        ("open_nodes", {"names": ["Ash"]}, "depth", "open_nodes takes names"),
        ("delete_observations", {"deletions": DELETION}, "reason", "Deleted 1 observation."),
    ],
)
async def test_an_unknown_argument_is_named(ash, tool, arguments, stray, advice):
    result = await getattr(ash, tool)(**arguments, **{stray: "x"}, filler=None)
    assert result["ignored"] == [stray]
    assert stray in result["message"]
    assert advice in result["message"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("delete_entities", {"entityNames": ["Ash"], "dryRun": True}),
        ("delete_observations", {"deletions": DELETION, "permanently": "true"}),
        ("delete_relations", {"relations": [relation("Ash", "is", "Ash")], "permanent": True}),
        ("merge_entities", {"sourceName": "Ash", "targetName": "Elm", "preview": True}),
        ("update_entities", {"name": "Ash", "entityType": "tree", "dry_run": True}),
        ("delete_entities", {"entityNames": ["Ash"], "dryRun": 1}),
        ("delete_entities", {"entityNames": ["Ash"], "permanently": "yes"}),
    ],
)
async def test_an_unknown_switch_stops_a_call_that_alters(ash, tool, arguments):
    with pytest.raises(InvalidRequest, match="Nothing was changed"):
        await getattr(ash, tool)(**arguments)
    assert len((await ash.read_history())["changes"]) == 1


async def test_the_text_null_is_no_value_unless_one_is_needed(ash):
    assert (await ash.search_nodes(query="sings", entityType="null"))["total"] == 1
    await ash.update_entities(name="Ash", entityType="tree", newName="null")
    await ash.create_entities(entities=[entity("null", "null", tags="null")])
    graph = await ash.read_graph(mode="full")
    assert graph["entities"] == [entity("Ash", "Sings", type="tree"), entity("null", "null")]
    assert (await ash.search_nodes(query="null"))["entities"][0]["name"] == "null"


async def test_removed_aliases_are_named(ash):
    await ash.update_entities(name="Ash", aliases=["Ashley", "me"])
    result = await ash.update_entities(name="Ash", entityType="tree", aliases=[])
    assert 'aliases removed: "Ashley", "me"' in result["message"]


async def test_tags_in_one_string_are_a_list(ash):
    await ash.add_observations(observations=[ADDITION[0] | {"tags": "todo, private,"}])
    assert (await details(ash))[1]["tags"] == ["todo", "private"]
    assert (await ash.search_nodes(query="", tags="private,todo"))["total"] == 1


async def test_a_blank_observation_costs_only_itself(ash):
    for result in (
        await ash.create_entities(entities=[entity("Ash", "", "Rows")]),
        await ash.add_observations(observations=[{"entityName": "Ash", "contents": [" ", "Digs"]}]),
    ):
        assert "Blank observations were left out" in result["message"]
    assert [it["content"] for it in await details(ash)] == ["Sings", "Rows", "Digs"]


async def test_source_and_confidence_can_be_cleared(ash):
    same = {"entityName": "Ash", "oldContent": "Sings", "newContent": "Sings"}
    assert "clear" in (await ash.update_observations(**same, source=""))["message"]
    await ash.update_observations(**same, clear=["source", "confidence"])
    assert (await details(ash))[0].keys() == {"content", "createdAt", "updatedAt"}


async def test_a_huge_unknown_name_or_argument_stays_within_the_budget(tmp_path):
    async with open_local(tmp_path / "m.db", max_reply_bytes=2000) as local:
        strays = {f"{n}" * 5000: 1 for n in range(100)}
        result = await local.open_nodes(names=["語" * 100_000], **strays)
    assert result["notFound"][0].startswith("語語")
    assert len(json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode()) <= 2000


async def test_history_says_how_far_back_it_reaches(ash):
    assert "message" not in await ash.read_history(since="2026-01-01")
    assert "back only to 2026-01-01" in (await ash.read_history(since="2025-06-01"))["message"]
    ash.now += 91 * times.DAY
    await ash.service.prune()
    assert "empty; it is kept for 90 days" in (await ash.read_history(since="1y"))["message"]


async def test_a_wrong_clock_neither_stops_pruning_nor_hides_changes(local):
    async def create(name, days_off=0):
        local.now += days_off * times.DAY
        await local.create_entities(entities=[entity(name)])
        local.now -= days_off * times.DAY

    async def kept(**arguments):
        return [it["changeId"] for it in (await local.read_history(**arguments))["changes"]]

    await create("ten years fast", 3650)
    await create("old")
    local.now += 100 * times.DAY
    await create("today")
    await create("long ago", -2000)
    await local.service.prune()
    assert await kept() == [4, 3]
    assert await kept(since="1d") == await kept(since="1d", entityName="today") == [3]


async def test_retention_belongs_to_the_memory(tmp_path, caplog):
    async def serve(days):
        async with (
            open_memory(MemoryOptions(str(tmp_path / "m.db"))) as store,
            open_service(store, history_days=days, clock=lambda: local.now) as service,
        ):
            await store.write(HISTORY_DAYS.get)  # waits for the flag to be stored
            await service.prune()
        return len((await local.read_history())["changes"])

    async with open_local(tmp_path / "m.db") as local:
        await local.create_entities(entities=[entity("Ash")])
        assert await serve(3650) == 1
        local.now += 1000 * times.DAY
        assert await serve(None) == 1
        with caplog.at_level(logging.WARNING):
            assert await serve(30) == 0
    assert "30 days, not 3650" in caplog.text
    assert "1 older change will be dropped" in caplog.text


async def test_newest_goes_by_date_with_placeholders_last(local):
    for name, type, days in ("B", "x", 0), ("C", "x", 5), ("A", "x", -30_000), ("P", "unknown", 9):
        local.now += days * times.DAY
        await local.create_entities(entities=[entity(name, type=type)])
        local.now -= days * times.DAY
    pages = await local.pages("read_graph", limit=1)
    assert [page["entities"][0]["name"] for page in pages] == ["C", "B", "A", "P"]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Los_Angeles"])
async def test_since_a_date_goes_by_the_dates_that_replies_show(local, time_zone, zone):
    time_zone(zone)
    for hour in range(0, 48, 6):
        local.now += 6 * 3_600_000
        await local.create_entities(entities=[entity(f"At {hour}", "Rang")])
    every = (await local.search_nodes(query="rang"))["entities"]
    found = (await local.search_nodes(query="rang", since="2026-01-02"))["entities"]
    assert {it["name"] for it in found} == {
        it["name"] for it in every if it["dates"][0] >= "2026-01-02"
    }


async def test_a_merge_keeps_the_meta_of_a_repeat_and_names_what_it_drops(local):
    await local.create_entities(
        entities=[
            entity("Ash", "Owes rent", tags=["todo"], source="mail"),
            entity("Elm", "Owes rent", tags=["money"], confidence=0.5),
        ]
    )
    await local.create_relations(relations=[relation("Ash", "owes", "Elm")])
    before = await local.open_nodes(names=["Ash", "Elm"], details=True)
    merge = await local.merge_entities(sourceName="Ash", targetName="Elm")
    assert merge["message"] == 'The relations between the two were dropped: "owes".'
    (elm,) = (await local.open_nodes(names=["Elm"], details=True))["entities"]
    (fact,) = elm["observationDetails"]
    assert (fact["tags"], fact["source"], fact["confidence"]) == (["money", "todo"], "mail", 0.5)
    await local.undo_change(changeId=merge["changeId"])
    assert await local.open_nodes(names=["Ash", "Elm"], details=True) == before
