"""What a first reply holds: the current fact, the relations asked about, the past."""

from datetime import datetime

import pytest

from mms.search.matches import matching_facts
from mms.times import DAY
from scripts.stories import STORIES, play, statements


@pytest.fixture
def memory(memory):
    memory.now = int(datetime(2026, 10, 13, 12).timestamp() * 1000)  # a Tuesday
    return memory


def told(memory, query, **arguments):
    return list(statements(memory.search(query, **arguments)))


def learn(memory, name, *facts):
    """Each a day after the one before."""
    for fact in facts:
        memory.now += DAY
        memory.create({name: [fact]})


# Newer first


@pytest.mark.parametrize(
    ("earlier", "later", "query"),
    [
        ("Batch size is 500", "Batch size is 2000", "batch size"),
        ("32 years old", "33 years old", "32"),
        ("Status: Open", "Status: Resolved", "status"),
        ("Uses npm as package manager", "Switched to pnpm", "package manager"),
        ("Tests run with Jest", "Replaced Jest with Vitest", "tests"),
        ("Lives in Lisbon", "Moved to Berlin", "Lisbon"),
        ("Bins go out on Tuesday", "Bins go out on Thursday", "bins"),
        ("予算は300万円", "予算は450万円", "予算"),
    ],
)
@pytest.mark.parametrize("between", [0, 40])
def test_a_later_fact_leads_the_one_it_replaces(memory, earlier, later, query, between):
    if between and query in ("package manager", "Lisbon"):
        learn(memory, "It", earlier, *[f"Note {'x' * n}" for n in range(between)], later)
    else:
        learn(memory, "It", earlier, later, *[f"Note {'x' * n}" for n in range(between)])
    assert memory.snippets(query) == [later, earlier]


@pytest.mark.parametrize(
    ("earlier", "later", "query"),
    [
        ("Door code is 4471", "New door code: 9053", "door code"),
        ("Weighs 5.8 kg", "Down to 5.1 kg", "how much does it weigh"),
    ],
)
def test_a_change_can_be_announced_without_a_verb(memory, earlier, later, query):
    learn(memory, "Thing", earlier, "Is grey", later)
    assert memory.snippets(query)[:2] == [later, earlier]


def test_facts_with_one_word_of_a_query_do_not_pad_one_with_all(memory):
    learn(memory, "Noor", "Drinks three espressos a day", "Has a cat", "Day rate is 280 euros")
    assert memory.snippets("what is the day rate") == ["Day rate is 280 euros"]


def test_a_small_entity_is_shown_whole_if_its_match_leaves_the_question_open(memory):
    learn(memory, "Rui", "Landlord of the house", "Only answers on WhatsApp")
    assert "Only answers on WhatsApp" in memory.snippets("how do I contact the landlord")
    assert memory.snippets("who is the landlord") == ["Landlord of the house"]


def test_a_relation_does_not_lead_a_question_about_an_amount(memory):
    memory.create({"me": ["Rent is 1,150 euros"], "Studio": ["Has a kiln"]})
    memory.relate(("me", "rents a desk at", "Studio"))
    assert told(memory, "how much is my rent")[0] == "Rent is 1,150 euros"


def test_keywords_that_a_fact_answers_follow_no_relation(memory):
    memory.create({"me": ["Uses npm as package manager"], "Bob": ["Age 32"]})
    memory.relate(("Bob", "manages", "me"))
    assert memory.names("package manager") == ["me"]


def test_colleagues_are_found_however_their_relations_are_spelt(memory):
    memory.create({"Ash": [], "Cy": [], "Initech": []})
    memory.relate(("Ash", "works_at", "Initech"), ("Cy", "WORKS_AT", "Initech"))
    assert "Cy WORKS_AT Initech" in told(memory, "who works with Ash?")[0]


def test_a_doubled_letter_in_the_wrong_place_is_a_typo(memory):
    learn(memory, "Bo", "Recommended a plumber")
    assert memory.search("reccomended")["corrections"] == {"reccomended": "recommended"}


