"""Nothing acknowledged is lost, the message names the cause, and the next call works after it."""

import os
import shutil
import sys
from contextlib import ExitStack, closing

import pytest

from mms.database.connection import LOCK_WAIT_SECONDS
from mms.errors import StorageError
from mms.store.live.jsonl_file import JsonlFile
from mms.store.locks import locked
from mms.store.open import open_backend
from mms.store.sqlite.migrate import migrate
from mms.store.sqlite.sqlite_file import SqliteFile
from mms.store.transfer.backup import restore
from mms.store.transfer.import_paths import import_paths
from tests.files.support import (
    entity_line,
    graph,
    names,
    options,
    serve,
    wait_until_idle,
    write,
    write_go_database,
    write_many,
)
from tests.support import process
from tests.support.files import connect, contents_of
from tests.support.graphs import entity
from tests.support.process import Process, run_mms

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and modes")
both_storages = pytest.mark.parametrize("storage", ["sqlite", "jsonl"])
_on_posix = pytest.mark.skipif(os.name == "nt", reason="Windows can't remove an open database")
removable_storages = pytest.mark.parametrize(
    "storage", [pytest.param("sqlite", marks=_on_posix), "jsonl"]
)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memory.json"


@pytest.fixture
def bound_by_modes():
    """What to put before a command so that file modes apply to it, as they do not to root."""
    if os.geteuid():
        return []
    if not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to give up its power over modes")
    return ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


def refusal(server, name, *observations):
    result = server.reply(server.send("create_entities", entities=[entity(name, *observations)]))
    assert result["result"]["isError"]
    return result["result"]["content"][0]["text"]


def hold_lock(stack, file, storage):
    if storage == "jsonl":
        stack.enter_context(locked(file, 0))
    else:
        db = stack.enter_context(closing(connect(file.with_suffix(".db"))))
        db.execute("BEGIN IMMEDIATE")


def write_foreign_database(path):
    with closing(connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL; CREATE TABLE entities (x)").fetchall()


def cut_short(bytes_lost):
    def write_cut_database(path):
        graph(path)
        path.write_bytes(path.read_bytes()[:-bytes_lost])

    return write_cut_database


def with_bytes_changed(old, new):
    def write_changed_database(path):
        data = write_go_database(path).read_bytes()
        assert old in data
        path.write_bytes(data.replace(old, new))

    return write_changed_database


def write_damaged_go_database(path):
    good = write_go_database(path).read_bytes()
    path.write_bytes(good[:4096] + b"x" * 4096 + good[8192:])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("memory.json", lambda path: write(path, '{"theme": "dark"}'), "not a memory file"),
        ("memory.db", lambda path: write(path, "plain text " * 20), "not a (database|memory)"),
        ("memory.db", write_foreign_database, "another program's database"),
        ("memory.db", cut_short(50_000), "cut short"),
        ("memory.db", cut_short(100), "cut short"),
        ("memory.db", write_damaged_go_database, "damaged.*mms doctor"),
        ("memory.db", with_bytes_changed(b"TABLE metadata", b"TA\xffLE metadata"), "damaged"),
        ("memory.db", with_bytes_changed(b"access_count", b"access\xffcount"), "damaged"),
    ],
)
def test_a_file_that_is_no_memory_is_refused_and_left_alone(tmp_path, name, make, cause):
    make(path := tmp_path / name)
    before = contents_of(tmp_path)
    for attempt in (
        lambda: graph(path),
        lambda: graph(path, read_only=True),
        lambda: migrate(path, tmp_path / "new.db", dry_run=False, force=True),
        lambda: import_paths(options(tmp_path / "new.db"), [path]),
    ):
        with pytest.raises(StorageError, match=f"{name} .*{cause}"):
            attempt()
        assert contents_of(tmp_path) == before


