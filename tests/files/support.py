"""Making memory files, and looking at what became of them."""

import json
import os
import time
from contextlib import asynccontextmanager, closing

from mms.api.service import open_service
from mms.formats.from_graph import graph_records
from mms.formats.records import EntityRecord, RelationRecord
from mms.store.open import open_backend, open_memory
from mms.store.paths import MemoryOptions
from tests.support.files import connect
from tests.support.service import Local


def entity_line(name, *observations, type="person", **more):
    fields = {"type": "entity", "name": name, "entityType": type, "observations": observations}
    return json.dumps(fields | more, ensure_ascii=False)


def relation_line(origin, type, target, **more):
    fields = {"type": "relation", "from": origin, "to": target, "relationType": type}
    return json.dumps(fields | more, ensure_ascii=False)


def write(path, *lines):
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return path


def write_many(path, count):
    facts = [f"note {number} on the tides" for number in range(5)]
    return write(path, *(entity_line(f"Gull {number}", *facts) for number in range(count)))


def options(path, **more):
    return MemoryOptions(str(path), **more)


def records(path, **more):
    with open_backend(options(path, **more)) as backend, backend.reading() as db:
        return list(graph_records(db))


def graph(path, **more):
    """Entities by name as (type, observations), and relations as (from, type, to)."""
    found = records(path, **more)
    return (
        {it.name: (it.type, it.observations) for it in found if isinstance(it, EntityRecord)},
        {(it.from_name, it.type, it.to_name) for it in found if isinstance(it, RelationRecord)},
    )


def names(path, **more):
    return set(graph(path, **more)[0])


def notices(path, **more):
    with open_backend(options(path, **more)) as backend, backend.reading() as db:
        return backend.notices(db)


def wait_until_idle(path):
    """Until every other process has closed the database."""
    deadline = time.monotonic() + 30
    while os.path.exists(f"{path}-wal"):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@asynccontextmanager
async def serve(path, **more):
    """The tools, in this process, with the store as `local.store`."""
    local = Local()
    async with (
        open_memory(options(path, **more)) as store,
        open_service(store, is_server=False) as service,
    ):
        local.store, local.service = store, service
        yield local


def write_go_database(path, *, is_old=False):
    """Mira, with her project, and what the deletion of a third entity left behind."""
    with closing(connect(path)) as db:
        db.execute("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE entities
                (id INTEGER PRIMARY KEY, name, entity_type, created_at, updated_at);
            CREATE TABLE observations (id INTEGER PRIMARY KEY, entity_id, content, created_at);
            CREATE TABLE relations
                (id INTEGER PRIMARY KEY, from_entity_id, to_entity_id, relation_type, created_at);
            CREATE TABLE metadata (key, value);
            CREATE VIRTUAL TABLE entities_fts USING fts5 (name, content = 'entities');
            INSERT INTO entities VALUES
                (1, 'Mira', 'person', '2025-05-01 10:00:00', '2025-05-02 10:00:00'),
                (3, '灯台', 'project', '2025-05-03 10:00:00', '2025-05-03 10:00:00');
            INSERT INTO observations VALUES
                (1, 1, 'Sails on Sundays', '2025-05-01 10:00:00'),
                (2, 2, 'Long gone', '2025-05-01 10:00:00'),
                (3, 1, 'Born in Tromsø', '2025-05-02 10:00:00');
            INSERT INTO relations VALUES
                (1, 1, 3, 'keeps', '2025-05-04 10:00:00'), (2, 2, 3, 'left', '2025-05-04 10:00:00');
        """).fetchall()
        if not is_old:
            db.execute("""
                ALTER TABLE entities ADD last_accessed_at;
                ALTER TABLE entities ADD access_count DEFAULT 0;
                ALTER TABLE observations ADD source DEFAULT '';
                ALTER TABLE observations ADD confidence DEFAULT 1.0;
                ALTER TABLE observations ADD tags DEFAULT '[]';
                CREATE TABLE synonyms (term, expanded);
                INSERT INTO synonyms VALUES ('js', 'javascript'), ('skiff', 'boat');
                UPDATE entities SET last_accessed_at = '2025-06-01 00:00:00', access_count = 4
                    WHERE id = 1;
                UPDATE observations SET source = 'diary', confidence = 0.5, tags = '["sea"]'
                    WHERE id = 1;
            """).fetchall()
    return path


GO_GRAPH = (
    {"Mira": ("person", ["Sails on Sundays", "Born in Tromsø"]), "灯台": ("project", [])},
    {("Mira", "keeps", "灯台")},
)
