import pytest

from mms.times import DAY
from tests.semantic.memories import COUNT, DOG, EDITOR, FACTS, WIFE, open_semantic, rows
from tests.support.service import open_local

pytestmark = pytest.mark.usefixtures("model_files")


@pytest.fixture
async def memory(path):
    async with open_semantic(path) as memory:
        await memory.create(FACTS)
        await memory.embed()
        yield memory


async def test_meaning_finds_what_words_cannot(path):
    wanted = {
        "text editor": EDITOR,
        "spouse": WIFE,
        "labrador": DOG,
        "relational database": "Stores its data in PostgreSQL",
        "racket sport": "Every Tuesday with Sam",  # by its entity's name
    }
    async with open_semantic(path) as memory:
        await memory.create(FACTS)
        assert await memory.pending() == COUNT
        assert await memory.snippets("labrador") == []
        assert await memory.snippets("espresso") == ["Prefers dark roast espresso"]
        await memory.embed()
        assert "semanticPending" not in await memory.search_nodes(query="labrador")
        for query, fact in wanted.items():
            assert (await memory.snippets(query))[:1] == [fact], query
        assert await memory.snippets("labrador") == [DOG]
        assert (await memory.snippets("Does Dana own a labrador?"))[0] == DOG


async def test_unrelated_queries_find_nothing(memory):
    for query in (
        "quantum chromodynamics",
        "medieval castles",
        "How do volcanoes form?",
        "xyzzy",
        "knitting",
        "ancient Egypt",
        "nuclear fusion",
        "astrology",
        "beekeeping",
        "IMV-1999-7777",
        "ERQ_9999",
        "量子力学",
        "где вокзал",
        "🦒",
        "[CLS]",
    ):
        found = await memory.search_nodes(query=query)
        assert (found["entities"], found["total"]) == ([], 0), query


async def test_a_past_fact_is_found_by_meaning_only_as_of_its_time(memory):
    memory.now += 10 * DAY
    await memory.update_observations(
        entityName="Dana Whitfield", oldContent=DOG, newContent="Collects stamps"
    )
    await memory.embed()
    assert await memory.snippets("labrador") == []
    assert await memory.snippets("labrador", asOf="2026-01-05") == [DOG]
    assert await memory.snippets("postage", asOf="2026-01-05") == []


async def test_an_exact_name_or_identifier_comes_first(memory):
    padding = ", as the long minutes of last spring's meeting on the office move happen to note"
    await memory.create(
        {
            "Dog": [],
            "Puppies": ["Dogs, dogs and more dogs"],
            "Near miss": ["Invoice INV-2023-0043", "Get a user by id", "auth service"],
            "Minutes": [f"Someone renamed getUserById in auth-service{padding}"],
        }
    )
    await memory.embed()
    for query, name in {
        "Dog": "Dog",
        "INV-2023-0042": "Acme",
        "invoice INV-2023-0042": "Acme",
        "ERR_4711": "Falcon",
        "getUserById": "Minutes",
    }.items():
        assert (await memory.names(query))[0] == name, query


async def test_a_fact_with_no_vector_yet_keeps_its_rank(memory):
    await memory.create({"Bruno": ["The retriever is golden, and swims in the river"]})
    assert await memory.pending() == 1
    assert await memory.names("golden retriever river") == ["Bruno", "Dana Whitfield"]


async def test_filters_reach_past_any_number_of_closer_facts(memory):
    await memory.create({f"Kennel {n}": ["Breeds retrievers"] for n in range(220)})
    memory.now += 10 * DAY
    await memory.create({"Ash": ["Has a beagle puppy"]}, "person")
    await memory.add_observations(
        observations=[{"entityName": "Acme", "contents": [DOG], "tags": ["office"]}]
    )
    await memory.embed()
    assert await memory.names("labrador", entityType="PERSON") == ["Ash"]
    assert await memory.snippets("labrador", tags=["office"]) == [DOG]
    assert sorted(await memory.names("labrador", since="2026-01-05")) == ["Acme", "Ash"]
    assert await memory.names("labrador", entityType="place") == []
    assert await memory.names("", entityType="person") == ["Ash"]


