"""Facts and relations that begin and end."""

import pytest

from mms import times
from mms.errors import InvalidRequest
from tests.support.graphs import entity, join, join_entities, relation
from tests.support.service import open_local


@pytest.fixture(autouse=True)
def in_utc(time_zone):
    time_zone("UTC")


async def opened(local, name="Ash", **arguments):
    return (await local.open_nodes(names=[name], **arguments))["entities"][0]


async def held(local, **arguments):
    return (await opened(local, **arguments))["observations"]


async def periods(local):
    ash = await opened(local, details=True)
    rows = ash["observationDetails"] + ash.get("pastObservations", [])
    return [(it["content"], it.get("validFrom"), it.get("validUntil")) for it in rows]


def update(local, old, new, **arguments):
    return local.update_observations(entityName="Ash", oldContent=old, newContent=new, **arguments)


def add(local, *contents, **item):
    return local.add_observations(
        observations=[{"entityName": "Ash", "contents": list(contents), **item}]
    )


def delete(local, *contents, **arguments):
    deletions = [{"entityName": "Ash", "observations": list(contents)}]
    return local.delete_observations(deletions=deletions, **arguments)


@pytest.fixture
async def ash(local):
    await local.create_entities(entities=[entity("Ash", "Lives in Berlin"), entity("Acme")])
    local.now = times.from_iso("2026-06-10T12:00")
    return local


async def test_an_update_keeps_the_past_for_longer_than_history(ash):
    await update(ash, "Lives in Berlin", "Lives in Hamburg", validFrom="2026-05-01")
    ash.now += 400 * times.DAY
    await ash.service.prune()
    assert (await ash.read_history())["changes"] == []
    assert await opened(ash) == entity("Ash", "Lives in Hamburg", pastCount=1)
    assert await held(ash, asOf="2026-04-30") == ["Lives in Berlin"]
    assert await held(ash, asOf="2026-05-01") == ["Lives in Hamburg"]
    assert await periods(ash) == [
        ("Lives in Hamburg", "2026-05-01", None),
        ("Lives in Berlin", None, "2026-04-30"),
    ]


async def test_a_correction_leaves_no_past_and_keeps_the_dates(ash):
    await add(ash, "Rents in Altoona", validFrom="2026-02", validUntil="2027")
    await update(ash, "Rents in Altoona", "Rents in Altona", correction=True)
    assert (await periods(ash))[1:] == [("Rents in Altona", "2026-02-01", "2027-12-31")]
    await update(ash, "Rents in Altona", "Rents in Altona", clear=["validUntil"])
    assert (await periods(ash))[1:] == [("Rents in Altona", "2026-02-01", None)]


async def test_a_past_fact_can_be_corrected_but_not_succeeded(ash):
    await delete(ash, "Lives in Berlin", endedAt="2026-03-31")
    with pytest.raises(InvalidRequest, match="already ended"):
        await update(ash, "Lives in Berlin", "Lives in Bern")
    await update(ash, "Lives in Berlin", "Lives in Bern", correction=True)
    assert await periods(ash) == [("Lives in Bern", None, "2026-03-31")]


async def test_the_last_day_is_included_whole_in_local_time(ash, time_zone):
    time_zone("Asia/Tokyo")
    await add(ash, "On holiday", validUntil="2026-06-14")
    ash.now = times.from_iso("2026-06-14T23:59:59.999+09:00")
    assert "On holiday" in await held(ash)
    ash.now += 1
    assert await opened(ash) == entity("Ash", "Lives in Berlin", pastCount=1)
    assert (await ash.read_graph())["totalObservations"] == 1
    time_zone("America/Lima")
    assert ("On holiday", None, "2026-06-14") in await periods(ash)


async def test_what_starts_later_is_shown_with_its_date(ash):
    await update(ash, "Lives in Berlin", "Lives in Oslo", validFrom="2026-09-01")
    link = relation("Ash", "works at", "Acme") | {"validFrom": "2026-09-01"}
    await ash.create_relations(relations=[link])
    for graph in await ash.open_nodes(names=["Ash"]), await ash.read_graph(mode="full"):
        shown = graph["entities"][0]
        assert shown["observations"] == ["Lives in Oslo", "Lives in Berlin"]
        assert shown["upcoming"] == [{"content": "Lives in Oslo", "validFrom": "2026-09-01"}]
        assert graph["relations"] == [link]
    assert await held(ash, asOf="now") == ["Lives in Berlin"]
    ash.now += 90 * times.DAY
    assert await opened(ash) == entity("Ash", "Lives in Oslo", pastCount=1)


async def test_a_plan_can_be_reworded_or_called_off_before_it_starts(ash):
    await add(ash, "Joins Acme", validFrom="2026-09-01")
    await update(ash, "Joins Acme", "Joins Initech")
    assert (await periods(ash))[1:] == [("Joins Initech", "2026-09-01", None)]
    await delete(ash, "Joins Initech", endedAt="now")
    assert await held(ash) == await held(ash, asOf="2026-10-01") == ["Lives in Berlin"]


