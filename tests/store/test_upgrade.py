"""Upgrading a memory that servers of the real 0.1.0 have open."""

import io
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.files.support import names, serve, write_go_database
from tests.support import process
from tests.support.files import connect, contents_of
from tests.support.graphs import entity
from tests.support.process import ROOT, Process, run_mms

RELEASE = "2d426db"


@pytest.fixture
def old_server(tmp_path_factory, monkeypatch):
    """0.1.0 needs no package that we lack, so its source is run as it is."""
    try:
        command = ["git", "-C", ROOT, "archive", RELEASE, "mms", "VERSION"]
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs the repository's history")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(folder)
    start = f"import sys, runpy; sys.path.insert(0, {str(folder)!r}); "
    start += "runpy.run_module('mms', run_name='__main__')"
    monkeypatch.setattr(process, "MMS", [sys.executable, "-c", start])
    return Process


def refusal(server, tool, **arguments):
    result = server.reply(server.send(tool, **arguments))["result"]
    return result["content"][0]["text"] if result.get("isError") else None


@pytest.mark.skipif(sys.platform == "win32", reason="there the upgrade waits for them to end")
async def test_older_servers_lose_no_write_and_then_refuse_every_call(tmp_path, old_server):
    path = tmp_path / "memory.db"
    with old_server(path) as busy, old_server(path) as quiet, ThreadPoolExecutor() as pool:
        busy.call("create_entities", entities=[entity("Ash", "Lives in Oslo", "Has a zebrafish")])
        deletions = [{"entityName": "Ash", "observations": ["Has a zebrafish"]}]
        quiet.call("delete_observations", deletions=deletions, permanent=True)
        assert b"zebrafish" in b"".join(contents_of(tmp_path).values())

        def write_until_refused():
            number = 0
            while not (message := refusal(busy, "create_entities", entities=[entity(str(number))])):
                number += 1
            return number, message

        writing = pool.submit(write_until_refused)
        async with serve(path) as memory:
            await memory.create_entities(entities=[entity("New")])
            acknowledged, message = writing.result()
            assert "Upgrade mms" in message
            for server in busy, quiet:
                assert "Upgrade mms" in refusal(server, "open_nodes", names=["Ash"])
                assert "Upgrade mms" in refusal(server, "create_entities", entities=[entity("X")])
            assert b"zebrafish" not in contents_of(tmp_path)["memory.db"]
            await memory.create_entities(entities=[entity("Newer")])
    written = {"Ash", *map(str, range(acknowledged))}
    assert names(path) == written | {"New", "Newer"}
    (kept,) = tmp_path.glob("memory.*-[0-9]*")
    assert "before-upgrade" in kept.name
    assert names(kept, read_only=True) == written


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses")
def test_windows_refuses_once_while_the_file_is_open_and_upgrades_afterwards(tmp_path):
    path = shutil.copyfile(ROOT / "tests/fixtures/0.1.0/memory.db", tmp_path / "memory.db")
    words = "call", "create_entities", '{"entities": [{"name": "New", "entityType": "x"}]}'
    with closing(connect(path)) as older:
        older.execute("PRAGMA journal_mode = WAL").fetchall()
        older.execute("SELECT * FROM state").fetchall()
        refused = run_mms(*words, "--memory", path)
    assert (refused.returncode, refused.stderr.count("probably an older mms")) == (1, 1)
    assert "Upgraded" in run_mms(*words, "--memory", path).stderr
    assert "New" in names(path)


def test_a_command_reports_a_refused_upgrade_once_and_a_server_logs_it(tmp_path, capfd):
    path = write_go_database(tmp_path / "memory.db")
    with closing(connect(path)) as go:
        # A small file would be refused before the store opens.
        go.execute("CREATE TABLE padding AS SELECT zeroblob(1100000)")
        go.execute("PRAGMA wal_checkpoint").fetchall()
        command = run_mms("undo", "1", "--memory", path)
        with Process(path) as server:
            assert "the Go server" in refusal(server, "read_graph")
    assert (command.returncode, command.stderr.count("the Go server")) == (1, 1)
    assert capfd.readouterr().err.count("the Go server") == 1
