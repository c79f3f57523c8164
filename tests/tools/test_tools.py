"""The tools, resources and prompts, as a client meets them on every transport.

tests/api holds the finer rules, which no transport can affect.
"""

import json
import time
from urllib.parse import quote

import pytest
from mcp import MCPError
from mcp_types import PromptReference, ResourceTemplateReference

from tests.support.graphs import entity, join, join_entities, relation

JOHN = entity("John Smith", "Software engineer", "Lives in San Francisco", "Enjoys hiking")
ACME = entity("Acme Corp", "Founded in 2010", "Tech startup", type="company")
WORKS_AT = relation("John Smith", "works at", "Acme Corp")


@pytest.fixture
def acme(memory):
    memory.create_entities(entities=[JOHN, ACME])
    memory.create_relations(relations=[WORKS_AT])
    return memory


def test_what_is_offered(memory):
    assert len(memory.ask("list_tools").tools) == 17
    assert len(memory.ask("list_resources").resources) == 5
    (template,) = memory.ask("list_resource_templates").resource_templates
    assert template.uri_template == "memory://entities/{name}"
    prompts = [prompt.name for prompt in memory.ask("list_prompts").prompts]
    assert prompts == ["memory-recall", "memory-save", "memory-review"]
    assert "search_nodes" in memory.client.instructions


def test_creating_and_reading_back(memory):
    created = memory.create_entities(entities=[JOHN, ACME])
    assert created == {"entities": [JOHN, ACME], "changeId": created["changeId"]}
    related = memory.create_relations(relations=[WORKS_AT, WORKS_AT])
    assert related == {"relations": [WORKS_AT], "changeId": created["changeId"] + 1}
    assert memory.open_nodes(names=["Acme Corp"]) == {"entities": [ACME], "relations": [WORKS_AT]}
    assert memory.read_graph(mode="full") == {"entities": [JOHN, ACME], "relations": [WORKS_AT]}
    assert memory.read_graph() == {
        "totalEntities": 2,
        "totalObservations": 5,
        "totalRelations": 1,
        "entityTypes": {"company": 1, "person": 1},
        "relationTypes": {"works at": 1},
        "entities": [
            {"name": "Acme Corp", "entityType": "company"},
            {"name": "John Smith", "entityType": "person"},
        ],
        "limit": 50,
        "hasMore": False,
    }


def test_searching_finds_a_hit_and_its_neighbour(acme):
    found = acme.search_nodes(query="Where does John live?")
    (hit,) = found["entities"]
    assert (hit["name"], hit["snippets"][0]) == ("John Smith", "Lives in San Francisco")
    assert (hit["observationsCount"], hit["relationsCount"]) == (3, 1)
    assert found["relatedEntities"] == [
        {
            "name": "Acme Corp",
            "entityType": "company",
            "relationType": "works at",
            "relatedTo": "John Smith",
            "direction": "outgoing",
            "since": hit["dates"][0],
        }
    ]


def test_any_text_comes_back_exactly_and_unescaped(memory):
    texts = [
        "東京 🎉",
        ' "quoted" \\ \t',
        "two\r\nlines\u2028three",
        "nul\0",
        "e\u0301",
        "</script>",
    ]
    memory.create_entities(entities=[entity("Đà Nẵng", *texts)])
    assert memory.opened("Đà Nẵng")["observations"] == texts
    assert (
        "東京 🎉" in memory.ask("call_tool", "open_nodes", {"names": ["Đà Nẵng"]}).content[0].text
    )


def test_adding_with_meta_and_hearing_of_a_conflict(acme):
    meta = {"source": "chat", "confidence": 0.5, "tags": ["taste"]}
    contents = ["Enjoys hiking", "Likes tea"]
    added = acme.add_observations(
        observations=[{"entityName": "john smith", "contents": contents, **meta}]
    )
    assert added["results"] == [{"entityName": "John Smith", "addedObservations": ["Likes tea"]}]
    detail = acme.opened("John Smith", details=True)["observationDetails"][-1]
    assert detail == {"content": "Likes tea", "createdAt": detail["createdAt"], **meta}

    added = acme.add_observations(
        observations=[{"entityName": "John Smith", "contents": ["Dislikes tea"]}]
    )
    (conflict,) = added["possibleConflicts"]
    assert (conflict["observation1"], conflict["type"]) == ("Likes tea", "potential_contradiction")
    assert conflict.pop("settle")["tool"] == "delete_observations"
    assert acme.detect_conflicts(entityName="John Smith") == {"conflicts": [conflict]}
    assert acme.dismiss_conflicts(conflicts=[conflict])["success"]
    assert acme.detect_conflicts(entityName="John Smith") == {"conflicts": []}


def test_briefing(acme):
    acme.update_entities(name="John Smith", aliases=["me"])
    assert "# The user: John Smith" in acme.read_briefing()["briefing"]
    assert acme.read_briefing(details=True)["sections"]["owner"][0]["entityName"] == "John Smith"


def test_merging(acme):
    acme.create_entities(
        entities=[
            entity("React.js", "Made by Meta", "A UI library", type="library"),
            entity("React", "A UI library", type="library"),
        ]
    )
    acme.create_relations(relations=[relation("Acme Corp", "uses", "React.js")])
    merged = acme.merge_entities(sourceName="React.js", targetName="React")
    del merged["changeId"]
    assert merged == {"mergedObservations": 1, "mergedRelations": 1, "sourceDeleted": True}
    assert acme.open_nodes(names=["React.js"]) == {
        "entities": [
            entity("React", "A UI library", "Made by Meta", type="library", aliases=["React.js"])
        ],
        "relations": [relation("Acme Corp", "uses", "React")],
    }


