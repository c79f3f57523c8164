"""`mms setup`: show what is connected, print or write a client's entry, or remove it."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from mms.cli.arguments import command, operand, switch
from mms.cli.git import setup_git
from mms.cli.go_flags import dashed
from mms.cli.memory import repository_root
from mms.cli.settings import REMOTE, SEMANTIC, Settings
from mms.cli.setup import hooks, servers, survey
from mms.cli.setup.clients import TOKEN_VARIABLE, Client, known_clients
from mms.cli.setup.documents import Document
from mms.cli.setup.launch import Launch, launch_for
from mms.cli.terminal import bold, printable, remark, say
from mms.errors import MmsError, UsageError
from mms.wording import did_you_mean

_LABEL_WIDTH = 16


@command(
    "mms setup claude-code --hooks --write",
    "read_only",
    *SEMANTIC,
    "history_days",
    "max_reply_bytes",
    *REMOTE,
    name=operand("[CLIENT]"),
    write=switch("change the client's own files, keeping a copy of each"),
    hooks=switch("also put memories into each conversation, unasked"),
    project=switch("use this repository's files, with paths that work on any machine"),
    remove=switch("take out the entries and hooks of mms"),
)
def setup(
    settings: Settings, name: str | None, write: bool, hooks: bool, project: bool, remove: bool
) -> None:
    if name == "git":
        setup_git(settings, write=write, remove=remove)
        return
    clients = known_clients()
    if name is None:
        if write or remove:
            raise UsageError(f"Name a client: {', '.join(clients)}. `mms setup` shows yours.")
        _show_clients(list(clients.values()))
        return
    if not (client := clients.get({"gemini-cli": "gemini"}.get(name, name))):
        hint = did_you_mean(name, clients) or f" Choose from {', '.join(clients)}."
        raise UsageError(f"There is no client {name!r}.{hint}")
    _check_request(settings, client, project)
    root = repository_root() if project else None
    launch = launch_for(settings, root, client.project_root)
    if remove:
        _remove(client, root, launch.memory() if launch.choice() else None)
    else:
        _connect(client, root, launch, with_hooks=hooks, write=write)


def _check_request(settings: Settings, client: Client, project: bool) -> None:
    if project and not client.files.project:
        raise UsageError(f"{client.title} has no files for a project. Leave out --project.")
    if project and repository_root() == Path.home():
        raise UsageError(
            "Run --project in a repository. In your home folder it would edit your own files."
        )
    if settings.url and not client.http:
        raise UsageError(f"{client.title} takes a URL only in its Settings, under Connectors.")
    defaults = vars(Settings())
    for flag in ("read_only", "semantic", "history_days", "max_reply_bytes", "storage"):
        if settings.url and vars(settings)[flag] != defaults[flag]:
            raise UsageError(f"With --url, {dashed(flag)} is the server's to choose.")


def _entry_name(launch: Launch, root: Path | None) -> str:
    if space := launch.flags.get("space"):
        return f"memory-{space.replace('.', '-')}"
    # A project's entry would hide the user's own of the same name, and with it their memory.
    return "memory-project" if root and launch.choice() else "memory"


def _connect(
    client: Client, root: Path | None, launch: Launch, *, with_hooks: bool, write: bool
) -> None:
    of_servers, of_hooks = survey.open_documents(client, root, with_hooks=with_hooks, is_read=write)
    name, launch, remarks = servers.add(of_servers, client, _entry_name(launch, root), launch)
    if of_hooks and client.hooks:
        hooks.add(of_hooks, client.hooks, launch)
    documents = list(dict.fromkeys(filter(None, (of_servers, of_hooks))))
    steps = _steps(client, root, launch, with_hooks)
    if not write:
        for document in documents:
            if client.name == "claude-code" and document is of_servers and not root:
                remark("Run this, or add --write to have it done:")
                print(_as_claude_command(name, servers.entry_for(launch, client)))
            else:
                remark(f"Merge this into {document.path}, or add --write to have that done:")
                print(document.render().strip())
        for step in steps:
            remark(step)
        return

    changed = [document for document in documents if document.is_changed]
    what = f'"{name}"{", with hooks," if of_hooks else ""}'
    if not changed:
        say(f"{what} is set up already in {client.title}, on {launch.memory()}")
        return
    say(*remarks)
    for document in changed:
        # A copy must not end up in git, nor in a folder whose every file the client reads.
        copy = None if root or document.path.stem == "mms" else document.keep_copy()
        document.save()
        say(f"Wrote {document.path}" + (f" (the earlier file is {copy.name})" if copy else ""))
    say(f"{what} is set up in {client.title}, on {launch.memory()}", *steps)
    say(f"Restart {client.title} to connect it.")


def _steps(client: Client, root: Path | None, launch: Launch, with_hooks: bool) -> list[str]:
    """What is left for the user to do, or to know."""
    steps = [client.step, client.project_step if root else ""]
    if with_hooks:
        lacking = f"{client.title} has no hooks, so the model has to ask for its memories."
        steps.append(client.hooks.step if client.hooks else lacking)
    if launch.has_token:
        steps.append(f"The token is not saved: set {TOKEN_VARIABLE} where {client.title} starts.")
    elif "url" in launch.flags:
        steps.append(f"If the server needs a token, set {TOKEN_VARIABLE} and run this again.")
    if launch.flags.get("semantic"):
        from mms.cli.semantic import require_extra

        try:
            require_extra()
        except MmsError as missing:
            steps.append(f"The server will not start yet: {missing}")
    if root and not shutil.which("mms"):
        steps.append("The project's files start `mms` from the PATH, and it is not on yours.")
    return [step for step in steps if step]


def _remove(client: Client, root: Path | None, memory: str | None) -> None:
    of_servers, of_hooks = survey.open_documents(client, root, with_hooks=True)
    gone = servers.remove(of_servers, client, memory)
    if of_hooks and client.hooks:
        hooks.remove(of_hooks, client.hooks, memory)
    changed: list[Document] = [
        it for it in dict.fromkeys((of_servers, of_hooks)) if it and it.is_changed
    ]
    for document in changed:
        document.save()
        say(f"Took mms out of {document.path}")
    for name, launch in gone.items():
        say(f'The memory of "{name}" is untouched: {launch.memory()}')
    if not changed:
        say(f"There is nothing to remove from {of_servers.path}")


def _show_clients(clients: list[Client]) -> None:
    absent = []
    for client in clients:
        try:
            lines = _state(client)
        except (MmsError, OSError) as error:
            lines = [str(error)]
        if not lines:
            absent.append(client.name)
        for place, line in enumerate(lines):
            print(bold(("" if place else client.title).ljust(_LABEL_WIDTH)) + printable(line))
    if len(absent) == len(clients):
        print("No client was found. `mms setup CLIENT --hooks --write` connects one anyway.")
    if absent:
        print(f"Not found: {', '.join(absent)}")


def _state(client: Client) -> list[str]:
    lines = []
    lacks_hooks = False
    for root in (None, repository_root()):
        found = survey.connections(client, root)
        hooked = {launch.memory() for launch in found.hooks}
        for name, launch in found.entries.items():
            has_hooks = launch.memory() in hooked
            lacks_hooks |= name == "memory" and not (root or has_hooks)
            notes = " in this project" * bool(root) + ", with hooks" * has_hooks
            lines.append(f'connected as "{name}"{notes}: {launch.memory()}')
            if not survey.is_startable(launch):
                mend = client.setup_command(with_hooks=has_hooks)
                lines.append(f"but {launch.program[0]} is gone: {mend}")
    connect = client.setup_command(with_hooks=bool(client.hooks))
    if lacks_hooks and client.hooks:
        lines.append(f"to add hooks: {connect}")
    return [f"not connected: {connect}"] if not lines and survey.is_installed(client) else lines


def _as_claude_command(name: str, entry: servers.Entry) -> str:
    if "url" in entry:
        words = ["claude", "mcp", "add-json", "--scope", "user", name, json.dumps(entry)]
    else:
        words = ["claude", "mcp", "add", "--scope", "user", name]
        for key, value in entry.get("env", {}).items():
            words += ["--env", f"{key}={value}"]
        words += ["--", entry["command"], *entry["args"]]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