def test_a_damaged_column_name_is_called_damage(tmp_path):
    graph(write(tmp_path / "memory.json", entity_line("Mira")))
    path = tmp_path / "memory.db"
    path.write_bytes(path.read_bytes().replace(b"use_count", b"use_cXunt"))
    with pytest.raises(StorageError, match="damaged"):
        graph(path)


@both_storages
def test_a_large_foreign_file_is_refused_before_any_call(tmp_path, file, storage):
    write(file, f'{{"picture": "{"x" * 2_000_000}"}}')
    with (
        pytest.raises(StorageError, match="not a memory file"),
        open_backend(options(file, storage=storage)),
    ):
        pass
    assert list(tmp_path.iterdir()) == [file]


def test_a_bad_file_stops_the_start_with_one_line(file):
    ping = '{"jsonrpc":"2.0","id":1,"method":"ping"}\n'
    done = run_mms("--memory", write(file, '{"theme": "dark"}'), input=ping)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == f"mms: {file} is not a memory file: it holds no entity or relation.\n"


@on_linux
def test_a_read_only_folder_is_refused_but_can_be_read(tmp_path, file, bound_by_modes):
    graph(write(file, entity_line("Mira")))
    before = contents_of(tmp_path)
    tmp_path.chmod(0o500)
    try:
        refused = run_mms("--memory", file, prefix=bound_by_modes)
        exported = run_mms("export", "--memory", file, prefix=bound_by_modes)
    finally:
        tmp_path.chmod(0o700)
    assert refused.returncode == 1
    assert refused.stderr.endswith(f"the folder {tmp_path} is read-only.\n")
    assert refused.stderr.count("\n") == 1
    assert "Mira" in exported.stdout
    assert contents_of(tmp_path) == before


@on_linux
@both_storages
def test_a_folder_made_read_only_under_a_server(file, storage, bound_by_modes, monkeypatch):
    monkeypatch.setattr(process, "MMS", [*bound_by_modes, *process.MMS])
    with Process(file, "--storage", storage) as server:
        server.call("create_entities", entities=[entity("Before")])
        wait_until_idle(file.with_suffix(".db"))
        file.parent.chmod(0o500)
        try:
            assert server.call("read_graph")["totalEntities"] == 1
            assert "is read-only" in refusal(server, "Meanwhile")
            file.parent.chmod(0o700)
            server.call("create_entities", entities=[entity("After")])
        finally:
            file.parent.chmod(0o700)
    assert names(file, storage=storage) == {"Before", "After"}


@on_linux
@both_storages
def test_a_full_disk(file, storage):
    import resource

    facts = [f"{number} " + "x" * 30_000 for number in range(20)]
    with Process(file, "--storage", storage) as server:
        server.call("create_entities", entities=[entity("Before")])
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (300_000, usual[1]))
        assert "disk is full" in refusal(server, "Too big", *facts)
        assert server.call("read_graph")["totalEntities"] == 1
        resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, usual)
        server.call("create_entities", entities=[entity("After", *facts)])
    assert names(file, storage=storage) == {"Before", "After"}
    assert len([it for it in contents_of(file.parent) if "snapshots" not in it]) == 1


@on_linux
def test_a_full_disk_leaves_no_part_of_a_file(tmp_path, file):
    graph(write_many(file, 500))
    earlier = write(tmp_path / "earlier.jsonl", "an earlier export")
    before = contents_of(tmp_path)
    for command in (
        ["export", "--memory", file, "-o", earlier],
        ["backup", "--memory", file, tmp_path / "new.db"],
        ["--migrate", file, "--migrate-to", tmp_path / "new.db"],
    ):
        done = run_mms(*command, prefix=["prlimit", "--fsize=50000"])
        assert done.returncode == 1
        assert f"Cannot write {command[-1]}: the disk is full" in done.stderr
        assert contents_of(tmp_path) == before


