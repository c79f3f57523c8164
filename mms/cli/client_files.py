"""Adding a server to a client's configuration file, and disturbing nothing else in it."""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from mms.cli.settings import FLAGS
from mms.cli.spellings import as_words, split
from mms.errors import StorageError, UsageError
from mms.store.atomic_files import atomic_write, dated_name

Entry = dict[str, Any]

# Python's arguments for running mms. -P keeps it from importing a project's own folder named mms.
AS_MODULE = ["-P", "-m", "mms"]


def claude_desktop_file() -> Path:
    if sys.platform == "darwin":
        folder = Path.home() / "Library/Application Support"
    elif sys.platform == "win32":
        folder = Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
    else:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return folder / "Claude/claude_desktop_config.json"


def cursor_file() -> Path:
    return Path.home() / ".cursor/mcp.json"


def add_server(path: Path, name: str, entry: Entry) -> list[str]:
    """Returns what to tell the person."""
    before = path.read_bytes() if path.exists() else b""
    configuration = _parse(before, path)
    servers = configuration.setdefault("mcpServers", {})
    told = []
    while name in servers and not _can_take_over(servers[name], entry):
        told.append(
            f'"{name}" is another server, whose memory mms cannot find, so it stays. To switch, '
            "`mms import` its file and remove its entry."
        )
        name += "-mms"
    if name in servers:
        entry = _take_over(servers[name], entry)
    if servers.get(name) == entry:
        return [f'"{name}" in {path} is set up already.']
    told.append(f'{"Updated" if name in servers else "Added"} "{name}" in {path}')
    servers[name] = entry
    if before:
        kept = dated_name(path, "before-mms")
        with atomic_write(kept) as draft:
            draft.write_bytes(before)
        told.append(f"The earlier file is kept as {kept}")
    # Through a link, since such files are often kept in a repository of dotfiles.
    with atomic_write(path.resolve(), keep_mode=True) as draft:
        text = json.dumps(configuration, indent=2, ensure_ascii=False) + "\n"
        draft.write_bytes(text.encode(errors="backslashreplace"))
    return [*told, "Restart the client to connect it."]


def _parse(content: bytes, path: Path) -> dict[str, Any]:
    advice = "so it is left as it is. Mend it, or leave out --write and paste the entry in."
    try:
        configuration = json.loads(content if content.strip() else "{}", object_pairs_hook=_whole)
    except (ValueError, RecursionError) as error:
        raise StorageError(f"{path} is not plain JSON ({error}), {advice}") from None
    servers = configuration.get("mcpServers", {}) if isinstance(configuration, dict) else None
    if not isinstance(servers, dict):
        raise StorageError(f'{path} is not an object with servers under "mcpServers", {advice}')
    return dict(configuration)


def _whole(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Pasting in a second "mcpServers" is common, and writing the file would drop the first."""
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f'"{key}" is there twice')
    return dict(pairs)


def _can_take_over(old: object, new: Entry) -> bool:
    """Whether the assistant would still have its memories if mms ran in this entry's place."""
    if not isinstance(old, dict) or not isinstance(old.get("args") or [], list):
        return False
    try:
        given = _flags(old)
    except UsageError:  # Flags that mms doesn't know may be what names the memory.
        return False
    command = str(old.get("command"))
    if command == new["command"] or Path(command).stem == "mms":
        return True
    environment = old["env"] if isinstance(old.get("env"), dict) else {}
    file = given.get("memory") or environment.get(FLAGS["memory"].variable)
    # Each server starts a relative path somewhere else, and a container's paths are its own.
    is_plain = isinstance(file, str) and (os.path.isabs(file) or file.startswith(("~", "${")))
    programs = {Path(str(word)).stem for word in (command, *(old.get("args") or ()))}
    return is_plain and not programs & {"docker", "podman", "wsl", "ssh"}


def _take_over(old: Entry, new: Entry) -> Entry:
    """The old entry's choices stand, such as its memory file, unless they are made anew."""
    chosen = _flags(new)
    kept = _flags(old)
    if chosen.keys() & {"memory", "space"}:
        kept = {flag: it for flag, it in kept.items() if flag not in ("memory", "space")}
    inherited = as_words({flag: it for flag, it in kept.items() if flag not in chosen}, FLAGS)
    merged = old | new | {"args": new["args"] + inherited}
    if "env" in new and isinstance(old.get("env"), dict):
        merged["env"] = new["env"] | old["env"]
    return merged


def _flags(entry: Entry) -> dict[str, str]:
    words = [str(word) for word in entry.get("args") or ()]
    return split(words[3:] if words[:3] == AS_MODULE else words, FLAGS)[0]
