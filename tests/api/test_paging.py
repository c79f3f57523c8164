import itertools
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mms.api import paging
from mms.errors import InvalidRequest
from tests.support.graphs import entity, join, join_entities, relation
from tests.support.service import open_local


def size(result):
    return len(json.dumps(result, ensure_ascii=False, separators=(",", ":")).encode())


async def pages_within(budget, local, tool, **arguments):
    pages = await local.pages(tool, **arguments)
    assert max(map(size, pages)) <= budget
    assert [page.get("truncated") for page in pages] == [True] * (len(pages) - 1) + [None]
    return pages


async def test_five_thousand_observations_read_back_whole(local):
    big = entity("Big", *(f'Fact "{n}" — 東京\n' for n in range(5_000)), tags=["t"])
    echo = await local.create_entities(entities=[big])
    assert echo["truncated"] is True
    assert 39_000 < size(echo) <= 40_000
    for details in (False, True):
        pages = await pages_within(40_000, local, "open_nodes", names=["Big"], details=details)
        (whole,) = join_entities(pages)
        assert whole["observations"] == big["observations"]
    assert [it["content"] for it in whole["observationDetails"]] == big["observations"]
    pages = await pages_within(40_000, local, "read_history")
    assert [edit["new"] for edit in join(join(pages, "changes"), "edits")][1:] == big[
        "observations"
    ]


async def test_five_thousand_entities_read_back_whole(local):
    entities = [entity(f"E{n}", f"a{n}", f"b{n}", type=f"type {n}") for n in range(5_000)]
    relations = [relation(f"E{n}", "knows", "E0") for n in range(5_000)]
    assert size(await local.create_entities(entities=entities)) <= 40_000
    assert size(await local.create_relations(relations=relations)) <= 40_000
    pages = await pages_within(40_000, local, "read_graph", mode="full")
    assert (join_entities(pages), join(pages, "relations")) == (entities, relations)
    assert (
        join(await pages_within(40_000, local, "open_nodes", names=["E0"]), "relations")
        == relations
    )

    pages = await pages_within(40_000, local, "read_graph", limit=1000)
    assert pages[0]["limit"] == 200
    assert [it["name"] for it in join(pages, "entities")] == [it["name"] for it in entities[::-1]]
    assert join(pages, "entityTypes").count("type 4999") == 1
    assert len(join(pages, "entityTypes")) == 5_000

    first = json.loads(await local.service.connect().read_resource("memory://graph/types"))
    rest = await local.pages("read_graph", cursor=first["nextCursor"])
    assert len(join([first, *rest], "entityTypes")) == 5_000


@pytest.mark.parametrize("seed", range(5))
async def test_a_small_budget_shows_what_a_large_one_does(tmp_path, seed):
    rng = random.Random(seed)
    names = [f"N{n}" + "é" * rng.randrange(30) for n in range(25)]
    entities = [
        entity(name, *(f"{n} " + 'x"' * rng.randrange(40) for n in range(rng.choice([0, 1, 30]))))
        for name in names
    ]
    relations = [relation(rng.choice(names), "r", rng.choice(names)) for _ in range(80)]
    wanted = [*rng.choices(names, k=20), names[3].lower(), *(f"absent {n}" for n in range(60))]
    rng.shuffle(wanted)
    async with (
        open_local(tmp_path / "m.db", max_reply_bytes=10**8) as large,
        open_local(tmp_path / "m.db", max_reply_bytes=1000) as small,
    ):
        assert size(await small.create_entities(entities=entities + entities)) <= 1000
        assert size(await small.create_relations(relations=relations)) <= 1000
        assert size(await small.delete_entities(entityNames=[f"x{n}" for n in range(900)])) <= 1000
        for tool, arguments in [
            ("read_graph", {"mode": "full"}),
            ("open_nodes", {"names": wanted}),
            ("open_nodes", {"names": wanted, "details": True}),
        ]:
            whole = await large.pages(tool, **arguments)
            pages = await pages_within(1000, small, tool, **arguments)
            assert join_entities(pages) == join_entities(whole)
            for key in ("relations", "notFound"):
                assert join(pages, key) == join(whole, key)
        for arguments in ({}, {"entityName": names[0]}, {"limit": 1}):
            whole = await large.pages("read_history", **arguments)
            pages = await pages_within(1000, small, "read_history", **arguments)
            assert join(join(pages, "changes"), "edits") == join(join(whole, "changes"), "edits")