@both_storages
def test_a_lock_held_too_long(file, storage):
    graph(write(file, entity_line("Mira")))
    path = file.with_suffix(".db") if storage == "sqlite" else file
    kind = SqliteFile if storage == "sqlite" else JsonlFile
    with closing(kind(path, lock_wait=0.05)) as backend:
        with ExitStack() as holder:
            hold_lock(holder, file, storage)
            with pytest.raises(StorageError, match="locked by another process"), backend.writing():
                pass
            with backend.reading() as db:
                assert db.execute("SELECT name FROM entity").fetchall() == [("Mira",)]
        with backend.writing() as db:
            assert db.in_transaction


@both_storages
def test_a_held_lock_does_not_keep_a_server_from_ending(file, storage):
    write(file, entity_line("Mira"))
    with Process(file, "--storage", storage) as server, ExitStack() as holder:
        server.call("read_graph")
        hold_lock(holder, file, storage)
        server.call("open_nodes", names=["Mira"])  # a use, which it will try to save
        server.popen.stdin.close()
        server.popen.stdin = None
        assert server.popen.wait(LOCK_WAIT_SECONDS / 2) == 0


@removable_storages
async def test_a_deleted_file_is_rescued_and_can_be_restored(tmp_path, file, storage):
    async with serve(file, storage=storage) as memory:
        await memory.create_entities(entities=[entity("Before")])
        for path in tmp_path.iterdir():
            path.unlink()
        for _ in range(2):
            with pytest.raises(StorageError, match=r"deleted or moved.*memory\.rescued-"):
                await memory.create_entities(entities=[entity("Meanwhile")])
        (rescued,) = tmp_path.iterdir()
        restore(options(file, storage=storage), rescued)
        await memory.create_entities(entities=[entity("After")])
    assert names(file, storage=storage) == {"Before", "After"}


@removable_storages
async def test_a_file_that_is_moved_away_and_back_is_whole(tmp_path, file, storage):
    async with serve(file, storage=storage) as memory:
        await memory.create_entities(entities=[entity("Before")])
        path = memory.store.backend.path
        path.rename(tmp_path / "away")
        with pytest.raises(StorageError, match="deleted or moved"):
            await memory.read_graph()
        (tmp_path / "away").rename(path)
        await memory.create_entities(entities=[entity("After")])
        copies = await memory.store.read(memory.store.backend.copies)
        assert [it.split()[-1] for it in copies] == ["(rescued)"]
    assert names(file, storage=storage) == {"Before", "After"}


@on_linux
def test_a_database_replaced_under_two_servers(tmp_path):
    path = tmp_path / "memory.db"
    graph(write(tmp_path / "other.json", entity_line("Other")))
    with Process(path) as first, Process(path) as second:
        first.call("create_entities", entities=[entity("One")])
        second.call("create_entities", entities=[entity("Two")])
        (tmp_path / "other.db").replace(path)
        first.call("create_entities", entities=[entity("Three")])
        second.call("create_entities", entities=[entity("Four")])
        assert "rescued" in first.call("read_graph")["notices"][-1]
    assert names(path) == {"Other", "Three", "Four"}
    assert [names(it) for it in tmp_path.glob("memory.rescued-*.db")] == [{"One", "Two"}] * 2


@on_linux
def test_a_log_deleted_under_a_server(tmp_path):
    path = tmp_path / "memory.db"
    with Process(path) as server:
        server.call("create_entities", entities=[entity("Before")])
        (tmp_path / "memory.db-wal").unlink(missing_ok=True)
        server.call("create_entities", entities=[entity("After")])
        server.popen.kill()
    assert names(path) == {"Before", "After"}


@removable_storages
async def test_a_deletion_just_before_the_end_is_rescued_too(tmp_path, file, storage):
    async with serve(file, storage=storage) as memory:
        await memory.create_entities(entities=[entity("Before")])
        memory.store.backend.path.unlink()
    (rescued,) = tmp_path.glob("memory.rescued-*")
    assert names(rescued) == {"Before"}
