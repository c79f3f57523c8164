"""Contradictions, repeats, and names that may be the same."""

import pytest

from mms.errors import InvalidRequest
from mms.graph import conflicts
from mms.graph.conflicts import PARTNERS
from mms.graph.similar import complete_names, near_names
from mms.times import DAY, start_of

CONTRADICTION, DUPLICATE = "potential_contradiction", "potential_duplicate"
CHANGE = "potential_change"
PAIRS = [
    ("Likes tea", "Dislikes tea", CONTRADICTION),
    ("Likes tea", "Doesn't like tea anymore", CONTRADICTION),
    ("Loves cats", "Hates cats", CONTRADICTION),
    ("Caching is enabled", "Caching is disabled", CONTRADICTION),
    ("debug: true", "debug: false", CONTRADICTION),
    ("Prefers tabs", "Avoids tabs", CONTRADICTION),
    ("Uses Docker", "Does not use Docker", CONTRADICTION),
    ("Uses Docker for local builds", "No longer uses Docker", CONTRADICTION),
    ("Account is active", "Account is inactive", CONTRADICTION),
    ("Smoker: yes", "Smoker: no", CONTRADICTION),
    ("Always deploys on Fridays", "Never deploys on Fridays", CONTRADICTION),
    ("Supports IPv6", "Does not support IPv6", CONTRADICTION),
    ("Is vegetarian", "Isn’t vegetarian", CONTRADICTION),
    ("コーヒーが好き", "コーヒーが嫌い", CONTRADICTION),
    ("猫が好きです", "猫は好きではない", CONTRADICTION),
    ("Dislikes tea", "Does not dislike tea", CONTRADICTION),
    ("喜欢喝茶", "不喜欢喝茶", CONTRADICTION),
    ("Tests pass", "Tests fail", CONTRADICTION),
    ("Mag Tomaten", "Mag keine Tomaten", CONTRADICTION),
    ("Любит чай", "Не любит чай", CONTRADICTION),
    ("커피를 좋아한다", "커피를 싫어한다", CONTRADICTION),
    ("Has a dog", "Has a sister", None),
    ("[2026-01-03] deployed", "[2026-01-03] met Sam", None),
    ("Lives in Paris", "Lives in Berlin", CHANGE),
    ("Lives in Paris", "Moved to Berlin and works remotely", CHANGE),
    ("Status: Open", "Status: RESOLVED", CHANGE),
    ("Age 28", "Age 29", CHANGE),
    ("Batch size is 500", "Batch size is 2000", CHANGE),
    ("批量大小是500", "批量大小是2000", CHANGE),
    ("Uses npm", "Switched from npm to pnpm", CHANGE),
    ("Track quietly deadlines", "Track quietly tone", None),
    ("Billing API path: /v1/billing", "Orders API path: /v1/orders", None),
    ("Likes tea", "likes tea.", DUPLICATE),
    ("On Fridays it deploys", "It deploys on Fridays", DUPLICATE),
    ("会議は毎週月曜日に行う", "会議は毎週月曜日に開く", DUPLICATE),
    ("Likes cats and dogs", "Likes dogs and cats", DUPLICATE),
    ("Prefers tea over coffee", "Prefers coffee over tea", CHANGE),
    ("Prefers green tea to black coffee", "Prefers black coffee to green tea lately", CHANGE),
    ("Has 2 cats and 3 dogs", "Has 3 cats and 2 dogs", CHANGE),
    ("Flight from Oslo to Rome", "Flight from Rome to Oslo", None),
    ("Will visit Oslo", "Visited Oslo", None),
    ("Rent is $900", "Rent is €900", None),
    ("Requires Python >= 3.9", "Requires Python < 3.9", None),
    ("Likes tea", "Dislikes queues", None),
    ("Likes tea", "Likes coffee", None),
    ("Likes green tea", "Dislikes black tea", None),
    ("Does not like tea", "Dislikes tea", None),
    ("Enjoys tea", "Likes tea but not coffee", None),
    ("Takes notes", "Knows nothing of November", None),
    ("Uses C++", "Does not use C", None),
    ("犬が好き", "猫が嫌い", None),
    ("!!!", "???", None),
]


