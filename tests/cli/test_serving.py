import signal
import subprocess
import sys

import pytest

from mms.version import VERSION
from tests.cli.running import call, mms, unix_only
from tests.support.process import Process

ADA = {"name": "Ada", "entityType": "person", "observations": ["Likes tea"]}


def test_version():
    assert mms("-v").stdout == f"mms {VERSION}\n"


def test_a_bad_value_exits_with_2_and_a_bad_file_with_1(tmp_path):
    (tmp_path / "notes.db").write_text("not a database" * 100)
    for words, status, named in (
        (["--port", "x"], 2, "--port"),
        (["-m", "${NOT_SET_ANYWHERE}/a.db"], 2, "NOT_SET_ANYWHERE"),
        (["-m", tmp_path / "notes.db"], 1, "notes.db"),
    ):
        done = mms(*words, status=status)
        [line] = done.stderr.splitlines()
        assert named in line
        assert done.stdout == ""


def test_the_end_of_input_waits_for_calls_already_sent(tmp_path):
    with Process(tmp_path / "a.db") as server:
        server.send("create_entities", entities=[ADA])
    assert server.popen.returncode == 0
    assert call(tmp_path / "a.db", "open_nodes", names=["Ada"])["entities"] == [ADA]


@unix_only
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_the_store_and_exits_with_0(tmp_path, number):
    with Process(tmp_path / "a.db") as server:
        server.call("create_entities", entities=[ADA])
        server.popen.send_signal(number)
        assert server.popen.wait() == 0
    assert {path.name for path in tmp_path.iterdir()} == {"a.db", "a.db.snapshots"}


def test_the_service_is_imported_without_the_tools():
    code = "import sys, mms.api.service; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    later = ("mms.api.tools.", "mms.search.results", "mms.briefing", "mms.graph.writes")
    assert not [name for name in done.stdout.split() if name.startswith(later)]


def test_stdio_imports_nothing_heavy(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "mms", "-m", tmp_path / "a.db"]
    log = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "trio" in imported
    assert not imported & {"pydantic", "mcp_types", "hypercorn", "h11", "authlib", "argparse"}
    assert not imported & {"mms.cli.browsing", "mms.cli.terminal", "mms.cli.http", "mms.formats"}
