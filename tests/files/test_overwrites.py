"""`cp` over a database, and of one, while servers run."""

import itertools
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import apsw
import pytest

from mms.errors import StorageError
from mms.store import sqlite_file
from mms.store.atomic_files import locked
from mms.store.backup import back_up, restore
from mms.store.errors import Locked
from mms.store.import_export import export_to_file, import_file
from mms.store.open import open_backend
from mms.store.sqlite_file import SqliteFile, purge_database
from tests.files.support import graph, names, options, serve, write_many
from tests.support.graphs import entity
from tests.support.process import Process, run_mms

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's file times")

GULLS = {f"Gull {number}" for number in range(300)}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_file, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(sqlite_file, "BRIEF_SECONDS", 0)
    return tmp_path / "memory.db"


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    """Larger than the memory that it replaces, and not in WAL mode."""
    folder = tmp_path_factory.mktemp("backup")
    graph(write_many(folder / "gulls.json", len(GULLS)))
    assert run_mms("backup", "--memory", folder / "gulls.db", folder / "backup.db").returncode == 0
    return folder / "backup.db"


def wait_until_idle(path):
    deadline = time.monotonic() + 30
    while os.path.getsize(f"{path}-wal"):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    with closing(apsw.Connection(str(path))) as db:
        db.execute("BEGIN IMMEDIATE")  # a log that is being cut shows its size before its date
    time.sleep(0.03)  # file times move in ticks


def copy(source, target, *flags):
    """In another process, since closing a database's file here would drop our locks."""
    subprocess.run(["cp", *flags, source, target], check=True)


def assert_sound(path):
    with closing(apsw.Connection(str(path))) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


async def test_a_plain_copy_of_an_idle_memory_is_complete(path, tmp_path):
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("One")])
        wait_until_idle(path)
        copy(path, tmp_path / "copy.db")
    assert names(tmp_path / "copy.db") == {"One"}


async def test_no_command_leaves_a_log_for_an_idle_server(path, tmp_path, backup):
    async with serve(path):
        for command in (
            lambda: back_up(options(path), tmp_path / "copy.db", force=False),
            lambda: export_to_file(options(path), "jsonl", tmp_path / "copy.jsonl"),
            lambda: import_file(options(path), backup, dry_run=False, keep_history=True),
            lambda: restore(options(path), tmp_path / "copy.db"),
            lambda: purge_database(path),
        ):
            command()
            assert os.path.getsize(f"{path}-wal") == 0


@pytest.mark.parametrize("flags", [(), ("-p",)])
def test_servers_go_on_with_a_file_copied_over_theirs(path, backup, flags):
    with Process(path) as first, Process(path) as second, Process(path) as silent:
        for number, server in enumerate((first, second, silent)):
            server.call("create_entities", entities=[entity(f"Former {number}")])
        with Process(path, "--read-only") as reader:
            assert reader.call("read_graph")["totalEntities"] == 3
            wait_until_idle(path)
            copy(backup, path, *flags)
            first.call("create_entities", entities=[entity("One")])
            second.call("create_entities", entities=[entity("Two")])
            for server in (first, second, reader):
                overview = server.call("read_graph")
                assert overview["totalEntities"] == len(GULLS) + 2
                assert "was overwritten" in overview["notices"][-1]
    assert names(path) == GULLS | {"One", "Two"}
    assert_sound(path)
    assert not list(path.parent.glob("*rescued*"))


@pytest.mark.parametrize("next_step", ["exit", "command"])
async def test_a_server_that_gets_no_call_spoils_nothing(path, backup, next_step):
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Former")])
        wait_until_idle(path)
        copy(backup, path)
        if next_step == "command":
            assert run_mms("export", "--memory", path).stdout.count("Gull") == len(GULLS)
    assert names(path) == GULLS
    assert_sound(path)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("size", [0, 50, 8192, 100_000, -100])