def unrelated(count):
    return [f"w{n}a w{n}b w{n}c" for n in range(count)]


def summary(conflicts):
    return [(each["observation1"], each["observation2"], each["type"]) for each in conflicts]


@pytest.mark.parametrize("others", [0, 100])
@pytest.mark.parametrize(("first", "second", "type"), PAIRS)
def test_pairs_are_judged_on_adding_and_on_request(memory, first, second, type, others):
    expected = [(first, second, type)] if type else []
    memory.create({"Ash": [first, *unrelated(others)], "Bo": [second]})
    assert summary(memory.add("Ash", second).get("possibleConflicts", [])) == expected
    assert summary(memory.call("detect_conflicts", entityName="Ash")["conflicts"]) == expected
    assert summary(memory.call("detect_conflicts")["conflicts"]) == expected


def test_the_reason_names_the_word(memory):
    memory.create({"Ash": ["Likes tea", "Dislikes tea"]})
    [conflict] = memory.call("detect_conflicts")["conflicts"]
    assert conflict["entityName"] == "Ash"
    assert '"dislikes"' in conflict["reason"]


def test_a_contradiction_is_not_lost_among_lookalikes(memory):
    memory.create({"Flags": [f"Feature flag {n} is enabled" for n in range(300)]})
    hints = memory.add("Flags", "Feature flag 7 is disabled")["possibleConflicts"]
    assert summary(hints)[0] == (
        "Feature flag 7 is enabled",
        "Feature flag 7 is disabled",
        CONTRADICTION,
    )


def test_adding_reports_three_new_pairs_at_most(memory):
    memory.create({"Ash": [f"Lives in city {n}" for n in range(6)]})
    assert "possibleConflicts" not in memory.add("Ash", "Owns a kettle")
    hints = memory.add("Ash", "Lives in city X")["possibleConflicts"]
    assert [each["observation2"] for each in hints] == ["Lives in city X"] * 3


def test_pages_hold_each_pair_once_and_their_number_grows_linearly(memory):
    memory.create({name: [f"Batch size is {n}" for n in range(60)] for name in "AB"})
    memory.budget = 10**9
    whole = memory.call("detect_conflicts")["conflicts"]
    assert len(whole) == 2 * sum(min(n, PARTNERS) for n in range(60))
    memory.budget = 20_000
    assert [
        each for page in memory.pages("detect_conflicts") for each in page["conflicts"]
    ] == whole


def test_a_long_reading_returns_what_it_has_found_so_far(memory, monkeypatch):
    monkeypatch.setattr("mms.api.tools.conflicts.STRETCH", 1)
    torn, calm = ["Likes tea", "Sings", "Dislikes tea"], ["Cycles", "Paints"]
    memory.create({"A": calm, "B": torn, "C": torn, "D": calm, "E": [], "F": torn})
    pages = [page["conflicts"] for page in memory.pages("detect_conflicts")]
    assert [[each["entityName"] for each in page] for page in pages] == [["B"], ["C"], ["F"]]


@pytest.mark.parametrize(
    "template", ["Report {} of team {} covers region {}", "第{}组的报告{}涵盖地区{}"]
)
def test_the_pairs_compared_grow_in_proportion(memory, monkeypatch, template):
    compared, judge = [], conflicts._judge
    monkeypatch.setattr(conflicts, "_judge", lambda *pair: compared.append(1) or judge(*pair))
    memory.create({"Log": [template.format(n, n % 7, n % 11) for n in range(500)]})
    memory.call("detect_conflicts", entityName="Log")
    assert 500 < len(compared) < 10 * 500


