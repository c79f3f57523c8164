"""`cp`, `mv`, `chmod` and sync tools, beside servers that are idle, busy, suspended or dead."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import trio

from mms.errors import StorageError
from mms.store.locks import locked
from mms.store.open import open_backend
from mms.store.sqlite.purge import purge_database
from mms.store.sqlite.sqlite_file import SqliteFile
from mms.store.transfer.backup import back_up, restore
from mms.store.transfer.import_export import export_to_file
from mms.store.transfer.import_paths import import_paths
from tests.files.support import (
    entity_line,
    graph,
    names,
    options,
    serve,
    wait_until_idle,
    write,
    write_many,
)
from tests.support.files import connect
from tests.support.graphs import entity
from tests.support.process import Process

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")
replaces_open_file = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows lets nobody replace an open database"
)
rescues = pytest.mark.skipif(sys.platform == "win32", reason="Windows can't keep a deleted file")
idle_or_not = ["idle", pytest.param("never_idle", marks=replaces_open_file)]

GULLS = {f"Gull {number}" for number in range(300)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def idle(monkeypatch, path):
    """Waits until the stores of this process have closed the database, which they do soon."""
    monkeypatch.setattr("mms.store.threads._IDLE_SECONDS", 0.02)
    return lambda: trio.to_thread.run_sync(wait_until_idle, path)


@pytest.fixture
def never_idle(monkeypatch):
    monkeypatch.setattr("mms.store.threads._IDLE_SECONDS", 1000)


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """Larger than the memory that it replaces, and not in WAL mode."""
    folder = tmp_path_factory.mktemp("backup")
    graph(write_many(folder / "gulls.json", len(GULLS)))
    back_up(options(folder / "gulls.db"), folder / "backup.db", force=False)
    return folder / "backup.db"


def copy(source, target, *flags):
    """In another process, since closing a database's file here would drop our locks."""
    if sys.platform == "win32":  # where a lock belongs to its handle
        (shutil.copy2 if flags else shutil.copyfile)(source, target)
    else:
        subprocess.run(["cp", *flags, source, target], check=True)
    return target


def add(path, name):
    source = write(path.with_name("addition.jsonl"), entity_line(name))
    import_paths(options(path), [source])
    source.unlink()
    return path


