import os
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import pytest

from mms import times
from mms.database import schema
from mms.errors import StorageError
from mms.formats.records import Details, SynonymRecord
from mms.store import databases
from mms.store.locks import locked
from mms.store.open import open_backend
from mms.store.sqlite.migrate import migrate
from mms.store.transfer.import_paths import import_paths
from tests.files.support import (
    GO_GRAPH,
    entity_line,
    graph,
    names,
    notices,
    options,
    records,
    serve,
    write,
    write_go_database,
    write_many,
)
from tests.support.files import connect, contents_of
from tests.support.graphs import entity
from tests.support.process import MMS, Process, run_mms


def test_four_servers_starting_together_migrate_once(tmp_path):
    file = write_many(tmp_path / "memory.json", 1000)
    command = [*MMS, "call", "read_graph", "{}", "--memory", file]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    outputs = [it.communicate() for it in [subprocess.Popen(command, **pipes) for _ in range(4)]]
    assert all('"totalEntities":1000,"totalObservations":5000' in out for out, _ in outputs)
    assert sum(err.count("Migrated 1,000 entities") for _, err in outputs) == 1


def test_a_migration_that_is_killed_begins_again(tmp_path):
    file = write_many(tmp_path / "memory.json", 7000)
    with Process(file) as server:
        while not any(tmp_path.glob(".*.tmp")):
            time.sleep(0.005)
        server.popen.kill()
    assert not (tmp_path / "memory.db").exists()
    assert len(names(file)) == 7000
    assert sorted(contents_of(tmp_path)) == ["memory.db", "memory.json"]


def test_the_handshake_does_not_wait_for_a_long_migration_but_calls_do(tmp_path):
    file = write(tmp_path / "memory.json", entity_line("Mira"), " " * 2_000_000)
    with ExitStack() as migration_elsewhere:
        migration_elsewhere.enter_context(locked(tmp_path / "memory.db", 0))
        with Process(file) as server:
            summary = server.send("read_graph")
            assert server.reply(server.request("ping"))["result"] == {}
            assert not (tmp_path / "memory.db").exists()
            migration_elsewhere.close()
            assert server.result(summary)["totalEntities"] == 1


def test_a_deleted_databases_log_is_not_applied_to_the_next(tmp_path):
    file = write(tmp_path / "memory.json", entity_line("Mira"))
    with Process(file) as server:
        server.call("create_entities", entities=[entity("Only in the log")])
        server.popen.kill()
    (tmp_path / "memory.db").unlink()
    assert names(file) == {"Mira"}


async def test_notices_last_until_their_cause_is_dealt_with(tmp_path):
    file = write(tmp_path / "memory.json", entity_line("Mira"), "garbage")
    async with serve(file) as memory:
        (notice,) = (await memory.read_graph())["notices"]
        assert f"{file} has records that could not be read (1)" in notice
        assert (await memory.read_history())["changes"] == []

        write(file, entity_line("Mira"), entity_line("Noor"))
        (notice,) = (await memory.read_graph())["notices"]
        assert "has changed since it was migrated" in notice

        import_paths(options(file), [file])
        os.utime(file, (1, 1))
        assert "notices" not in await memory.read_graph()


def test_a_folder_that_was_moved_keeps_its_migration(tmp_path):
    (tmp_path / "old").mkdir()
    graph(write(tmp_path / "old/memory.json", entity_line("Mira")))
    file = (tmp_path / "old").rename(tmp_path / "new") / "memory.json"
    with open_backend(options(file)) as backend, backend.reading() as db:
        assert backend.notices(db) == []
        assert backend.copies(db) == [f"{file} (the older server's file)"]


def test_a_file_that_turns_up_beside_its_database_gets_a_notice(tmp_path):
    file = tmp_path / "memory.json"
    assert notices(file) == []
    (notice,) = notices(write(file, entity_line("Mira")))
    assert "never migrated" in notice


@pytest.mark.parametrize("name", ["memory.json", "memory.db"])
def test_read_only_serves_an_old_file_from_a_private_copy(tmp_path, name):
    write(tmp_path / "memory.json", entity_line("Mira"), entity_line("灯台"))
    if name == "memory.db":
        write_go_database(tmp_path / name)
    before = contents_of(tmp_path)
    assert names(tmp_path / "memory.json", read_only=True) == {"Mira", "灯台"}
    assert notices(tmp_path / "memory.json", read_only=True) == []
    assert contents_of(tmp_path) == before


def test_the_migrate_flags(tmp_path):
    file = write(tmp_path / "old.jsonl", entity_line("Mira", "Sails"), "garbage")
    rehearsal = run_mms("--migrate", file, "--dry-run")
    assert "Would migrate 1 entity, 1 observation and 0 relations" in rehearsal.stdout
    assert "unreadable, line 2" in rehearsal.stdout
    assert list(contents_of(tmp_path)) == ["old.jsonl"]

    assert run_mms("--migrate", file).returncode == 0
    assert names(tmp_path / "old.db") == {"Mira"}
    with pytest.raises(StorageError, match="--force"):
        migrate(file, tmp_path / "old.db", dry_run=False, force=False)


