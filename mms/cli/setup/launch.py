"""How a client reaches a memory, whatever that client's spelling of it."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from mms.cli.go_flags import split
from mms.cli.memory import memory_name, memory_options
from mms.cli.settings import CHOOSING, FLAGS, Settings
from mms.errors import MmsError, UsageError
from mms.store.paths import expand_path, locate

FOLDER_VARIABLES = ("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")
# Python's arguments for running mms. -P keeps it from importing a project's own folder named mms.
_AS_MODULE = ["-P", "-m", "mms"]


class Launch(NamedTuple):
    program: list[str]  # empty in an entry for a URL
    flags: dict[str, str]  # as typed, by their names in Settings
    env: dict[str, str]
    has_token: bool = False

    @property
    def is_mms(self) -> bool:
        if self.program[1:] == _AS_MODULE or self.program in ([], own_program()):
            return True
        return PureWindowsPath(self.program[0]).stem == "mms"  # which knows both kinds of slash

    def choice(self) -> dict[str, str]:
        """The flags that choose the memory, including any that a variable stands for."""
        if given := {name: self.flags[name] for name in CHOOSING if name in self.flags}:
            return given
        variables = {name: self.env.get(FLAGS[name].variable) for name in ("memory", "space")}
        return {name: value for name, value in variables.items() if value}

    def expanded_choice(self) -> dict[str, str]:
        """As `choice`, for use outside an entry, where no client expands ${workspaceFolder}."""
        choice = self.choice()
        if file := choice.get("memory"):
            choice["memory"] = file.replace("${workspaceFolder}/", ":/", 1)
        return choice

    def memory(self) -> str:
        """The URL or file that it reaches, to compare with another's."""
        choice: dict[str, Any] = self.expanded_choice()
        try:
            rules = {
                k: FLAGS[k].read(v)
                for k, v in self.flags.items()
                if k in ("storage", "auto_migrate")
            }
            return memory_name(Settings(**choice, **rules))
        except (MmsError, ValueError):  # such as a variable that only the client expands
            return " ".join(choice.values())

    def over(self, old: "Launch") -> "Launch":
        """This, with the choices of `old` that it does not make anew."""
        replaced = set(CHOOSING) - self.flags.keys() if self.choice() else ()
        kept = {name: it for name, it in old.flags.items() if name not in replaced}
        return Launch(self.program, kept | self.flags, old.env, self.has_token or old.has_token)


def read_words(words: Sequence[str], env: dict[str, str]) -> tuple[Launch, list[str]] | None:
    """A command line and its operands, unless it has flags that mms doesn't know."""
    size = 1 + len(_AS_MODULE) if list(words[1:4]) == _AS_MODULE else 1
    try:
        flags, operands = split(words[size:], FLAGS)
    except UsageError:
        return None
    return (Launch(list(words[:size]), flags, env), operands) if words else None


def launch_for(settings: Settings, project: Path | None, root: str) -> Launch:
    """What the settings ask for. A project's must work on other machines, and `root` is its top."""
    chosen = vars(settings) | {"auth_bearer": None}
    if settings.url:
        from mms.cli.remote import endpoint

        has_token = settings.auth_bearer is not None
        chosen["url"] = endpoint(settings.url, has_token=has_token, allow_http=settings.allow_http)
        return Launch(["mms"] if project else own_program(), _typed(chosen), {}, has_token)

    # A memory that cannot be found should fail here, and not unseen inside the client.
    options = memory_options(settings)
    location = locate(options)
    paths = {"memory": expand_path(options.memory)} if options.memory else {}
    if settings.semantic_model and (folder := expand_path(settings.semantic_model)).is_dir():
        paths["semantic_model"] = folder
    if project:
        chosen |= {
            name: _portable(path, project, root if name == "memory" else None)
            for name, path in paths.items()
        }
        # Teammates share the file itself. A database beside it would keep their writes out of git.
        if location.named and str(chosen["memory"]).startswith(root) and not location.path.exists():
            chosen["storage"] = settings.storage or "jsonl"
        return Launch(["mms"], _typed(chosen), {})
    # Clients pass on few variables, and without these the server would use other folders.
    needed = FOLDER_VARIABLES[1:] if settings.memory else FOLDER_VARIABLES
    env = {name: os.environ[name] for name in needed if os.environ.get(name)}
    return Launch(own_program(), _typed(chosen | paths), env)


def own_program() -> list[str]:
    # A link is not followed: it is what stays the same when an installer upgrades mms.
    started_as = os.path.abspath(sys.argv[0])
    for script in (f"{started_as}.exe", started_as):
        if Path(script).suffix != ".py" and os.path.isfile(script):
            return [script]
    return [sys.executable, *_AS_MODULE]


def _typed(chosen: dict[str, Any]) -> dict[str, str]:
    return {
        name: str(value) if it.metavar else str(value).lower()
        for name, it in FLAGS.items()
        if (value := chosen[name]) != it.default
    }


def _portable(path: Path, project: Path, root: str | None) -> str:
    path = path.parent.resolve() / path.name
    for base, name in ((project, root), (Path.home(), "~")):
        if name and path.is_relative_to(base.resolve()):
            return f"{name}/{path.relative_to(base.resolve()).as_posix()}"
    raise UsageError(f"--project needs paths that other machines have too, and {path} is not one.")
