"""Contradictions, repeats, and names that may be the same."""

import pytest

from mms.graph.conflicts import PARTNERS
from mms.graph.similar import complete_names, near_names

CONTRADICTION, DUPLICATE = "potential_contradiction", "potential_duplicate"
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
    ("Lives in Paris", "Lives in Berlin", DUPLICATE),
    ("Likes tea", "likes tea.", DUPLICATE),
    ("On Fridays it deploys", "It deploys on Fridays", DUPLICATE),
    ("会議は毎週月曜日に行う", "会議は毎週月曜日に開く", DUPLICATE),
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
    memory.create(
        {name: [f"The nightly build passed, run {n}" for n in range(60)] for name in "AB"}
    )
    memory.budget = 10**9
    whole = memory.call("detect_conflicts")["conflicts"]
    assert len(whole) == 2 * sum(min(n, PARTNERS) for n in range(60))
    memory.budget = 20_000
    assert [
        each for page in memory.pages("detect_conflicts") for each in page["conflicts"]
    ] == whole


def test_a_long_reading_returns_what_it_has_found_so_far(memory, monkeypatch):
    monkeypatch.setattr("mms.api.conflicts.STRETCH", 1)
    torn, calm = ["Likes tea", "Sings", "Dislikes tea"], ["Cycles", "Paints"]
    memory.create({"A": calm, "B": torn, "C": torn, "D": calm, "E": [], "F": torn})
    pages = [page["conflicts"] for page in memory.pages("detect_conflicts")]
    assert [[each["entityName"] for each in page] for page in pages] == [["B"], ["C"], ["F"]]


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
