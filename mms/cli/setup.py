"""`mms setup`: the entry that makes a client start this mms on this memory."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from mms.cli.arguments import command, operand, switch
from mms.cli.client_files import (
    AS_MODULE,
    Entry,
    add_server,
    claude_desktop_file,
    cursor_file,
)
from mms.cli.memory import memory_options
from mms.cli.settings import FLAGS, SEMANTIC, Settings
from mms.cli.spellings import as_words, did_you_mean
from mms.cli.terminal import printable, remark
from mms.errors import UsageError
from mms.store.paths import expand_path, locate

_CLIENTS = ("claude-desktop", "claude-code", "cursor", "vscode", "codex")
_WRITABLE = {"claude-desktop": claude_desktop_file, "cursor": cursor_file}


@command(
    "mms setup claude-desktop --write",
    "read_only",
    *SEMANTIC,
    "history_days",
    client=operand("CLIENT"),
    write=switch("merge the entry into the client's own file, keeping a copy of that"),
)
def setup(settings: Settings, client: str, write: bool) -> None:
    if client not in _CLIENTS:
        hint = did_you_mean(client, _CLIENTS) or f" Choose from {', '.join(_CLIENTS)}."
        raise UsageError(f"There is no client {client!r}.{hint}")
    if write and client not in _WRITABLE:
        raise UsageError(f"--write is for {' and '.join(_WRITABLE)}. Without it, mms says how.")
    # A memory that cannot be found should fail here, and not unseen inside the client.
    locate(memory_options(settings))
    name = f"memory-{settings.space.replace('.', '-')}" if settings.space else "memory"
    entry = _entry(settings)

    if write:
        for line in add_server(_WRITABLE[client](), name, entry):
            print(printable(line))
    elif client in _WRITABLE:
        remark(f"Merge this into {_WRITABLE[client]()}, or add --write to have that done:")
        print(json.dumps({"mcpServers": {name: entry}}, indent=2, ensure_ascii=False))
    elif client == "vscode":
        remark('In VS Code, run "MCP: Open User Configuration" and merge this in:')
        servers = {name: {"type": "stdio", **entry}}
        print(json.dumps({"servers": servers}, indent=2, ensure_ascii=False))
    elif client == "codex":
        remark("Add this to ~/.codex/config.toml:")
        print(_as_toml(name, entry))
    else:
        remark("Run this:")
        print(_as_claude_command(name, entry))


def _entry(settings: Settings) -> Entry:
    chosen = vars(settings).copy()
    if settings.memory:
        chosen["memory"] = expand_path(settings.memory)
    if settings.semantic_model and (folder := expand_path(settings.semantic_model)).is_dir():
        chosen["semantic_model"] = folder
    given = {
        name: str(value) if it.metavar else str(value).lower()
        for name, it in FLAGS.items()
        if (value := chosen[name]) != it.default
    }
    command, *arguments = _own_command()
    entry: Entry = {"command": command, "args": arguments + as_words(given, FLAGS)}
    # Clients pass on few variables, and without this one the server would use another folder.
    if not settings.memory and (data_home := os.environ.get("XDG_DATA_HOME")):
        entry["env"] = {"XDG_DATA_HOME": data_home}
    return entry


def _own_command() -> list[str]:
    # A link is not followed: it is what stays the same when an installer upgrades mms.
    started_as = os.path.abspath(sys.argv[0])
    for script in (f"{started_as}.exe", started_as):
        if Path(script).suffix != ".py" and os.path.isfile(script):
            return [script]
    return [sys.executable, *AS_MODULE]


def _as_toml(name: str, entry: Entry) -> str:
    # JSON's strings and lists of strings are TOML's too.
    def toml(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    lines = [f"[mcp_servers.{name if name.isascii() else toml(name)}]"]
    lines += [f"{key} = {toml(entry[key])}" for key in ("command", "args")]
    lines += [f"env.{key} = {toml(value)}" for key, value in entry.get("env", {}).items()]
    return "\n".join(lines)


def _as_claude_command(name: str, entry: Entry) -> str:
    words = ["claude", "mcp", "add", "--scope", "user", name]
    for key, value in entry.get("env", {}).items():
        words += ["--env", f"{key}={value}"]
    words += ["--", entry["command"], *entry["args"]]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
