"""What hooks keep between runs, in the cache folder. None of it is the text of a prompt or fact."""

import json
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mms import times
from mms.errors import StorageError
from mms.store.atomic_files import make_private_file
from mms.store.locks import locked
from mms.store.user_files import cache_folder, short_hash

_KEPT_SECONDS = 30 * 86_400
_LOCK_SECONDS = 1


class Conversation:
    """What one conversation has been shown of one memory."""

    def __init__(self, shown: list[str], briefed_at: float = 0, last_event: str = "") -> None:
        self.shown = shown  # the keys of facts
        self.briefed_at = briefed_at
        self.last_event = last_event


@contextmanager
def open_conversation(memory: str, name: str) -> Iterator[Conversation]:
    """Holds a lock, since a client may run two copies of a hook at once.

    Without a name, or a cache folder that can be written, facts are only repeated.
    """
    conversation = Conversation([])
    if not name:
        yield conversation
        return
    path = _folder() / f"{short_hash(memory)}-{short_hash(name)}.json"
    with ExitStack() as stack:
        with suppress(OSError, StorageError, ValueError, TypeError):
            if make_private_file(path):
                _remove_old_files()
            stack.enter_context(locked(path, _LOCK_SECONDS))
            conversation = Conversation(**json.loads(path.read_bytes()))
        yield conversation
        with suppress(OSError):
            path.write_text(json.dumps(vars(conversation)), encoding="utf-8")


def note_outcome(memory: str, failure: str | None) -> None:
    path = _failure_file(memory)
    with suppress(OSError):
        if failure is None:
            path.unlink()
        else:
            make_private_file(path)
            path.write_text(f"{times.local_time(times.now())}: {failure}", "utf-8", "replace")


def last_failure(memory: str) -> str | None:
    """When and why the latest hook on this memory failed, if it did."""
    with suppress(OSError):
        return _failure_file(memory).read_text("utf-8", "replace")
    return None


def _failure_file(memory: str) -> Path:
    return _folder() / f"{short_hash(memory)}.failure"


def _folder() -> Path:
    return cache_folder() / "hooks"


def _remove_old_files() -> None:
    for file in _folder().iterdir():
        with suppress(OSError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()
