import json

import pytest

from mms import limits, times
from mms.api.times import read_since
from mms.api.tools import TOOLS
from mms.errors import InvalidRequest
from tests.support.graphs import entity, relation

ASH = entity("Ash", "Plays oboe")


@pytest.mark.parametrize(
    ("tool", "sent", "read"),
    [
        ("create_entities", {"entities": json.dumps([ASH])}, {"entities": [ASH]}),
        ("create_entities", {"entities": [json.dumps(ASH)]}, {"entities": [ASH]}),
        ("create_entities", {"entities": ASH, "wait_for_previous": 1}, {"entities": [ASH]}),
        ("create_entities", {"entities": [ASH | {"type": "entity"}]}, {"entities": [ASH]}),
        (
            "create_entities",
            {"entities": [ASH | {"name": " Ash\n", "observations": "Plays oboe", "tags": None}]},
            {"entities": [ASH]},
        ),
        (
            "create_entities",
            {"entities": [{"name": "Jose\u0301", "entityType": "x", "confidence": "0.5"}]},
            {"entities": [{"name": "José", "entityType": "x", "confidence": 0.5}]},
        ),
        ("open_nodes", {"names": "Ash, Elm"}, {"names": ["Ash, Elm"]}),
        ("open_nodes", {"names": '["Ash", "Elm"]'}, {"names": ["Ash", "Elm"]}),
        ("open_nodes", {"names": "[DECISION] tabs"}, {"names": ["[DECISION] tabs"]}),
        ("open_nodes", {"names": "[1]", "details": "true"}, {"names": ["[1]"], "details": True}),
        ("open_nodes", {"names": [2024], "cursor": ""}, {"names": ["2024"]}),
        ("read_graph", {"limit": "5", "mode": None}, {"limit": 5}),
        ("read_graph", {"limit": 5.0, "mode": ""}, {"limit": 5}),
        ("update_entities", {"name": "Ash", "aliases": ""}, {"name": "Ash"}),
        ("update_entities", {"name": "Ash", "aliases": "[]"}, {"name": "Ash", "aliases": []}),
    ],
)
def test_arguments_are_read_as_clients_send_them(tool, sent, read):
    assert TOOLS[tool].validate(sent) == read


def creating(**changes):
    return "create_entities", {"entities": [ASH | changes]}


@pytest.mark.parametrize(
    ("tool", "sent", "said"),
    [
        (
            *creating(facts=["x"]),
            "unknown key 'facts'; the keys are name, entityType, observations",
        ),
        (*creating(observations=[None]), "observations[0] should be a valid string"),
        (*creating(observations=[1.10]), "observations[0] should be a valid string"),
        (*creating(observations=["cut \ud83d"]), "half of a surrogate pair"),
        (*creating(name="\ud83d"), "half of a surrogate pair"),
        (*creating(name="  "), "name must not be blank"),
        (*creating(entityType=""), "entityType is missing or empty"),
        (*creating(confidence=90), "less than or equal to 1"),
        (*creating(confidence=float("nan")), "confidence should be"),
        ("create_entities", {"entities": ["Ash"]}, "must be an object with the keys name"),
        ("create_entities", {"entities": "[{"}, "must be a list of objects"),
        ("open_nodes", {"name": "Ash"}, "names is missing or empty. open_nodes takes names"),
        ("open_nodes", {"names": ["\udc00"]}, "half of a surrogate pair"),
        ("read_graph", {"mode": "all"}, "'summary' or 'full'"),
        ("read_graph", {"limit": -1}, "greater than or equal to 0"),
        ("read_graph", {"limit": 1e999}, "limit should be"),
        ("undo_change", {"changeId": True}, "must be a number"),
        ("undo_change", {"changeId": 10**30}, "changeId should be less than"),
    ],
)
def test_bad_arguments_are_explained(tool, sent, said):
    with pytest.raises(InvalidRequest) as raised:
        TOOLS[tool].validate(sent)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("limit", "call"),
    [
        (limits.NAME_CHARACTERS, lambda n: creating(name="é" * n)),
        (limits.NAME_CHARACTERS, lambda n: creating(entityType="é" * n)),
        (limits.NAME_CHARACTERS, lambda n: creating(tags=["é" * n])),
        (limits.NAME_CHARACTERS, lambda n: ("update_entities", {"name": "A", "newName": "é" * n})),
        (limits.OBSERVATION_CHARACTERS, lambda n: creating(observations=["🎉" * n])),
        (limits.QUERY_CHARACTERS, lambda n: ("search_nodes", {"query": "é" * n})),
        (limits.ITEMS_PER_CALL, lambda n: ("open_nodes", {"names": ["x"] * n})),
        (limits.ITEMS_PER_CALL, lambda n: creating(observations=["x"] * n)),
        (
            limits.ITEMS_PER_CALL,
            lambda n: ("create_relations", {"relations": [relation("A", "r", "B")] * n}),
        ),
    ],
)
def test_each_limit_is_where_it_is_said_to_be(limit, call):
    tool, at_limit = call(limit)
    assert TOOLS[tool].validate(at_limit)
    with pytest.raises(InvalidRequest, match=f"than {limit:,}"):
        TOOLS[tool].validate(call(limit + 1)[1])


async def test_meta_cannot_multiply_a_small_call_into_a_huge_one(local):
    item = entity("Ash", *map(str, range(5_000)), source="s" * 30_000)
    with pytest.raises(InvalidRequest, match="source and tags are too long"):
        await local.create_entities(entities=[item])


@pytest.mark.parametrize(
    ("since", "moment"),
    [
        ("7d", "2026-03-03T00:00:00Z"),
        ("2 weeks ago", "2026-02-24T00:00:00Z"),
        ("1.5H", "2026-03-09T22:30:00Z"),
        ("30m", "2026-03-09T23:30:00Z"),
        ("30s", "2026-03-09T23:59:30Z"),
        ("2026-03-01", "2026-03-01T00:00:00Z"),
        ("2026-03-01 09:30", "2026-03-01T09:30:00Z"),
        ("2026-03-01T09:00:00.250+09:00", "2026-03-01T00:00:00.250Z"),
    ],
)
def test_since(since, moment):
    assert times.to_iso(read_since(since, times.from_iso("2026-03-10"))) == moment


@pytest.mark.parametrize(
    "since", ["7", "5ms", "-1d", "03/01/2026", "soon", "0001-01-01T00:00+09:00"]
)
def test_an_unclear_since_is_refused(since):
    with pytest.raises(InvalidRequest, match="Give a date"):
        read_since(since, 0)


async def test_a_very_long_name_is_not_looked_up_on_trios_thread(local, monkeypatch):
    glanced = []
    monkeypatch.setattr("mms.store.threads.try_inline", lambda *_: glanced.append(name))
    for name in "Ada", "Ada" * 1_000:
        assert (await local.open_nodes(names=[name]))["notFound"][0].startswith("Ada")
        with pytest.raises(InvalidRequest, match="No entity"):
            await local.service.connect().read_resource(f"memory://entities/{name}")
    assert glanced == ["Ada", "Ada"]
