import json
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib

import pytest

from mms.cli import semantic
from mms.cli.setup import hooks, jsonc
from mms.cli.setup.clients import claude_desktop_file, known_clients
from mms.cli.setup.launch import FOLDER_VARIABLES, Launch
from mms.errors import StorageError, UsageError
from tests.cli.running import call, mms, run_here, unix_only

SCRIPT = shutil.which("mms", path=sysconfig.get_path("scripts"))
OURS = {"command": SCRIPT, "args": []}
OFFICIAL = {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]}
TWICE = '{"mcpServers": {"git": {}}, "mcpServers": {"time": {}}}'
ADA = {"name": "Ada", "entityType": "person", "observations": ["Likes tea"]}


def from_claude_command(text):
    words = shlex.split(text)
    assert words[:6] == ["claude", "mcp", "add", "--scope", "user", "memory"]
    command, *arguments = words[words.index("--") + 1 :]
    return {"command": command, "args": arguments}


def from_list(words):
    return {"command": words[0], "args": words[1:]}


READERS = {
    "claude-desktop": lambda text: json.loads(text)["mcpServers"]["memory"],
    "cursor": lambda text: json.loads(text)["mcpServers"]["memory"],
    "vscode": lambda text: json.loads(text)["servers"]["memory"],
    "codex": lambda text: tomllib.loads(text)["mcp_servers"]["memory"],
    "claude-code": from_claude_command,
    "gemini": lambda text: json.loads(text)["mcpServers"]["memory"],
    "opencode": lambda text: from_list(json.loads(text)["mcp"]["memory"]["command"]),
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


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, with a repository in it as the working directory."""
    home = tmp_path / "home"
    (home / "repo/.git").mkdir(parents=True)
    monkeypatch.chdir(home / "repo")
    for variable in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(home))
    for variable in (
        "XDG_CONFIG_HOME",
        *FOLDER_VARIABLES,
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
    ):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("PATH", os.path.dirname(SCRIPT))
    monkeypatch.setattr(sys, "argv", [SCRIPT])
    return home


def setup(*words, **variables):
    run_here("setup", *words, **variables)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def files(home):
    found = (it for it in home.rglob("*") if it.is_file() and "before-mms" not in it.name)
    return {it.relative_to(home).as_posix(): it.read_bytes().decode() for it in found}


@pytest.mark.parametrize("scope", [[], ["--project"], ["--url", "https://m.example"]], ids=str)
@pytest.mark.parametrize("client", READERS)
def test_twice_is_once_and_remove_leaves_nothing(home, client, scope, capsys):
    words = [client, "--hooks", "--write", *scope]
    if client == "claude-desktop" and scope:
        with pytest.raises(UsageError, match="Claude Desktop"):
            setup(*words)
        return
    setup(*words, MMS_AUTH_BEARER="SECRET")
    once = files(home)
    assert all(name.startswith("repo/") == ("--project" in scope) for name in once)
    assert "SECRET" not in str(once)
    assert ("MMS_AUTH_BEARER" in str(once)) == ("--url" in scope)
    assert (" hook " in str(once)) == (client not in ("claude-desktop", "opencode"))
    setup(*words, MMS_AUTH_BEARER="SECRET")
    assert files(home) == once
    assert "already" in capsys.readouterr().out
    setup()
    assert 'connected as "memory"' in capsys.readouterr().out
    setup(client, "--remove", *scope[: "--project" in scope])
    assert [it for it in home.rglob("*") if it.is_file()] == []


GEMINI = """\
// Mine.
{
    "theme": "夜", // a comment with "quotes" and }
    "hooks": {
        "enabled": true,
        "SessionStart": [
            {"hooks": [{"type": "command", "command": "echo mms hook"}]} /* last */
        ]
    },
    "mcpServers": {
        "git": {"command": "git-mcp", "args": ["http://a//b"]} // keep
    }
}
"""
CODEX = """\
# Mine.
model = "o9"  # the best

[mcp_servers.git]
command = "git-mcp"  # keep

[projects."/a b"]
trust_level = "trusted"
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("client", "file", "text"),
    [
        ("gemini", ".gemini/settings.json", GEMINI),
        ("codex", ".codex/config.toml", CODEX),
        ("codex", ".codex/config.toml", "mcp_optional_startup_grace_ms = 5\n"),
        ("codex", ".codex/config.toml", 'mcp_servers = {git = {command = "g"}}\n'),
        ("codex", ".codex/config.toml", 'mcp_servers.git.command = "g"\nmodel = "o9"\n'),
        (
            "codex",
            ".codex/config.toml",
            '[mcp_servers.a]\nurl = "a"\n[b]\n[mcp_servers.c]\nurl = "c"\n',
        ),
        ("opencode", ".config/opencode/opencode.jsonc", '{\n\t"model": "a", // mine\n}\n'),
    ],
    ids=lambda it: it[:12],
)
def test_comments_and_other_settings_survive(home, client, file, text, newline):
    path = put(home / file, text := text.replace("\n", newline))
    read = tomllib.loads if client == "codex" else jsonc.loads
    setup(client, "--hooks", "--write")
    after = path.read_bytes().decode()
    value, key = read(after), known_clients()[client].servers_key
    assert SCRIPT in value[key].pop("memory")["command"]
    assert value[key] == read(text).get(key, {})
    assert value.get("model") == read(text).get("model")
    assert after.count("\n") == after.count(newline)
    setup(client, "--remove")
    assert path.read_bytes().decode().split() == text.split()