@pytest.mark.parametrize("count", [3, 20, 90, 400])
async def test_aliases_continue_over_pages(tmp_path, count):
    aliases = [f"Also known as {n}" for n in range(count)]
    entities = [entity(name, *(f"{name} fact {n}" for n in range(80))) for name in "ABC"]
    async with open_local(tmp_path / "m.db", max_reply_bytes=1000) as local:
        await local.create_entities(entities=entities)
        await local.update_entities(name="B", aliases=aliases)
        for tool, arguments in [
            ("read_graph", {"mode": "full"}),
            ("open_nodes", {"names": [*"ABC"]}),
            ("open_nodes", {"names": [*"ABC"], "details": True}),
        ]:
            parts = join(await pages_within(1000, local, tool, **arguments), "entities")
            assert join(parts, "aliases") == aliases
            assert join(parts, "observations") == join(entities, "observations")


async def test_a_page_holds_one_whole_item_however_large(tmp_path):
    async with open_local(tmp_path / "m.db", max_reply_bytes=1000) as local:
        await local.create_entities(entities=[entity("Ash", "a" * 3000, "b" * 3000)])
        pages = await local.pages("open_nodes", names=["Ash"])
        assert join(pages, "entities") == [entity("Ash", "a" * 3000), entity("Ash", "b" * 3000)]


async def test_writes_between_pages_lose_and_repeat_nothing_else(tmp_path):
    async with open_local(tmp_path / "m.db", max_reply_bytes=1000) as local:
        facts = [f"fact {n:03} " + "." * 50 for n in range(30)]
        await local.create_entities(entities=[entity(name, *facts) for name in "ABC"])
        first = await local.read_graph(mode="full")
        await local.delete_observations(deletions=[{"entityName": "A", "observations": facts[:3]}])
        second = await local.read_graph(cursor=first["nextCursor"])
        await local.delete_entities(entityNames=["A"])
        rest = await local.pages("read_graph", cursor=second["nextCursor"])
        a, *others = join_entities([first, second, *rest])
        assert a["observations"] == facts[: len(a["observations"])]
        assert others == [entity("B", *facts), entity("C", *facts)]


async def test_a_cursor_fits_only_its_own_call(local):
    await local.create_entities(entities=[entity("A"), entity("B")])
    cursor = (await local.read_graph(limit=1))["nextCursor"]
    for call in (
        local.open_nodes(names=["A"], cursor=cursor),
        local.read_graph(mode="full", cursor=cursor),
        local.read_graph(cursor="1" + cursor),
    ):
        with pytest.raises(InvalidRequest, match="cursor doesn't belong"):
            await call


async def test_a_made_up_cursor_meets_no_bug(local):
    await local.create_entities(entities=[entity("A", "a fact")])
    extremes = (0, 1, 2**40, 2**63 - 1)
    for stage, *rest in itertools.product((0, 1), extremes, extremes):
        place = (stage, *rest)
        for tool, scope, position, arguments in (
            (local.read_graph, "full", place, {"mode": "full"}),
            (local.read_graph, "summary", (*place, rest[0]), {}),
            (local.open_nodes, [["A"], None, False], place * 2, {"names": ["A"]}),
            (local.open_nodes, [["A"], None, False], place * 2, {"names": ["A"], "details": True}),
            (local.open_nodes, [["A"], None, True], place * 2, {"names": ["A"], "order": "newest"}),
        ):
            cursor = paging.continued({}, scope, position)["nextCursor"]
            assert "nextCursor" not in await tool(**arguments, cursor=cursor)


@given(st.lists(st.integers(0, 2**63 - 1), min_size=1, max_size=4), st.text(), st.text())
def test_cursors_round_trip_and_nothing_else_passes(position, scope, other):
    start = (0,) * len(position)
    cursor = paging.continued({}, scope, position)["nextCursor"]
    assert paging.resume(cursor, scope, start) == tuple(position)
    with pytest.raises(InvalidRequest):
        paging.resume(other, scope, start)