def test_force_replaces_a_database_that_was_never_served(tmp_path):
    for name in "Mira", "Noor":
        file = write(tmp_path / "old.jsonl", entity_line(name))
        migrate(file, tmp_path / "new.db", dry_run=False, force=True)
    assert names(tmp_path / "new.db") == {"Noor"}
    assert [names(kept) for kept in tmp_path.glob("new.replaced-*")] == [{"Mira"}]


@pytest.mark.parametrize("is_old", [False, True])
def test_a_go_database_is_kept_and_then_upgraded(tmp_path, is_old):
    path = write_go_database(tmp_path / "memory.db", is_old=is_old)
    assert graph(path) == GO_GRAPH
    with closing(connect(tmp_path / "memory.go-backup")) as kept:
        assert kept.execute("SELECT count(*) FROM observations").fetchone() == (3,)
    assert sorted(contents_of(tmp_path)) == ["memory.db", "memory.go-backup"]


@pytest.mark.parametrize("later", [[], [entity_line("By the official server")]])
def test_migrating_the_file_beside_a_go_database_upgrades_that(tmp_path, later):
    path = write_go_database(tmp_path / "memory.db")
    write(tmp_path / ".memory.json.backup_20250501_100000", entity_line("Stale"))
    file = write(tmp_path / "memory.json", entity_line("Stale"), *later)
    assert "Would upgrade" in migrate(file, path, dry_run=True, force=False).summary
    migrate(file, path, dry_run=False, force=False)
    assert graph(file) == GO_GRAPH
    assert ["has changed since" in it for it in notices(file)] == [True] * len(later)


def test_go_rows_that_are_left_unread_get_a_notice(tmp_path):
    path = write_go_database(tmp_path / "memory.db")
    with closing(connect(path)) as db, db:
        db.execute("INSERT INTO entities (id, name) VALUES (9, '')")
    (notice,) = notices(path)
    assert "memory.go-backup has records that could not be read (1)" in notice


def test_go_dates_meta_uses_and_synonyms_arrive(tmp_path):
    mira, _, keeps, synonym = records(write_go_database(tmp_path / "memory.db"))
    first, second = times.from_iso("2025-05-01T10:00"), times.from_iso("2025-05-02T10:00")
    assert (mira.created_at, mira.updated_at) == (first, second)
    assert (mira.used_at, mira.use_count) == (times.from_iso("2025-06-01"), 4)
    assert mira.details == {
        "Sails on Sundays": Details(first, None, "diary", 0.5, ("sea",)),
        "Born in Tromsø": Details(second),
    }
    assert keeps.created_at == times.from_iso("2025-05-04T10:00")
    assert synonym == SynonymRecord("boat", "skiff")


def test_a_go_database_is_not_upgraded_while_it_is_open(tmp_path, monkeypatch):
    monkeypatch.setattr(databases, "_ALONE_WAIT_SECONDS", 0.05)
    path = write_go_database(tmp_path / "memory.db")
    script = f"""if True:
        import apsw
        db = apsw.Connection({str(path)!r})
        db.execute("INSERT INTO entities (name, entity_type) VALUES ('Only in the log', 'x')")
        input("open\\n")"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as go:
        go.stdout.readline()
        with pytest.raises(StorageError, match="probably the Go server"):
            graph(path)
        go.kill()
    assert names(path) == {"Mira", "灯台", "Only in the log"}


def test_an_older_schema_is_copied_before_it_is_upgraded(tmp_path, monkeypatch):
    path = tmp_path / "memory.db"
    graph(write(tmp_path / "memory.json", entity_line("Mira")))
    step = lambda db: db.execute("CREATE TABLE later (x)")  # noqa: E731
    monkeypatch.setattr(schema, "STEPS", [*schema.STEPS, step])
    monkeypatch.setattr(schema, "VERSION", schema.VERSION + 1)
    assert names(path) == {"Mira"}

    monkeypatch.undo()
    (kept,) = tmp_path.glob("memory.before-upgrade-*.db")
    assert names(kept) == {"Mira"}
    with pytest.raises(StorageError, match="newer mms"):
        graph(path)


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_long_work_shows_a_bar_only_on_a_terminal(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("mms.store.transfer.sources._QUIET_SECONDS", -1)
    graph(write_many(tmp_path / "piped.json", 1))
    assert capsys.readouterr().err == ""
    screen, terminal = os.openpty()
    with open(terminal, "w") as stderr, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stderr)
        graph(write_many(tmp_path / "watched.json", 1))
        assert b"#] 100%" in os.read(screen, 1000)
    os.close(screen)
