import json
import os
import shlex
import shutil
import subprocess
import sysconfig
import tomllib

import pytest

from mms.cli.client_files import add_server
from mms.errors import StorageError
from tests.cli.running import call, mms, unix_only

SCRIPT = shutil.which("mms", path=sysconfig.get_path("scripts"))
OURS = {"command": "/opt/bin/mms", "args": []}
OFFICIAL = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]}
TWICE = '{"mcpServers": {"git": {}}, "mcpServers": {"time": {}}}'
ADA = {"name": "Ada", "entityType": "person", "observations": ["Likes tea"]}


def from_claude_command(text):
    words = shlex.split(text)
    assert words[:6] == ["claude", "mcp", "add", "--scope", "user", "memory"]
    command, *arguments = words[words.index("--") + 1 :]
    return {"command": command, "args": arguments}


READERS = {
    "claude-desktop": lambda text: json.loads(text)["mcpServers"]["memory"],
    "cursor": lambda text: json.loads(text)["mcpServers"]["memory"],
    "vscode": lambda text: json.loads(text)["servers"]["memory"],
    "codex": lambda text: tomllib.loads(text)["mcp_servers"]["memory"],
    "claude-code": from_claude_command,
}


def served_by(entry, folder):
    """The entities of the server that the entry starts, as a desktop app would start it."""
    messages = [
        {"method": "initialize", "params": {"protocolVersion": "2025-11-25", "capabilities": {}}},
        {"method": "tools/call", "params": {"name": "read_graph", "arguments": {"mode": "full"}}},
    ]
    needed = {"SYSTEMROOT": os.environ.get("SYSTEMROOT", ""), "HOME": str(folder)}
    replies = subprocess.run(
        [entry["command"], *entry["args"]],
        input="".join(
            json.dumps({"jsonrpc": "2.0", "id": n} | it) + "\n" for n, it in enumerate(messages)
        ).encode(),
        stdout=subprocess.PIPE,
        cwd=folder,
        env={"PATH": "", **needed, **entry.get("env", {})},
        check=True,
    )
    return json.loads(replies.stdout.splitlines()[-1])["result"]["structuredContent"]["entities"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("setup") / "Ada's 記憶 😀"
    call(folder / "notes.db", "create_entities", entities=[ADA])
    return folder


@pytest.mark.parametrize("client", READERS)
def test_the_entry_works_from_elsewhere_with_an_empty_path(project, tmp_path, client):
    if client == "claude-code" and os.name != "posix":
        pytest.skip("reads the command as a Unix shell would")
    command = [SCRIPT, "setup", client, "-m", "notes.db"]
    printed = subprocess.run(command, cwd=project, capture_output=True, check=True).stdout
    assert served_by(READERS[client](printed.decode()), tmp_path) == [ADA]


@unix_only
def test_the_entry_for_a_space_keeps_its_folder_and_flags(tmp_path):
    call(tmp_path / "data/mms/work.db", "create_entities", entities=[ADA])
    done = mms("setup", "codex", "--read-only", MMS_SPACE="work", XDG_DATA_HOME=tmp_path / "data")
    entry = tomllib.loads(done.stdout)["mcp_servers"]["memory-work"]
    assert "--read-only" in entry["args"]
    (tmp_path / "mms.py").write_text("raise SystemExit('a project of the same name')")
    assert served_by(entry, tmp_path) == [ADA]


def test_write_keeps_the_rest_and_a_copy(project, tmp_path):
    path = tmp_path / ".cursor/mcp.json"
    path.parent.mkdir()
    rest = {"theme": "夜", "mcpServers": {"git": {"command": "git-mcp"}}}
    before = json.dumps(rest, ensure_ascii=False).encode("utf-8-sig")
    path.write_bytes(before)
    words = ("setup", "cursor", "--write", "-m", project / "notes.db")
    mms(*words, HOME=tmp_path, USERPROFILE=tmp_path)
    assert "already" in mms(*words, HOME=tmp_path, USERPROFILE=tmp_path).stdout
    after = json.loads(path.read_bytes())
    assert served_by(after["mcpServers"].pop("memory"), tmp_path) == [ADA]
    assert after == rest
    assert [copy.read_bytes() for copy in path.parent.iterdir() if copy != path] == [before]


@pytest.mark.parametrize(
    "content",
    ['{"a": 1,}', "// mine\n{}", "[]", '{"mcpServers": []}', "[" * 100_000, TWICE],
    ids=len,
)
def test_a_file_that_cannot_be_parsed_is_untouched(tmp_path, content):
    path = tmp_path / "mcp.json"
    path.write_text(content)
    with pytest.raises(StorageError, match="left as it is"):
        add_server(path, "memory", OURS)
    assert path.read_text() == content
    assert os.listdir(tmp_path) == ["mcp.json"]


def servers_after(tmp_path, old, new=OURS):
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps({"mcpServers": {"memory": old}}))
    add_server(path, "memory", new)
    return json.loads(path.read_text())["mcpServers"]


