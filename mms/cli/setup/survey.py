"""Which clients are installed, and what each is connected to."""

import shutil
from pathlib import Path
from typing import NamedTuple

from mms.cli.setup import hooks, servers
from mms.cli.setup.clients import Client, Files
from mms.cli.setup.documents import Document
from mms.cli.setup.launch import Launch


class Connections(NamedTuple):
    entries: dict[str, Launch]
    hooks: list[Launch]


def is_installed(client: Client) -> bool:
    return (
        bool(shutil.which(client.program)) or client.folder.is_dir() or client.files.user.exists()
    )


def file_in(files: Files, project: Path | None) -> Path:
    path = project / files.project if project and files.project else files.user
    # opencode takes either ending.
    with_comments = path.with_suffix(".jsonc")
    return with_comments if path.stem == "opencode" and with_comments.exists() else path


def open_documents(
    client: Client, project: Path | None, *, with_hooks: bool, is_read: bool = True
) -> tuple[Document, Document | None]:
    """The files of servers and of hooks, which may be one."""

    def open_(files: Files) -> Document:
        return Document(
            file_in(files, project), allows_comments=files.allows_comments, is_read=is_read
        )

    first = open_(client.files)
    if not (with_hooks and client.hooks):
        return first, None
    return first, first if client.hooks.files == client.files else open_(client.hooks.files)


def connections(client: Client, project: Path | None) -> Connections:
    if project and (not client.files.project or project == Path.home()):
        return Connections({}, [])
    of_servers, of_hooks = open_documents(client, project, with_hooks=True)
    return Connections(
        servers.connected(of_servers, client), hooks.installed(of_hooks) if of_hooks else []
    )


def is_startable(launch: Launch) -> bool:
    return not launch.program or shutil.which(launch.program[0]) is not None
