"""The order of results, and what each shows."""

import pytest

from mms.graph import usage
from mms.graph.usage import Use
from mms.times import DAY, local_day


@pytest.mark.parametrize(
    ("better", "worse", "query"),
    [
        ("Written in C++", "Written in C", "C++ written"),
        ("Written in C", "Written in C++", "written in C"),
        ("[DECISION] use tabs", "no decision yet", "[DECISION]"),
        ("Likes green tea", "Likes tea", "green tea"),
        ("Reads machine code daily", "Daily code for a machine", "machine code"),
        ("Knows Java", "Knows JavaScript", "java"),
        ("Knows JavaScript", "Knows Java", "JavaScript"),
        ("JavaScript, and also Java", "Has two Javas", "java"),
        ("Drinks tea", "Leads a team", "tea"),
        ("Writes js", "Writes JavaScript", "js"),
        ("Keeps bees", "Keeps bees" + " and so on" * 300, "bees"),
        ("東京都に住む", "京都に住む", "東京都"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_the_better_match_is_first(memory, better, worse, query, order):
    memory.create(dict([("Better", [better]), ("Worse", [worse])][::order]))
    assert memory.names(query) == ["Better", "Worse"]


def test_a_question_gets_its_fact(memory):
    memory.create(
        {
            "Heron": ["Written in Go", "Deploys on Fridays", "Owned by Ash"],
            "Egret": ["Deploys on Mondays", "Calls Heron"],
        }
    )
    first = memory.search("when does Heron deploy?")["entities"][0]
    assert (first["name"], first["snippets"][0]) == ("Heron", "Deploys on Fridays")
    assert (first["observationsCount"], first["relationsCount"]) == (3, 0)


def test_words_in_different_facts_of_one_entity_add_up(memory):
    memory.create({"Both": ["Drinks tea", "Note", "Cycles"]})
    memory.now += DAY
    memory.create({f"E{n}": ["Cycles" if n % 2 else "Drinks tea"] for n in range(60)})
    assert memory.names("tea cycles")[0] == "Both"


def test_a_rare_word_outranks_a_common_one(memory):
    memory.create({"Rare": ["Plays the oboe"], **{f"E{n}": ["Plays chess"] for n in range(5)}})
    assert memory.names("chess oboe")[0] == "Rare"


def test_an_exact_name_then_a_name_then_the_rest(memory):
    memory.create({"heron": [], "Heron": [], "Heron Notes": [], "Bird": ["Heron, heron, heron"]})
    memory.create({"Egret": []}, type="heron")
    assert memory.names("Heron")[:3] == ["Heron", "heron", "Heron Notes"]
    assert memory.names("heron")[:3] == ["heron", "Heron", "Heron Notes"]


@pytest.mark.parametrize("query", ["src/billing/tax.py", "Calls Billing"])
def test_a_quoted_fact_outranks_a_name_that_holds_part_of_it(memory, query):
    memory.create({"Rates": ["In src/billing/tax.py", "Calls Billing"]})
    memory.create({"Billing": ["In src/billing/main.py", "Calls the bank"]})
    assert memory.names(query) == ["Rates", "Billing"]


def test_a_name_that_holds_the_quote_outranks_the_fact(memory):
    memory.create(
        {"Card payment gateway notes": [], "Card": [], "Shop": ["A card payment gateway"]}
    )
    assert memory.names("card payment gateway")[0] == "Card payment gateway notes"


def test_an_exact_alias_is_first(memory):
    memory.create({"Robert": [], "Bob Bob": ["bob"]})
    memory.call("update_entities", name="Robert", aliases=["Bob"])
    assert memory.names("bob") == ["Robert", "Bob Bob"]


def test_the_ten_best_observations_are_shown_and_one_for_each_entity(memory):
    memory.create(
        {"User": [f"Green tea number {n}" for n in range(30)], "Other": ["Tea", "More tea"]}
    )
    user, other = memory.search("green tea")["entities"]
    assert (len(user["snippets"]), len(other["snippets"])) == (10, 1)


def test_an_entity_found_by_name_shows_its_facts(memory):
    memory.create({"Ash": ["Drinks tea", "Cycles"], "Bare": []})
    assert memory.snippets("Ash") == ["Drinks tea", "Cycles"]
    assert memory.search("Bare")["entities"][0]["snippets"] == []


def test_a_fact_is_not_put_first_for_lying_next_to_a_mention_of_the_name(memory):
    memory.create({"Ash": ["Drinks green tea", "Cycles", "Signs letters as Ash"]})
    assert memory.snippets("Ash") == ["Signs letters as Ash", "Drinks green tea", "Cycles"]


@pytest.mark.parametrize("padding", ["lorem ipsum ", "ｶﾞｷﾞ", "e\u0301ß "])
@pytest.mark.parametrize(("before", "after"), [(0, 200), (200, 200), (200, 0)])
def test_a_long_observation_is_cut_around_the_match(memory, padding, before, after):
    content = f"{padding * before} Kingfishers dive {padding * after}".strip()
    memory.create({"Notes": [content]})
    [snippet] = memory.snippets("kingfisher")
    assert "Kingfishers dive" in snippet
    assert len(snippet) <= 240
    assert snippet.strip("…") in content
    assert (snippet.startswith("…"), snippet.endswith("…")) == (bool(before), bool(after))


def test_related_entities(memory):
    memory.create({"Ash": [], "Acme": [], "Bo": [], "Far": []})
    memory.relate(("Ash", "works_at", "Acme"), ("Bo", "manages", "Ash"), ("Far", "knows", "Bo"))
    common = {"entityType": "thing", "relatedTo": "Ash", "since": local_day(memory.now)}
    manager = {"name": "Bo", "relationType": "manages", "direction": "incoming", **common}
    employer = {"name": "Acme", "relationType": "works_at", "direction": "outgoing", **common}
    assert memory.search("who manages Ash?")["relatedEntities"] == [manager]
    assert memory.search("Ash")["relatedEntities"] == [employer, manager]


def test_a_hub_shows_ten_related_entities(memory):
    memory.create({"Hub": [], **{f"E{n}": [] for n in range(40)}})
    memory.relate(("Hub", "is", "Hub"), *[(f"E{n}", "uses", "Hub") for n in range(40)])
    related = memory.search("Hub")["relatedEntities"]
    assert len({each["name"] for each in related} - {"Hub"}) == len(related) == 10


def use(memory, name, times=1):
    [(id,)] = memory.db.execute("SELECT id FROM entity WHERE name = ?", (name,))
    usage.record(memory.db, {id: Use(memory.now, times)})


@pytest.mark.parametrize("others", [2, 50, 700])
def test_the_entity_last_used_wins_a_tie(memory, others):
    memory.create({"Old": ["Keeps bees"], **{f"E{n}": ["Keeps bees"] for n in range(others)}})
    memory.now += 60 * DAY
    assert memory.names("bees")[0] != "Old"
    use(memory, "Old")
    assert memory.names("bees")[0] == "Old"


def test_frequent_use_counts_and_fades(memory):
    memory.create({"Often": ["Keeps bees"], "Once": ["Keeps bees"]})
    use(memory, "Often", times=50)
    memory.now += DAY
    use(memory, "Once")
    assert memory.names("bees") == ["Often", "Once"]
    memory.now += 200 * DAY
    use(memory, "Once")
    assert memory.names("bees") == ["Once", "Often"]


def test_use_never_buries_a_better_match(memory):
    memory.create({"Stale": ["Keeps wild bees"], "Busy": ["Keeps bees"], "Park": ["Is wild"]})
    memory.now += 1000 * DAY
    use(memory, "Busy", times=10_000)
    assert memory.names("bees, wild")[0] == "Stale"


def test_an_unsaved_use_counts_at_once(memory):
    memory.create({"First": ["Keeps bees"], "Second": ["Keeps bees"]})
    memory.now += DAY
    memory.uses.unsaved[1] = Use(memory.now, 1)
    assert memory.names("bees") == ["First", "Second"]