def test_a_switch_that_names_nothing_follows(memory):
    learn(memory, "App", "Uses npm as package manager", "Has dark mode", "Switched to yarn")
    assert memory.snippets("package manager") == ["Uses npm as package manager", "Switched to yarn"]


def test_a_switch_goes_only_with_what_it_may_concern(memory):
    learn(memory, "Ash", "Age 41", "Uses Neovim", "Lives in Oslo", "Switched to Zed as editor")
    assert memory.snippets("where does Ash live") == ["Lives in Oslo"]
    assert memory.snippets("Ash's age") == ["Age 41"]
    assert memory.snippets("which editor does Ash use") == [
        "Switched to Zed as editor",
        "Uses Neovim",
    ]


def test_an_item_of_a_list_brings_no_other(memory):
    learn(memory, "Ash", "Speaks French", "Speaks Portuguese", "Likes tea", "Likes coffee")
    assert memory.snippets("French") == ["Speaks French"]
    assert memory.snippets("tea")[0] == "Likes tea"


@pytest.mark.parametrize("start", ["2019-01-01", "2027-01-01"])
def test_what_began_earlier_or_has_yet_to_begin_does_not_lead(memory, start):
    learn(memory, "Flat", "Rent is 950")
    memory.now += DAY
    memory.add("Flat", "Rent is 700", validFrom=start)
    [flat] = memory.search("rent")["entities"]
    assert (flat["snippets"], flat["dates"]) == (
        ["Rent is 950", "Rent is 700"],
        ["2026-10-14", start],
    )


def test_facts_written_together_replace_each_other_only_if_one_says_so(memory):
    memory.create({"Flags": ["Port: 8080 by default", "As of: by default then, not now"]})
    assert memory.snippets("port") == ["Port: 8080 by default"]
    memory.create({"App": ["Uses npm as package manager", "Switched to pnpm"]})
    assert memory.snippets("package manager")[0] == "Switched to pnpm"


def test_an_entity_asked_for_by_name_shows_its_latest_facts_and_its_first(memory):
    learn(memory, "Ash", "A nurse", "Lives in Oslo", "Cycles", "Moved to Rome", *"abcdefghijkl")
    first = ["Cycles", "Moved to Rome", "Lives in Oslo", "A nurse"]
    assert memory.snippets("Ash") == [*"lkjihgf", *first]


def test_a_fact_without_words_is_compared_with_nothing(memory):
    learn(memory, "App", "TODO 🎉", "🎉")
    assert set(memory.snippets("App")) == {"TODO 🎉", "🎉"}


def test_how_old_asks_for_an_age(memory):
    memory.create({"Bob": ["Keeps an old ThinkPad", "Age 32", "Cycles"]})
    assert memory.snippets("How old is Bob?")[0] == "Age 32"


# The owner, relations and paths