async def test_pages_hold_every_match_once(memory, path):
    await memory.create({f"Note {n}": ["labrador"] for n in range(15)} | {"Ash": ["Owns a poodle"]})
    await memory.create({f"Order {n}": ["stapler"] for n in range(230)})
    await memory.embed()
    async with open_local(path) as by_words:
        for query, limit in (("labrador", 4), ("labrador stapler", 60)):
            pages = await memory.pages("search_nodes", query=query, limit=limit)
            names = [entity["name"] for page in pages for entity in page["entities"]]
            assert len(names) == len(set(names))
            plain = await by_words.pages("search_nodes", query=query, limit=0)
            assert {entity["name"] for page in plain for entity in page["entities"]} <= set(names)
            if query == "labrador":
                assert {"Ash", "Dana Whitfield"} < set(names)
                assert pages[0]["total"] == len(names)


async def test_every_match_by_meaning_can_be_paged_to(memory):
    facts = ["Breeds golden retrievers", "Sells retriever puppies", "Trains retrievers"]
    await memory.create({f"Kennel {n}": facts for n in range(70)})
    await memory.embed()
    pages = await memory.pages("search_nodes", query="labrador")
    names = [entity["name"] for page in pages for entity in page["entities"]]
    assert sorted(names) == sorted(["Dana Whitfield", *(f"Kennel {n}" for n in range(70))])
    assert pages[0]["totalCapped"]
    whole = await memory.search_nodes(query="labrador", limit=0)
    assert (whole["total"], len(whole["entities"]), "totalCapped" in whole) == (71, 71, False)


async def test_one_entity_with_many_close_facts_hides_no_other(memory):
    await memory.create({"Kennel": [f"Bred labrador litter {n}" for n in range(250)]})
    await memory.create({"Ash": ["Has a beagle puppy"]})
    await memory.embed()
    for limit in (1, 10):
        pages = await memory.pages("search_nodes", query="labrador", limit=limit)
        names = [entity["name"] for page in pages for entity in page["entities"]]
        assert sorted(names) == ["Ash", "Dana Whitfield", "Kennel"]
    assert (pages[0]["total"], "totalCapped" in pages[0]) == (3, False)


async def test_a_subject_that_fills_the_memory_is_still_found_by_meaning(memory):
    litters = [f"Bred golden retriever litter {n}" for n in range(40)]
    await memory.create({"Priya": [*litters, "Has a tabby cat", "Is afraid of flying"]})
    await memory.embed()
    assert (await memory.snippets("Does Priya have a dog?"))[0] in litters


async def test_only_a_match_by_words_gains_for_being_unlike_the_rest_of_the_memory(memory, path):
    await memory.create({"Kennel": [f"Bred golden retriever litter {n}" for n in range(40)]})
    await memory.embed()
    ids = dict(rows(path, "SELECT content, id FROM observation"))
    typical, unusual, other = ids["Bred golden retriever litter 7"], ids[DOG], ids[EDITOR]

    def gains(db):
        meaning, _ = memory.semantic.consult(db, "retriever", 10)
        plain = meaning.similarities(ids.values(), [])
        lifted = meaning.similarities(ids.values(), [typical, unusual])
        return [lifted[id] - plain[id] for id in (typical, unusual, other)]

    of_typical, of_unusual, of_other = await memory.service.store.read(gains)
    assert (of_typical, of_other) == pytest.approx((0, 0))
    assert of_unusual > 0.05


async def test_odd_text_is_embedded(memory):
    odd = ["\x00", "🦒" * 500, "a " * 5000, "[SEP] [MASK]", "\u200b\u200b", "東京に住んでいる"]
    await memory.create({"\u200b?": odd})
    await memory.embed()
    assert await memory.pending() == 0
    assert await memory.snippets("東京") == ["東京に住んでいる"]
    assert await memory.snippets("labrador") == [DOG]


def test_sketches_shortlist_the_nearest_of_many():
    import numpy as np

    from mms.search.semantic.sketches import Sketches

    rng = np.random.default_rng(0)
    for dimensions in (384, 300):
        vectors = rng.normal(size=(10_000, dimensions))
        query = rng.normal(size=dimensions)
        vectors[::1000] += 0.45 * query  # a cosine of about 0.4
        stored = [(id, row.tobytes()) for id, row in enumerate((vectors * 20).astype(np.int8))]
        sketches = Sketches.empty(dimensions).extended([stored[:3000], [], stored[3000:]])
        first, *others = sketches.candidates(query, 0.28, 30)
        assert set(range(0, 10_000, 1000)) <= set(first[:30])
        assert len(first) + sum(map(len, others)) < 1000