def test_a_comment_stays_above_the_section_that_it_is_about(home):
    mine, later = '[mcp_servers.a]\nurl = "a"\n\n# Fast\n[b]\nx = 1\n', "\n# Slow\n[c]\nx = 2\n"
    path = put(home / ".codex/config.toml", mine)
    setup("codex", "--write")
    assert mine in path.read_text()
    put(path, path.read_text() + later)
    setup("codex", "--remove")
    assert path.read_text().lstrip() == mine + later


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_a_second_run_keeps_the_order_of_the_flags(home, client):
    words = client, "--hooks", "--write", "-m", str(home / "a.jsonl"), "--storage", "jsonl"
    setup(*words)
    first = files(home)
    setup(*words)
    assert files(home) == first


def test_codex_is_told_to_wait_and_gets_small_replies(home, capsys):
    path = put(home / ".codex/config.toml", CODEX)
    setup("codex", "--hooks", "--write")
    value = tomllib.loads(path.read_text())
    assert value["mcp_optional_startup_grace_ms"] == 15_000
    assert value["mcp_servers"]["memory"]["args"] == ["--max-reply-bytes", "10000"]
    assert "/hooks" in capsys.readouterr().out


def test_nothing_is_written_unless_every_file_can_be(home):
    put(home / ".claude/settings.json", "// Claude Code would ignore this file.\n{}")
    with pytest.raises(StorageError, match="left as it is"):
        setup("claude-code", "--hooks", "--write")
    assert list(files(home)) == [".claude/settings.json"]


@pytest.mark.parametrize(
    "content",
    ['{"a": 1,,}', "{} /", "[]", '{"mcpServers": []}', "[" * 100_000, '"\\' * 100_000, TWICE],
    ids=len,
)
def test_a_file_that_cannot_be_parsed_is_untouched(home, content):
    path = put(home / ".cursor/mcp.json", content)
    with pytest.raises(StorageError, match="left as it is"):
        setup("cursor", "--write")
    assert path.read_text() == content
    assert os.listdir(path.parent) == ["mcp.json"]


def servers_after(home, old, *words):
    path = put(home / ".cursor/mcp.json", json.dumps({"mcpServers": {"memory": old}}))
    setup("cursor", "--write", *words)
    return json.loads(path.read_text())["mcpServers"]


def test_an_older_servers_entry_keeps_its_memory_file(home):
    env = {"env": {"MEMORY_FILE_PATH": "~/memory.json"}}
    assert servers_after(home, OFFICIAL | env, "--hooks") == {"memory": OURS | env}
    assert "~/memory.json" in (home / ".cursor/hooks.json").read_text()
    go = {"command": "memory-mcp-server-go", "args": ["-memory=~/a.json", "-auto-migrate=false"]}
    assert servers_after(home, go) == {
        "memory": OURS | {"args": ["--memory", "~/a.json", "--auto-migrate=false"]}
    }


@pytest.mark.parametrize(
    "old",
    [
        OURS,
        OURS | {"args": ["--space", "work", "--read-only"]},
        OFFICIAL | {"env": {"MEMORY_FILE_PATH": "~/mine.jsonl"}},
    ],
)
def test_an_entry_never_changes_its_memory(home, old, capsys):
    servers = servers_after(home, old, "-m", "memory.jsonl")
    team = OURS | {"args": ["--memory", str(home / "repo/memory.jsonl")]}
    assert servers == {"memory": old, "memory-repo": team}
    assert "second entry" in capsys.readouterr().out
    setup("cursor", "--write", "-m", "memory.jsonl")
    assert "already" in capsys.readouterr().out
    setup("cursor", "--remove", "-m", "memory.jsonl")
    assert json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"] == {"memory": old}


def test_an_entry_for_the_same_memory_keeps_its_other_choices(home):
    old = {"command": "mms", "args": ["-m", "~/a.db", "--read-only"], "disabled": False}
    assert servers_after(home, old, "-m", home / "a.db") == {
        "memory": OURS
        | {"args": ["--memory", str(home / "a.db"), "--read-only"], "disabled": False}
    }