@pytest.fixture
def family(memory):
    memory.create({"Ash": ["Allergic to dust", "Lives in Oslo"]}, type="user")
    memory.create({"Bo": ["Lives in Lyon"], "Cy": ["Allergic to nuts"], "Di": [], "Ed": []})
    memory.create({"Fay": ["Engineering manager", "Knows Go"], "Gus": [], "Mo": []})
    memory.create({"Acme": [], "Initech": []}, type="company")
    memory.relate(
        ("Bo", "sister of", "Ash"),
        ("Ash", "father_of", "Cy"),
        ("Mo", "mother of", "Ash"),
        ("Bo", "works at", "Acme"),
        ("Ash", "works at", "Initech"),
        ("Di", "works at", "Initech"),
        ("Di", "manages", "Ash"),
        ("Ash", "manages", "Ed"),
        ("Gus", "owns", "Acme"),
    )
    return memory


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("what am I allergic to?", "Allergic to dust"),
        ("what is my son allergic to?", "Allergic to nuts"),
        ("where do I live", "Lives in Oslo"),
        ("where does my sister live", "Lives in Lyon"),
        ("who am I?", "Allergic to dust"),
        ("what do you know about me", "Allergic to dust"),
        ("who is my manager", "Di manages Ash"),
        ("who is Ash's boss", "Di manages Ash"),
        ("whom do I manage", "Ash manages Ed"),
        ("who is my parent", "Mo mother of Ash"),
        ("where do I work", "Ash works at Initech"),
        ("where does Ash's sister work?", "Bo sister of Ash, Bo works at Acme"),
        ("who works with Ash?", "Ash works at Initech, Di works at Initech"),
        ("who owns my sister's employer", "Bo sister of Ash, Bo works at Acme, Gus owns Acme"),
        ("who is Cy's grandmother?", "Ash father_of Cy, Mo mother of Ash"),
        ("what does my sister do?", "Bo sister of Ash, Bo works at Acme"),
        ("Cy and Bo", "Ash father_of Cy, Bo sister of Ash"),
        ("how is Ed linked to Acme?", "Ash manages Ed, Bo sister of Ash, Bo works at Acme"),
    ],
)
def test_the_first_statement_answers(family, query, first):
    assert told(family, query)[0] == first


def test_only_the_chain_that_was_asked_for_is_shown(family):
    reply = family.search("where does Ash's sister work?")
    assert (len(reply["paths"]), "relatedEntities" in reply) == (1, False)


def test_a_word_that_fits_no_relation_is_guessed_at_unless_a_fact_answers(family):
    assert "Bo sister of Ash, Bo works at Acme" in told(family, "Ash's sister's paymaster")
    assert "paths" not in family.search("where does Ash's sister live?")


@pytest.mark.parametrize(
    "query",
    [
        "how do I fix a carburettor",
        "what is my favourite colour",
        "I " + " qzx".join("abcdefghijklmnop"),
    ],
)
def test_the_first_person_alone_matches_nothing(family, query):
    assert told(family, query) == []


def test_a_question_about_the_owner_leaves_out_loose_matches_elsewhere(family):
    family.create({"App": ["Moved the database"]})
    assert "App" not in family.names("where do I live")
    assert "Acme" not in family.names("where do I work")


def test_a_request_for_advice_that_matches_nothing_gets_the_owner(family):
    assert family.names("dinner suggestions for me") == ["Ash"]


def test_an_old_relation_of_a_hub_is_found_with_bounded_work(family):
    def steps():
        counted = []
        family.db.set_progress_handler(lambda: bool(counted.append(1)), 1000)
        assert told(family, "where does Ash's sister work?")[0].endswith("Bo works at Acme")
        assert told(family, "Cy and Bo")[0] == "Ash father_of Cy, Bo sister of Ash"
        family.db.set_progress_handler(None, 0)
        return len(counted)

    def crowd(name, numbers):
        family.create({f"P{n}": [] for n in numbers})
        family.relate(*[(f"P{n}", "follows", name) for n in numbers])

    crowd("Ash", range(300))
    crowd("Acme", range(300, 2_500))
    before = steps()
    crowd("Acme", range(2_500, 6_000))
    assert steps() <= before + 1


# Periods


def test_a_period_finds_the_facts_dated_in_it(memory):
    today = memory.now
    memory.now -= 215 * DAY
    memory.create({"Ash": ["Has a cold this week"], "Tax": ["Was due on 2026-04-30"]})
    memory.now = today - 9 * DAY
    memory.add("Ash", "Review is due on 14 October")
    memory.create({"Form": ["Submit by Oct 16"], "Trip": ["Flies on 3 November"]})
    memory.create({"案件": ["締め切りは10月17日"]})
    memory.now = today
    found = memory.snippets("what is due this week")
    assert found[0] == "Review is due on 14 October"
    assert set(found[1:3]) == {"Submit by Oct 16", "締め切りは10月17日"}
    assert not {"Has a cold this week", "Flies on 3 November"} & set(found)
    assert memory.snippets("what is on next month")[0] == "Flies on 3 November"
    assert memory.snippets("what happened in March")[0] == "Has a cold this week"