async def test_search_tells_a_plan_that_was_called_off_from_one_that_took_place(ash):
    await add(ash, "Trip to Kyoto", validFrom="2026-09-01", validUntil="2026-09-09")
    await add(ash, "Trip to Oslo", validFrom="2026-01-01", validUntil="2026-01-09")
    await delete(ash, "Trip to Kyoto", endedAt="now")
    past = (await ash.search_nodes(query="trip"))["past"]
    assert [(it["content"], it.get("calledOff")) for it in past] == [
        ("Trip to Kyoto", True),
        ("Trip to Oslo", None),
    ]


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
async def test_a_day_holds_the_same_facts_in_another_time_zone(ash, time_zone, zone):
    await update(ash, "Lives in Berlin", "Lives in Hamburg", validFrom="2026-05-01")
    time_zone(zone)
    for moment, city in (
        ("2026-04-30", "Berlin"),
        ("2026-05-01T00:00", "Hamburg"),
    ):
        [found] = (await ash.search_nodes(query="lives", asOf=moment))["entities"]
        assert found["snippets"] == await held(ash, asOf=moment) == [f"Lives in {city}"]


async def test_a_plan_that_is_put_off_does_not_come_true_meanwhile(ash):
    await add(ash, "Joins Acme in July", validFrom="2026-07-01")
    await update(ash, "Joins Acme in July", "Joins Acme in August", validFrom="2026-08-01")
    assert (await periods(ash))[1:] == [("Joins Acme in August", "2026-08-01", None)]


@pytest.mark.parametrize("first", ["2026-05-01", "2026-09-01"])
async def test_the_old_wording_ends_where_the_new_is_moved_to(ash, first):
    await update(ash, "Lives in Berlin", "Lives in Hamburg", validFrom=first)
    await update(ash, "Lives in Hamburg", "Lives in Hamburg", validFrom="2026-07-01")
    assert await held(ash, asOf="2026-06-30") == ["Lives in Berlin"]
    assert await held(ash, asOf="2026-07-01") == ["Lives in Hamburg"]


async def test_calling_off_a_plan_names_what_was_to_give_way(ash):
    await add(ash, "Lives in Hamburg", validFrom="2026-09-01", replaces=["Lives in Berlin"])
    reply = await delete(ash, "Lives in Hamburg", endedAt="now")
    assert '"Lives in Berlin" (2026-08-31)' in reply["message"]
    assert "dates that still stand" in (await add(ash, "Lives in Berlin"))["message"]


@pytest.mark.parametrize("start", ["2026-08-20", "2026-09-20"])
async def test_moving_a_plan_names_what_was_to_give_way(ash, start):
    await add(ash, "Lives in Hamburg", validFrom="2026-09-01", replaces=["Lives in Berlin"])
    reply = await update(ash, "Lives in Hamburg", "Lives in Hamburg", validFrom=start)
    assert '"Lives in Berlin" (2026-08-31)' in reply["message"]
    reply = await update(ash, "Lives in Hamburg", "Lives in Hamburg", tags=["home"])
    assert "Berlin" not in reply["message"]


@pytest.mark.parametrize("by_update", [True, False])
async def test_a_plan_can_come_true_early(ash, by_update):
    await add(ash, "Lives in Hamburg", validFrom="2026-09-01")
    if by_update:
        await update(ash, "Lives in Berlin", "Lives in Hamburg")
    else:
        await add(ash, "Lives in Hamburg", replaces=["Lives in Berlin"])
    assert await held(ash, asOf="now") == ["Lives in Hamburg"]


async def test_a_period_that_is_extended_over_later_ones_keeps_its_start(ash):
    for month in "06", "07", "08":
        await add(ash, "On call", validFrom=f"2026-{month}-08", validUntil=f"2026-{month}-14")
    await update(ash, "On call", "On call", validUntil="2026-08-31")
    assert (await periods(ash))[1:] == [("On call", "2026-06-08", "2026-08-31")]


async def test_a_merge_keeps_the_longer_of_two_periods(ash):
    await ash.create_entities(entities=[entity("A.", "On leave")])
    await add(ash, "On leave", validUntil="2026-06-14")
    links = [relation("A.", "at", "Acme"), relation("Ash", "at", "Acme") | {"validFrom": "2027"}]
    await ash.create_relations(relations=links)
    await ash.merge_entities(sourceName="A.", targetName="Ash")
    then = await ash.open_nodes(names=["Ash"], asOf="2026-07-01")
    assert "On leave" in then["entities"][0]["observations"]
    assert then["relations"] == [relation("Ash", "at", "Acme")]


async def test_the_facts_of_the_user_can_be_changed_under_the_name_me(ash):
    await ash.update_entities(name="Ash", aliases=["me"])
    link = relation("me", "works at", "Acme")
    await ash.create_relations(relations=[link])
    assert (await ash.delete_relations(relations=[link], endedAt="now"))["ended"] == 1
    await ash.update_observations(entityName="me", oldContent="Lives in Berlin", newContent="x")
    deletions = [{"entityName": "me", "observations": ["x"]}]
    assert (await ash.delete_observations(deletions=deletions, endedAt="now"))["ended"] == 1
    assert (await ash.delete_entities(entityNames=["me"]))["deleted"] == 0


