"""Which file holds a memory, and why."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from mms.errors import UsageError
from mms.store.user_files import is_live

DATABASE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_VARIABLE = r"\$\{([^}]*)\}|\$([A-Za-z_]\w*)|%([A-Za-z_]\w*)%"


class MemoryOptions(NamedTuple):
    """The flags that choose a memory, as the user typed them."""

    memory: str | None = None
    space: str | None = None
    storage: Literal["sqlite", "jsonl"] | None = None
    auto_migrate: bool = True
    read_only: bool = False


class Location(NamedTuple):
    path: Path  # the file that holds the memory, which may not exist yet
    why: str
    is_live_jsonl: bool = False
    source: Path | None = None  # an older server's file, from which a missing `path` is made
    named: Path | None = None  # the file that the user named, if `path` is the database beside it

    def holds_memory(self) -> bool:
        return os.path.exists(self.path) or self.source is not None


def locate(options: MemoryOptions) -> Location:
    """Apply the path rules. This looks at the disk and changes nothing."""
    location = _locate(options)
    jsonl = location.named or location.path.with_suffix(".jsonl")
    may_be_live = options.storage is None and (location.named or not options.memory)
    if may_be_live and not os.path.exists(location.path) and is_live(jsonl):
        location = Location(jsonl, "it has been served live before", is_live_jsonl=True)
    # A link stays a link: its target is what gets replaced, locked and logged beside.
    return location._replace(path=Path(os.path.realpath(location.path)))


def _locate(options: MemoryOptions) -> Location:
    if options.memory and options.space is not None:
        raise UsageError("--memory and --space each choose a memory: give only one of them")
    if options.memory and re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", options.memory):
        raise UsageError(
            "--memory names a file, not a URL. To use a server's memory, give its address to "
            "--url, or to the client itself."
        )
    if options.memory:
        return _locate_named(expand_path(options.memory), options)

    is_jsonl = options.storage == "jsonl"
    suffix = ".jsonl" if is_jsonl else ".db"
    if options.space is not None:
        if not re.fullmatch(r"\w[\w.-]{0,99}", options.space):
            raise UsageError(
                f"--space {options.space!r} is not a plain name: use letters, digits, - and _"
            )
        path = data_folder() / (options.space + suffix)
        return Location(path, f"the space {options.space}", is_jsonl)

    source = _go_default_file() if options.auto_migrate and not is_jsonl else None
    return Location(data_folder() / f"memory{suffix}", "the default", is_jsonl, source)


def _locate_named(named: Path, options: MemoryOptions) -> Location:
    if os.path.isdir(named):
        raise UsageError(f"{named} is a folder: name a file, such as {named / 'memory.db'}")
    if names_database(named):
        if options.storage == "jsonl":
            raise UsageError(f"--storage jsonl needs a JSONL file, but {named} names a database")
        return Location(named, "named by --memory or MEMORY_FILE_PATH")
    database = database_beside(named)
    if _holds_notes(named) and (options.storage == "jsonl" or not os.path.exists(database)):
        raise UsageError(
            f"{named} holds notes, which mms never writes to. To copy them into the memory, "
            f"leave out --memory and run `mms import {named}`."
        )
    if options.storage == "jsonl":
        return Location(named, "--storage jsonl", is_live_jsonl=True)

    if not options.auto_migrate and options.storage is None and not os.path.exists(database):
        return Location(named, f"migration is off, and there is no {database.name}", True)
    source = named if options.auto_migrate and os.path.exists(named) else None
    return Location(database, f"the database beside {named.name}", source=source, named=named)


def database_beside(named: Path) -> Path:
    """notes.json gives notes.db. Any other ending is part of the name: notes.2025.db."""
    short = named.with_suffix(".db")
    if not has_own_ending(named):
        return short
    own = named.with_name(f"{named.name}.db")
    if not os.path.exists(own) and os.path.exists(short):
        from mms.store.databases import was_made_for

        if was_made_for(short, named):
            return short
    return own


def has_own_ending(named: Path) -> bool:
    return named.suffix.lower() not in ("", ".json", ".jsonl", *DATABASE_SUFFIXES)


def _holds_notes(path: Path) -> bool:
    """The older servers wrote JSON to whatever file they were given, even memory.md."""
    if path.suffix.lower() not in (".md", ".markdown") or not os.path.isfile(path):
        return False
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        return not re.match(r'\s*(?:\{\s*["}]|\[\s*[{\]]|\Z)', file.read(4096))
    return False


def _go_default_file() -> Path | None:
    """The Go server keeps its memory beside its command, where mms may now be installed."""
    folder = Path(sys.argv[0]).absolute().parent
    candidates = (folder / "memory.db", folder / "memory.json")
    return next((path for path in candidates if os.path.isfile(path)), None)


def names_database(path: Path) -> bool:
    return path.suffix.lower() in DATABASE_SUFFIXES


def data_folder() -> Path:
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_DATA_HOME"
    base = os.environ.get(variable, "")
    # The XDG specification has a relative path ignored.
    return Path(base, "mms") if os.path.isabs(base) else expand_path("~/.local/share/mms")


def expand_path(typed: str) -> Path:
    """Expand ~, $VAR, ${VAR} and %VAR%, which no shell does in a client's configuration."""

    def value(match: re.Match[str]) -> str:
        braced, name = match[1], match[match.lastindex or 0]
        if braced is None:
            # $ and % are legal in names, and 0.1.0 kept memories in folders called $HOME.
            end = match.end() + len(re.split(r"[/\\]", typed[match.end() :])[0])
            if os.path.lexists(os.path.expanduser(typed[:end])):
                return match[0]
        if found := os.environ.get(name):
            return found
        if braced is None and not (match.start() == 0 and end == match.end()):
            return match[0]
        raise UsageError(f"the path {typed} uses {match[0]}, which is not set")

    try:
        return Path(re.sub(_VARIABLE, value, typed)).expanduser().absolute()
    except RuntimeError:
        raise UsageError(f"the path {typed} starts in a home folder that is not known") from None