def test_a_period_alone_finds_what_began_or_was_learnt_in_it(memory):
    learn(memory, "Ash", "Cycles")
    memory.now += 7 * DAY
    learn(memory, "Bo", "Swims")
    assert memory.snippets("what happened last week?") == ["Cycles"]
    memory.add("Bo", "Rows", validFrom="2026-03-09")
    assert memory.snippets("what happened in March?") == ["Rows"]


# The past


@pytest.fixture(params=["ended when written", "ended by the clock"])
def moved(memory, request):
    today = memory.now
    if request.param == "ended by the clock":
        memory.now -= 400 * DAY
    then = {"validFrom": "2020-01-01", "validUntil": "2026-04-30"}
    memory.create({"Ash": ["Cycles"]}, type="user")
    memory.create({"Bo": [], "Cy": []})
    memory.add("Ash", "Lives in Berlin", **then)
    link = {"from": "Bo", "relationType": "manages", "to": "Ash"}
    memory.call("create_relations", relations=[link | then])
    memory.now = today
    memory.add("Ash", "Lives in Hamburg", validFrom="2026-05-01")
    memory.call("create_relations", relations=[link | {"from": "Cy", "validFrom": "2026-05-01"}])
    return memory


def test_the_past_is_kept_apart(moved):
    reply = moved.search("where does Ash live?")
    [ash] = reply["entities"]
    assert (ash["snippets"][0], ash["dates"][0]) == ("Lives in Hamburg", "2026-05-01")
    assert "Lives in Berlin" not in ash["snippets"]
    assert (ash["observationsCount"], ash["relationsCount"]) == (2, 1)
    then = {"from": "2020-01-01", "until": "2026-04-30"}
    assert reply["past"] == [{"entityName": "Ash", "content": "Lives in Berlin", **then}]

    reply = moved.search("who is my manager?")
    assert [(it["name"], it["since"]) for it in reply["relatedEntities"]] == [("Cy", "2026-05-01")]
    assert reply["past"] == [{"entityName": "Bo", "content": "Bo manages Ash", **then}]


def test_a_word_of_the_past_alone_matches_no_entity(moved):
    reply = moved.search("Berlin")
    assert (reply["total"], reply["past"][0]["content"]) == (0, "Lives in Berlin")
    assert "past" not in moved.search("Ash cycles")
    assert moved.names("", entityType="user") == ["Ash"]


def test_a_period_that_is_over_leads_with_what_held_in_it(moved):
    moved.add("Bo", "Born in March")
    assert told(moved, "where did I live in March?")[0] == "Lives in Berlin"
    assert "Lives in Berlin" not in told(moved, "where did I live in July?")


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("who was my previous boss?", "Bo manages Ash"),
        ("where did I use to live", "Lives in Berlin"),
        ("where did Ash live before?", "Lives in Berlin"),
    ],
)
def test_a_question_about_former_things_leads_with_the_past(moved, query, first):
    moved.add("Bo", "Used a previous version")
    assert told(moved, query)[0] == first


def test_as_of_searches_what_held_then(moved):
    reply = moved.search("where does Ash live?", asOf="2026-04-30")
    [ash] = reply["entities"]
    assert (ash["snippets"][0], ash["dates"][0]) == ("Lives in Berlin", "2020-01-01")
    assert (ash["observationsCount"], ash["relationsCount"], "past" in reply) == (2, 1, False)
    assert told(moved, "who is my manager", asOf="2026-04-30")[0] == "Bo manages Ash"
    assert moved.names("Hamburg", asOf="2026-04-30") == moved.names("Berlin", asOf="2019") == []
    assert moved.snippets("cycles", asOf="2019") == ["Cycles"]
    assert moved.search("Berlin", asOf="2026-05-01")["past"][0]["until"] == "2026-04-30"