def assert_sound(path):
    with closing(connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def rescued(path):
    copies = sorted(path.parent.glob("memory.rescued-*"))
    for it in copies:
        assert_sound(it)
    return [names(it, read_only=True) for it in copies]


@contextmanager
def suspended(server):
    server.popen.send_signal(signal.SIGSTOP)
    os.waitpid(server.popen.pid, os.WUNTRACED)
    try:
        yield
    finally:
        server.popen.send_signal(signal.SIGCONT)


async def test_an_idle_memory_is_one_complete_file_even_while_watched(path, tmp_path, idle):
    async with serve(path) as memory, trio.open_nursery() as nursery:
        await memory.create_entities(entities=[entity("One")])
        seen = await memory.service.wait_for_change(None)

        async def watch():
            await memory.service.wait_for_change(seen)

        nursery.start_soon(watch)
        await trio.sleep(0.5)
        await idle()
        assert {it.name for it in tmp_path.iterdir()} == {"memory.db", "memory.db.snapshots"}
        assert names(copy(path, tmp_path / "copy.db")) == {"One"}
        assert nursery.child_tasks
        add(path, "Two")  # which ends the watch


def test_no_command_leaves_a_wal(path, tmp_path, backup):
    graph(path)
    for command in (
        lambda: back_up(options(path), tmp_path / "copy.db", force=False),
        lambda: export_to_file(options(path), "jsonl", tmp_path / "copy.jsonl"),
        lambda: import_paths(options(path), [backup]),
        lambda: restore(options(path), tmp_path / "copy.db"),
        lambda: purge_database(path),
        lambda: graph(path, read_only=True),
    ):
        command()
        assert not list(tmp_path.glob("*.db-*"))


@replaces_open_file
@pytest.mark.parametrize("last_call", ["write", "search"])
@pytest.mark.parametrize("second", ["reads", "writes"])
async def test_a_newer_copy_is_renamed_over_an_open_file(
    path, tmp_path, never_idle, last_call, second
):
    newer = add(copy(add(path, "Base"), tmp_path / "newer.db"), "Synced")
    held = {"Base"}
    async with serve(path) as first:
        await first.search_nodes(query="Base")
        if last_call == "write":
            await first.create_entities(entities=[entity("Acknowledged")])
            held.add("Acknowledged")
        newer.replace(path)
        expected = {"Base", "Synced"}
        if second == "writes":
            add(path, "Second")
            expected.add("Second")
        assert names(path, read_only=True) == expected
        await first.create_entities(entities=[entity("After")])
        assert "memory.rescued-" in (await first.read_graph())["notices"][-1]
    assert names(path) == expected | {"After"}
    assert_sound(path)
    assert rescued(path) == [held]
    assert not list(tmp_path.glob("*.wal"))


@on_linux
@pytest.mark.parametrize("fate", ["suspended", "killed"])
def test_a_wal_is_not_applied_to_a_file_from_elsewhere(path, tmp_path, fate):
    newer = add(copy(add(path, "Base"), tmp_path / "newer.db"), "Synced")
    old = copy(path, tmp_path / "old.db")
    with Process(path) as first:
        first.call("create_entities", entities=[entity("Acknowledged")])
        with suspended(first):
            assert os.path.getsize(f"{path}-wal")
            if fate == "killed":
                first.popen.kill()
                first.popen.wait()
            newer.replace(path)
            assert names(add(path, "Second")) == {"Base", "Synced", "Second"}
    assert_sound(path)
    assert rescued(path) == [{"Base", "Acknowledged"}] * (fate == "suspended")
    stale = list(tmp_path.glob("memory.stale-*.wal"))
    assert len(stale) == (fate == "killed")
    for wal in stale:
        wal.rename(f"{old}-wal")
        assert names(old) == {"Base", "Acknowledged"}


@pytest.mark.parametrize("checkpointed", ["not", "partly", "wholly"])
def test_a_wal_is_applied_to_a_copy_of_its_own_file(path, tmp_path, checkpointed):
    """As when a folder is backed up after a crash, or a crash interrupts a checkpoint."""
    moved = tmp_path / "elsewhere.db"
    before = add(path, "Base").read_bytes()
    with closing(SqliteFile(path)) as holder, holder.reading() as db:
        db.execute("SELECT * FROM state").fetchall()  # keeps checkpoints out
        for name in "One", "Two":
            add(path, name)
        copy(f"{path}-wal", f"{moved}-wal")
    after = path.read_bytes()
    assert after != before
    cut = {"not": 0, "partly": 8 * 4096, "wholly": len(after)}[checkpointed]
    moved.write_bytes(after[:cut] + before[cut:])
    assert names(moved, read_only=True) == names(moved) == {"Base", "One", "Two"}
    assert_sound(moved)


async def test_a_synced_copy_replaces_an_idle_file_without_ado(path, tmp_path, idle):
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Base")])
        await idle()
        add(copy(path, tmp_path / "newer.db"), "Synced").replace(path)
        overview = await memory.read_graph()
        assert (overview["totalEntities"], overview.get("notices")) == (2, None)
    assert rescued(path) == []


@rescues
@pytest.mark.parametrize("mishap", ["deleted", "replaced"])
async def test_an_idle_file_that_goes_is_rescued(path, tmp_path, backup, idle, mishap):
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Former")])
        await idle()
        if mishap == "deleted":
            path.unlink()
            with pytest.raises(StorageError, match=r"deleted or moved.*memory\.rescued-"):
                await memory.read_graph()
        os.replace(shutil.copy(backup, tmp_path / "other.db"), path)
        assert (await memory.read_graph())["totalEntities"] == len(GULLS)
    assert rescued(path) == [{"Former"}]


@on_linux
@pytest.mark.parametrize("flags", [(), ("--read-only",)])
def test_chmod_rewrites_nothing_and_reads_go_on_when_the_disk_is_full(path, flags):
    import resource

    add(path, "Mira")
    with Process(path, *flags) as server:
        assert server.call("read_graph")["totalEntities"] == 1
        before = path.stat()
        path.chmod(0o600)
        assert server.call("read_graph")["totalEntities"] == 1
        wait_until_idle(path)
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, (0, usual[1]))
        path.chmod(0o600)
        assert "notices" not in server.call("read_graph")
        assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
        assert server.call("search_nodes", query="Mira")["total"] == 1
        add(path, "Noor")
        resource.prlimit(server.popen.pid, resource.RLIMIT_FSIZE, usual)
        assert server.call("read_graph")["totalEntities"] == 2
        path.unlink()
    assert rescued(path) == [{"Mira", "Noor"}] * (not flags)


