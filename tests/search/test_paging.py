"""Filters, totals and pages, which must reach every match however many there are."""

import json
import random
from contextlib import closing

import pytest

from mms.errors import InvalidRequest
from mms.graph import usage
from mms.graph.usage import Use
from mms.times import DAY
from tests.search.memory import Memory

CROWD = 900


@pytest.fixture(scope="module")
def crowded():
    """A few old entities under a crowd that uses their words, and a hog that uses them most."""
    memory = Memory()
    memory.create({"Needle": ["The alpha and the beta"]}, type="Rare", tags=["Old", "kept"])
    memory.create({"Zelda Fox": ["Alpha first", *(f"Note {n}" for n in range(40))]})
    memory.create({"Quokka": ["quokka alpha"], "Lonely": ["quokka"]})
    memory.now += 30 * DAY
    memory.create({f"E{n}": [f"{'alpha' if n % 2 else 'beta'} gamma"] for n in range(CROWD)})
    memory.create({f"Gamma {n}": [] for n in range(350)}, type="gamma")
    memory.create({"Few": ["delta"], "Hog": [f"alpha delta {n}" for n in range(1000)]})
    with closing(memory.db):
        yield memory


def test_old_facts_are_found_by_common_words(crowded):
    assert crowded.names("alpha beta")[0] == "Needle"
    assert crowded.snippets("quokka alpha")[0] == "quokka alpha"
    assert crowded.snippets("Zelda Fox alpha")[0] == "Alpha first"
    assert crowded.snippets("zelda alpha")[0] == "Alpha first"


def test_the_total_is_exact_or_says_that_it_is_not(crowded):
    few, many = crowded.search("delta"), crowded.search("alpha")
    assert (few["total"], few["hasMore"], "totalCapped" in few) == (2, False, False)
    assert 200 < many["total"] <= CROWD // 2 + 4
    assert many["totalCapped"]