def test_the_past_does_not_crowd_out_the_present(memory):
    memory.create({"Old": ["Drinks tea"]})
    memory.create({f"E{n}": ["Drinks tea"] for n in range(400)}, validUntil="2026-10-20")
    memory.create({f"F{n}": ["Drinks tea"] for n in range(400)}, validUntil="2026-01-01")
    memory.now += 30 * DAY
    reply = memory.search("tea")
    assert (memory.names("tea"), reply["total"], len(reply["past"])) == (["Old"], 1, 3)


# Fewer bytes


def test_the_first_page_stops_where_relevance_falls_off(memory):
    memory.create({"Best": ["Keeps wild bees"], **{f"E{n}": ["Keeps notes"] for n in range(20)}})
    reply = memory.search("keeps bees")
    assert (len(reply["entities"]), reply["total"], reply["hasMore"]) == (1, 21, True)
    assert len(memory.all_names("keeps bees")) == 21
    assert len(memory.names("keeps bees", limit=10)) == len(memory.names("keeps")) == 10


def test_matches_say_how_strong_they_are(memory):
    learn(memory, "App", "Uses npm as package manager", "Switched to pnpm")
    learn(memory, "Bo", "Sent a package")
    found = matching_facts(memory.db, "package manager", memory.now, 5)
    assert [(it.name, it.evidence) for it in found[:2]] == [("App", found[1].evidence)] * 2
    assert found[0].content == "Switched to pnpm"
    assert 0 < found[2].evidence < found[0].evidence / 2
    longer = matching_facts(memory.db, "rewrite the package manager in Haskell", memory.now, 1)
    assert longer[0].evidence == found[0].evidence


@pytest.mark.parametrize("story", STORIES, ids=lambda path: path.stem)
async def test_everyday_questions_on_an_untidy_memory(story):
    outcomes = await play(story)
    answered, first = {
        "engineer": (35, 31),
        "freelancer": (29, 24),
        "household": (36, 35),
        "japanese": (28, 28),
        "student": (24, 20),
    }[story.stem]
    assert sum(each.is_answered for each in outcomes) >= answered
    assert sum(each.is_first for each in outcomes) >= first
    assert max(each.size for each in outcomes) < 2_500


@pytest.mark.parametrize(
    "query", ["what do I have to do", "What do I need to do?", "my open tasks", "action items"]
)
def test_a_question_about_open_items_finds_them(memory, query):
    memory.create({"Ash": ["Likes tea", "Has a dog"]}, type="user")
    memory.create({"Heron": ["TODO: rotate the keys", "Deploys from main"]})
    memory.create({"House": ["Call the plumber"]}, tags=["todo"])
    assert set(memory.snippets(query)[:2]) == {"TODO: rotate the keys", "Call the plumber"}
    assert "Call the plumber" not in memory.snippets("what do I need to do to deploy?")


def test_an_undated_fact_is_given_no_date_until_it_is_reworded(memory):
    old, new = "Dentist tomorrow", "Dentist on Friday"
    memory.create({"Ash": [old]}, tags=["undated"])
    assert memory.search("dentist")["entities"][0]["dates"] == ["undated"]
    memory.now += DAY
    memory.call("update_observations", entityName="Ash", oldContent=old, newContent=new)
    assert memory.search("dentist")["entities"][0]["dates"] == ["2026-10-14"]


def test_a_relation_that_is_set_to_end_says_when(memory):
    memory.create({"Ash": [], "Acme": []})
    job = {"from": "Ash", "relationType": "works at", "to": "Acme", "validUntil": "2026-10-31"}
    memory.call("create_relations", relations=[job])
    [related] = memory.search("where does Ash work?")["relatedEntities"]
    assert (related["name"], related["until"]) == ("Acme", "2026-10-31")
