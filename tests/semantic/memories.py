"""The service with --semantic in this process. Nothing is embedded until a test says so."""

from contextlib import asynccontextmanager, closing

from mms.api.semantic import Semantic
from mms.api.service import open_service
from mms.search.semantic.files import DEFAULT_MODEL
from mms.store.open import open_memory
from mms.store.paths import MemoryOptions
from tests.support.files import connect
from tests.support.service import Local

WIFE, EDITOR, DOG = "His wife is called Maria", "Uses Neovim", "Has a golden retriever"
FACTS = {
    "Dana Whitfield": [WIFE, EDITOR, DOG, "Prefers dark roast espresso", "Lives in Lisbon"],
    "Falcon": ["Stores its data in PostgreSQL", "Build failed with ERR_4711"],
    "Acme": ["Invoice INV-2023-0042 is overdue", "Headquartered in Denver"],
    "Tennis": ["Every Tuesday with Sam"],
}
COUNT = sum(map(len, FACTS.values()))


def entities(facts, type="thing", **meta):
    return [
        {"name": name, "entityType": type, "observations": observations, **meta}
        for name, observations in facts.items()
    ]


def rows(path, query):
    with closing(connect(path)) as db:
        return db.execute(query).fetchall()


class Memory(Local):
    async def create(self, facts, type="thing", **meta):
        return await self.create_entities(entities=entities(facts, type, **meta))

    async def names(self, query, **arguments):
        found = await self.search_nodes(query=query, **arguments)
        return [entity["name"] for entity in found["entities"]]

    async def snippets(self, query, **arguments):
        found = await self.search_nodes(query=query, **arguments)
        return [text for entity in found["entities"] for text in entity["snippets"]]

    async def pending(self):
        return (await self.search_nodes(query="?")).get("semanticPending", 0)

    async def notices(self):
        return (await self.read_graph()).get("notices", [])


@asynccontextmanager
async def open_semantic(path, model=DEFAULT_MODEL, *, replaces=True, **options):
    memory = Memory()
    async with open_memory(MemoryOptions(str(path), **options)) as store:
        memory.semantic = Semantic(store, model, replaces=replaces)
        memory.embed = memory.semantic.catch_up
        async with open_service(
            store, clock=lambda: memory.now, is_server=False, semantic=memory.semantic
        ) as memory.service:
            yield memory