def test_the_older_fact_comes_first_by_date(memory):
    memory.create({"Ash": ["Age 29"]}, validFrom="2024-05-01")
    memory.add("Ash", "Age 28", validFrom="2023-05-01")
    [conflict] = memory.call("detect_conflicts")["conflicts"]
    sides = [conflict[key] for key in ("observation1", "date1", "observation2", "date2")]
    assert sides == ["Age 28", "2023-05-01", "Age 29", "2024-05-01"]


def test_three_of_a_form_are_a_list_if_they_came_together(memory):
    hosts = ["Mirror: alpha", "Mirror: beta", "Mirror: gamma"]
    memory.create({"Together": hosts, "Apart": []})
    for host in hosts:
        memory.now += DAY
        memory.add("Apart", host)
    assert {it["entityName"] for it in memory.call("detect_conflicts")["conflicts"]} == {"Apart"}


@pytest.mark.parametrize(
    ("old", "new", "dates", "left"),
    [
        ("Lives in Paris", "Lives in Berlin", {}, ["Lives in Berlin"]),
        ("Lives in Paris", "Lives in Berlin", {"validFrom": "2024-10-05"}, ["Lives in Berlin"]),
        ("Is allergic to nuts", "Allergic to nuts", {}, ["Is allergic to nuts"]),
    ],
)
def test_a_hint_gives_the_call_that_settles_it(memory, old, new, dates, left):
    memory.create({"Ash": [old]})
    memory.now += 9 * DAY
    [hint] = memory.create({"Ash": [new]}, **dates)["possibleConflicts"]
    memory.call(hint["settle"]["tool"], **hint["settle"]["arguments"])
    assert memory.call("open_nodes", names=["Ash"])["entities"][0]["observations"] == left
    assert memory.call("detect_conflicts") == {"conflicts": []}


@pytest.mark.parametrize("others", [0, 100])
@pytest.mark.parametrize("dates", [{}, {"validFrom": "2030-01-01"}])
def test_a_fact_that_was_replaced_is_no_conflict(memory, dates, others):
    memory.create({"Ash": ["Lives in Paris", *unrelated(others)]})
    memory.now += DAY
    reply = memory.add("Ash", "Lives in Berlin", replaces=["Lives in Paris"], **dates)
    assert "possibleConflicts" not in reply
    assert memory.call("detect_conflicts") == {"conflicts": []}


@pytest.mark.parametrize(
    ("fact", "until"),
    [
        ("On holiday until 14 March 2026", "2026-03-14"),
        ("On leave until 1 March 2026", "2026-03-01"),
        ("Is out sick today", "2026-03-09"),
        ("Flying to Lisbon on 3 April", "2026-04-03"),
        ("3月14日まで休暇", "2026-03-14"),
        ("On holiday until 14 May 2026", None),
        ("Shipped the parser today", None),
        ("Lived in Bonn until March 2020", None),
        ("Works four days a week from 1 April", None),
        ("Birthday is 12 March", None),
        ("TODO: send the form by 20 March", None),
    ],
)
def test_outdated_facts(memory, fact, until):
    memory.now = start_of("2026-03-09")
    memory.create({"Ash": [fact]})
    memory.now = start_of("2026-04-20")
    expected = until and [{"entityName": "Ash", "observation": fact, "until": until}]
    assert memory.call("detect_conflicts").get("outdated") == expected


def test_lines_of_one_document_do_not_replace_each_other(memory):
    memory.create({"Tool": ["Exit status: 0", "Exit status: 2"]}, source="manual.md")
    assert memory.call("detect_conflicts") == {"conflicts": []}


def test_today_is_the_day_of_the_wording(memory):
    memory.create({"Ash": ["Is well"]})
    memory.now += 30 * DAY
    memory.call(
        "update_observations", entityName="Ash", oldContent="Is well", newContent="Is sick today"
    )
    assert "outdated" not in memory.call("detect_conflicts")


