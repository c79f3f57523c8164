"""Reading, adding and removing mms among a client's MCP servers."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mms.cli.go_flags import as_words
from mms.cli.settings import FLAGS
from mms.cli.setup.clients import TOKEN_VARIABLE, Client
from mms.cli.setup.documents import Document
from mms.cli.setup.launch import Launch, read_words

Entry = dict[str, Any]

# Nothing else would tell --remove that an entry with only a URL is mms's.
_MARK = ("X-Configured-By", "mms")


def connected(document: Document, client: Client) -> dict[str, Launch]:
    """The entries that are mms's, by name."""
    found = {name: _read(it, client) for name, it in document.table(client.servers_key).items()}
    return {name: launch for name, launch in found.items() if launch and launch.is_mms}


def add(
    document: Document, client: Client, name: str, new: Launch
) -> tuple[str, Launch, list[str]]:
    """Add or update an entry. Returns its name, what it now launches, and remarks for the user.

    An entry is updated only if it then reaches the same memory as before.
    """
    servers = document.table(client.servers_key)
    ours = connected(document, client)
    same = [other for other, launch in ours.items() if launch.memory() == new.memory()]
    remarks = []
    for candidate in (name, *same):
        old = _read(servers.get(candidate), client)
        if old and _can_take_over(old) and new.over(old).memory() == old.memory():
            name, new = candidate, new.over(old)
            break
    else:
        if name in servers:
            old = _read(servers[name], client)
            if old and _can_take_over(old):
                remarks.append(f'"{name}" stays on {old.memory()}, so this is a second entry.')
                name = f"memory-{_label(new)}"
            else:
                remarks.append(
                    f'"{name}" is another server, whose memory mms cannot find, so it stays. To '
                    "switch, `mms import` its file and remove its entry."
                )
        while name in servers:
            name += "-mms"
    servers[name] = _merged(servers.get(name, {}), entry_for(new, client))
    document.put(client.servers_key, servers)
    for key, value in client.settings.items():
        document.value.setdefault(key, value)
    return name, new, remarks


def remove(document: Document, client: Client, memory: str | None) -> dict[str, Launch]:
    """Remove mms's entries for that memory, or for any, and return them."""
    ours = connected(document, client)
    gone = {name: it for name, it in ours.items() if memory in (None, it.memory())}
    servers = document.table(client.servers_key)
    document.put(client.servers_key, {name: it for name, it in servers.items() if name not in gone})
    if len(gone) == len(ours):
        for key in filter(document.was_added_by_mms, client.settings):
            del document.value[key]
    return gone


def entry_for(launch: Launch, client: Client) -> Entry:
    if "url" in launch.flags and client.http:
        headers = dict([_MARK])
        if client.reply_bytes:
            headers["Prefer"] = f"mms-reply-bytes={client.reply_bytes}"
        entry = {**client.http.fields, client.http.url_key: launch.flags["url"]}
        entry[client.http.headers_key] = headers
        return _merged(entry, dict(client.http.token)) if launch.has_token else entry
    flags = dict(launch.flags)
    if client.reply_bytes:
        flags.setdefault("max_reply_bytes", str(client.reply_bytes))
    words = launch.program + as_words(flags, FLAGS)
    entry = dict(client.fields)
    entry |= {"command": words[0], "args": words[1:]} if client.has_args else {"command": words}
    return entry | ({client.env_key: launch.env} if launch.env else {})


def _merged(old: Entry, new: Entry) -> Entry:
    tables = [
        key for key, it in new.items() if isinstance(it, dict) and isinstance(old.get(key), dict)
    ]
    return old | new | {key: new[key] | old[key] for key in tables}


def _read(entry: object, client: Client) -> Launch | None:
    """What an entry launches, if mms can tell."""
    if not isinstance(entry, dict):
        return None
    if client.http and isinstance(url := entry.get(client.http.url_key), str):
        headers = entry.get(client.http.headers_key)
        is_ours = isinstance(headers, dict) and _MARK in headers.items()
        return Launch([], {"url": url}, {}, TOKEN_VARIABLE in str(entry)) if is_ours else None
    command, arguments = entry.get("command"), entry.get("args") or []
    env = entry.get(client.env_key) or {}
    if not (command and isinstance(arguments, list) and isinstance(env, dict)):
        return None
    words = [*(command if isinstance(command, list) else [command]), *arguments]
    found = read_words([str(word) for word in words], {key: str(it) for key, it in env.items()})
    if found is None:  # Flags that mms doesn't know may be what names the memory.
        return None
    # A container's paths are its own, and so are another machine's.
    programs = {Path(word).stem for word in (*found[0].program, *found[1])}
    return None if programs & {"docker", "podman", "wsl", "ssh"} else found[0]


def _can_take_over(old: Launch) -> bool:
    """Whether the assistant would still have its memories if mms ran in this entry's place."""
    # Each older server starts a relative path somewhere else.
    file = old.choice().get("memory", "")
    return old.is_mms or os.path.isabs(file) or file.startswith(("~", "${"))


def _label(launch: Launch) -> str:
    path = Path(launch.memory())
    label = path.parent.name if path.stem == "memory" else path.stem
    if "url" in launch.flags:
        label = urlsplit(launch.flags["url"]).hostname or ""
    # Clients put the name into tool names, where few characters are allowed.
    return re.sub(r"[^A-Za-z0-9]+", "-", label)[:20].strip("-") or "mms"
