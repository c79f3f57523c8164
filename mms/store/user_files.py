"""What mms keeps for a user apart from any memory: a secret key, indexes, which files are live."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from zlib import crc32

_KEY_BYTES = 32


def state_folder() -> Path:
    return _folder("XDG_STATE_HOME", "~/.local/state", "state")


def cache_folder() -> Path:
    return _folder("XDG_CACHE_HOME", "~/.cache", "cache")


def _folder(variable: str, default: str, on_windows: str) -> Path:
    # The XDG specification has a relative path ignored.
    if os.path.isabs(base := os.environ.get(variable, "")):
        return Path(base, "mms")
    if sys.platform == "win32" and os.path.isabs(base := os.environ.get("LOCALAPPDATA", "")):
        return Path(base, "mms", on_windows)
    return Path(os.path.expanduser(default), "mms")


def index_file(live_file: Path) -> Path:
    """The database that mirrors a live JSONL file."""
    return cache_folder() / f"{_name_for(live_file)}.db"


def is_live(path: Path) -> bool:
    """Whether this user has served it live, or its team has set git up for that."""
    if not os.path.isfile(path):
        return False
    with suppress(OSError):
        attributes = path.with_name(".gitattributes").read_bytes().splitlines()
        if os.fsencode(git_attributes_line(path)) in attributes:
            return True
    return os.path.exists(_live_marker(path))


def git_attributes_line(path: Path) -> str:
    # A pattern cannot hold a space, and ? stands for any character.
    return "/" + re.sub(r'[ \t\\*["]', "?", path.name) + " merge=mms"


def remember_live(path: Path) -> None:
    """So that a command that is given the file alone does not migrate it."""
    marker = _live_marker(path)
    with suppress(OSError):  # a service may have no home folder
        marker.parent.mkdir(0o700, parents=True, exist_ok=True)
        marker.touch(0o600)


def _live_marker(path: Path) -> Path:
    return state_folder() / "live" / _name_for(path)


def _name_for(path: Path) -> str:
    return short_hash(os.path.realpath(path))


def short_hash(text: str) -> str:
    """For a file's name. hashlib takes milliseconds to load, which a hook cannot spare."""
    data = text.encode(errors="backslashreplace")
    return f"{crc32(data):08x}{crc32(data[::-1]):08x}"


def key_file() -> Path:
    return state_folder() / "import.key"


def secret_key() -> bytes:
    """Keys every hash of a source that a memory stores. `readings` says why."""
    return _key_in(key_file())


@cache
def _key_in(path: Path) -> bytes:
    from mms.store.atomic_files import sync_file, sync_folder  # loads apsw, which a hook may skip

    fresh = os.urandom(_KEY_BYTES)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not path.exists() or path.stat().st_size < _KEY_BYTES:
            # Appending lets processes that start together agree: the first one's bytes count.
            with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(fresh)
            sync_file(path)
            sync_folder(path.parent)
        return path.read_bytes()[:_KEY_BYTES]
    except OSError:
        return fresh  # as good as a key that was lost, which `readings` detects