def test_alike_names_and_relation_types(memory):
    memory.create({"Ines Duarte": [], "Orbit": [], "Heron": [], "Acme": []}, type="person")
    later = {"Ines": [], "Orbit Labs": [], "Heron API": [], "Acme Cloud": []}
    assert list(memory.create(later)["similar"]) == ["Ines", "Orbit Labs", "Acme Cloud"]
    memory.relate(("Ines", "works on", "Heron"), ("Acme", "works_on", "Acme Cloud"))
    found = memory.call("detect_conflicts")
    assert found["duplicateEntities"] == [["Ines Duarte", "Ines"], ["Orbit", "Orbit Labs"]]
    assert found["duplicateRelationTypes"] == [["works on", "works_on"]]


@pytest.fixture
def dismissed(memory):
    """The id of the change that dismissed the memory's two hints."""
    memory.create({"Ash": ["Lives in Paris", "Lives in Berlin"], "Ash Green": []})
    found = memory.call("detect_conflicts")
    assert len(found["conflicts"]) == len(found["duplicateEntities"]) == 1
    return memory.call("dismiss_conflicts", **found)["changeId"]


def listed(memory):
    return sorted(key for key, items in memory.call("detect_conflicts").items() if items)


def test_a_dismissal_can_be_undone_and_redone(memory, dismissed):
    assert listed(memory) == []
    [change] = memory.call("read_history", limit=1)["changes"]
    assert [edit["new"] for edit in change["edits"]] == [
        "Lives in Paris / Lives in Berlin",
        "Ash / Ash Green",
    ]
    undone = memory.call("undo_change", changeId=dismissed)["changeId"]
    assert listed(memory) == ["conflicts", "duplicateEntities"]
    memory.call("undo_change", changeId=undone)
    assert listed(memory) == []


def test_an_outdated_fact_can_be_dismissed_until_it_changes(memory):
    memory.create({"me": ["Is out sick today"]})
    memory.now += 7 * DAY
    assert "sick" not in memory.call("read_briefing")["briefing"]
    change_id = memory.call("dismiss_conflicts", **memory.call("detect_conflicts"))["changeId"]
    assert listed(memory) == []
    assert "sick" in memory.call("read_briefing")["briefing"]
    undone = memory.call("undo_change", changeId=change_id)["changeId"]
    assert listed(memory) == ["outdated"]
    memory.call("undo_change", changeId=undone)
    assert listed(memory) == []
    texts = {"oldContent": "Is out sick today", "newContent": "Is off work today"}
    memory.call("update_observations", entityName="me", **texts)
    memory.now += 7 * DAY
    assert listed(memory) == ["outdated"]


def test_a_change_that_is_told_late_ends_the_fact_with_no_known_start(memory):
    memory.create({"me": ["Lives in Rome"]})
    memory.now += DAY
    [hint] = memory.add("me", "Lives in Oslo", validFrom="2024-05-01")["possibleConflicts"]
    assert "Oslo" in memory.call("read_briefing")["briefing"]
    assert hint["settle"]["arguments"] == {
        "deletions": [{"entityName": "me", "observations": ["Lives in Rome"]}],
        "endedAt": "2024-04-30",
    }


REWORD = {"entityName": "Ash", "oldContent": "Lives in Paris"}


@pytest.mark.parametrize(
    ("tool", "arguments", "back"),
    [
        ("update_observations", {**REWORD, "newContent": "Lives in Rome"}, ["conflicts"]),
        (
            "update_observations",
            {**REWORD, "newContent": "Lives in Rome", "correction": True},
            ["conflicts"],
        ),
        ("update_observations", {**REWORD, "newContent": "Lives in Paris", "tags": ["a"]}, []),
        ("update_entities", {"name": "Ash Green", "newName": "Ash Grey"}, ["duplicateEntities"]),
        ("delete_entities", {"entityNames": ["Ash"]}, []),
    ],
)
def test_a_dismissal_lapses_with_a_change_and_returns_with_its_undo(
    memory, dismissed, tool, arguments, back
):
    change_id = memory.call(tool, **arguments)["changeId"]
    assert listed(memory) == back
    memory.call("undo_change", changeId=change_id)
    assert listed(memory) == []