@pytest.mark.parametrize("server_is", idle_or_not)
async def test_copied_aside_purged_and_copied_back(path, tmp_path, backup, request, server_is):
    pause = request.getfixturevalue(server_is) or trio.lowlevel.checkpoint
    graph(copy(backup, path))
    async with serve(path) as memory:
        await memory.read_graph()
        await pause()
        aside = copy(path, tmp_path / "aside.db", "-p")
        purge_database(path)
        copy(aside, path, "-p")
        await memory.create_entities(entities=[entity("After")])
    assert names(path) == GULLS | {"After"}
    assert_sound(path)


def test_a_suspended_holder_of_the_lock_file_holds_up_no_server(path):
    with locked(add(path, "Mira"), 0), Process(path) as server:
        assert "result" in server.reply(1)
        server.call("create_entities", entities=[entity("Noor")])
    assert names(path) == {"Mira", "Noor"}


def test_a_read_can_give_up_on_a_locked_memory(path):
    with closing(connect(add(path, "Mira"))) as db:
        db.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
        with (
            open_backend(options(path, read_only=True), lock_wait=0.01) as backend,
            pytest.raises(StorageError, match="locked"),
            backend.reading(),
        ):
            pass


@pytest.mark.parametrize("flags", [(), ("-p",)])
@pytest.mark.parametrize("servers_are", idle_or_not)
async def test_a_server_goes_on_with_a_file_copied_over_its_own(
    path, backup, request, flags, servers_are
):
    pause = request.getfixturevalue(servers_are) or trio.lowlevel.checkpoint
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Former")])
        await pause()
        copy(backup, path, *flags)
        await memory.create_entities(entities=[entity("After")])
    assert names(path) == GULLS | {"After"}
    assert_sound(path)


@replaces_open_file
def test_a_file_copied_over_two_busy_servers_stays_whole(path, backup):
    with Process(path) as first, Process(path) as second:
        for number, server in enumerate((first, second)):
            server.call("read_graph")
            server.call("create_entities", entities=[entity(f"Former {number}")])
        copy(backup, path)
        first.call("create_entities", entities=[entity("One")])
        second.call("create_entities", entities=[entity("Two")])
    assert names(path) == GULLS | {"One", "Two"}
    assert_sound(path)


@replaces_open_file
async def test_a_server_that_gets_no_call_spoils_nothing(path, backup, never_idle):
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Former")])
        copy(backup, path)
    assert names(path) == GULLS
    assert_sound(path)


@pytest.mark.parametrize("size", [0, 50, 8192, 100_000, -100])
@pytest.mark.parametrize("remedy", ["finish", "restore"])
async def test_half_a_copy_is_left_alone(path, backup, tmp_path, idle, size, remedy):
    (half := tmp_path / "half").write_bytes(backup.read_bytes()[:size])
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Former")])
        await idle()
        copy(half, path)
        with pytest.raises(StorageError, match=r"overwritten.*no whole memory"):
            await memory.create_entities(entities=[entity("Meanwhile")])
        assert path.read_bytes() == half.read_bytes()
        if remedy == "finish":
            copy(backup, path)
        else:
            restore(options(path), backup)
        await memory.create_entities(entities=[entity("After")])
    assert names(path) == GULLS | {"After"}


def test_opening_closing_touching_and_purging_among_busy_writers_loses_nothing(path):
    graph(path)

    def write(server):
        written = [f"{id(server)} {number}" for number in range(100)]
        for name in written:
            server.call("create_entities", entities=[entity(name)])
        return written

    with Process(path) as first, Process(path) as second, ThreadPoolExecutor() as pool:
        first.call("read_graph"), second.call("read_graph")
        writers = [pool.submit(write, server) for server in (first, second)]
        purge_database(path)
        while not all(writer.done() for writer in writers):
            with open_backend(options(path)) as backend, backend.writing():
                os.utime(path)
        written = {name for writer in writers for name in writer.result()}
    assert names(path) == written
    assert_sound(path)
    assert {it.name for it in path.parent.glob("memory.*-[0-9]*")} == set()