@pytest.mark.parametrize(
    ("query", "arguments", "count"),
    [
        ("alpha", {"limit": 70}, CROWD // 2 + 4),
        ("gamma", {"limit": 0}, CROWD + 350),
        ("gamma beta quokka", {"limit": 1000}, CROWD + 353),
        ("gamma", {"limit": 199, "entityType": "thing"}, CROWD),
        ("gamma", {"limit": 200, "entityType": "GAMMA"}, 350),
        ("", {"limit": 150, "entityType": "gamma"}, 350),
        ("", {"limit": 500, "since": "7d"}, CROWD + 352),
        ("*", {"limit": 0}, CROWD + 356),
    ],
)
def test_pages_hold_every_match_once(crowded, query, arguments, count):
    pages = list(crowded.pages("search_nodes", query=query, **arguments))
    names = [entity["name"] for page in pages for entity in page["entities"]]
    assert len(names) == len(set(names)) == count
    assert [page["hasMore"] for page in pages] == [True] * (len(pages) - 1) + [False]
    assert all(
        page["entities"] and len(json.dumps(page, separators=",:")) <= 40_000 for page in pages
    )


@pytest.mark.parametrize("query", ["alpha", "Needle", "", "*"])
@pytest.mark.parametrize("filter", [{"entityType": "rare"}, {"tags": ["old", "KEPT"]}])
def test_a_filter_reaches_under_the_crowd(crowded, query, filter):
    assert crowded.names(query, **filter) == ["Needle"]


def test_filters_combine(crowded):
    assert crowded.names("alpha", tags=["old", "missing"]) == []
    assert crowded.names("alpha", entityType="rare", since="7d") == []
    assert crowded.names("Needle", entityType="thing") == []


def test_filters_choose_the_snippets(memory):
    memory.create({"Ash": ["Tea at dawn", "Owns a kettle"]})
    memory.now += 10 * DAY
    memory.add("Ash", "Tea at dusk", tags=["habit"])
    memory.add("Ash", "Swims")
    for query in ("tea", "Ash", "Ash tea", ""):
        assert memory.snippets(query, tags=["habit"]) == ["Tea at dusk"]
    assert memory.snippets("Ash tea", since="1d")[0] == "Tea at dusk"
    assert set(memory.snippets("Ash", since="1d")) == {"Tea at dusk", "Swims"}
    assert memory.names("kettle", since="1d") == []
    memory.call(
        "update_observations",
        entityName="Ash",
        oldContent="Owns a kettle",
        newContent="Sold the kettle",
    )
    assert memory.snippets("kettle", since="1d") == ["Sold the kettle"]


def test_a_filter_alone_lists_the_newest_first(memory):
    memory.create({"A": [], "B": ["x"], "C": []})
    assert memory.names("", entityType="thing") == memory.names("", since="1h") == ["C", "B", "A"]


@pytest.mark.parametrize("query", ["", "  ", "*"])
def test_no_words_and_no_filter_lists_the_newest_by_date(memory, query):
    memory.create({"Middle": ["x", "y"]})
    memory.now += DAY
    memory.create({"New": []})
    memory.create({"Placeholder": []}, type="unknown")
    memory.now -= 2 * DAY
    memory.create({"Old": []})
    assert memory.all_names(query, limit=1) == ["New", "Middle", "Old", "Placeholder"]
    assert (memory.snippets(query), memory.search(query)["total"]) == (["y"], 4)


@pytest.mark.parametrize("filter", [{"tags": ["todo"]}, {"since": "1d"}])
@pytest.mark.parametrize("budget", [1500, 40_000])
def test_a_filter_with_no_limit_lists_every_fact_that_passes(memory, filter, budget):
    memory.create({"Ash": ["Old"], "Bo": ["Old"]})
    memory.now += 10 * DAY
    tasks = {"Bo": [f"Task {n}" for n in range(600)], "Ash": ["Call Bo", "Pay rent"]}
    for name, facts in tasks.items():
        memory.add(name, *facts, tags=["todo"])
    memory.budget = budget
    listed = {"Bo": [], "Ash": []}
    for page in memory.pages("search_nodes", query="", limit=0, **filter):
        assert len(json.dumps(page, separators=",:")) <= budget
        for entity in page["entities"]:
            listed[entity["name"]] += entity["snippets"]
    assert listed == {name: facts[::-1] for name, facts in tasks.items()}


@pytest.mark.parametrize(
    ("query", "filter"), [("task", {}), ("", {"tags": ["todo"]}), ("Bo", {"tags": ["todo"]})]
)
def test_an_entity_says_how_many_matches_are_not_shown(memory, query, filter):
    memory.create({"Bo": ["Old"]})
    memory.add("Bo", "Task A", tags=["todo"])
    assert "moreMatches" not in memory.search(query, **filter)["entities"][0]
    memory.add("Bo", *[f"Task {'x' * n}" for n in range(1, 25)], tags=["todo"])
    [bo] = memory.search(query, **filter)["entities"]
    assert (len(bo["snippets"]), bo["moreMatches"]) == (10, 15)


@pytest.mark.parametrize("others", [0, 600])
def test_since_finds_an_entity_that_was_retyped_or_related(memory, others):
    memory.create({name: ["tea"] for name in ["A", "B", "C", "D", *map(str, range(others))]})
    memory.now += 10 * DAY
    memory.call("update_entities", name="A", entityType="pet thing")
    memory.relate(("B", "knows", "C"))
    usage.record(memory.db, {4: Use(memory.now, 1)})
    for query in ("", "thing"):
        assert sorted(memory.names(query, since="1h")) == ["A", "B", "C"]


def test_writes_between_pages_repeat_and_lose_nothing(memory):
    old = {f"E{n}": ["tea" + " cake" * (n % 2)] for n in range(30)}
    memory.create(old)
    names = []
    for number, page in enumerate(memory.pages("search_nodes", query="tea cake", limit=7)):
        names += [entity["name"] for entity in page["entities"]]
        if number < 3:
            memory.now += DAY
            memory.create({f"New{number}": ["tea cake"]})
            memory.add(f"E{2 * number}", "cake with tea")
    assert len(names) == len(set(names))
    assert set(names) >= old.keys()


def test_pages_and_totals_agree_with_reading_everything(memory):
    rng = random.Random(1)
    words = [str(number) for number in range(100, 130)]
    weights = [1 / rank**1.3 for rank in range(1, len(words) + 1)]
    stored = {}
    for batch in range(8):
        memory.now += DAY
        type, tags = rng.choice(["x", words[3]]), rng.choice([[], ["a"]])
        sizes = [400 if batch % 3 == 1 else 1, *rng.choices([1, 2, 3], k=90)]
        entities = {
            f"{rng.choices(words, weights)[0]} n{batch}q{number}z": [
                " ".join(rng.choices(words, weights, k=3)) for _ in range(size)
            ]
            for number, size in enumerate(sizes)
        }
        memory.create(entities, type=type, tags=tags)
        for name, facts in entities.items():
            passed = {"entityType": type == "x", "tags": bool(tags), "since": batch >= 2}
            stored[name] = set(" ".join([name, type, *facts]).split()), passed
    for _ in range(20):
        query = rng.sample(words[: rng.choice([4, 30])], rng.randint(1, 3))
        choices = [("entityType", "x"), ("tags", ["a"]), ("since", "5d")]
        filters = dict(rng.sample(choices, rng.randint(0, 2)))
        expected = [
            name
            for name, (held, passed) in stored.items()
            if held & set(query) and all(map(passed.get, filters))
        ]
        arguments = {"limit": rng.choice([0, 90, 200]), **filters}
        assert sorted(memory.all_names(" ".join(query), **arguments)) == sorted(expected)
        first = memory.search(" ".join(query), **filters)
        if first.get("totalCapped"):
            assert 200 < first["total"] <= len(expected)
        else:
            assert first["total"] == len(expected)


@pytest.fixture(scope="module")
def lightly_changed():
    """A memory of which each filter passes a few rows, old and new."""
    memory = Memory()
    memory.create({"Old pet": ["tea"]}, type="pet")
    memory.create({f"E{n}": ["tea", "cake"] for n in range(2000)})
    memory.now += 10 * DAY
    memory.add("E3", "more tea", tags=["x"])
    memory.add("E4", "jam", tags=["x"])
    memory.call("update_observations", entityName="E5", oldContent="tea", newContent="iced tea")
    memory.call("undo_change", changeId=memory.add("E6", "tea, taken back")["changeId"])
    memory.create({"Tea pet": []}, type="pet")
    # An imported file may date an entity's last use and change before its observations.
    memory.db.execute("UPDATE entity SET used_at = 0, updated_at = 0")
    with closing(memory.db):
        yield memory


FEW_PASS = [
    ("tea", {"since": "1d"}, ["E3", "E5", "Tea pet"]),
    ("cake", {"since": "1d"}, []),
    ("thing", {"since": "1d"}, ["E3", "E4", "E5"]),
    ("", {"since": "1d"}, ["E3", "E4", "E5", "Tea pet"]),
    ("tea", {"entityType": "pet"}, ["Old pet", "Tea pet"]),
    ("tea", {"entityType": "pet", "since": "1d"}, ["Tea pet"]),
    ("tea", {"entityType": "thing", "since": "1d"}, ["E3", "E5"]),
    ("tea", {"entityType": "unheard of"}, []),
    ("thing", {"tags": ["x"]}, ["E3", "E4"]),
    ("tea", {"tags": ["x"], "since": "1d"}, ["E3"]),
]


@pytest.mark.parametrize(("query", "filters", "names"), FEW_PASS)
def test_a_filter_that_few_pass_finds_them_without_testing_every_match(
    lightly_changed, query, filters, names
):
    assert sorted(lightly_changed.all_names(query, limit=1, **filters)) == names
    steps = []
    lightly_changed.db.set_progress_handler(lambda: bool(steps.append(1)), 1000)
    assert lightly_changed.search(query, **filters)["total"] == len(names)
    lightly_changed.db.set_progress_handler(None, 0)
    assert len(steps) < 20  # one look at each entity's row takes about half of that


def test_a_small_budget_shortens_pages(memory):
    memory.budget = 1500
    memory.create({f"E{n}": ["tea " * 50] for n in range(40)})
    memory.relate(*[("E39", "knows", f"E{n}") for n in range(20)])
    pages = list(memory.pages("search_nodes", query="tea"))
    assert sum(len(page["entities"]) for page in pages) == 40
    assert max(len(json.dumps(page, separators=",:")) for page in pages) <= 1500


@pytest.mark.parametrize("cursor", ["x", "1.2.3", "."])
def test_a_foreign_cursor_is_refused(crowded, cursor):
    for given in (cursor, crowded.search("beta")["nextCursor"]):
        with pytest.raises(InvalidRequest, match="cursor"):
            crowded.search("alpha", cursor=given)