@unix_only
def test_the_entry_and_its_hooks_use_the_shells_folders(home, monkeypatch):
    folders = {name: str(home / "my folders") for name in FOLDER_VARIABLES}
    for name, folder in folders.items():
        monkeypatch.setenv(name, folder)
    setup("claude-code", "--write", "--hooks")
    assert json.loads(files(home)[".claude.json"])["mcpServers"]["memory"]["env"] == folders
    assert all(
        f"{name}={it}" in files(home)[".claude/settings.json"] for name, it in folders.items()
    )
    setup("claude-code", "--remove")
    assert files(home) == {}


def test_hooks_follow_the_entry_to_its_server(home):
    setup("claude-code", "--write", "--url", "https://m.example")
    entry = files(home)[".claude.json"]
    setup("claude-code", "--write", "--hooks")
    assert files(home)[".claude.json"] == entry
    assert "hook --url https://m.example/mcp" in files(home)[".claude/settings.json"]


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
def test_an_entry_whose_memory_would_be_left_behind_stays(home, old):
    assert servers_after(home, old) == {"memory": old, "memory-mms": OURS}
    setup("cursor", "--write")
    setup("cursor", "--remove")
    assert json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"] == {"memory": old}


def test_no_other_server_is_written_over(home):
    others = {"memory": OFFICIAL, "memory-mms": {"url": "https://memory.example/mcp"}}
    path = put(home / ".cursor/mcp.json", json.dumps({"mcpServers": others}))
    setup("cursor", "--write")
    assert json.loads(path.read_text())["mcpServers"] == others | {"memory-mms-mms": OURS}


@unix_only
def test_a_linked_file_stays_linked_and_keeps_its_mode(home):
    target, link = put(home / "dotfile.json", ""), home / ".claude.json"
    target.chmod(0o640)
    link.symlink_to(target)
    setup("claude-code", "--write")
    assert json.loads(target.read_text()) == {"mcpServers": {"memory": OURS}}
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o640


def test_a_projects_entry_works_in_any_folder_of_another_clone(home):
    put(home / "repo/docs/team.jsonl", json.dumps({"type": "entity"} | ADA))
    setup("claude-code", "--project", "--hooks", "--write", "-m", "docs/team.jsonl")
    assert str(home) not in str(files(home))
    assert SCRIPT not in str(files(home))
    clone = shutil.copytree(home / "repo", home / "clone")
    entry = json.loads((clone / ".mcp.json").read_text())["mcpServers"]["memory-project"]
    assert entry["command"] == "mms"
    assert served_by(entry | {"command": SCRIPT}, clone / ".claude") == [ADA]
    assert not list(clone.rglob("team.db"))
    with pytest.raises(UsageError, match="other machines"):
        setup("claude-code", "--project", "-m", home.parent / "elsewhere.db")


def test_setup_alone_shows_the_command_for_what_is_not_connected(home, capsys):
    (home / ".codex").mkdir()
    put(home / ".cursor/mcp.json", json.dumps({"mcpServers": {"memory": {"command": "/no/mms"}}}))
    put(home / ".gemini/settings.json", "{")
    setup()
    codex, *cursor, gemini, absent = capsys.readouterr().out.splitlines()
    assert codex.endswith("not connected: mms setup codex --hooks --write")
    assert "/no/mms is gone" in cursor[1]
    assert "not valid JSON" in gemini
    assert "claude-code" in absent


def test_claude_desktop_from_the_windows_store_has_its_own_file(tmp_path):
    roaming, local = tmp_path / "Roaming", tmp_path / "Local"
    plain = roaming / "Claude/claude_desktop_config.json"
    packaged = local / "Packages/Claude_pzs8/LocalCache/Roaming/Claude" / plain.name
    assert claude_desktop_file(roaming, str(local)) == plain
    packaged.parent.mkdir(parents=True)
    assert claude_desktop_file(roaming, str(local)) == packaged
    put(plain, "{}")
    put(packaged, "{}")
    assert claude_desktop_file(roaming, str(local)) == packaged


def test_a_hook_on_windows_suits_the_clients_shell():
    launch = Launch([r"C:\Ada L\mms.exe"], {"memory": r"C:\m.db", "read_only": "true"}, {})
    codex, gemini = (known_clients()[name].hooks for name in ("codex", "gemini"))
    line = '"C:/Ada L/mms.exe" hook --memory C:/m.db'
    assert hooks.command_line(launch, codex, is_windows=True) == f"{line} || exit 0"
    assert hooks.command_line(launch, gemini, is_windows=True) == f"& {line} ; exit 0"


def test_an_unknown_client_is_refused():
    assert "claude-code" in mms("setup", "claude", status=2).stderr


@pytest.mark.parametrize(("module", "is_missing"), [("json", False), ("not_installed", True)])
def test_setup_says_when_the_semantic_extra_is_missing(
    home, monkeypatch, capsys, module, is_missing
):
    monkeypatch.setattr(semantic, "EXTRA", {module: "package"})
    run_here("setup", "cursor", "--semantic", "--write")
    assert ("will not start yet" in capsys.readouterr().out) == is_missing