@pytest.mark.parametrize("ended_at", ["now", "today", "2026-06-10", "2026-06-10T08:00"])
async def test_what_ended_today_is_past_at_once(ash, ended_at):
    link = relation("Ash", "works at", "Acme")
    await ash.create_relations(relations=[link])
    assert (await delete(ash, "Lives in Berlin", endedAt=ended_at))["ended"] == 1
    assert (await ash.delete_relations(relations=[link | {"endedAt": ended_at}]))["ended"] == 1
    assert await ash.open_nodes(names=["Ash"]) == {
        "entities": [entity("Ash", pastCount=2)],
        "relations": [],
    }
    (past,) = (await ash.open_nodes(names=["Acme"], details=True))["pastRelations"]
    assert past["validUntil"].startswith("2026-06-10T")
    again = await delete(ash, "Lives in Berlin", endedAt=ended_at)
    assert "changeId" not in again
    assert "already ended" in again["message"]


async def test_a_text_can_hold_again_and_deleting_it_leaves_its_earlier_period(ash):
    result = await add(
        ash, "Lives in Hamburg", replaces=["Lives in Berlin"], validFrom="2026-03-01"
    )
    assert result["results"][0]["endedObservations"] == ["Lives in Berlin"]
    await add(ash, "Lives in Berlin", replaces="Lives in Hamburg")
    assert await held(ash) == ["Lives in Berlin"]
    assert await held(ash, asOf="2026-04") == ["Lives in Hamburg"]
    await delete(ash, "Lives in Berlin")
    assert await held(ash, asOf="2026-02") == ["Lives in Berlin"]
    await delete(ash, "Lives in Berlin")
    assert await held(ash, asOf="2026-02") == []


async def test_dates_never_end_a_fact_on_a_guess(ash):
    result = await add(ash, "Lives in Berlin", validUntil="2020")
    assert "still held as true" in result["message"]
    assert await held(ash) == ["Lives in Berlin"]
    result = await add(ash, "Lives in Berlin", validUntil="2030")
    assert "changeId" not in result
    assert "update_observations" in result["message"]


async def test_impossible_dates_and_unknown_texts_change_nothing(ash):
    await add(ash, "Rows", validFrom="2026-05-01")
    before = await periods(ash)
    for call, cause in [
        (add(ash, "x", validFrom="last spring"), "validFrom cannot be"),
        (add(ash, "x", validUntil="2026-02-30"), "validUntil cannot be"),
        (add(ash, "x", validFrom="2026-03-02", validUntil="2026-03-01"), "must be later"),
        (add(ash, "x", replaces=["Lives in berlin"]), 'Did you mean "Lives in Berlin"'),
        (add(ash, "", replaces=["Lives in Berlin"]), "endedAt"),
        (update(ash, "Lives in Berlin", "x", validUntil="2026-01-01"), "must be later"),
        (delete(ash, "Rows", endedAt="2026-04-01"), "began at 2026-05-01"),
        (delete(ash, "Rows", endedAt="now", permanent=True), "only one"),
        (ash.open_nodes(names=["Ash"], asOf="soon"), "asOf cannot be"),
    ]:
        with pytest.raises(InvalidRequest, match=cause):
            await call
    assert await periods(ash) == before


async def test_the_ends_of_the_calendar_are_dates_like_any_other(ash):
    await add(ash, "Always", validFrom="0001-01-01", validUntil="9999-12-31")
    await add(ash, "At school", validFrom="1961", validUntil="1969-07")
    assert await held(ash, asOf="1965") == ["Lives in Berlin", "Always", "At school"]
    assert await held(ash, order="newest") == ["Lives in Berlin", "Always"]


@pytest.mark.parametrize("order", ["stored", "newest"])
async def test_pages_hold_all_the_present_and_the_past_once(tmp_path, order):
    async with open_local(tmp_path / "m.db", max_reply_bytes=2000) as local:
        others = [entity(f"E{n}") for n in range(60)]
        await local.create_entities(entities=[entity("Ash"), *others])
        years = [1950 + n * 7 % 60 for n in range(60)]
        for n, year in enumerate(years):
            dates = {"validFrom": str(year)} | ({"validUntil": "2020"} if n % 2 else {})
            await add(local, f"Fact of {year}", **dates)
            await local.create_relations(relations=[relation("Ash", "met", f"E{n}") | dates])
        pages = await local.pages("open_nodes", names=["Ash"], details=True, order=order)
    assert pages[0]["relations"]
    assert pages[0]["entities"]
    present = years[::2] if order == "stored" else sorted(years[::2], reverse=True)
    assert join_entities(pages)[0]["observations"] == [f"Fact of {year}" for year in present]
    past = join(join(pages, "entities"), "pastObservations")
    assert [it["content"] for it in past] == [f"Fact of {year}" for year in years[1::2]]
    assert [it["to"] for it in join(pages, "relations")] == [f"E{n}" for n in range(0, 60, 2)]
    assert [it["to"] for it in join(pages, "pastRelations")] == [f"E{n}" for n in range(1, 60, 2)]