def test_an_older_servers_entry_keeps_its_memory_file(tmp_path):
    env = {"env": {"MEMORY_FILE_PATH": "~/memory.json"}}
    assert servers_after(tmp_path, OFFICIAL | env) == {"memory": OURS | env}
    go = {"command": "memory-mcp-server-go", "args": ["-memory=~/a.json", "-auto-migrate=false"]}
    assert servers_after(tmp_path, go) == {
        "memory": OURS | {"args": ["--memory", "~/a.json", "--auto-migrate=false"]}
    }


def test_a_new_choice_of_memory_replaces_only_that(tmp_path):
    old = {"command": "mms", "args": ["--space", "work", "--read-only"], "disabled": False}
    new = OURS | {"args": ["--memory", "/a.db"]}
    assert servers_after(tmp_path, old, new) == {
        "memory": OURS | {"args": ["--memory", "/a.db", "--read-only"], "disabled": False}
    }


@pytest.mark.parametrize(
    "old",
    [
        OFFICIAL,
        OFFICIAL | {"env": {"MEMORY_FILE_PATH": "beside-the-package.json"}},
        {"command": "docker", "args": ["run"], "env": {"MEMORY_FILE_PATH": "/app/memory.json"}},
        {"command": "cmd", "args": ["/c", "docker", "run"], "env": {"MEMORY_FILE_PATH": "/a.json"}},
        {"command": "go", "args": ["-m", "/a.json", "-x"], "env": {"MEMORY_FILE_PATH": "/b.json"}},
        {"command": "mms", "args": 5},
        {"url": "https://memory.example/mcp"},
        "a comment",
    ],
)
def test_an_entry_whose_memory_would_be_left_behind_stays(tmp_path, old):
    assert servers_after(tmp_path, old) == {"memory": old, "memory-mms": OURS}


def test_no_other_server_is_written_over(tmp_path):
    path = tmp_path / "mcp.json"
    others = {"memory": OFFICIAL, "memory-mms": {"url": "https://memory.example/mcp"}}
    path.write_text(json.dumps({"mcpServers": others}))
    add_server(path, "memory", OURS)
    assert json.loads(path.read_text())["mcpServers"] == others | {"memory-mms-mms": OURS}


@unix_only
def test_a_linked_file_stays_linked_and_keeps_its_mode(tmp_path):
    target, link = tmp_path / "dotfile.json", tmp_path / "mcp.json"
    target.touch()
    target.chmod(0o640)
    link.symlink_to(target)
    add_server(link, "memory", OURS)
    assert json.loads(target.read_text()) == {"mcpServers": {"memory": OURS}}
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640


def test_write_is_refused_for_clients_whose_files_mms_does_not_know(tmp_path):
    assert "--write is for" in mms("setup", "codex", "--write", status=2, HOME=tmp_path).stderr
    assert "claude-code" in mms("setup", "claude", status=2).stderr
