"""What a release wrote must open whole in every later one. Never remake the fixtures."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest

from mms.database import schema
from mms.database.connection import connect
from mms.graph import integrity, settings
from mms.search.integrity import index_problems
from tests.support.graphs import entity, relation
from tests.support.service import open_local

FIXTURES = Path(__file__).parent.parent / "fixtures"
RELEASED = FIXTURES / "0.1.0" / "memory.db"
META = {"source": "chat", "confidence": 0.9, "tags": ["home"]}


async def test_its_graph_index_and_history_are_all_there(tmp_path):
    async with open_local(shutil.copy(RELEASED, tmp_path)) as local:
        assert await local.read_graph(mode="full") == {
            "entities": [
                entity(
                    "Ashley", "Lives in Đà Nẵng", "Plays oboe", type="musician", aliases=["Ash"]
                ),
                entity(
                    "Heron",
                    "今天讨论了部署方案 🎉",
                    "Uses Postgres",
                    type="project",
                    aliases=["Heron API"],
                ),
            ],
            "relations": [relation("Ashley", "works on", "Heron")],
        }
        (ash,) = (await local.open_nodes(names=["Ash"], details=True))["entities"]
        assert ash["observationDetails"][0] == META | {
            "content": "Lives in Đà Nẵng",
            "createdAt": "2026-01-01T00:00:00Z",
            "updatedAt": "2026-01-01T00:02:00Z",
        }
        for query, name in [("da nang", "Ashley"), ("部署", "Heron"), ("pachyderm", "Heron")]:
            assert (await local.search_nodes(query=query))["entities"][0]["name"] == name
        for check in (integrity.problems, index_problems):
            assert await local.service.store.read(check) == []

        for change_id in range(6, 2, -1):
            await local.undo_change(changeId=change_id)
        assert await local.read_graph(mode="full") == {
            "entities": [
                entity("Ash", "Lives in Hue", "Plays oboe"),
                entity("Heron", "今天讨论了部署方案 🎉", type="project"),
                entity("Heron API", "Uses Postgres", type="project"),
                entity("Elm", "Sings"),
            ],
            "relations": [
                relation("Ash", "works on", "Heron API"),
                relation("Elm", "knows", "Ash"),
            ],
        }


@pytest.mark.parametrize("name", ["memory.db", "memory.jsonl"])
async def test_0_2_0_kept_its_past_and_its_dismissals(tmp_path, name):
    async with open_local(shutil.copy(FIXTURES / "0.2.0" / name, tmp_path)) as local:
        assert await local.open_nodes(names=["me"]) == {
            "entities": [entity("Ash", "Lives in Hamburg", aliases=["me"], pastCount=2)],
            "relations": [relation("Ash", "works on", "Heron")],
        }
        then = await local.open_nodes(names=["Ash"], asOf="2025-03-01", details=True)
        assert then["entities"][0]["observationDetails"] == [
            META
            | {
                "content": "Lives in Berlin",
                "createdAt": "2026-01-01T00:00:00Z",
                "validUntil": "2025-04-30",
            }
        ]
        dates = {"validFrom": "2020-02-01", "validUntil": "2025-09-30"}
        assert relation("Ash", "works at", "Acme") | dates in then["relations"]
        assert (await local.detect_conflicts())["conflicts"] == []
        assert (await local.search_nodes(query="部署"))["entities"][0]["name"] == "Heron"
        for check in (integrity.problems, index_problems):
            assert await local.service.store.read(check) == []
        if name == "memory.db":
            assert await local.service.store.read(settings.PURPOSE.get) == "Work"
            for change_id in (6, 5, 4):
                await local.undo_change(changeId=change_id)
            (ash,) = (await local.open_nodes(names=["Ash"]))["entities"]
            assert ash == entity("Ash", "Lives in Berlin", aliases=["me"])
            assert len((await local.detect_conflicts())["conflicts"]) == 1


def upgraded_schema(path):
    with closing(connect(path)) as db:
        schema.upgrade(db, path)
        return set(db.execute("SELECT name, sql FROM sqlite_schema"))


def test_upgrading_it_gives_the_schema_of_a_new_memory(tmp_path):
    (tmp_path / "new.db").touch()
    released = Path(shutil.copy(RELEASED, tmp_path))
    assert upgraded_schema(released) == upgraded_schema(tmp_path / "new.db")
