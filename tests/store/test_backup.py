"""Restoring and purging, beside running servers."""

from contextlib import closing

import pytest

from mms.errors import StorageError
from mms.formats.from_graph import graph_records
from mms.store.open import open_backend
from mms.store.sqlite.migrate import migrate
from mms.store.sqlite.purge import purge_database
from mms.store.transfer.backup import back_up, restore
from mms.store.transfer.import_export import export_to_file
from tests.files.support import (
    entity_line,
    graph,
    names,
    options,
    serve,
    write,
    write_many,
)
from tests.support.files import connect, contents_of
from tests.support.graphs import entity
from tests.support.process import Process, run_mms


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.mark.parametrize("storage", ["sqlite", "jsonl"])
def test_restore_under_a_running_server_loses_none_of_its_later_writes(tmp_path, storage):
    file, backup = tmp_path / "memory.json", tmp_path / "backup"
    with Process(file, "--storage", storage) as server:
        server.call("create_entities", entities=[entity("Before")])
        back_up(options(file, storage=storage), backup, force=False)
        dropped = server.call("create_entities", entities=[entity("Dropped")])
        restore(options(file, storage=storage), backup)

        assert server.call("search_nodes", query="Dropped")["total"] == 0
        later = server.call("create_entities", entities=[entity("Later")])
        assert later["changeId"] > dropped["changeId"]
        server.popen.kill()
    assert names(file, storage=storage) == {"Before", "Later"}
    (kept,) = tmp_path.glob("memory.replaced-*")
    assert names(kept, read_only=True) == {"Before", "Dropped"}


def test_force_amid_writes_leaves_each_in_the_database_or_in_the_copy(tmp_path, path):
    file = write(tmp_path / "old.jsonl", entity_line("Migrated"))
    with Process(path) as server:
        server.call("create_entities", entities=[entity("0")])
        calls = [server.send("create_entities", entities=[entity(str(n))]) for n in range(1, 100)]
        migrate(file, path, dry_run=False, force=True)
        calls.append(server.send("create_entities", entities=[entity("100")]))
        change_ids = [server.result(call)["changeId"] for call in calls]
    (kept,) = tmp_path.glob("memory.replaced-*")
    assert change_ids == sorted(set(change_ids))
    assert names(path) ^ names(kept) == {"Migrated", *map(str, range(101))}
    with closing(connect(path)) as db:
        ids = dict(db.execute("SELECT name, id FROM entity"))
    assert ids["Migrated"] > 1
    assert ids["100"] >= 101


async def test_restore_brings_back_history_and_sets_a_damaged_memory_aside(tmp_path, path):
    async with serve(path) as memory:
        made = await memory.create_entities(entities=[entity("Mira")])
    back_up(options(path), tmp_path / "backup.db", force=False)
    path.write_bytes(damaged := path.read_bytes()[:9000])
    restore(options(path), tmp_path / "backup.db")
    assert [it.read_bytes() for it in tmp_path.glob("memory.damaged-*")] == [damaged]
    async with serve(path) as memory:
        assert (await memory.undo_change(changeId=made["changeId"]))["success"]


@pytest.mark.parametrize("fault", ["empty", "cut", "overwritten"])
def test_a_bad_backup_is_not_restored(tmp_path, path, fault):
    graph(write_many(tmp_path / "memory.json", 50))
    backup = tmp_path / "backup.db"
    back_up(options(path), backup, force=False)
    good = backup.read_bytes()
    bad = {"empty": b"", "cut": good[:-100], "overwritten": good[:-8192] + b"x" * 8192}
    backup.write_bytes(bad[fault])
    before = contents_of(tmp_path)
    with pytest.raises(StorageError, match=r"backup\.db is (empty|damaged)"):
        restore(options(path), backup)
    assert contents_of(tmp_path) == before


def test_purge_beside_a_server_leaves_no_deleted_word(tmp_path, path):
    source = write_many(tmp_path / "memory.json", 100)
    with Process(source) as server:
        server.call("create_entities", entities=[entity("Quokka", "zebrafish"), entity("Mira")])
        server.call(
            "update_observations",
            entityName="Quokka",
            oldContent="zebrafish",
            newContent="xylophone",
        )
        server.call("delete_entities", entityNames=["Quokka"])
        draft = write(tmp_path / ".memory.replaced-20260101-000000.db.0a1b.tmp")
        refused = run_mms("purge", "--memory", path, input="\n")
        assert refused.returncode == 1
        assert b"zebrafish" in b"".join(contents_of(tmp_path).values())

        purged = run_mms("purge", "--memory", path, "--yes")
        assert "Dropped 3 changes" in purged.stdout
        assert f"{source} (migrated from)" in purged.stdout
        assert f"{draft} (an unfinished write)" in purged.stdout
        everything = b"".join(contents_of(tmp_path).values()).lower()
        assert not any(word in everything for word in (b"uokka", b"ebrafish", b"ylophon"))
        assert server.call("search_nodes", query="Mira")["total"] == 1
        server.call("create_entities", entities=[entity("Later")])


def test_purge_says_when_a_reader_keeps_the_log(path):
    with open_backend(options(path)) as backend, backend.reading() as db:
        list(graph_records(db))
        with pytest.raises(StorageError, match="still reading"):
            purge_database(path, lock_wait=0.05)


async def test_a_cursor_skips_nothing_after_a_restore_from_jsonl(tmp_path, path):
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity(name) for name in "ABCD"])
        await memory.delete_entities(entityNames=["A"])
        first = await memory.read_graph(mode="full", limit=2)
        export_to_file(options(path), "jsonl", tmp_path / "copy.jsonl")
        restore(options(path), tmp_path / "copy.jsonl")
        rest = await memory.pages("read_graph", mode="full", cursor=first["nextCursor"])
    assert [it["name"] for it in first["entities"]] == ["B", "C"]
    assert "D" in [it["name"] for page in rest for it in page["entities"]]
