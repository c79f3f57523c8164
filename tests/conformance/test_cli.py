import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from xml.etree import ElementTree

import pytest

from conformance.checks import CHECKS
from conformance.cli import main
from tests.conformance.faults import on, versioned, when
from tests.conformance.running import command_line, small_command
from tests.conformance.small_http import serving
from tests.support.process import ROOT


def test_a_failure_shows_what_was_sent_expected_and_received(tmp_path):
    arguments = [
        "--stdio",
        small_command("jsonrpc/unknown-method", tmp_path),
        "-k",
        "unknown-method",
    ]
    done = subprocess.run(
        [
            sys.executable,
            "-m",
            "conformance",
            *arguments,
            "--revision",
            "2025-11-25",
            "--revision",
            "2024-11-05",
        ],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.splitlines() == [
        "== 2025-11-25: 0 passed, 1 failed, 0 warned, 0 skipped",
        "== 2024-11-05: 0 passed, 1 failed, 0 warned, 0 skipped",
        "",
        "FAIL  jsonrpc/unknown-method  (MUST, JSON-RPC 2.0 section 5.1)",
        "      rule      A request for an unknown method gets error -32601.",
        '      sent      {"jsonrpc":"2.0","id":2,"method":"no/zqxconformancezqx"}',
        "      expected  error -32601",
        '      received  {"jsonrpc":"2.0","id":2,"error":{"code":-32603,"message":"broken"}}',
        "      in        2025-11-25, 2024-11-05",
        "",
        "small 1 on stdio: 1 check ran; in all revisions, 0 passed, 2 failed, 0 warned, 0 skipped."
        " FAILED.",
    ]


@pytest.mark.parametrize(
    ("fault", "status", "verdict", "failures"),
    [
        ("", 0, "pass", "0"),
        ("prompts/unknown-prompt", 0, "warn", "0"),
        ("prompts/get", 1, "fail", "1"),
    ],
)
def test_reports_agree_with_the_exit_status(fault, status, verdict, failures, tmp_path):
    name = fault or "prompts/list"
    files = ["--json", str(tmp_path / "r.json"), "--junit", str(tmp_path / "r.xml")]
    selection = ["--revision", "2025-06-18", "-k", name, "-k", "memory/unicode"]
    assert main(["--stdio", small_command(fault, tmp_path), *selection, *files]) == status

    document = json.loads((tmp_path / "r.json").read_text())
    assert document["exitStatus"] == status
    assert [(r["name"], r["status"]) for r in document["results"]] == [
        (name, verdict),
        ("memory/unicode", "skip"),
    ]
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert suite.attrib == {
        "name": "2025-06-18",
        "tests": "2",
        "failures": failures,
        "errors": "0",
        "skipped": "1",
    }


def test_a_run_in_which_everything_is_skipped_does_not_pass(tmp_path, capsys):
    assert main(["--stdio", small_command("", tmp_path), "-k", "memory/unicode"]) == 2
    assert "needs --allow-writes" in capsys.readouterr().out


def test_a_revision_that_was_asked_for_has_to_be_offered():
    with serving() as server:
        server.mcp.tamper = versioned("initialize", "2025-06-18")
        arguments = ["--url", f"{server.url}/mcp", "-k", "lifecycle/ping"]
        assert main(arguments) == 0
        assert main([*arguments, "--revision", "2025-06-18", "--revision", "2025-11-25"]) == 2


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has .cmd files")
def test_a_launcher_is_found_without_its_extension(tmp_path, monkeypatch):
    (tmp_path / "launch.cmd").write_text("@" + small_command("", tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert main(["--stdio", "launch", "-k", "modern/discover"]) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_what_the_server_started_ends_with_it(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    line = f"exec 3>{pipe}; sleep 600 >&3 2>&3 & exec {small_command('', tmp_path)}"
    assert main(["--stdio", command_line(["sh", "-c", line]), "-k", "modern/discover"]) == 0
    os.set_blocking(reader, True)
    with open(reader, "rb") as file:
        assert file.read() == b""  # which returns only once `sleep` has let go of the pipe


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(
    ("ending", "during"), [(signal.SIGTERM, "create_entities"), (signal.SIGINT, "delete_relations")]
)
def test_a_signal_leaves_no_entity_behind(ending, during):
    """It comes in the middle of a check, or of the cleaning up after one."""

    def signal_the_suite(_, sent):
        suite.send_signal(ending)
        time.sleep(0.1)
        return sent

    with serving() as server:
        server.mcp.tamper = when(on("tools/call", during), signal_the_suite)
        selection = ["-k", "memory/create-relations", "--allow-writes", "--timeout", "5"]
        with subprocess.Popen(
            [sys.executable, "-m", "conformance", "--url", f"{server.url}/mcp", *selection],
            cwd=ROOT,
            preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
        ) as suite:
            assert suite.wait() == 130
    assert during in server.mcp.calls
    assert server.mcp.memory.entities == {}


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("no-such-program-anywhere", "[WinError 2]" if os.name == "nt" else "No such file"),
        (command_line([sys.executable, "-Sc", "import sys; sys.exit('no config')"]), "no config"),
        (
            command_line([sys.executable, "-Sc", "import time; time.sleep(600)"]),
            "nothing within 0.1 s",
        ),
    ],
)
def test_a_command_that_does_not_serve(command, said, capsys):
    timeout = "0.1" if "sleep" in command else "30"
    assert main(["--stdio", command, "--timeout", timeout]) == 2
    assert said in capsys.readouterr().out


@pytest.mark.parametrize("flag", ["--url", "--sse"])
@pytest.mark.parametrize("listening", [False, True])
def test_a_port_that_does_not_serve(flag, listening, capsys):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        assert main([flag, f"http://127.0.0.1:{port.getsockname()[1]}/", "--timeout", "0.1"]) == 2
    assert "could not connect" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "name a server"),
        (["--stdio", " "], "empty"),
        (["--stdio", "a 'b"], "cannot split"),
        (["--url", "localhost:8080/mcp"], "not an http"),
        (["--stdio", "x", "-k", "no such check"], "no check matches"),
        (["--stdio", "x", "-k", "session/"], "no check matches"),
        (["--stdio", "x", "--timeout", "nan"], "above 0"),
        (["--stdio", "x", "--bearer", "Bearer x"], "without the word"),
        (["--stdio", "x", "--json", "/no/such/folder/r.json"], "folder that exists"),
    ],
)
def test_bad_arguments(arguments, said, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert said in capsys.readouterr().err


def test_list_gives_level_revisions_rule_and_place(capsys):
    assert main(["--list", "-k", "stdio/split"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "stdio/split-message  (MUST; all revisions; stdio)",
        "    A message that arrives in pieces, cut inside a character, is read whole.",
        "    basic/transports#stdio, later basic/transports/stdio",
    ]


def test_the_manual_counts_each_group_rightly():
    rows = re.findall(
        r"^\| (`[^|]+`) \| (\d+) \|",
        (ROOT / "docs/conformance.md").read_text(encoding="utf-8"),
        re.M,
    )
    groups = Counter(check.name.partition("/")[0] for check in CHECKS)
    for listed, number in rows:
        assert sum(groups.pop(group) for group in re.findall(r"`(\w+)/`", listed)) == int(number), (
            listed
        )
    assert not groups