def test_updating_then_reading_history_then_undoing(acme):
    moved = acme.update_observations(
        entityName="John Smith", oldContent="Lives in San Francisco", newContent="Lives in Oslo"
    )
    acme.update_entities(name="John Smith", newName="Jon", entityType="engineer")
    assert acme.opened("Jon")["observations"][1] == "Lives in Oslo"

    change = acme.read_history(entityName="Jon", since="1h")["changes"][1]
    assert (change["changeId"], change["tool"]) == (moved["changeId"], "update_observations")
    assert change.get("client") == ("tester" if acme.knows_client else None)
    assert change["edits"] == [
        {
            "entityName": "John Smith",
            "kind": "observation",
            "old": "Lives in San Francisco",
            "new": "Lives in Oslo",
            "validFrom": change["at"],
        },
        {
            "entityName": "John Smith",
            "kind": "past observation",
            "new": "Lives in San Francisco",
            "validUntil": change["at"],
        },
    ]
    acme.undo_change(changeId=moved["changeId"])
    assert acme.opened("John Smith") == JOHN | {
        "name": "Jon",
        "entityType": "engineer",
        "aliases": ["John Smith"],
    }


def test_deleting_says_what_was_not_there(acme):
    absent = relation("Acme Corp", "works at", "John Smith")
    deleted = acme.delete_relations(relations=[WORKS_AT, absent])
    assert (deleted["deleted"], deleted["notFound"]) == (1, [absent])
    deleted = acme.delete_observations(
        deletions=[{"entityName": "Acme Corp", "observations": ["Tech startup", "Bank"]}]
    )
    assert deleted["notFound"] == [{"entityName": "Acme Corp", "observations": ["Bank"]}]
    deleted = acme.delete_entities(entityNames=["John Smith", "Nobody"], permanent=True)
    assert (deleted["success"], deleted["deleted"], deleted["notFound"]) == (True, 1, ["Nobody"])
    assert acme.read_graph(mode="full") == {
        "entities": [entity("Acme Corp", "Founded in 2010", type="company")],
        "relations": [],
    }
    assert "John" not in json.dumps(acme.read_history())


def test_a_mistake_is_explained_and_writes_nothing(acme):
    said = acme.refusal(
        "add_observations",
        observations=[
            {"entityName": "Acme Corp", "contents": ["Sells anvils"]},
            {"entityName": "Jhon Smith", "contents": ["Plays oboe"]},
        ],
    )
    assert said.startswith('No entity "Jhon Smith". Did you mean "John Smith"?')
    assert acme.opened("Acme Corp") == ACME
    assert "entities is missing" in acme.refusal("create_entities")


def test_a_long_entity_is_cut_in_the_echo_and_paged_in_the_read(memory):
    facts = [f"{number} {'東' * 400}" for number in range(100)]
    assert memory.create_entities(entities=[entity("Log", *facts)])["truncated"] is True
    pages = memory.pages("open_nodes", names=["Log"])
    assert len(pages) == 4
    assert join_entities(pages) == [entity("Log", *facts)]
    first = memory.resource("memory://entities/Log")
    assert first == pages[0]
    assert join(memory.pages("read_graph", mode="full"), "entities") == join(pages, "entities")


def test_resources(acme):
    assert acme.resource("memory://graph/summary") == acme.read_graph()
    assert acme.resource("memory://knowledge-graph") == acme.read_graph(mode="full")
    assert acme.resource("memory://graph/types") == {
        "entityTypes": {"company": 1, "person": 1},
        "relationTypes": {"works at": 1},
    }
    odd = entity("张 三/100%?#", "x")
    acme.create_entities(entities=[odd])
    assert acme.resource("memory://entities/" + quote(odd["name"], safe=""))["entities"] == [odd]
    recent = acme.resource("memory://graph/recent")["entities"]
    if recent[0]["accessCount"] == 3:  # a use counts twice in the instant in which it is saved
        time.sleep(1)
        recent = acme.resource("memory://graph/recent")["entities"]
    assert (len(recent), recent[0]["name"], recent[0]["accessCount"]) == (3, odd["name"], 2)
    for missing in ("memory://entities/Nobody", "memory://nothing"):
        with pytest.raises(MCPError, match=r"No (entity|resource)"):
            acme.resource(missing)


def test_prompts_and_completion(acme):
    def prompt(name, **arguments):
        (message,) = acme.ask("get_prompt", name, arguments).messages
        return message.content.text

    assert "Enjoys hiking" in prompt("memory-recall", topic="hiking")
    assert prompt("memory-save", content="Ash plays oboe.").endswith("Ash plays oboe.")
    review = prompt("memory-review", entity_name="Acme Corp")
    assert all(part in review for part in ("Founded in 2010", "createdAt", '"conflicts"'))
    with pytest.raises(MCPError, match="No entity"):
        prompt("memory-review", entity_name="Nobody")

    for reference, argument in [
        (PromptReference(name="memory-review"), "entity_name"),
        (ResourceTemplateReference(uri="memory://entities/{name}"), "name"),
    ]:
        completed = acme.ask("complete", reference, {"name": argument, "value": "jo"})
        assert completed.completion.values == ["John Smith"]
