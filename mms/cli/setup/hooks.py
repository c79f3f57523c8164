"""Reading, adding and removing `mms hook` among a client's hooks."""

import os
import re
import shlex
from collections.abc import Callable
from typing import Any

from mms.cli.go_flags import as_words
from mms.cli.settings import FLAGS
from mms.cli.setup.clients import Hooks
from mms.cli.setup.documents import Document
from mms.cli.setup.launch import FOLDER_VARIABLES, Launch, read_words

_FLAGS = ("storage", "auto_migrate", "allow_http")  # that a hook takes, besides the memory's name


def installed(document: Document) -> list[Launch]:
    items = [it for listed in _events(document).values() for it in listed]
    hooks = [hook for it in items for hook in (_members(it) or [it])]
    return [launch for launch in map(_read, hooks) if launch]


def add(document: Document, form: Hooks, launch: Launch) -> None:
    events, memory = document.table("hooks"), launch.memory()
    command = command_line(launch, form, is_windows=os.name == "nt")
    hook = {**form.fields, "command": command}
    for event in form.events:
        if not isinstance(listed := events.get(event, []), list):
            raise document.refusal(f'does not have a list under "{event}"')
        others = _without(listed, lambda old: old.memory() == memory)
        present = [it for item in listed for it in (_members(item) or [item]) if _read(it)]
        # One that is right already keeps its place, and any timeout that the user gave it.
        if all(it["command"] != command for it in present):
            events[event] = [*others, {"hooks": [hook]} if form.is_grouped else hook]
    document.value = {**form.preamble, **document.value, "hooks": events}


def remove(document: Document, form: Hooks, memory: str | None) -> None:
    """Remove the hooks for that memory, or for any."""
    events = document.table("hooks")
    for event, listed in _events(document).items():
        events[event] = _without(listed, lambda old: memory in (None, old.memory()))
        if listed and not events[event]:
            del events[event]
    document.put("hooks", events)
    if document.is_changed and document.value == form.preamble:
        document.value = {}


def command_line(launch: Launch, form: Hooks, *, is_windows: bool) -> str:
    flags = launch.expanded_choice()
    flags |= {name: launch.flags[name] for name in _FLAGS if name in launch.flags}
    words = [*launch.program, "hook", *as_words(flags, FLAGS)]
    if not is_windows:
        env = [f"{name}={launch.env[name]}" for name in FOLDER_VARIABLES if name in launch.env]
        line = shlex.join(["env", *env, *words] if env else words)
    else:
        # Forward slashes and double quotes mean the same to cmd, PowerShell and Git Bash.
        words = [word.replace("\\", "/") for word in words]
        line = " ".join(it if re.fullmatch(r"[\w:/.=-]+", it) else f'"{it}"' for it in words)
        if form.uses_powershell and line.startswith('"'):
            line = f"& {line}"
    # An mms that was uninstalled or downgraded fails with a status that blocks the prompt.
    # Windows PowerShell has no ||, and cmd has neither a semicolon nor `true`.
    return f"{line} ; exit 0" if form.uses_powershell else f"{line} || exit 0"


def _events(document: Document) -> dict[str, list[Any]]:
    """Gemini CLI keeps settings among the events, which are not lists."""
    return {key: it for key, it in document.table("hooks").items() if isinstance(it, list)}


def _members(item: object) -> list[Any] | None:
    """The hooks of a group."""
    members = item.get("hooks") if isinstance(item, dict) else None
    return members if isinstance(members, list) else None


def _without(items: list[Any], is_unwanted: Callable[[Launch], bool]) -> list[Any]:
    kept = []
    for item in items:
        if members := _members(item):
            if left := _without(members, is_unwanted):
                kept.append(item | {"hooks": left})
        elif not ((launch := _read(item)) and is_unwanted(launch)):
            kept.append(item)
    return kept


def _read(hook: object) -> Launch | None:
    """What a hook launches, if that is `mms hook` and nothing else."""
    if not (isinstance(hook, dict) and isinstance(line := hook.get("command"), str)):
        return None
    try:
        words = shlex.split(
            line.removeprefix("& ").removesuffix(" ; exit 0").removesuffix(" || exit 0")
        )
    except ValueError:
        return None
    env = {}
    if words[:1] == ["env"]:
        del words[0]
        while words and (name := words[0].partition("=")[0]) in FOLDER_VARIABLES:
            env[name] = words.pop(0).partition("=")[2]
    found = read_words(words, env)
    return found[0] if found and found[0].is_mms and found[1] == ["hook"] else None
