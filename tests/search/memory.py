"""A real database in memory, driven through the tools, with a clock that the test moves."""

from pathlib import Path
from types import SimpleNamespace

from mms.api.tool import Call
from mms.api.tools import TOOLS
from mms.database import Connection, schema
from mms.database.connection import transaction
from mms.search.index import ensure_current
from mms.times import DAY

NO_FILES = SimpleNamespace(copies=lambda db: [], search_notices=lambda db: [])


class UncountedUses:
    """So that one search leaves the next one's order alone."""

    def __init__(self):
        self.unsaved = {}

    def add(self, entity_id, at):
        pass


class Memory:
    def __init__(self, path=":memory:"):
        self.db = Connection(str(path))
        self.now = 20_000 * DAY
        self.budget = 40_000
        self.uses = UncountedUses()
        with transaction(self.db):
            schema.upgrade(self.db, Path(path))
            ensure_current(self.db)

    def call(self, name, /, **arguments):
        tool = TOOLS[name]
        call = Call(self.db, self.now, self.budget, self.uses, NO_FILES, name, None)
        with transaction(self.db, write=tool.writes):
            return tool.call(call, arguments)

    def create(self, entities, type="thing", **meta):
        items = [
            {"name": name, "entityType": type, "observations": facts, **meta}
            for name, facts in entities.items()
        ]
        return self.call("create_entities", entities=items)

    def add(self, name, *facts, **meta):
        item = {"entityName": name, "contents": list(facts), **meta}
        return self.call("add_observations", observations=[item])

    def relate(self, *triples):
        relations = [{"from": a, "relationType": type, "to": b} for a, type, b in triples]
        return self.call("create_relations", relations=relations)

    def search(self, query, **arguments):
        return self.call("search_nodes", query=query, **arguments)

    def names(self, query, **arguments):
        return [entity["name"] for entity in self.search(query, **arguments)["entities"]]

    def snippets(self, query, **arguments):
        return [text for e in self.search(query, **arguments)["entities"] for text in e["snippets"]]

    def pages(self, name, /, **arguments):
        page = self.call(name, **arguments)
        yield page
        while "nextCursor" in page:
            page = self.call(name, **arguments, cursor=page["nextCursor"])
            yield page

    def all_names(self, query, **arguments):
        pages = self.pages("search_nodes", query=query, **arguments)
        return [entity["name"] for page in pages for entity in page["entities"]]