def test_forgetting_a_side_leaves_nothing_of_it(memory, dismissed):
    deletion = {"entityName": "Ash", "observations": ["Lives in Paris"]}
    memory.call("delete_observations", deletions=[deletion], permanent=True)
    undone = memory.call("undo_change", changeId=dismissed)["changeId"]
    memory.call("undo_change", changeId=undone)
    assert "Paris" not in str(
        [memory.call("read_history"), *memory.db.execute("SELECT * FROM edit")]
    )
    assert [row[0] for row in memory.db.execute("SELECT * FROM dismissal")] == ["entity"]


@pytest.mark.parametrize("arguments", [{}, {"duplicateEntities": ["Ash", "Ash Green"]}])
def test_dismissing_needs_a_pair(memory, dismissed, arguments):
    with pytest.raises(InvalidRequest, match="duplicateEntities"):
        memory.call("dismiss_conflicts", **arguments)


def test_duplicate_entities(memory):
    memory.create({name: [] for name in ("Alice Chen", "C", "alice_chen", "C++", "bo", "C#", "Bo")})
    groups = [["Alice Chen", "alice_chen"], ["bo", "Bo"]]
    assert memory.call("detect_conflicts")["duplicateEntities"] == groups
    assert memory.call("detect_conflicts", entityName="Bo")["duplicateEntities"] == groups[1:]
    assert memory.call("detect_conflicts", entityName="C") == {"conflicts": []}


@pytest.mark.parametrize(
    ("old", "new", "is_similar"),
    [
        ("Alice Chen", "alice chen", True),
        ("Alice Chen", "Chen, Alice", True),
        ("Alice Chen", "Alice", True),
        ("Alice", "Alice Chen", True),
        ("React", "ReactJS", True),
        ("React.js", "ReactJS", True),
        ("Kubernetes", "k8s", True),
        ("Invoice", "Invoices", True),
        ("The Beatles", "Beatles", True),
        ("Alice Chen", "Alice Wong", False),
        ("Jose", "José", True),
        ("HTTP", "HTTPS", False),
        ("C", "C++", False),
        ("Sprint 1", "Sprint 2", False),
    ],
)
def test_a_new_name_is_compared_with_the_old(memory, old, new, is_similar):
    memory.create({old: []})
    assert memory.create({new: []}).get("similar") == ({new: [old]} if is_similar else None)


def test_a_large_batch_is_compared_too(memory):
    memory.create({"Alice Chen": []})
    created = memory.create({**{f"E{n}": [] for n in range(200)}, "alice chen": []})
    assert created["similar"] == {"alice chen": ["Alice Chen"]}


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Ahs", ["Ash"]),
        ("Bsh", ["Ash"]),
        ("alice-chen", ["Alice Chen"]),
        ("Alise Chan", ["Alice Chen"]),
        ("Chen", ["Alice Chen"]),
        ("Alice", ["Alice Chen"]),
        ("Wizzard", ["Ash"]),
        ("田中", ["田中太郎"]),
        ("Nobody", []),
        ("", []),
    ],
)
def test_near_names(memory, typed, meant):
    memory.create(
        {name: [] for name in ("Ash", "Alice Chen", "田中太郎", *(f"B{n}" for n in range(99)))}
    )
    memory.call("update_entities", name="Ash", aliases=["Wizard"])
    assert near_names(memory.db, typed) == meant


def test_completion(memory):
    for name in ("Alice Chen", "Chess Club", "Bo"):
        memory.now += 1
        memory.create({name: []})
    assert complete_names(memory.db, "che", 10) == ["Chess Club", "Alice Chen"]
    assert complete_names(memory.db, "alice c", 10) == ["Alice Chen"]
    assert complete_names(memory.db, "", 2) == ["Bo", "Chess Club"]
    assert complete_names(memory.db, '"', 10) == []