@pytest.mark.parametrize("remedy", ["finish", "restore"])
async def test_half_a_copy_is_left_alone(path, backup, tmp_path, size, remedy):
    (half := tmp_path / "half").write_bytes(backup.read_bytes()[:size])
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Former")])
        wait_until_idle(path)
        copy(half, path)
        with pytest.raises(StorageError, match=r"overwritten.*no whole memory"):
            await memory.create_entities(entities=[entity("Meanwhile")])
        assert path.stat().st_size == half.stat().st_size
        if remedy == "finish":
            copy(backup, path)
        else:
            restore(options(path), backup)
        await memory.create_entities(entities=[entity("After")])
    assert names(path) == GULLS | {"After"}


async def test_a_file_moved_into_place_is_still_rescued_after_a_command(path, backup, tmp_path):
    async with serve(path) as memory:
        await memory.create_entities(entities=[entity("Former")])
        wait_until_idle(path)
        os.replace(shutil.copy(backup, tmp_path / "other.db"), path)
        assert run_mms("export", "--memory", path).stdout.count("Gull") == len(GULLS)
    assert [names(it) for it in tmp_path.glob("memory.rescued-*")] == [{"Former"}]


def test_folding_restoring_and_purging_raise_no_alarm(path, backup):
    with Process(path) as first, Process(path) as second, ThreadPoolExecutor() as pool:

        def write(server):
            for number in range(60):
                server.call("create_entities", entities=[entity(f"{id(server)} {number}")])

        first.call("read_graph")
        inode = path.stat().st_ino
        writers = [pool.submit(write, server) for server in (first, second)]
        restore(options(path), backup)
        purge_database(path)
        while not all(writer.done() for writer in writers):
            sqlite_file.checkpoint(path)
            time.sleep(0.002)
        for writer, server in zip(writers, (first, second), strict=True):
            writer.result()
            assert "overwritten" not in str(server.call("read_graph").get("notices"))
        assert path.stat().st_ino == inode


def test_false_alarms_among_busy_writers_lose_nothing(path):
    graph(path)
    alarms = []

    def write(server):
        written = []
        for number in itertools.takewhile(lambda _: len(alarms) < 4, range(5_000)):
            written.append(f"{id(server)} {number}")
            server.call("create_entities", entities=[entity(written[-1])])
            time.sleep(0.01)
        return written

    with Process(path) as first, Process(path) as second, ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, server) for server in (first, second)]
        while not any(writer.done() for writer in writers):
            with open_backend(options(path)) as backend:
                inode = path.stat().st_ino
                sqlite_file.checkpoint(path)
                time.sleep(0.005)
                os.utime(path)
                with backend.reading():
                    alarms += [inode] * (path.stat().st_ino != inode)
        written = {name for writer in writers for name in writer.result()}
    assert len(alarms) >= 4
    assert names(path) == written
    assert_sound(path)
    assert not list(path.parent.glob("*rescued*"))


def test_nobody_opens_the_file_to_write_while_it_is_being_swapped(path):
    graph(path)
    with closing(SqliteFile(path, lock_wait=0)) as backend:
        with locked(path, 0), pytest.raises(Locked), backend.writing():
            pass
        with backend.writing() as db:
            assert db.in_transaction


def test_a_write_that_waited_out_a_false_alarm_goes_to_the_new_file(path, monkeypatch):
    with Process(path) as server:
        server.call("create_entities", entities=[entity("Before")])
        wait_until_idle(path)
        server.call("read_graph")
        path.chmod(0o640)  # alarms a process that starts, but not one that knows the file
        sent = []

        def write_meanwhile(_):
            sent.append(server.send("create_entities", entities=[entity("Meanwhile")]))
            time.sleep(0.1)

        monkeypatch.setattr(sqlite_file, "time", SimpleNamespace(sleep=write_meanwhile))
        graph(path)
        server.result(*sent)
    assert names(path) == {"Before", "Meanwhile"}
    assert path.stat().st_mode & 0o777 == 0o640
